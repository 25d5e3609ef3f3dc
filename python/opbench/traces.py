"""Records an execution trace and a Kineto trace of the same steps.

The execution trace's observer and the Python tracer add tens of microseconds to every call, which can triple
a step's time. So each run of recorded steps has a twin: as many steps just before it, or else just after it,
under the plain profiler. If the twin made the same calls, the Kineto file gets the twin's times.
"""

import json
import os
import tempfile
import warnings
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

import torch
from torch.profiler import ExecutionTraceObserver, profile, record_function

from opbench._kineto import Trace, with_times_of
from opbench._module_paths import add_module_paths

_RANGES_SWITCH = "ENABLE_PYTORCH_EXECUTION_TRACE_SAVE_INTEGRAL_TENSOR_RANGE"


@dataclass(frozen=True)
class TracePair:
    """The two files of one run of consecutive steps."""

    execution_trace: Path
    kineto_trace: Path


@dataclass
class _Run:
    """Consecutive steps to record."""

    steps: range
    pair: TracePair
    twin: Trace | None = None
    slowed: Trace | None = None
    """The Kineto trace of the steps themselves, while it awaits a twin."""


class TraceRecorder:
    """What `record_traces` yields. Call `step` at the end of each step."""

    def __init__(self, prefix: Path, steps: frozenset[int], modules: bool, index_ranges: bool) -> None:
        self.pairs: list[TracePair] = []
        """The files written so far."""
        self._steps = steps
        self._runs = _runs_of(steps, prefix)
        self._modules = modules
        self._index_ranges = index_ranges
        self._step = 0
        # The steps that the open profiler has yet to see, by the numbers that their labels get.
        self._labels: list[int] = []
        self._recording = ExitStack()
        self._label = ExitStack()
        self._begin_step()

    def step(self) -> None:
        """Ends the current step and begins the next."""
        self._label.close()
        if not self._labels:
            self._recording.close()
        self._step += 1
        self._begin_step()

    def _begin_step(self) -> None:
        for run in self._runs:
            if self._labels:
                break
            if self._step == run.steps.start:
                self._recording.enter_context(self._record_in_full(run))
                self._labels = list(run.steps)
            elif self._begins_twin(run):
                self._recording.enter_context(self._record_twin(run))
                self._labels = list(run.steps)
        # The label opens and closes inside the recording. One that is open when the observer stops is
        # never written, and leaves its operators orphans.
        if self._labels:
            self._label.enter_context(record_function(f"ProfilerStep#{self._labels.pop(0)}"))

    def _begins_twin(self, run: _Run) -> bool:
        steps = range(self._step, self._step + len(run.steps))
        # Step 0 also sets up kernels and memory, so its times are no use.
        before = steps.stop == run.steps.start and self._step > 0
        after = self._step == run.steps.stop and run.slowed is not None
        return (before or after) and self._steps.isdisjoint(steps) and not _is_profiling()

    def _close(self) -> None:
        self._label.close()
        self._recording.close()

    @contextmanager
    def _record_in_full(self, run: _Run) -> Iterator[None]:
        if _is_profiling():
            raise RuntimeError("record_traces cannot run inside another profiler")
        run.pair.execution_trace.parent.mkdir(parents=True, exist_ok=True)
        observer = ExecutionTraceObserver()
        with _switched_on(_RANGES_SWITCH, self._index_ranges):
            observer.register_callback(str(run.pair.execution_trace))
        if not observer.is_registered:
            raise OSError(f"cannot write {run.pair.execution_trace}")
        try:
            with _profiling(with_stack=self._modules) as profiler:
                observer.start()
                yield
                observer.stop()
        finally:
            observer.unregister_callback()
        run.slowed = _exported(profiler)
        if self._modules:
            add_module_paths(run.slowed, profiler)
        if not _write_with_twin(run):
            _write(run.pair.kineto_trace, run.slowed, times="slowed")
        self.pairs.append(run.pair)

    @contextmanager
    def _record_twin(self, run: _Run) -> Iterator[None]:
        with _profiling(with_stack=False) as profiler:
            yield
        run.twin = _exported(profiler)
        _write_with_twin(run)


