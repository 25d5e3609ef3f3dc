"""Finds the tensors in what a call returns, and in what a callable holds."""

import contextlib
import enum
import functools
import inspect
import sys
import types
from collections import deque
from collections.abc import Iterator
from typing import Any, cast

import torch

_PLAIN_TENSORS = (torch.Tensor, torch.nn.Parameter)
_NUMBERS = {bool: torch.bool, int: torch.int64, float: torch.float64, complex: torch.complex128}
_CONSTANTS = (types.NoneType, str, bytes, torch.dtype, torch.device, torch.layout, torch.memory_format)
_NAMED = (type, enum.Enum)  # Constants too, of any subclass.
# An object with one of these can put off its work until it is used.
_LAZY_PROTOCOLS = ("__torch_function__", "__array__", "__getattr__", "__call__", "__next__")
# Far enough for a cache with an object for each layer. It also ends a cycle.
_DEEPEST_OBJECT = 3
# Far enough for a closure over an object with a list of modules.
_DEEPEST_HOLDER = 5


def _contents(value: Any) -> list[Any] | None:
    """None for what is no container. None of the value's own code runs, since it could do the call's work."""
    kind = type(value)
    for base in (tuple, list, deque):
        if issubclass(kind, base):
            return list(base.__iter__(value))
    if issubclass(kind, dict):
        return _in_key_order(value)
    if hasattr(kind, "__dataclass_fields__"):
        return [_stored_attribute(value, name) for name in kind.__dataclass_fields__]
    return None


def _in_key_order(items: dict[Any, Any]) -> list[Any]:
    """Two implementations may fill theirs in different orders."""

    def order(key: Any) -> str:
        if type(key) is tuple:
            return repr(tuple(map(order, key)))
        return repr(key) if type(key) in (*_NUMBERS, *_CONSTANTS) else ""

    return [item for _, item in sorted(dict.items(items), key=lambda pair: order(pair[0]))]


def _stored_attribute(value: Any, name: str) -> Any:
    """A property is given as it is, and not called."""
    found = inspect.getattr_static(value, name, None)
    return found.__get__(value) if type(found) is types.MemberDescriptorType else found


def _attributes(value: Any) -> list[Any] | None:
    """Of an object that only holds values, as a language model's cache of keys and values does."""
    kind = type(value)
    stands_for_more = any(name in vars(base) for base in kind.__mro__ for name in _LAZY_PROTOCOLS)
    if stands_for_more or not kind.__dictoffset__ or issubclass(kind, (*_NAMED, types.ModuleType)):
        return None
    return _in_key_order(object.__getattribute__(value, "__dict__")) or None


def leaves(value: Any, depth: int = _DEEPEST_OBJECT) -> list[Any]:
    if type(value) is torch.Tensor:
        return [value]
    if (items := _contents(value)) is not None:
        return [leaf for item in items for leaf in leaves(item, depth)]
    if depth > 0 and (items := _attributes(value)) is not None:
        return leaves(items, depth - 1)
    return [value]


def _is_tensor(value: Any) -> bool:
    # isinstance would believe a __class__ attribute.
    return issubclass(type(value), torch.Tensor)


def tensors_in(value: Any) -> tuple[torch.Tensor, ...]:
    return tuple(filter(_is_tensor, leaves(value)))


def _as_tensor(leaf: Any) -> torch.Tensor | None:
    if _is_tensor(leaf):
        return cast(torch.Tensor, leaf)
    if type(leaf) in _NUMBERS:
        return torch.tensor(leaf, dtype=_NUMBERS[type(leaf)], device="cpu")
    numpy = sys.modules.get("numpy")
    if numpy and type(leaf) in (numpy.ndarray, *numpy.sctypeDict.values()) and leaf.dtype.kind in "biufc":
        return torch.from_numpy(numpy.array(leaf))
    return None


def values_in(value: Any) -> tuple[torch.Tensor, ...]:
    """Its tensors, and its numbers and NumPy arrays as tensors."""
    return tuple(tensor for tensor in map(_as_tensor, leaves(value)) if tensor is not None)


def _is_plain(leaf: Any) -> bool:
    if _is_tensor(leaf):
        return type(leaf) in _PLAIN_TENSORS
    return type(leaf) in _CONSTANTS or issubclass(type(leaf), _NAMED) or _as_tensor(leaf) is not None


def odd_types_in(value: Any) -> tuple[str, ...]:
    return tuple(sorted({type(leaf).__qualname__ for leaf in leaves(value) if not _is_plain(leaf)}))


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
