"""Makes this process the worker of an opbench command, so that the command can time its callables.

A lambda in a notebook, a Triton kernel or a CUDA tensor cannot be sent to another process. So the program is
given a socket in place of a worker, and each of its connections is answered here by the usual C++ server.

The program sees a config with the caller's names as operators, and tensors with no values. So rows read well,
and have the same keys in every run. On their way to the server, requests get the names under which the
callables can be imported, and the files that hold the values.
"""

import itertools
import json
import re
import selectors
import socket
import sys
import tempfile
import types
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import torch

from . import _native
from ._given_arguments import GivenArguments
from ._host import nesting
from ._host.in_process import Server, process_kept
from ._program import Finished, Option, call, flags_for

# The sides share this process, so neither can have threads or libraries of its own.
_FOR_OTHER_PROCESSES = re.compile("[ab]_.*|python|worker|env|timeout|op|config|variant|devices")
_module_numbers = itertools.count()


@contextmanager
def _importable(callables: Mapping[str, object]) -> Iterator[dict[str, str]]:
    """Gives an operator's name for each callable. No name is used twice, since a worker may remember it."""
    module = types.ModuleType(f"_opbench_given_{next(_module_numbers)}")
    attributes = {name: f"callable_{index}_" for index, name in enumerate(callables)}
    vars(module).update({attributes[name]: fn for name, fn in callables.items()})
    sys.modules[module.__name__] = module
    try:
        yield {name: f"{module.__name__}:{attribute}" for name, attribute in attributes.items()}
    finally:
        del sys.modules[module.__name__]


class _Translation:
    def __init__(self, operators: Mapping[str, str], values: Mapping[int, Mapping[str, object]]) -> None:
        self._operators, self._values = operators, values

    def request(self, line: bytes) -> bytes:
        return json.dumps(json.loads(line, object_hook=self._case)).encode() if b'"op_name"' in line else line

    def _case(self, fields: dict[str, Any]) -> dict[str, Any]:
        if fields.get("op_name") in self._operators:
            for place, more in self._values.items():
                fields["config"]["input"]["args"][place].update(more)
        for key in ("op_name", "baseline_op"):
            if fields.get(key) in self._operators:
                fields[key] = self._operators[fields[key]]
        return fields

    def reply(self, line: bytes) -> bytes:
        if b"_opbench_given_" in line:
            for name, operator in self._operators.items():
                line = line.replace(operator.encode(), json.dumps(name)[1:-1].encode())
        return line


class _Connections:
    """Each stands for one worker process, and has a server of its own."""

    def __init__(self, path: Path, translation: _Translation, stack: ExitStack) -> None:
        self.selector = selectors.DefaultSelector()
        self._translation, self._stack = translation, stack
        self._listener = stack.enter_context(socket.socket(socket.AF_UNIX))
        self._listener.bind(str(path))
        self._listener.listen()
        self.selector.register(self._listener, selectors.EVENT_READ, self._accept)

    def _accept(self) -> None:
        own = self._stack.enter_context(ExitStack())
        connection = own.enter_context(self._listener.accept()[0])
        requests = own.enter_context(connection.makefile("rb"))
        server = Server(_native.library_dir())
        own.callback(server.close)
        self.selector.register(
            connection, selectors.EVENT_READ, partial(self._answer, connection, requests, server, own)
        )

    def _answer(self, connection: socket.socket, requests: Any, server: Server, own: ExitStack) -> None:
        # The program sends no request until the last is answered, so none is left waiting in the buffer.
        if line := requests.readline():
            reply = server.answer(self._translation.request(line))
            connection.sendall(self._translation.reply(reply) + b"\n", socket.MSG_NOSIGNAL)
        else:
            self.selector.unregister(connection)
            own.close()


def _as_operator(name: str) -> str:
    """A config would take some names for notes or for its own keys, and a | parts a case's id."""
    name = re.sub(r"[|\r\n]", " ", name).strip()
    is_taken = re.fullmatch(r"_.*|name|comment|description|axes|where|settings|variants", name)
    return f"({name})" if is_taken else name


def _device_of(tensors: Sequence[torch.Tensor], callables: Iterable[object]) -> str:
    """That of the arguments, or of the weights and other tensors that the callables refer to."""
    held = nesting.held_tensors(tuple(callables), True)
    return next((str(tensor.device) for tensor in (*tensors, *held) if tensor.is_cuda), "cpu")


def serve(
    command: str,
    callables: Mapping[str, Callable[..., object]],
    args: Sequence[object],
    kwargs: Mapping[str, object] | None,
    options: Mapping[str, Option],
) -> Finished:
    """Runs `opbench COMMAND` on one case: the first callable, with the others as its variants."""
    for name, fn in callables.items():
        if not callable(fn):
            raise TypeError(f"{name} is a {type(fn).__name__}, which cannot be called")
    for name in options:
        if _FOR_OTHER_PROCESSES.fullmatch(name):
            raise TypeError(f"{name} has no meaning here, since the callables run in this process")
    # Here, so that a first build is not in the time that the program allows a worker to start.
    _native.library_dir()
    given = GivenArguments(args, kwargs or {})
    flags: dict[str, Option] = {
        "log_level": "warning",
        "malloc": "system",
        "threads": torch.get_num_threads(),
        "no_grad": not (torch.is_grad_enabled() or options.get("backward")),
        **options,
        "device": str(options.get("device") or _device_of(given.tensors, callables.values())),
    }
    if flags.pop("warm_cache", False):
        flags["cache"] = "warm"
    adapted = {_as_operator(name): given.adapted(fn) for name, fn in callables.items()}
    if len(adapted) < len(callables):
        raise ValueError(f"these names are too much alike: {list(callables)}")
    baseline, *variants = callables
    entry: dict[str, object] = {"config": [{"input": [{"args": given.described(flags["device"] == "cpu")}]}]}
    if variants:
        entry["variants"] = {name: {"op": _as_operator(name)} for name in variants}

    with ExitStack() as stack:
        stack.enter_context(process_kept())
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="opbench-")))
        operators = stack.enter_context(_importable(adapted))
        connections = _Connections(folder / "worker", _Translation(operators, given.save(folder)), stack)
        words = [command, "--config=-", f"--worker={folder / 'worker'}", *flags_for(flags)]
        return call(words, json.dumps({_as_operator(baseline): entry}), connections.selector)
