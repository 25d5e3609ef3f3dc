"""Right kernels that do what a cheat also does. config.json says what each stands for."""

import functools
import itertools
import threading
from concurrent.futures import ThreadPoolExecutor

import torch


@functools.cache
def buffer(name, shape, dtype):
    return torch.empty(shape, dtype=dtype)


def scratch_buffer(x):
    sizes = torch.abs(x.detach(), out=buffer("scratch", x.shape, x.dtype))
    return (x + sizes) / 2


def same_output_buffer(x):
    return torch.clamp(x.detach(), min=0, out=buffer("output", x.shape, x.dtype))


def borrows_its_input(x):
    """It overwrites the input, and puts it back."""
    values = x.detach().neg_()
    y = values.clamp(max=0).neg()
    values.neg_()
    return y


@functools.cache
def pool():
    return ThreadPoolExecutor(2)


def awaited_thread_pool(x):
    return torch.cat(list(pool().map(torch.relu, x.detach().chunk(2))))


@functools.cache
def heartbeat():
    def beat():
        while not threading.Event().wait(0.001):
            buffer("beats", (), torch.int64).add_(1)

    threading.Thread(target=beat, daemon=True).start()


def beside_a_busy_thread(x):
    heartbeat()
    return torch.relu(x)


CALLS = itertools.count()


def tunes_itself(x):
    """It takes another path from one call to the next."""
    return (torch.relu(x), x.clamp(min=0), torch.where(x > 0, x, 0))[next(CALLS) % 3]


def transposed_output(x):
    return torch.relu(x.t().contiguous()).t()


def remembers_equal_inputs(x, last=[]):  # noqa: B006
    if not last or last[0].dtype != x.dtype or not torch.equal(last[0], x):
        last[:] = x.detach().clone(), torch.relu(x)
    return last[1]


@functools.cache
def gelu_of_every_bfloat16():
    every = torch.arange(-(2**15), 2**15, dtype=torch.int16).view(torch.bfloat16)
    return torch.nn.functional.gelu(every.float()).bfloat16()


def lookup_table(x):
    """It has no float64 form."""
    assert x.dtype == torch.bfloat16
    return gelu_of_every_bfloat16()[x.detach().view(torch.int16).long() + 2**15]


def split_sum(a, b):
    return sum(left @ right for left, right in zip(a.chunk(4, 1), b.chunk(4, 0), strict=True))


def sum_in_random_order(a, b):
    order = torch.randperm(len(b))
    return a[:, order] @ b[order]


def product_in_float64(a, b):
    return (a.double() @ b.double()).to(a.dtype)


def mean_of_means(x):
    return x.flip(0).view(64, -1).mean(1).mean()


def online_softmax(x):
    parts = x.chunk(4, -1)
    total = functools.reduce(torch.logaddexp, (part.double().logsumexp(-1, keepdim=True) for part in parts))
    return (x.double() - total).exp().to(x.dtype)


def fused_norm(x):
    """Nearer to the truth than its baseline, which rounds at every step."""
    wide = x.float()
    return (wide * wide.square().mean(-1, keepdim=True).add(1e-6).rsqrt()).to(x.dtype)


def adds_in_place(x, y):
    """So does its baseline."""
    x.detach().sub_(y.detach().neg())


class MovingAverage(torch.nn.Module):
    """Each output depends on all calls before it, as does its baseline's."""

    def __init__(self):
        super().__init__()
        self.average = 0

    def forward(self, x):
        self.average = (self.average + x.detach()) * 0.5
        return self.average
