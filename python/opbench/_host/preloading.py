"""Spares forked workers the import of PyTorch's compiler.

`ab` forks a fresh worker for each round from one that has only imported torch. A copy that compiles imports
a thousand more modules, which takes 5 s, where finding the compiled code on disk takes 0.2 s. So a copy tells
its parent which of them it needed, and the parent imports those before its next fork. Only PyTorch's and
SymPy's are passed on: the parent must never run a user's code, since the other side is forked from it too.
"""

import contextlib
import gc
import importlib
import os
import sys
import tempfile
import warnings
from typing import IO, NoReturn

import torch

_PACKAGES = ("torch.", "sympy.")
# A process that has started the GPU's driver, even to count devices, leaves its forks unable to use it.
_DRIVER_CALLS = ("_cuda_getDeviceCount", "_cuda_init")

_shared_list: IO[bytes] | None = None
_listed: set[str] = set()


class _NeedsDriver(BaseException):
    """No Exception, so that a module cannot catch it and conclude that there is no GPU."""


def _refuse(*_: object) -> NoReturn:
    raise _NeedsDriver


def before_fork() -> None:
    """In the parent. Not as a hook of os.fork, since the modules that it imports add such hooks."""
    global _shared_list
    if _shared_list is None:
        _shared_list = tempfile.TemporaryFile("a+b", buffering=0)  # noqa: SIM115
        # Every copy seeds it, and importing it would be a third of a copy's start.
        if "numpy" in sys.modules:
            importlib.import_module("numpy.random")
        _listed.update(sys.modules)
    _shared_list.seek(0)
    names = [name for name in _shared_list.read().decode().split() if name not in _listed]
    if not names:
        return
    _listed.update(names)
    with contextlib.ExitStack() as undo, warnings.catch_warnings():
        warnings.simplefilter("ignore")
        for call in filter(vars(torch._C).__contains__, _DRIVER_CALLS):
            undo.callback(setattr, torch._C, call, getattr(torch._C, call))
            setattr(torch._C, call, _refuse)
        # Each copy imports for itself whatever fails here, as generated modules do.
        for name in ["torch._dynamo", *names]:
            with contextlib.suppress(Exception, _NeedsDriver):
                importlib.import_module(name)
    gc.freeze()


def report() -> None:
    """In a copy that has used torch._dynamo."""
    if _shared_list is not None:
        names = [name for name in list(sys.modules) if name.startswith(_PACKAGES) and name not in _listed]
        _listed.update(names)
        _shared_list.seek(0, os.SEEK_END)
        _shared_list.write("".join(f"{name}\n" for name in names).encode())
