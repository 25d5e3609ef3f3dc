"""torch.compile: keeps each case apart from those before it, and sees what became of it.

Importing torch._dynamo takes as long as importing torch, so nothing here does unless a case is compiled.
"""

import contextlib
import ctypes
import gc
import importlib
import sys
import weakref
from collections import Counter
from collections.abc import Callable, Iterator
from typing import Any

import torch

from . import kernel_names, library, preloading
from .case import Case

_REASONS = ("graph_break", "unimplemented")


def _dynamo() -> Any:
    """None until somebody imports it."""
    return sys.modules.get("torch._dynamo")


def _counts() -> Counter[tuple[str, str]]:
    """What Dynamo has done in this process so far."""
    counters = _dynamo().utils.counters if _dynamo() else {}
    groups = ("frames", "stats", *_REASONS)
    return Counter({(group, key): n for group in groups for key, n in counters.get(group, {}).items()})


def _count_compilation(event: Any) -> None:
    if event.callback_trigger.name == "DYNAMO":
        ctypes.c_int.in_dll(library.loaded(), "opbench_compilations").value += 1


def stop_watching() -> None:
    if _dynamo() and _count_compilation in _dynamo().callback_handler.start_callbacks:
        _dynamo().callback_handler.remove_start_callback(_count_compilation)


class CompileLog:
    """What was compiled for one case, by --compile or by the code itself. All builds of the case share it."""

    def __init__(self, must_compile: bool = False, named_kernels: bool = False) -> None:
        self.must_compile = must_compile
        self.named_kernels = named_kernels
        self.counts: Counter[tuple[str, str]] = Counter()
        self.late_compilations = 0
        self.native_graphs: dict[object, Any] = {}  # For tracing.py.
        self._seen: Counter[tuple[str, str]] = Counter()

    def begin_first_call(self) -> None:
        kernel_names.switch(self.named_kernels)
        self._seen = _counts()

    def end_first_call(self) -> bool:
        """Whether the call compiled anything."""
        self.late_compilations = 0
        if not _dynamo():
            return False
        preloading.report()
        stop_watching()
        _dynamo().callback_handler.register_start_callback(_count_compilation)
        return self._catch_up()

    def note_compilation(self) -> None:
        self.late_compilations += 1

    def _catch_up(self) -> bool:
        before, self._seen = self._seen, _counts()
        self.counts += self._seen - before
        return bool(self._seen - before)

    @property
    def graphs(self) -> int:
        return self.counts["stats", "unique_graphs"]

    def findings(self) -> tuple[str, str, str]:
        """Of a fall back to eager, of graph breaks and of recompilations. Each is empty if there was none."""
        if self.late_compilations:
            self._catch_up()
        reasons = [
            key.strip().partition("\n")[0].rstrip(".") for group, key in self.counts if group in _REASONS
        ]
        gave_up = any("limit" in reason and "compile" in reason for reason in reasons)
        eager = breaks = late = ""
        if gave_up:
            eager = (
                "torch.compile reached its limit of recompilations, and runs the rest of the calls eagerly"
            )
        elif not self.graphs and (self.must_compile or self.counts["frames", "total"]):
            eager = "torch.compile made no graph" + (f" ({reasons[0]})" if reasons else "")
        elif reasons:
            graphs = "1 graph" if self.graphs == 1 else f"{self.graphs} graphs"
            breaks = f"torch.compile made {graphs}, and stopped at: {reasons[0]}"
        if self.late_compilations:
            late = f"compiling was timed in {self.late_compilations} of the calls after the first"
        return eager, breaks, late


_logs: weakref.WeakValueDictionary[object, CompileLog] = weakref.WeakValueDictionary()
_latest: CompileLog | None = None
_may_reset = True
_counts_at_reset: Counter[tuple[str, str]] = Counter()


def log_for(case: Case) -> CompileLog:
    """Begins a case, or another build of the one in hand.

    Dynamo keeps what it compiled with each function. After one shape it would compile the next for any shape,
    and after eight it would give up, so a case's time would depend on those before it. It therefore forgets
    everything when a new case begins. Input sets, `ab`'s rounds and --check build one case many times, and
    those builds find it compiled.
    """
    global _latest, _counts_at_reset
    key = (case.name, case.key, case.named_kernels)
    if case.reference:
        return CompileLog()
    if key not in _logs:
        _latest = None
        is_dirty = _may_reset and _dynamo() and _counts() != _counts_at_reset
        if is_dirty and _logs:
            gc.collect()
        # A case that is still staged would have to compile again in its samples.
        if is_dirty and not _logs:
            torch.compiler.reset()
            _counts_at_reset = _counts()
        # Unless all was forgotten, it may rightly find another case's graph and make none.
        must_compile = case.compile is not None and _may_reset and not _logs
        _latest = _logs[key] = CompileLog(must_compile, case.named_kernels)
    _latest = _logs[key]
    _configure(case)
    return _latest


_options = contextlib.ExitStack()


def _backends_turned_off() -> str:
    names = ("flash_sdp", "mem_efficient_sdp", "math_sdp", "cudnn_sdp", "mkldnn", "cudnn")
    return "".join(f" no {name}" for name in names if not getattr(torch._C, f"_get_{name}_enabled")())


def _configure(case: Case) -> None:
    """Puts back the compiler's options that the last case changed, and sets those that this one needs."""
    _options.close()
    if case.retain_graph and case.backward:
        # Backward would otherwise overwrite what forward saved, and could run only once.
        _options.enter_context(importlib.import_module("torch._functorch.config").patch(donated_buffer=False))
    if turned_off := _backends_turned_off():
        # These choose kernels as a graph is compiled, and the compiler's caches on disk do not go by them.
        config = importlib.import_module("torch.compiler.config")
        _options.enter_context(config.patch(cache_key_tag=config.cache_key_tag + turned_off))


@contextlib.contextmanager
def callers_compilations_kept() -> Iterator[None]:
    """In the caller's own process, what Dynamo holds is not opbench's to forget."""
    global _may_reset, _latest
    _may_reset = False
    try:
        yield
    finally:
        _may_reset, _latest = True, None
        _options.close()


def compiled(function: Callable[..., Any], mode: str) -> Callable[..., Any]:
    return torch.compile(function, mode=mode, dynamic=False)
