"""Finds the code that an operator's name stands for."""

import ast
import contextlib
import difflib
import functools
import importlib
import importlib.machinery
import importlib.util
import os
import random
import sys
from collections.abc import Iterable, Iterator
from types import CodeType, ModuleType
from typing import Any

import torch

from . import switches
from .case import Case

Sizes = tuple[tuple[str, str], ...]  # Global names, each with the Python text of a value for it.

# For each folder that code has come from, those of its modules whose names another folder's have taken.
_set_aside: dict[str, dict[str, ModuleType]] = {}
# A file that failed is not run again, since what it had registered by then would raise another error.
_files: dict[tuple[str, Sizes], ModuleType | BaseException] = {}


def path_of(case: Case) -> str:
    return os.path.realpath(os.path.join(case.folder, case.source))


def find(case: Case) -> Any:
    if case.form == "lambda":
        return _lambda(case.source)
    if case.form == "file":
        found = load_file(path_of(case))
    else:
        _search_first(os.path.realpath(case.folder))
        with _importing(case.source) if case.source not in sys.modules else contextlib.nullcontext():
            found = importlib.import_module(case.source)
    for name in case.attribute.split("."):
        try:
            found = getattr(found, name)
        except AttributeError:
            raise AttributeError(_missing(case.source, name, dir(found))) from None
    return found


def fault_in_name(case: Case) -> str:
    """What can be seen to be wrong without running any of the code. Empty if nothing."""
    if not case.form:
        return ""
    try:
        if case.form == "lambda":
            is_lambda = isinstance(ast.parse(case.source, "<lambda>", "eval").body, ast.Lambda)
            return "" if is_lambda else "it is more than one lambda. Put a tuple in parentheses."
        if case.form == "module":
            return _fault_in_module(case)
        names = names_in(path_of(case))
    except SyntaxError as error:
        place = f"{case.source}:{error.lineno}: " if case.form != "lambda" else ""
        return f"{place}{error.msg}."
    except (OSError, ValueError) as error:
        return f"cannot read {path_of(case)}: {getattr(error, 'strerror', error)}."
    wanted = ["ModelNew", "Model"] if case.form == "problem" else [case.attribute.partition(".")[0]]
    # The last four are ways to make a name without writing it.
    if names & {*wanted, "*", "__getattr__", "globals", "exec"}:
        return ""
    if case.form == "problem":
        return f"{case.source} has no KernelBench Model or ModelNew. Name a function as {case.source}:NAME."
    return _missing(case.source, wanted[0], names)


def _fault_in_module(case: Case) -> str:
    package = case.source.partition(".")[0]
    beside = importlib.machinery.PathFinder.find_spec(package, [os.path.realpath(case.folder)])
    if beside or package in sys.modules or importlib.util.find_spec(package):
        return ""
    return f'{sys.executable} has no module "{package}". A dispatcher operator is named with two colons.'


def _missing(source: str, name: str, known: Iterable[str]) -> str:
    near = difflib.get_close_matches(name, sorted(known), n=1)
    return f'{source} has no "{name}".' + (f' Did you mean "{near[0]}"?' if near else "")


def _parse(path: str) -> ast.Module:
    with open(path, "rb") as file:
        return ast.parse(file.read(), path)


@functools.cache
def names_in(path: str) -> frozenset[str]:
    """Every name that the file uses or defines."""
    words = (getattr(node, key, None) for node in ast.walk(_parse(path)) for key in ("id", "name", "asname"))
    return frozenset(word for word in words if isinstance(word, str))


@functools.cache
def _lambda(text: str) -> Any:
    # A module of its own, in which torch.compile can look up its globals.
    module = sys.modules.setdefault("opbench_lambdas", ModuleType("opbench_lambdas"))
    vars(module).update(torch=torch, F=torch.nn.functional)
    return eval(compile(text, "<lambda>", "eval"), vars(module))


def seed_generators(seed: int) -> None:
    """Those that a file or a constructor draws its weights from."""
    torch.default_generator.manual_seed(seed)
    random.seed(seed)
    if "numpy" in sys.modules:
        importlib.import_module("numpy.random").seed(seed % 2**32)


@contextlib.contextmanager
def _importing(name: str) -> Iterator[None]:
    seed_generators(0)
    with switches.undone(name, "loads"), torch.enable_grad():
        yield


def _search_first(folder: str) -> None:
    """Puts a folder first on sys.path, as running a script there would.

    Two folders may each have a helper.py. The other's is set aside until its own turn, or this one's code
    would run it unawares.
    """
    if sys.path[:1] == [folder] and folder in _set_aside:
        return
    others = [other for other in _set_aside if other != folder]
    for name, module in list(sys.modules.items()) if others else ():
        package = name.partition(".")[0]
        file = getattr(module, "__dict__", {}).get("__file__") or ""
        for other in filter(file.startswith, others):
            place = os.path.join(other, package)
            is_its_own = file == f"{place}.py" or file.startswith(place + os.sep)
            if is_its_own and importlib.machinery.PathFinder.find_spec(package, [folder]):
                _set_aside[other][name] = sys.modules.pop(name)
    sys.modules.update(_set_aside.get(folder, {}))
    _set_aside[folder] = {}
    sys.path[:] = [folder, *(other for other in sys.path if other != folder)]


def load_file(path: str, sizes: Sizes = ()) -> ModuleType:
    """Runs a file once. `sizes` replace what it assigns to those names, before anything uses them."""
    _search_first(os.path.dirname(path))
    if (path, sizes) not in _files:
        try:
            _files[path, sizes] = _run_file(path, sizes)
        except BaseException as error:
            _files[path, sizes] = error
    loaded = _files[path, sizes]
    if isinstance(loaded, BaseException):
        raise loaded
    return loaded


def _run_file(path: str, sizes: Sizes) -> ModuleType:
    # It takes its own name if it can, so that a file beside it that imports it does not run it again.
    name = os.path.basename(path).removesuffix(".py")
    if not sizes and getattr(sys.modules.get(name), "__file__", None) == path:
        return sys.modules[name]
    if sizes or name in sys.modules or not name.isidentifier():
        name = f"opbench_file_{len(_files)}"
    spec = importlib.util.spec_from_file_location(name, path)
    assert spec is not None
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    # From the source: a .pyc file passes for current after an edit in the same second that keeps the size.
    code = _with_sizes(_parse(path), dict(sizes), path)
    with _importing(path):
        exec(code, vars(module))
    return module


def assigned_names(statement: ast.stmt) -> set[str]:
    if isinstance(statement, ast.FunctionDef | ast.ClassDef):
        return set()
    names = (node for node in ast.walk(statement) if isinstance(node, ast.Name))
    return {name.id for name in names if isinstance(name.ctx, ast.Store)}


@functools.cache
def globals_of(path: str) -> frozenset[str]:
    return frozenset(name for statement in _parse(path).body for name in assigned_names(statement))


def _with_sizes(tree: ast.Module, sizes: dict[str, str], path: str) -> CodeType:
    statements, tree.body = tree.body, []
    for statement in statements:
        tree.body.append(statement)
        for name in sorted(assigned_names(statement) & sizes.keys()) if sizes else ():
            tree.body += ast.parse(f"{name} = {sizes[name]}").body
    return compile(tree, path, "exec", dont_inherit=True)
