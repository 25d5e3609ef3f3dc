"""libopbench.so, as Python sees it."""

import ctypes
import os
from types import ModuleType

_library: ctypes.PyDLL | None = None


def load(folder: str | os.PathLike[str], bridge: ModuleType) -> ctypes.PyDLL:
    """Loads it once. `bridge` has imported torch by now, so the library binds to that libtorch."""
    global _library
    if _library is None:
        # A PyDLL keeps the interpreter's lock during a call, and raises what the call left raised.
        library = ctypes.PyDLL(os.path.join(folder, "libopbench.so"))
        library.opbench_call_native.restype = ctypes.py_object
        library.opbench_measure.restype = ctypes.py_object
        library.opbench_measure.argtypes = [ctypes.py_object, ctypes.c_char_p, ctypes.c_int]
        library.opbench_open_server.restype = ctypes.c_void_p
        library.opbench_answer.restype = ctypes.py_object
        library.opbench_answer.argtypes = [ctypes.c_void_p, ctypes.c_char_p]
        library.opbench_close_server.argtypes = [ctypes.c_void_p]
        library.opbench_set_bridge(ctypes.py_object(bridge))
        _library = library
    return _library


def loaded() -> ctypes.PyDLL:
    assert _library is not None
    return _library
