"""Makes Triton's and Inductor's kernels known to a profiler, which otherwise sees only operators.

Each launch gets a range of the kind that an operator has, and a GPU's kernel is then shown inside it. That
slows a launch, so it is on only for the calls that a profiler watches.
"""

import contextlib
import importlib
import sys
from collections.abc import Callable, Iterator
from typing import Any

import torch

Launch = Callable[..., Any]

_undo = contextlib.ExitStack()


def _in_range(run: Launch) -> Launch:
    def launch(kernel: Any, *args: Any, **kwargs: Any) -> Any:
        with torch._C._profiler._RecordFunctionFast(kernel.fn.__name__):
            return run(kernel, *args, **kwargs)

    return launch


@contextlib.contextmanager
def _replaced(owner: Any, name: str, value: Any) -> Iterator[None]:
    before = getattr(owner, name)
    setattr(owner, name, value)
    try:
        yield
    finally:
        setattr(owner, name, before)


def triton_launches(wrap: Callable[[Launch], Launch]) -> contextlib.ExitStack:
    """Until the result is closed, Triton launches each kernel through what `wrap` makes of its own way."""
    undo = contextlib.ExitStack()
    for module, name in (("jit", "JITFunction"), ("interpreter", "InterpretedFunction")):
        if kind := getattr(sys.modules.get(f"triton.runtime.{module}"), name, None):
            undo.enter_context(_replaced(kind, "run", wrap(kind.run)))
    return undo


def switch(on: bool) -> None:
    """Call it once the case's file has been imported, and before anything is compiled."""
    _undo.close()
    if not on:
        return
    _undo.enter_context(triton_launches(_in_range))
    if "torch._dynamo" in sys.modules:
        # Inductor's C++ kernels are compiled with a range, and its Triton kernels open one under this flag.
        config = importlib.import_module("torch._inductor.config")
        _undo.enter_context(config.patch({"cpp.enable_kernel_profile": True}))
        _undo.enter_context(_replaced(torch.autograd.profiler, "_is_profiler_enabled", True))
