"""Everything that the C++ side calls, by these names. It passes text and tuples of tensors."""

import json
import os
import traceback
from typing import Any

import torch

from . import call, compiling, problems, sources
from .case import read_case
from .nesting import odd_types_in as odd_types_in
from .nesting import tensors_in as tensors_in
from .nesting import values_in as values_in
from .preloading import before_fork as before_fork
from .switches import Saved as SavedSwitches  # noqa: F401
from .tracing import NativeTracing as NativeTracing

_HERE = os.path.dirname(__file__) + os.sep

# The Ctrl-Cs that C++ has taken for failures.
interrupts: list[KeyboardInterrupt] = []


def wrap_tensors(capsules: tuple[Any, ...]) -> tuple[torch.Tensor, ...]:
    return tuple(map(torch._C._wrap_tensor_impl, capsules))  # type: ignore[attr-defined]


def addresses(tensors: tuple[torch.Tensor, ...]) -> tuple[int, ...]:
    """Of each one's TensorImpl. A subclass is not asked, since it could answer anything."""
    with torch._C.DisableTorchFunction():  # type: ignore[attr-defined,unused-ignore]
        return tuple(map(vars(torch._C.TensorBase)["_cdata"].__get__, tensors))


def describe_error(error: BaseException) -> str:
    """The exception's own line, for a table to show, and then its traceback without this package's frames."""
    if isinstance(error, KeyboardInterrupt):
        interrupts[:] = [KeyboardInterrupt()]
    report = traceback.TracebackException.from_exception(error)
    report.stack[:] = [frame for frame in report.stack if not frame.filename.startswith(_HERE)]
    whole = "".join(report.format()).rstrip()
    summary = next(line for line in report.format_exception_only() if line[0] != " ").partition("\n")[0]
    text = whole if whole.startswith(summary) else f"{summary}\n{whole}"
    return text.encode(errors="backslashreplace").decode()


def load_file(path: str) -> None:
    sources.load_file(os.path.realpath(path))


def check_name(description: str) -> str:
    return sources.fault_in_name(read_case(description))


def problem_input(description: str) -> str:
    return json.dumps(problems.input_entry(read_case(description)))


def bind(description: str, tensors: tuple[torch.Tensor, ...]) -> call.Call:
    case = read_case(description, tensors)
    return problems.bind(case) if case.form == "problem" else call.bind(case)


def loaded_operator(description: str) -> call.Call:
    """The dispatcher calls it, so this has no function."""
    return call.Call(compiling.log_for(read_case(description)))