def _runs_of(steps: frozenset[int], prefix: Path) -> list[_Run]:
    starts = sorted(step for step in steps if step - 1 not in steps)
    stops = sorted(step + 1 for step in steps if step + 1 not in steps)
    runs = []
    for start, stop in zip(starts, stops, strict=True):
        stem = f"{prefix}_step{start}" if len(starts) > 1 else str(prefix)
        runs.append(_Run(range(start, stop), TracePair(Path(f"{stem}_et.json"), Path(f"{stem}_kineto.json"))))
    return runs


def _is_profiling() -> bool:
    return bool(torch.autograd.profiler._is_profiler_enabled)


@contextmanager
def _profiling(with_stack: bool) -> Iterator[profile]:
    with ExitStack() as running:
        with warnings.catch_warnings():
            # PyTorch 2.11 says this even of a profiler with one cycle. Its remedy, acc_events, is slow.
            warnings.filterwarnings("ignore", ".*Profiler clears events", UserWarning)
            profiler = running.enter_context(profile(record_shapes=True, with_stack=with_stack))
        yield profiler


def _exported(profiler: profile) -> Trace:
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder) / "trace.json"
        profiler.export_chrome_trace(str(file))
        # Kineto leaves control characters and invalid UTF-8 in the names of Python's frames.
        trace: Trace = json.loads(file.read_text("utf-8", errors="replace"), strict=False)
    return trace


def _write(file: Path, trace: Trace, times: str) -> None:
    draft = file.with_name(f".{file.name}.partial")
    draft.write_text(json.dumps({"opbench_times": times, **trace, "traceName": str(file)}))
    draft.replace(file)


def _write_with_twin(run: _Run) -> bool:
    """Whether both traces are there, and of the same calls."""
    if run.twin is None or run.slowed is None:
        return False
    merged, run.twin = with_times_of(run.twin, run.slowed), None
    if merged is not None:
        _write(run.pair.kineto_trace, merged, times="twin")
        run.slowed = None
    return merged is not None


@contextmanager
def _switched_on(variable: str, wanted: bool) -> Iterator[None]:
    added = wanted and variable not in os.environ
    if added:
        os.environ[variable] = "1"
    try:
        yield
    finally:
        if added:
            del os.environ[variable]


def _own_rank() -> int:
    if torch.distributed.is_available() and torch.distributed.is_initialized():
        return torch.distributed.get_rank()
    return int(os.environ.get("RANK", "0"))


def _number_set(numbers: int | Iterable[int], name: str) -> frozenset[int]:
    chosen = frozenset([numbers] if isinstance(numbers, int) else numbers)
    if not chosen or not all(isinstance(number, int) and number >= 0 for number in chosen):
        raise ValueError(f"{name} must be one or more whole numbers from 0 up, not {numbers!r}")
    return chosen


@contextmanager
def record_traces(
    folder: str | os.PathLike[str],
    *,
    steps: int | Iterable[int] = 0,
    ranks: int | Iterable[int] | None = None,
    modules: bool = True,
    index_ranges: bool = False,
) -> Iterator[TraceRecorder]:
    """Writes `rankN_et.json` and `rankN_kineto.json` into `folder`, replacing files of those names.

    Args:
        folder: Made if it is missing.
        steps: The steps to record, counted from 0 by calls of `step()`. With no such call the whole block
            is step 0. Each run of consecutive steps gets a pair of files, named `rankN_stepS_...` if there
            are several runs. Their times come from as many steps just before or after them, if the loop has
            such steps and they make the same calls.
        ranks: The ranks that record. All do by default.
        modules: Records the modules, with their paths, for the tables by module.
        index_ranges: Records the least and greatest value of each integer input, so that extracted and
            replayed calls draw indices from the same range. It adds work, and on a GPU waits, to those calls.
    """
    chosen = _number_set(steps, "steps")
    rank = _own_rank()
    if ranks is not None and rank not in _number_set(ranks, "ranks"):
        chosen = frozenset()
    recorder = TraceRecorder(Path(folder) / f"rank{rank}", chosen, modules, index_ranges)
    try:
        yield recorder
    finally:
        recorder._close()
    if missed := sorted(step for step in chosen if step > recorder._step):
        warnings.warn(
            f"record_traces: step {missed[0]} was never reached: step() was called {recorder._step} times",
            stacklevel=3,
        )
