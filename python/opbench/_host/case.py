"""A case as the C++ side describes it."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import torch

Pairs = list[tuple[str, Any]]


@dataclass
class Case:
    name: str
    key: str
    folder: str  # Where a relative file in the name starts.
    config_folder: str
    device: str
    seed: int
    no_grad: bool
    reference: bool  # It is the float64 run on the CPU that --check compares with.
    backward: bool
    retain_graph: bool
    named_kernels: bool
    form: str = ""  # These three are those of spec::PythonName.
    source: str = ""
    attribute: str = ""
    compile: str | None = None  # The mode.
    weights: str = "float32"
    problem: dict[str, Any] = field(default_factory=dict)  # The build entry of a KernelBench problem.
    build: Pairs | None = None  # A positional argument has an empty name.
    input: Pairs = field(default_factory=list)


def read_case(text: str, tensors: Sequence[torch.Tensor] = ()) -> Case:
    case = Case(**json.loads(text))
    case.input = [(name, _value(value, tensors, case.reference)) for name, value in case.input]
    # A module is built in its own dtype and widened afterwards, so that its weights are rounded alike.
    if case.build is not None:
        case.build = [(name, _value(value, tensors, widen=False)) for name, value in case.build]
    return case


def split(pairs: Pairs) -> tuple[tuple[Any, ...], dict[str, Any]]:
    return tuple(value for name, value in pairs if not name), {name: value for name, value in pairs if name}


def widened_dtype(value: Any) -> Any:
    """An argument as the float64 reference gets it."""
    return torch.float64 if isinstance(value, torch.dtype) and value.is_floating_point else value


def _value(written: Any, tensors: Sequence[torch.Tensor], widen: bool) -> Any:
    match written:
        case list():
            return [_value(item, tensors, widen) for item in written]
        case {"tuple": items}:
            return tuple(_value(items, tensors, widen))
        case {"complex": parts}:
            return complex(*_value(parts, tensors, widen))
        case {"float": digits}:
            return float.fromhex(digits)
        case {"tensor": index}:
            return tensors[index]
        case {"device": name}:
            return torch.device(name)
        case {"torch": name}:
            constant = vars(torch).get(name.removeprefix("torch."))
            constant = widened_dtype(constant) if widen else constant
            return (
                constant if isinstance(constant, torch.dtype | torch.layout | torch.memory_format) else name
            )
    return written
