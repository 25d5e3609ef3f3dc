"""The switches of PyTorch that opbench has flags for, and that a result's header records."""

import contextlib
from collections.abc import Iterator
from typing import Any

import torch

_backends: Any = torch.backends
_PRECISIONS = (_backends.cuda.matmul, _backends.cudnn.conv, _backends.cudnn.rnn, _backends.mkldnn.matmul)


def by_flag() -> dict[str, object]:
    return {
        "--threads": torch.get_num_threads(),
        "--tf32": [each.fp32_precision for each in _PRECISIONS],
        "--autotune": _backends.cudnn.benchmark,
    }


@contextlib.contextmanager
def kept() -> Iterator[None]:
    before = by_flag()
    with contextlib.ExitStack() as undo:
        undo.callback(setattr, _backends.cudnn, "benchmark", _backends.cudnn.benchmark)
        for each in _PRECISIONS:
            undo.callback(setattr, each, "fp32_precision", each.fp32_precision)
        # The older switches for TF32, which cannot be read once the newer ones contradict them.
        with contextlib.suppress(RuntimeError):
            undo.callback(torch.set_float32_matmul_precision, torch.get_float32_matmul_precision())
            undo.callback(setattr, _backends.cudnn, "allow_tf32", _backends.cudnn.allow_tf32)
        undo.callback(torch.set_num_threads, torch.get_num_threads())
        try:
            yield
        finally:
            if by_flag() == before:
                undo.pop_all()
