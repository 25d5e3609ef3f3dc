"""The worker inside a program that is not opbench's, and that must be left as it was found."""

import contextlib
import os
import random
import sys
from collections.abc import Iterator

import torch

from . import bridge, compiling, library, switches


@contextlib.contextmanager
def random_state_kept() -> Iterator[None]:
    """Of PyTorch, Python and NumPy. It also takes opbench's callback out of torch.compile afterwards."""
    with contextlib.ExitStack() as undo:
        undo.callback(compiling.stop_watching)
        undo.callback(random.setstate, random.getstate())
        if numpy_random := sys.modules.get("numpy.random"):
            undo.callback(numpy_random.set_state, numpy_random.get_state())
        for generator in (torch.default_generator, *torch.cuda.default_generators):
            undo.callback(generator.set_state, generator.get_state())
        yield


@contextlib.contextmanager
def process_kept() -> Iterator[None]:
    """Around all use of a Server: puts back what a Hello and the cases change."""
    with random_state_kept(), compiling.callers_compilations_kept(), contextlib.ExitStack() as undo:
        undo.callback(switches.Saved().restore)
        undo.callback(os.sched_setaffinity, 0, os.sched_getaffinity(0))
        undo.callback(sys.path.__setitem__, slice(None), sys.path[:])
        yield


class Server:
    """Answers the requests of one connection, as a worker does."""

    def __init__(self, library_dir: str | os.PathLike[str]) -> None:
        self._library = library.load(library_dir, bridge)
        self._server = self._library.opbench_open_server()

    def answer(self, line: bytes) -> bytes:
        bridge.interrupts.clear()
        answer: str = self._library.opbench_answer(self._server, line)
        # Any other exception is the failure of one case.
        if bridge.interrupts:
            raise bridge.interrupts.pop()
        return answer.encode()

    def close(self) -> None:
        self._library.opbench_close_server(self._server)
        self._server = None
