"""KernelBench problems, and candidates for them. docs/python.md describes their files."""

import functools
import os
from collections.abc import Callable
from types import ModuleType
from typing import Any

import torch

from . import compiling, nesting, sources
from .call import Call, build, make_call
from .case import Case


class _Draws(torch.overrides.TorchFunctionMode):
    """Notes the tensors that come straight from torch.rand or torch.randn, with the equivalent fill."""

    def __init__(self) -> None:
        super().__init__()
        self.fills: dict[int, tuple[torch.Tensor, int, dict[str, Any]]] = {}

    def __torch_function__(
        self, func: Callable[..., Any], types: Any, args: Any = (), kwargs: dict[str, Any] | None = None
    ) -> Any:
        result = func(*args, **(kwargs or {}))
        if func is torch.rand or func is torch.randn:
            self.fills[id(result)] = (
                result,
                result._version,
                {} if func is torch.rand else {"fill": "normal"},
            )
        return result

    def described(self, value: Any) -> dict[str, Any] | None:
        """As a config would give it. None for any other value, and for one that has been written to since."""
        _, version, fill = self.fills.pop(id(value), (None, None, {}))
        if version is None or value._version != version or not value.is_floating_point():
            return None
        dtype = str(value.dtype).removeprefix("torch.")
        return {"type": "tensor", "dtype": dtype, "shape": list(value.shape), **fill}


def _defined(file: ModuleType, name: str) -> Any:
    if not hasattr(file, name):
        raise AttributeError(f"{file.__file__} has no {name}, which KernelBench requires of it")
    return getattr(file, name)


def _sizes(case: Case) -> sources.Sizes:
    given = case.problem["kwargs"]
    return tuple((name, _literal(value)) for name, value in given.items() if name != "problem")


def _literal(value: Any) -> str:
    return repr(tuple(value) if isinstance(value, list) else value)


def _problem_path(case: Case) -> str:
    if "problem" not in (case.problem or {}).get("kwargs", {}):
        raise ValueError(f"a KernelBench problem is given to -c. Name a function as {case.source}:NAME")
    return os.path.realpath(os.path.join(case.config_folder, case.problem["kwargs"]["problem"]))


def _load_problem(path: str, sizes: sources.Sizes) -> ModuleType:
    if unknown := sorted(dict(sizes).keys() - sources.globals_of(path)):
        raise ValueError(f"{os.path.basename(path)} has no size {unknown[0]}")
    return sources.load_file(path, sizes)


@functools.lru_cache(maxsize=2)
def _inputs(path: str, sizes: sources.Sizes, seed: int) -> tuple[list[Any], list[Any]]:
    """For each input, a description or None; and the input itself where there is no description.

    The C++ side makes what is described, so that calls get new values and --check can try other ones.
    """
    problem = _load_problem(path, sizes)
    sources.seed_generators(seed)
    with _Draws() as draws:
        inputs = list(_defined(problem, "get_inputs")())
    repeated = {id(value) for value in inputs if sum(other is value for other in inputs) > 1}
    described = [None if id(value) in repeated else draws.described(value) for value in inputs]
    return described, [None if entry else value for entry, value in zip(described, inputs, strict=True)]


def input_entry(case: Case) -> dict[str, Any]:
    return {"args": _inputs(_problem_path(case), _sizes(case), case.seed)[0]}


def _placed(value: Any, case: Case) -> Any:
    """A copy for this build, on its device."""
    if type(value) in (list, tuple):
        return type(value)(_placed(item, case) for item in value)
    if not isinstance(value, torch.Tensor):
        return value
    dtype = torch.float64 if case.reference and value.is_floating_point() else value.dtype
    copy = value.detach().to(case.device, dtype, copy=True)
    return copy.requires_grad_(copy.is_floating_point() and not case.no_grad)


def bind(case: Case) -> Call:
    log = compiling.log_for(case)
    path, own_path, sizes = _problem_path(case), sources.path_of(case), _sizes(case)
    problem = _load_problem(path, sizes)
    if own_path == path:
        model = _defined(problem, "Model")
    else:
        own_sizes = tuple(size for size in sizes if size[0] in sources.globals_of(own_path))
        model = _defined(sources.load_file(own_path, own_sizes), "ModelNew")

    given = _placed(_inputs(path, sizes, case.seed)[1], case)
    case.input = [
        ("", own if made is None else made) for (_, made), own in zip(case.input, given, strict=True)
    ]
    # KernelBench makes a model in float32, whatever its inputs are.
    case.weights = "float32"
    sources.seed_generators(case.seed)
    arguments = _defined(problem, "get_init_inputs")()
    built = build(case, lambda: model(*arguments))
    call = make_call(case, log, built, (built,))
    call.own_arguments = nesting.tensors_in(given)
    return call
