"""Times a callable in this process, with the worker's own C++ sampler."""

import ctypes
import functools
import html
import inspect
import json
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

import torch

from . import _native
from ._host import bridge, compiling, in_process, library, nesting
from ._host.call import Call
from ._program import with_options


@dataclass(frozen=True)
class Timing:
    """One pass, in milliseconds a call: by a GPU's events if they can time it, else by the host's clock."""

    median: float
    low: float  # With `high`, a 95% interval of the median.
    high: float
    samples: list[float] = field(repr=False)

    def __str__(self) -> str:
        interval = f"{_duration(self.low)} to {_duration(self.high)}"
        return f"{_duration(self.median)} (95%: {interval}, {len(self.samples)} samples)"


@dataclass(frozen=True, repr=False)
class Timings:
    forward: Timing
    backward: Timing | None
    warnings: list[str]
    first_call_ms: float  # With compiling and autotuning. No sample holds it.

    def _passes(self) -> dict[str, Timing]:
        return {"forward": self.forward} | ({"backward": self.backward} if self.backward else {})

    def __repr__(self) -> str:
        lines = [f"{name:<11}{timing}" for name, timing in self._passes().items()]
        lines.append(f"first call {_duration(self.first_call_ms)}")
        return "\n".join(lines + [f"warning    {warning}" for warning in self.warnings])

    def _repr_html_(self) -> str:
        rows = [("pass", "median", "95% from", "to", "samples")] + [
            (name, _duration(t.median), _duration(t.low), _duration(t.high), str(len(t.samples)))
            for name, t in self._passes().items()
        ]
        table = "".join(
            "<tr>" + "".join(f"<{tag}>{cell}</{tag}>" for cell in row) + "</tr>"
            for tag, row in zip(("th", "td", "td"), rows, strict=False)
        )
        notes = [f"first call: {_duration(self.first_call_ms)}", *self.warnings]
        return f"<table>{table}</table>" + "".join(f"<p>{html.escape(note)}</p>" for note in notes)

    def to_pandas(self) -> Any:
        """A DataFrame with a row for each pass."""
        import pandas  # type: ignore[import-not-found,import-untyped,unused-ignore]

        rows = [(name, t.median, t.low, t.high, len(t.samples)) for name, t in self._passes().items()]
        return pandas.DataFrame(rows, columns=["pass", "median_ms", "low_ms", "high_ms", "samples"])


def _duration(milliseconds: float) -> str:
    units = (("s", 1e3), ("ms", 1.0), ("µs", 1e-3))
    unit, size = next((each for each in units if milliseconds >= 0.9995 * each[1]), ("ns", 1e-6))
    return f"{milliseconds / size:#.3g}".rstrip(".") + f" {unit}"


def _for_caller(warning: str) -> str:
    """Leaves out each remedy that needs a flag for which `measure` has no option."""
    seen, _, advice = warning.rpartition("; ")
    flags = {"--" + name.replace("_", "-") for name in inspect.signature(measure).parameters}
    remedies = [each for each in advice.split(", or ") if flags >= {*re.findall(r"--[\w-]+", each)}]
    return with_options("; ".join(filter(None, [seen, ", or ".join(remedies)])) or warning)


@functools.cache
def _library() -> ctypes.PyDLL:
    return library.load(_native.library_dir(), bridge)


def measure(
    fn: Callable[..., Any],
    /,
    *args: Any,
    kwargs: Mapping[str, Any] | None = None,
    device: str | torch.device | None = None,
    exec_mode: Literal["discrete", "continuous", "continuous_events"] = "discrete",
    warm_cache: bool = False,
    backward: bool = False,
    cuda_graph: bool = False,
    warmup: int | None = None,
    iteration: int | None = None,
    max_time: float = 1.0,
    seed: int = 0,
) -> Timings:
    """Times `fn(*args, **kwargs)` as opbench times a case. The options are the flags of the same names.

    The tensors that it is given or holds are flushed from the cache before each call, and restored if it
    writes to them. `device` is by default theirs. Threads, the allocator and the grad mode are the caller's.
    """
    if not callable(fn):
        raise TypeError(f"measure takes a function and then its arguments, not a {type(fn).__name__}")
    keywords = dict(kwargs or {})
    given = nesting.tensors_in((args, keywords))
    call = Call(compiling.CompileLog(), fn, args, keywords, own_arguments=given, with_globals=True)
    call.holders = (fn, args, keywords)
    if device is None:
        device = next((tensor.device for tensor in call.state() if tensor.is_cuda), "cpu")
    if str(device) == "cuda" and torch.cuda.is_initialized():  # type: ignore[no-untyped-call]
        device = f"cuda:{torch.cuda.current_device()}"
    options = {
        "device": str(device),
        "exec_mode": exec_mode,
        "warm_cache": warm_cache,
        "backward": backward,
        "cuda_graph": cuda_graph,
        "warmup": warmup,
        "iteration": iteration,
        "max_time": max_time,
        "seed": seed,
    }
    with in_process.random_state_kept():
        result = json.loads(
            _library().opbench_measure(call, json.dumps(options).encode(), torch.is_grad_enabled())
        )
    return Timings(
        forward=Timing(**result["forward"]),
        backward=Timing(**result["backward"]) if "backward" in result else None,
        warnings=[_for_caller(warning) for warning in result["warnings"]],
        first_call_ms=result["first_call_ms"],
    )
