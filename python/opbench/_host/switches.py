"""The switches of PyTorch that opbench has flags or settings for, and that a result therefore states.

They belong to the process. One that a user's code sets would hold for every later case, and for the baseline
that this code is compared with, while the results said otherwise.
"""

import contextlib
import sys
from collections.abc import Iterator
from typing import Any

import torch

_backends: Any = torch.backends
_PRECISIONS = (_backends.cuda.matmul, _backends.cudnn.conv, _backends.cudnn.rnn, _backends.mkldnn.matmul)
_ATTENTION = ("flash_sdp", "mem_efficient_sdp", "math_sdp", "cudnn_sdp")


def _flushes_denormals() -> bool:
    return sys.float_info.min / 2 == 0


def _attention() -> dict[str, bool]:
    return {name: getattr(_backends.cuda, f"{name}_enabled")() for name in _ATTENTION}


def _by_flag() -> dict[str, object]:
    return {
        "--threads": torch.get_num_threads(),
        "--tf32": [each.fp32_precision for each in _PRECISIONS],
        "--autotune": _backends.cudnn.benchmark,
        "--set mkldnn": _backends.mkldnn.enabled,
        "--set cudnn": _backends.cudnn.enabled,
        "--set sdpa": _attention(),
        "--set flush_denormal": _flushes_denormals(),
    }


class Saved:
    """The switches as they are now."""

    def __init__(self) -> None:
        self._values = _by_flag()
        self._undo = undo = contextlib.ExitStack()
        for owner, name in (
            (_backends.cudnn, "benchmark"),
            (_backends.cudnn, "enabled"),
            (_backends.mkldnn, "enabled"),
            *((each, "fp32_precision") for each in _PRECISIONS),
        ):
            undo.callback(setattr, owner, name, getattr(owner, name))
        # The older switches for TF32, which cannot be read once the newer ones contradict them.
        with contextlib.suppress(RuntimeError):
            undo.callback(torch.set_float32_matmul_precision, torch.get_float32_matmul_precision())
            undo.callback(setattr, _backends.cudnn, "allow_tf32", _backends.cudnn.allow_tf32)
        for name, enabled in _attention().items():
            undo.callback(getattr(_backends.cuda, f"enable_{name}"), enabled)
        undo.callback(torch.set_flush_denormal, _flushes_denormals())
        undo.callback(torch.set_num_threads, torch.get_num_threads())

    def restore(self) -> str:
        """The flags of those that had changed. Empty if none had."""
        changed = [flag for flag, value in _by_flag().items() if value != self._values[flag]]
        if changed:
            self._undo.close()
        return " and ".join(changed)


_said: set[str] = set()


@contextlib.contextmanager
def undone(name: str, occasion: str) -> Iterator[None]:
    """Around a user's code that is not timed."""
    saved = Saved()
    try:
        yield
    finally:
        flags = saved.restore()
    warning = f"warning: what {name} sets as it {occasion} is undone. Give {flags} instead"
    if flags and warning not in _said:
        _said.add(warning)
        print(warning, file=sys.stderr)
