"""opbench.measure, in this process."""

import os
import random
import signal
import threading
import time

import pytest
import torch
from opbench import measure

FEW = {"warmup": 1, "iteration": 3}


def test_it_times_both_passes_and_prints_them():
    linear, x = torch.nn.Linear(4, 4), torch.rand(2, 4)

    def slow(x, *, seconds):
        time.sleep(seconds)
        return {"y": [linear(x)]}

    timings = measure(slow, x, kwargs={"seconds": 0.002}, backward=True, **FEW)
    assert 2 <= timings.forward.low <= timings.forward.median <= timings.forward.high
    assert len(timings.forward.samples) == len(timings.backward.samples) == 3
    assert timings.first_call_ms >= 2 and linear.weight.grad is None
    assert [line.split()[0] for line in repr(timings).splitlines()[:3]] == ["forward", "backward", "first"]
    assert "<td>backward</td>" in timings._repr_html_()


@pytest.mark.parametrize("mode", ["discrete", "continuous", "continuous_events"])
def test_it_leaves_the_caller_as_it_was(mode):
    written, read = torch.ones(4), torch.ones(4)

    def state():
        generators = torch.get_rng_state().tolist(), random.getstate()
        return generators, torch.get_num_threads(), signal.getsignal(signal.SIGINT), read._version

    before = state()
    measure(lambda: written.add_(torch.rand(4) * read + random.random()), exec_mode=mode, **FEW)
    assert state() == before and written.tolist() == [1] * 4


def test_it_keeps_the_callers_grad_mode():
    seen = set()
    with torch.inference_mode():
        x = torch.ones(4)
        measure(lambda: seen.add(torch.is_grad_enabled()) or x.mul_(2), **FEW)
    assert seen == {False} and x.tolist() == [1] * 4


def test_errors_are_the_callers_own():
    class Mine(Exception):
        pass

    def fails(calls=iter(range(3))):  # noqa: B008
        if next(calls) == 2:
            raise Mine

    with pytest.raises(Mine) as caught:
        measure(fails)
    assert caught.traceback[-1].name == "fails"
    with pytest.raises(ValueError, match="continuous"):
        measure(int, exec_mode="continous")
    with pytest.raises(TypeError, match="not a Tensor"):
        measure(torch.ones(1))


def test_ctrl_c_stops_even_a_built_in_function():
    x = torch.rand(256, 256)
    # A shell starts a job in the background with SIGINT ignored.
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            threading.Timer(0.2, os.kill, (os.getpid(), signal.SIGINT)).start()
            measure(torch.mm, x, x, exec_mode="continuous", iteration=10**7)
    finally:
        signal.signal(signal.SIGINT, before)
