"""Makes Triton's and Inductor's kernels known to a profiler, which otherwise sees only operators.

Each launch gets a range of the kind that an operator has, and a GPU's kernel is then shown inside it. That
slows a launch, so it is on only for the calls that a profiler watches.
"""

import contextlib
import importlib
import sys
from collections.abc import Callable
from typing import Any

import torch

_undo = contextlib.ExitStack()


def _in_range(run: Callable[..., Any]) -> Callable[..., Any]:
    def launch(kernel: Any, *args: Any, **kwargs: Any) -> Any:
        with torch._C._profiler._RecordFunctionFast(kernel.fn.__name__):
            return run(kernel, *args, **kwargs)

    return launch


def _replace(owner: Any, name: str, value: Any) -> None:
    _undo.callback(setattr, owner, name, getattr(owner, name))
    setattr(owner, name, value)


def switch(on: bool) -> None:
    """Call it once the case's file has been imported, and before anything is compiled."""
    _undo.close()
    if not on:
        return
    for module, name in (("jit", "JITFunction"), ("interpreter", "InterpretedFunction")):
        if kind := getattr(sys.modules.get(f"triton.runtime.{module}"), name, None):
            _replace(kind, "run", _in_range(kind.run))
    if "torch._dynamo" in sys.modules:
        # Inductor's C++ kernels are compiled with a range, and its Triton kernels open one under this flag.
        config = importlib.import_module("torch._inductor.config")
        _undo.enter_context(config.patch({"cpp.enable_kernel_profile": True}))
        _replace(torch.autograd.profiler, "_is_profiler_enabled", True)
