"""Times PyTorch code, runs configs, reads result files, and records traces and tensors from a model."""

import importlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ._compare import Comparison as Comparison
    from ._compare import compare as compare
    from ._measure import Timing as Timing
    from ._measure import Timings as Timings
    from ._measure import measure as measure
    from ._program import OpbenchError as OpbenchError
    from ._results import Results as Results
    from ._results import load as load
    from ._results import run as run
    from .tensors import record_tensors as record_tensors
    from .traces import TracePair as TracePair
    from .traces import TraceRecorder as TraceRecorder
    from .traces import record_traces as record_traces

# A module is imported when one of its names is first used, since reading results needs no PyTorch.
_NAMES = {
    "_compare": ["Comparison", "compare"],
    "_measure": ["Timing", "Timings", "measure"],
    "_program": ["OpbenchError"],
    "_results": ["Results", "load", "run"],
    "tensor_file": [],
    "tensors": ["record_tensors"],
    "traces": ["TracePair", "TraceRecorder", "record_traces"],
}

if not TYPE_CHECKING:
    __all__ = sorted(name for names in _NAMES.values() for name in names)

    def __getattr__(name: str) -> object:
        for module, names in _NAMES.items():
            if name == module or name in names:
                found = importlib.import_module(f".{module}", __name__)
                return found if name == module else globals().setdefault(name, getattr(found, name))
        raise AttributeError(f"module 'opbench' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return __all__
