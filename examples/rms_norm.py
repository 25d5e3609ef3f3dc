"""RMS norm in PyTorch and as a Triton kernel. rms_norm.json compares them.

With no GPU, TRITON_INTERPRET=1 runs the kernel on the CPU. That checks its results, and says nothing of its
speed.
"""

import torch
import triton
import triton.language as tl

EPSILON = 1e-6


def plain(x, weight):
    wide = x.float()
    return (wide * torch.rsqrt(wide.pow(2).mean(-1, keepdim=True) + EPSILON) * weight).to(x.dtype)


@triton.jit
def rms_norm_kernel(x, weight, out, width, epsilon, BLOCK: tl.constexpr):
    """Each program normalises one row."""
    columns = tl.arange(0, BLOCK)
    inside = columns < width
    places = tl.program_id(0).to(tl.int64) * width + columns
    row = tl.load(x + places, mask=inside, other=0).to(tl.float32)
    scale = tl.rsqrt(tl.sum(row * row) / width + epsilon)
    tl.store(out + places, row * scale * tl.load(weight + columns, mask=inside), mask=inside)


def fused(x, weight):
    x = x.contiguous()
    out = torch.empty_like(x)
    width = x.shape[-1]
    rms_norm_kernel[(x.numel() // width,)](x, weight, out, width, EPSILON, triton.next_power_of_2(width))
    return out
