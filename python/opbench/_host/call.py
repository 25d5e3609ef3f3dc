"""A callable with its arguments, in the form that the C++ side times."""

import contextlib
import copy
import functools
import sys
import types
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

import torch

from . import compiling, kernel_names, nesting, sources, switches
from .case import Case, split, widened_dtype

Function = Callable[..., Any]


@dataclass
class Call:
    """ops/hosted/code.cpp reads these fields."""

    log: compiling.CompileLog
    function: Function | None = None
    args: tuple[Any, ...] = ()
    kwargs: dict[str, Any] = field(default_factory=dict)
    implementation: str = ""
    eager: Function | None = None  # For counting FLOPs, where `function` may run kernels of its own.
    own_arguments: tuple[torch.Tensor, ...] = ()  # The tensors among the arguments that C++ did not make.
    holders: tuple[Any, ...] = ()  # What holds its weights.
    with_globals: bool = False

    def state(self) -> tuple[torch.Tensor, ...]:
        return tuple(nesting.held_tensors(self.holders, self.with_globals))


@dataclass
class Adapted:
    """A callable that takes other arguments than its case has. `bind` prepares it, and only then wraps it."""

    target: Function
    constants: tuple[Any, ...]  # The arguments that the case lacks.
    wrap: Callable[..., Function]  # Of the target and the constants.


@contextlib.contextmanager
def _default_dtype(dtype: torch.dtype) -> Iterator[None]:
    before = torch.get_default_dtype()
    torch.set_default_dtype(dtype)
    try:
        yield
    finally:
        torch.set_default_dtype(before)


class _InFloat64(torch.overrides.TorchFunctionMode):
    """Code that asks for float32, as `x.float()` does, means to gain precision. A reference would lose it."""

    def __torch_function__(
        self, func: Function, _types: Any, args: tuple[Any, ...] = (), kwargs: dict[str, Any] | None = None
    ) -> Any:
        def widened(value: Any) -> Any:
            return torch.float64 if value is torch.float32 and func is not torch.Tensor.view else value

        function = torch.Tensor.double if func is torch.Tensor.float else func
        return function(*map(widened, args), **{key: widened(value) for key, value in (kwargs or {}).items()})


@contextlib.contextmanager
def _in_float64() -> Iterator[None]:
    with _default_dtype(torch.float64), _InFloat64():
        yield


@contextlib.contextmanager
def _for_counting() -> Iterator[None]:
    """Compiled functions run as they were written. A Triton kernel fails, so that the call gets no count."""

    def refuse(*_: Any, **__: Any) -> None:
        raise RuntimeError("the work of a Triton kernel cannot be counted")

    with kernel_names.triton_launches(lambda _: refuse) as undo:
        if "torch._dynamo" in sys.modules:
            undo.enter_context(torch.compiler.set_stance("force_eager"))
        yield


def _within(context: Callable[[], contextlib.AbstractContextManager[None]], function: Function) -> Function:
    """For a call that is not the timed one. What it warns of, such as not being compiled, would mislead."""

    def call(*args: Any, **kwargs: Any) -> Any:
        with context(), warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return function(*args, **kwargs)

    return call


def _widen(module: torch.nn.Module) -> None:
    """Also the tensors that it holds as plain attributes, as a table of rotary embeddings often is."""
    for part in module.cpu().double().modules():
        for name, value in vars(part).items():
            if type(value) is torch.Tensor and value.is_floating_point():
                vars(part)[name] = value.cpu().double()


def build(case: Case, factory: Function) -> Any:
    """Seeded and on the CPU, so that every variant, device and reference gets the same weights."""
    sources.seed_generators(case.seed)
    weights = getattr(torch, case.weights)
    with switches.undone(case.name, "is built"), _default_dtype(weights), torch.enable_grad():
        built = factory()
    module = getattr(built, "__self__", built)
    if isinstance(module, torch.nn.Module):
        _widen(module) if case.reference else module.to(case.device)
    return built


def make_call(case: Case, log: compiling.CompileLog, target: Any, holders: tuple[Any, ...]) -> Call:
    if not callable(target):
        raise TypeError(f"{case.name} gives a {type(target).__name__}, which cannot be called")
    args, kwargs = split(case.input)
    named = target if hasattr(target, "__qualname__") else type(target)
    call = Call(log, target, args, kwargs, f"Python: {named.__qualname__}", holders=holders)
    if case.reference:
        call.function = _within(_in_float64, target)
        return call
    if case.compile:
        target = call.function = compiling.compiled(target, case.compile)
        call.implementation = f"torch.compile of {named.__qualname__}"
    if "torch._dynamo" in sys.modules or "triton" in sys.modules:
        call.eager = _within(_for_counting, target)
    return call


def _prepared(case: Case, target: Any) -> tuple[Any, tuple[Any, ...]]:
    """What the case calls, and what holds its weights."""
    if isinstance(target, type) and issubclass(target, torch.autograd.Function):
        target = target.apply
    if case.build is not None or isinstance(target, type):
        args, kwargs = split(case.build or [])
        built = build(case, functools.partial(target, *args, **kwargs))
        return built, (built, nesting.tensors_in((args, kwargs)))
    if _is_of_module(target):
        # It is the file's own, and later cases use it too.
        target = build(case, functools.partial(copy.deepcopy, target))
        return target, (target,)
    if type(target) is functools.partial and _is_of_module(target.func):
        function, holders = _prepared(case, target.func)
        return functools.partial(function, *target.args, **target.keywords), holders
    return target, ()


def _is_of_module(target: Any) -> bool:
    """Whether it is a module, or a method of one."""
    return isinstance(target.__self__ if isinstance(target, types.MethodType) else target, torch.nn.Module)


def bind(case: Case) -> Call:
    log = compiling.log_for(case)
    found = sources.find(case)
    if not isinstance(found, Adapted):
        return make_call(case, log, *_prepared(case, found))
    target, holders = _prepared(case, found.target)
    constants = map(widened_dtype, found.constants) if case.reference else found.constants
    return make_call(case, log, found.wrap(target, *constants), holders)
