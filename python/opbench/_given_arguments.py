"""Turns the arguments that a caller gave into a config's, so that a worker can build them again.

`ab` allocates its inputs afresh many times, and a check needs them in float64 too. So each tensor is saved as
a .npy file and described as a config would describe it. The caller's own tensors are never written to.
"""

import ctypes
import math
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import torch

from ._host.call import Adapted


def _save(tensor: torch.Tensor, path: Path) -> None:
    """NumPy lacks bfloat16 and the narrower types, which float32 holds exactly."""
    values = tensor.detach().to_dense().cpu().resolve_conj().resolve_neg()
    if values.is_complex():
        kind, values = "c", values if values.element_size() >= 8 else values.to(torch.complex64)
    elif values.is_floating_point():
        kind, values = "f", values if values.element_size() >= 4 else values.float()
    else:
        kind = "b" if values.dtype == torch.bool else "i" if values.dtype.is_signed else "u"
    values = values.contiguous()
    header = repr(
        {"descr": f"={kind}{values.element_size()}", "fortran_order": False, "shape": (*values.shape,)}
    )
    with path.open("wb") as file:
        file.write(b"\x93NUMPY\x01\x00" + len(header).to_bytes(2, "little") + header.encode())
        file.write((ctypes.c_char * values.nbytes).from_address(values.data_ptr()))


def _is_literal(value: object) -> bool:
    if type(value) is int:
        return -(2**63) <= value < 2**63
    return value is None or type(value) is bool or (type(value) is float and math.isfinite(value))


class GivenArguments:
    def __init__(self, args: Sequence[object], kwargs: Mapping[str, object]) -> None:
        self._variables: list[Any] = []
        """The tensors, wherever they are nested, and the numbers that are arguments themselves."""
        self._constants: dict[str, object] = {}
        given = [self._variable(arg) if _is_literal(arg) else self._source(arg) for arg in args]
        self._call = ", ".join([*given, "**" + self._source(dict(kwargs))] if kwargs else given)
        self.tensors: list[torch.Tensor] = [
            each for each in self._variables if isinstance(each, torch.Tensor)
        ]

    def _variable(self, value: object) -> str:
        self._variables.append(value)
        return f"v{len(self._variables) - 1}"

    def _source(self, value: object) -> str:
        """An expression that gives `value` again. Only names that are made here go into it."""
        if isinstance(value, torch.Tensor):
            known = [f"v{index}" for index, each in enumerate(self._variables) if each is value]
            return known[0] if known else self._variable(value)
        if type(value) is list:
            return "[" + "".join(f"{self._source(item)}, " for item in value) + "]"
        if type(value) is tuple:
            return "(" + "".join(f"{self._source(item)}, " for item in value) + ")"
        if type(value) is dict:
            return "{" + "".join(f"{self._source(k)}: {self._source(v)}, " for k, v in value.items()) + "}"
        self._constants[name := f"c{len(self._constants)}"] = value
        return name

    def adapted(self, fn: Callable[..., object]) -> Callable[..., object] | Adapted:
        """`fn` as a function of the config's arguments: itself, unless some cannot be written in a config."""
        parameters = ", ".join(f"v{index}" for index in range(len(self._variables)))
        if parameters == self._call:
            return fn
        # Compiled, since walking a nest of arguments at each call would take longer than a small operator.
        wrap = eval(f"lambda fn, {', '.join(self._constants)}: lambda {parameters}: fn({self._call})", {})
        return Adapted(fn, tuple(self._constants.values()), wrap)

    def described(self, on_cpu: bool) -> list[object]:
        """The config's `args`, as rows will show them. `on_cpu` says that the case runs there."""
        return [
            _described(each, on_cpu) if isinstance(each, torch.Tensor) else each for each in self._variables
        ]

    def save(self, folder: Path) -> dict[int, dict[str, object]]:
        """Gives the fields that `described` leaves out, by each tensor's place among the config's `args`."""
        fields: dict[int, dict[str, object]] = {}
        for place, each in enumerate(self._variables):
            if isinstance(each, torch.Tensor):
                _save(each, file := folder / f"{place}.npy")
                fields[place] = {"file": str(file), "requires_grad": each.requires_grad}
        return fields


def _described(tensor: torch.Tensor, on_cpu: bool) -> dict[str, object]:
    plain = type(tensor) in (torch.Tensor, torch.nn.Parameter)
    known_layout = tensor.layout in (torch.strided, torch.sparse_coo, torch.sparse_csr)
    if not plain or not known_layout or tensor.is_nested or tensor.is_quantized or tensor.is_meta:
        raise TypeError(
            "a nested, quantized or meta tensor, a subclass or an unusual layout cannot be built again as an "
            "argument. Let the callables refer to it, as in lambda: f(tensor)"
        )
    fields: dict[str, object] = {
        "type": "tensor",
        "dtype": str(tensor.dtype).removeprefix("torch."),
        "shape": [*tensor.shape],
    }
    if tensor.layout != torch.strided:
        fields["layout"] = str(tensor.layout).removeprefix("torch.")
    elif tensor.stride() != torch.empty(tensor.shape, device="meta").stride() or tensor.storage_offset():
        fields |= {"stride": [*tensor.stride()], "storage_offset": tensor.storage_offset()}
    if tensor.is_cpu and not on_cpu:
        fields["device"] = "cpu"
    return fields
