"""Two ways to write softmax, for the README and the tutorial. One of them is wrong on purpose."""

import torch


def stepwise(x: torch.Tensor, dim: int) -> torch.Tensor:
    powers = (x - x.amax(dim, keepdim=True)).exp()
    return powers / powers.sum(dim, keepdim=True)


def no_max(x: torch.Tensor, dim: int) -> torch.Tensor:
    """Saves two kernels, and is right on small values. In float32, exp overflows above 88."""
    powers = x.exp()
    return powers / powers.sum(dim, keepdim=True)
