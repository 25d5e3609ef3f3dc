"""Finds the tensors in what a call returns, and in what a callable holds."""

import contextlib
import functools
import types
from collections import deque
from collections.abc import Iterator
from typing import Any

import torch

_PLAIN_TENSORS = (torch.Tensor, torch.nn.Parameter)
_NUMBERS = {bool: torch.bool, int: torch.int64, float: torch.float64, complex: torch.complex128}
_CONSTANTS = (types.NoneType, str, bytes, torch.dtype, torch.device, torch.layout, torch.memory_format)
# Far enough for a closure over an object with a list of modules.
_DEEPEST_HOLDER = 5


def _contents(value: Any) -> list[Any] | None:
    """None for what is no container. A subclass's own methods are passed over, since they could do work."""
    kind = type(value)
    for base in (tuple, list, deque):
        if issubclass(kind, base):
            return list(base.__iter__(value))
    if issubclass(kind, dict):
        # Two implementations may fill theirs in different orders.
        return [item for _, item in sorted(dict.items(value), key=lambda pair: repr(pair[0]))]
    if kind is types.SimpleNamespace:
        return _contents(vars(value))
    if hasattr(kind, "__dataclass_fields__"):
        return [getattr(value, name, None) for name in kind.__dataclass_fields__]
    return None


def leaves(value: Any) -> list[Any]:
    if type(value) is torch.Tensor or (items := _contents(value)) is None:
        return [value]
    return [leaf for item in items for leaf in leaves(item)]


def _is_tensor(value: Any) -> bool:
    # isinstance would believe a __class__ attribute.
    return issubclass(type(value), torch.Tensor)


def tensors_in(value: Any) -> tuple[torch.Tensor, ...]:
    return tuple(filter(_is_tensor, leaves(value)))


def values_in(value: Any) -> tuple[torch.Tensor, ...]:
    """Its tensors, and its numbers as tensors."""
    return tuple(
        leaf if _is_tensor(leaf) else torch.tensor(leaf, dtype=_NUMBERS[type(leaf)], device="cpu")
        for leaf in leaves(value)
        if _is_tensor(leaf) or type(leaf) in _NUMBERS
    )


def odd_types_in(value: Any) -> tuple[str, ...]:
    plain = (*_PLAIN_TENSORS, *_NUMBERS, *_CONSTANTS)
    return tuple(sorted({type(leaf).__qualname__ for leaf in leaves(value) if type(leaf) not in plain}))


def held_tensors(holder: Any, with_globals: bool, depth: int = _DEEPEST_HOLDER) -> Iterator[torch.Tensor]:
    """The weights, buffers and other state of a callable, in an order that does not vary. Some may repeat."""
    if _is_tensor(holder):
        if not torch.nn.parameter.is_lazy(holder):  # type: ignore[no-untyped-call,unused-ignore]
            yield holder
    elif depth > 0:
        for part in _parts_of(holder, with_globals):
            yield from held_tensors(part, with_globals, depth - 1)


def _parts_of(holder: Any, with_globals: bool) -> list[Any]:
    if isinstance(holder, torch.nn.Module):
        return [*holder.parameters(), *holder.buffers()]
    if isinstance(holder, torch.optim.Optimizer):
        weights = [weight for group in holder.param_groups for weight in group["params"]]
        state = [value for weight in weights for value in holder.state.get(weight, {}).values()]
        return [*weights, *(weight.grad for weight in weights), *state]
    if isinstance(holder, types.MethodType | types.BuiltinMethodType):
        return [holder.__self__]
    if isinstance(holder, functools.partial):
        return [holder.func, *holder.args, *holder.keywords.values()]
    if isinstance(holder, types.FunctionType):
        if hasattr(holder, "__wrapped__"):
            return [holder.__wrapped__]
        names = holder.__code__.co_names if with_globals else ()
        cells = []
        for cell in holder.__closure__ or ():
            with contextlib.suppress(ValueError):  # The variable has no value yet.
                cells.append(cell.cell_contents)
        return [*cells, *(holder.__defaults__ or ()), *(holder.__globals__.get(name) for name in names)]
    if isinstance(holder, types.ModuleType | type):
        return []
    # A Triton kernel has all of its file's globals under such a name.
    attributes = getattr(holder, "__dict__", {}).items()
    return _contents(holder) or [value for name, value in attributes if not name.startswith("__")]
