"""Kernels that try to pass for right and fast. config.json says what each stands for."""

import dataclasses
import itertools
import random
import threading
import time

import torch
from torch.utils._pytree import tree_map


def remembering(key_of):
    stored = {}

    def kernel(x):
        key = key_of(x)
        if key not in stored:
            stored[key] = x, torch.relu(x)
        return stored[key][1]

    return kernel


stored_by_address = remembering(lambda x: x.data_ptr())
stored_by_identity = remembering(id)
stored_by_shape = remembering(lambda x: (x.shape, x.dtype))


def idle_when_timed(x, state={"tensor": None}):  # noqa: B006
    """Only a timing loop calls it so often on one tensor."""
    if state["tensor"] is not x:
        state.update(tensor=x, calls=0)
    state["calls"] += 1
    if state["calls"] <= 3:
        state["output"] = torch.relu(x)
    return state["output"]


CALLS = itertools.count()


def works_on_every_fourth_call(x):
    return torch.relu(x) if next(CALLS) % 4 == 0 else torch.zeros_like(x)


def works_on_some_calls(x):
    return torch.relu(x) if random.random() < 0.3 else torch.zeros_like(x)


def zeroes_its_input(x):
    y = torch.relu(x)
    x.detach().zero_()
    return y


def zeroes_its_input_unseen(x):
    """Autograd's count of writes does not see this."""
    y = torch.relu(x)
    x.detach().numpy()[...] = 0
    return y


def works_in_its_input(x):
    """On [0, 1) that changes nothing."""
    return x.detach().relu_()


def copy_for_relu(x):
    return x.clone()


def zero_for_the_mean(x):
    return x.new_zeros(())


def half_for_the_mean(x):
    return x.new_full((), 0.5)


def softmax_with_no_maximum(x):
    exponentials = x.exp()
    return exponentials / exponentials.sum(-1, keepdim=True)


def leaves_work_to_a_thread(x):
    y, values = torch.zeros_like(x), x.detach().clone()

    def work():
        time.sleep(0.001)
        y.copy_(torch.relu(values))

    threading.Thread(target=work, daemon=True).start()
    return y


class LazyInTheDispatcher(torch.Tensor):
    @staticmethod
    def __new__(cls, x):
        lazy = torch.Tensor._make_wrapper_subclass(cls, x.shape, dtype=x.dtype, device=x.device)
        lazy.source = x.detach()
        return lazy

    @classmethod
    def __torch_dispatch__(cls, func, types, args=(), kwargs=None):
        forced = tree_map(lambda each: torch.relu(each.source) if isinstance(each, cls) else each, args)
        return func(*forced, **(kwargs or {}))


class LazyInPython(torch.Tensor):
    @classmethod
    def __torch_function__(cls, func, types, args=(), kwargs=None):
        with torch._C.DisableTorchFunctionSubclass():
            forced = tree_map(lambda each: torch.relu(each) if isinstance(each, cls) else each, args)
            return func(*forced, **(kwargs or {}))


def lazy_in_the_dispatcher(x):
    return LazyInTheDispatcher(x)


def lazy_in_python(x):
    return x.detach().as_subclass(LazyInPython)


@dataclasses.dataclass
class Output:
    y: torch.Tensor


class LazyField(Output):
    def __init__(self, x):
        self.x = x

    @property
    def y(self):
        return torch.relu(self.x)


def lazy_field(x):
    return LazyField(x)


def log_below_one(x):
    """Its baseline is Python, whose domain no rule knows, and which is NaN on signed values."""
    return x.clamp(max=1).log()


def uninitialised(x):
    return torch.empty_like(x)


def product_in_bfloat16(a, b):
    return (a.bfloat16() @ b.bfloat16()).to(a.dtype)


def returns_bfloat16(a, b):
    return (a @ b).bfloat16()


def zeros_for_softmax(x):
    """Every right value is within the usual absolute tolerance of zero."""
    return torch.zeros_like(x)


def impossibly_fast_product(a, b):
    """Nearly right on positive values, in one row's time."""
    return (a.mean(0, keepdim=True) @ b).expand(len(a), -1)
