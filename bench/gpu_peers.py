"""Times some calls on a GPU with Triton's do_bench, torch.utils.benchmark and PyTorch's profiler.

It prints a line of JSON for each timer as that ends. prove_card.py sets them beside opbench's times, and runs
this as a process of its own, so that the two never hold the card at once.
"""

import importlib
import itertools
import json
import statistics
import sys
from collections.abc import Callable
from typing import NamedTuple


class Call(NamedTuple):
    function: str
    dtype: str
    shapes: list[list[int]]

    def __str__(self) -> str:
        return " ".join([self.function, *(self.dtype + str(shape).replace(" ", "") for shape in self.shapes)])


CALLS = [
    Call("mm", "float16", [[4096, 4096], [4096, 4096]]),
    Call("mm", "float32", [[2048, 2048], [2048, 2048]]),
    Call("add", "float32", [[1 << 25], [1 << 25]]),
    Call("sum", "float32", [[1 << 26]]),
    Call("add", "float32", [[1 << 21], [1 << 21]]),
    Call("mm", "float16", [[512, 512], [512, 512]]),
    Call("relu", "float32", [[1 << 18]]),
    Call("add", "float32", [[1 << 10], [1 << 10]]),
]


def do_bench_us(call: Callable[[], object]) -> float:
    return float(importlib.import_module("triton.testing").do_bench(call, return_mode="median")) * 1e3


def timer_us(call: Callable[[], object]) -> float:
    from torch.utils.benchmark import Timer

    return Timer("call()", globals={"call": call}).blocked_autorange(min_run_time=0.2).median * 1e6


def profiler_us(call: Callable[[], object]) -> float:
    """From a call's first kernel's start to its last one's end, behind a spin, as opbench has it."""
    import torch

    calls, spin_cycles = 100, 500_000
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as profile:
        for _ in range(calls):
            torch.cuda._sleep(spin_cycles)  # type: ignore[no-untyped-call]
            call()
            torch.cuda.synchronize()
    on_device = [event for event in profile.events() or [] if str(event.device_type).endswith("CUDA")]
    on_device.sort(key=lambda event: event.time_range.start)
    groups = itertools.groupby(on_device, key=lambda event: "spin_kernel" in event.name)
    each_call = [[event.time_range for event in group] for is_spin, group in groups if not is_spin]
    if len(each_call) < calls / 2:
        raise RuntimeError(f"the profiler recorded the kernels of {len(each_call)} calls out of {calls}")
    return float(statistics.median(max(span.end for span in spans) - spans[0].start for spans in each_call))


# The profiler comes last, since it slows the launches of a process that has used it.
PEERS = {"do_bench": do_bench_us, "Timer": timer_us, "profiler": profiler_us}


def bound(call: Call) -> Callable[[], object]:
    import torch

    inputs = [torch.rand(shape, dtype=getattr(torch, call.dtype), device="cuda") for shape in call.shapes]
    function = getattr(torch, call.function)
    function(*inputs)
    return lambda: function(*inputs)


def main() -> None:
    import torch

    torch.cuda.set_device(sys.argv[1] if sys.argv[1:] else "cuda:0")
    calls = [bound(call) for call in CALLS]
    for name, peer in PEERS.items():
        try:
            print(json.dumps({"peer": name, "us": [peer(call) for call in calls]}), flush=True)
        except Exception as error:
            print(json.dumps({"peer": name, "error": f"{type(error).__name__}: {error}"}), flush=True)


if __name__ == "__main__":
    main()
