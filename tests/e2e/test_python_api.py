"""opbench.run, load and compare, and the pytest fixture."""

import functools
import os
import signal
import subprocess
import sys
import time

import opbench as api
import pytest
import torch
from conftest import ROOT

RELEASED = ROOT / "tests/released/76f44e3"
QUICK = {"warmup": 1, "iteration": 2}
TENSOR = {"type": "tensor", "dtype": "float32", "shape": ["$N"]}
CONFIG = {"torch.neg": {"config": [{"axes": {"N": [2]}, "input": [{"args": [TENSOR]}]}]}}


def python(folder, *args, status=0):
    env = os.environ | {"PYTHONPATH": str(ROOT / "python")}
    done = subprocess.run([sys.executable, *args], cwd=folder, env=env, capture_output=True, text=True)
    assert done.returncode == status, done.stdout + done.stderr
    return done.stdout + done.stderr


def test_reading_results_imports_no_torch(tmp_path):
    code = (
        "import opbench, sys; opbench.load(sys.argv[1]); opbench.compare; assert 'torch' not in sys.modules"
    )
    python(tmp_path, "-c", code, RELEASED / "whole.json")


def test_load_gives_the_rows_and_the_table_of_report(opbench):
    file = RELEASED / "whole.json"
    results = api.load(file)
    assert results.rows == opbench.json("report", file)
    assert repr(results) == opbench("report", file).stdout.rstrip()
    assert len(api.load(file, top=1).rows) == 1
    assert repr(api.load(file, format="markdown")).startswith("| ")
    assert api.load(file, html=opbench.folder / "page.html").rows == results.rows
    assert results.rows[0]["op_name"] in (opbench.folder / "page.html").read_text()
    assert "&lt;b&gt;" in api.Results([], "<b>")._repr_html_()
    with pytest.raises(api.OpbenchError, match="absent.json"):
        api.load(opbench.folder / "absent.json")


def test_results_convert_to_pandas():
    pytest.importorskip("pandas")
    results = api.load(RELEASED / "whole.json")
    assert results.to_pandas()["median_ms"].tolist() == [row["median_ms"] for row in results.rows]


def test_run_takes_a_config_and_flags(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    results = api.run(CONFIG, axis={"N": [4, 8]}, backward=True, check=False, **QUICK)
    assert [(row["axis.N"], row["pass"], row["samples"]) for row in results.rows] == [
        (size, direction, 2) for size in (4, 8) for direction in ("forward", "backward")
    ]
    assert not os.listdir()
    kept = api.run("matmul", shard="0/8", output="kept.json", **QUICK)
    assert (
        kept.rows
        == api.load("kept.json").rows
        == api.run("matmul", shard="0/8", resume="kept.json", **QUICK).rows
    )
    with pytest.raises(api.OpbenchError, match="--bakward"):
        api.run(CONFIG, bakward=True)
    with pytest.raises(TypeError, match="--list"):
        api.run(CONFIG, list=True)


def pause(seconds):
    """Work of a known length. It is a closure, which could not be sent to another process."""

    def paused(x):
        time.sleep(seconds)
        return x.neg()

    return paused


def test_compare_gives_checked_speedups_and_gates_on_them():
    def broken(x):
        raise ValueError("no such kernel")

    found = api.compare(
        {
            "eager": pause(0.005),
            "quick": torch.neg,
            "slow": pause(0.04),
            "wrong": torch.abs,
            "broken": broken,
        },
        torch.rand(8) + 1,
        max_time=20,
        threshold="50%",
    )
    rows = {row["variant"]: row for row in found.rows}
    assert [(name, row["verdict"]) for name, row in rows.items()][:3] == [
        ("quick", "faster"),
        ("slow", "slower"),
        ("wrong", None),
    ]
    assert rows["wrong"]["check"] == "mismatch" and "no such kernel" in rows["broken"]["note"]
    assert rows["quick"]["op_name"] == "eager" and "_opbench_given" not in repr(found)
    found.assert_faster("quick", by=2)
    found.assert_not_slower("quick", strict=True)
    for gate, complaint in [
        (lambda: found.assert_faster("quick", by=1e9), "not shown to be 1e"),
        (lambda: found.assert_faster("slow"), "slow is not shown to be faster"),
        (lambda: found.assert_not_slower("slow"), "slow is slower"),
        (lambda: found.assert_not_slower("wrong"), "wrong does not give the baseline's results"),
        (lambda: found.assert_not_slower("broken"), "no such kernel"),
        (found.assert_not_slower, "wrong"),
    ]:
        with pytest.raises(AssertionError, match=complaint):
            gate()
    with pytest.raises(KeyError, match="quick"):
        found.assert_faster("quik")


def test_callables_get_copies_of_the_arguments_as_they_were_given():
    weight = torch.randn(3, 4, dtype=torch.bfloat16).t()[1:]
    mask, marker = torch.tensor([True, False]), object()
    given = (weight, 2, 1.0, None, "$N", [mask, (weight,)], {"key": marker}, torch.empty(0))
    seen = []

    def look(*args, by_name):
        seen.append((*args, by_name))
        return args[0].clone()

    options = {"kwargs": {"by_name": mask}, "check": False, "max_time": 0.01, **QUICK}
    found = api.compare({"_a|1": look, " b ": look}, *given, **options)
    assert [(row["op_name"], row["variant"], row["status"]) for row in found.rows] == [
        ("(_a 1)", " b ", "ok")
    ]
    copy, *numbers, text, (mask_copy, (again,)), keywords, empty, by_name = seen[0]
    assert by_name is mask_copy
    assert copy is not weight and copy is again and torch.equal(copy, weight) and torch.equal(mask_copy, mask)
    assert (copy.dtype, copy.stride(), copy.storage_offset()) == (weight.dtype, (1, 4), 1)
    assert [(type(number), number) for number in numbers] == [(int, 2), (float, 1.0), (type(None), None)]
    assert text == "$N" and keywords["key"] is marker and empty.shape == (0,)


def test_compare_leaves_the_process_and_its_modules_as_they_were():
    def state():
        return torch.get_num_threads(), os.sched_getaffinity(0), torch.get_rng_state().tolist(), sys.path[:]

    layer, x = torch.nn.Linear(4, 4), torch.rand(2, 4)
    before, open_files = state(), len(os.listdir("/proc/self/fd"))
    found = api.compare({"a": layer, "b": layer}, x, backward=True, threads=1, max_time=0.01, **QUICK)
    assert [(row["pass"], row["status"]) for row in found.rows] == [("forward", "ok"), ("backward", "ok")]
    assert state() == before and len(os.listdir("/proc/self/fd")) == open_files
    assert layer.weight.dtype == torch.float32 and layer.weight.grad is None


class Scaled(torch.nn.Linear):
    calls = []  # Of the class, so that copies share it.

    def forward(self, x, k=1, dtype=torch.float32):
        self.calls.append((id(self), self.weight.dtype, dtype))
        self.bias.data.add_(1)
        return (super().forward(x) * k).to(dtype)


@pytest.mark.parametrize(
    "form",
    [lambda layer: layer, lambda layer: layer.forward, lambda layer: functools.partial(layer, k=2)],
    ids=["module", "method", "partial"],
)
@pytest.mark.parametrize("kwargs", [{}, {"dtype": torch.bfloat16}])
def test_a_module_is_copied_and_widened_however_it_is_called(form, kwargs):
    layer = Scaled(4, 4)
    bias = layer.bias.clone()
    Scaled.calls.clear()
    pair = {"a": form(layer), "b": form(layer)}
    (row,) = api.compare(pair, torch.rand(2, 4), kwargs=kwargs, max_time=0.01, **QUICK).rows
    assert row["check"] == "passed" and row["relative_error"] > 0
    assert row["bytes"] >= 4 * (8 + 16 + 4), "the weights are not among the call's operands"
    assert id(layer) not in {call[0] for call in Scaled.calls} and torch.equal(layer.bias, bias)
    widened = {dtype for _, weights, dtype in Scaled.calls if weights == torch.float64}
    assert widened == {torch.float64 if kwargs else torch.float32}


def test_advice_is_in_the_callers_terms():
    from opbench._measure import _for_caller

    found = api.compare({"a": torch.neg, "b": torch.neg}, torch.rand(4), max_time=0.01, **QUICK)
    assert "and passed" in repr(found) and " --" not in repr(found)
    assert "a stored output would not be found" in " ".join(repr(found).split())
    command = "To see it again: bin/opbench ab --op f --malloc retain"
    assert repr(api.Results([], f"raise --max-time, or use --malloc retain\n{command}")) == (
        f"raise `max_time`, or use malloc='retain'\n{command}"
    )
    assert _for_caller("drift: it fell; use --warmup, or use --repeat") == "drift: it fell; use `warmup`"
    assert _for_caller("alias: a; b; lower --threads") == "alias: a; b"


def test_a_setting_holds_for_both_sides_of_its_case_and_is_gone_afterwards():
    def switches():
        flushes = torch.tensor(1e-30, dtype=torch.float32).mul(1e-10).item() == 0
        return torch.backends.cuda.flash_sdp_enabled(), torch.backends.mkldnn.enabled, flushes

    def look(x):
        seen.add(switches())
        return -x

    seen, before = set(), switches()
    settings = {"sdpa": ["math", "auto"], "mkldnn": False, "flush_denormal": True}
    api.compare({"a": look, "b": look}, torch.rand(4), set=settings, check=False, max_time=0.01, **QUICK)
    assert switches() == before
    assert {(False, False, True), (True, False, True)} <= seen


def test_no_assertion_passes_a_variant_that_could_not_be_checked():
    pair, options = {"a": torch.rand_like, "b": torch.rand_like}, {"threshold": "100000000%", **QUICK}
    with pytest.raises(AssertionError, match="b could not be checked: the operator is random"):
        api.compare(pair, torch.rand(4), max_time=0.01, **options).assert_not_slower()
    api.compare(pair, torch.rand(4), check=False, max_time=0.01, **options).assert_not_slower()


def test_ctrl_c_stops_a_comparison():
    def interrupted(x):
        signal.raise_signal(signal.SIGINT)

    with pytest.raises(KeyboardInterrupt):
        api.compare({"a": torch.neg, "b": interrupted}, torch.rand(4), max_time=1000)


def test_what_compare_cannot_do_is_refused():
    pair = {"a": torch.neg, "b": torch.neg}
    with pytest.raises(ValueError, match="at least one variant"):
        api.compare({"a": torch.neg})
    with pytest.raises(TypeError, match="b is a Tensor"):
        api.compare({"a": torch.neg, "b": torch.ones(1)})
    with pytest.raises(TypeError, match="a dict of callables"):
        api.compare([torch.neg, torch.neg])
    for option in ("b_python", "b_threads", "a_load", "timeout"):
        with pytest.raises(TypeError, match=f"{option} has no meaning"):
            api.compare(pair, **{option: 2})
    with pytest.raises(TypeError, match="cannot be built again"):
        api.compare(pair, torch.ones(1, device="meta"))
    with pytest.raises(api.OpbenchError, match="--max-time"):
        api.compare(pair, torch.ones(1), max_time=-1)


TIMED_TESTS = """
import pytest, torch

@pytest.mark.parametrize("n", [4, 8])
def test_neg(opbench_timer, n):
    x = torch.rand(n) + torch.seed() % 7
    assert opbench_timer(lambda x: -x, x, warmup=1, iteration=3).rows[0]["samples"] == 3
    opbench_timer(torch.abs, x.requires_grad_(), name="abs", backward=True, warmup=1, iteration=3)

def test_broken(opbench_timer):
    opbench_timer(lambda: 1 / 0)
"""


def test_the_fixture_records_a_file_that_report_and_compare_read(opbench):
    (opbench.folder / "test_ops.py").write_text(TIMED_TESTS)
    pytest_command = [opbench.folder, "-m", "pytest", "-p", "opbench.pytest_plugin", "--opbench-output"]
    printed = python(*pytest_command, "old.json", status=1)
    assert "1 failed, 2 passed" in printed and "ZeroDivisionError" in printed and "median" in printed
    assert "old.json exists" in python(*pytest_command, "old.json", status=4)
    rows = opbench.json("report", "old.json")
    assert [(row["op_name"], row["pass"]) for row in rows[:3]] == [
        ("test_ops::test_neg[4]", "forward"),
        ("test_ops::test_neg[4] abs", "forward"),
        ("test_ops::test_neg[4] abs", "backward"),
    ]
    assert rows[-1]["status"] == "failed"

    (opbench.folder / "new.json").write_text("an older run")
    assert "new.json was not written" in python(
        *pytest_command, "new.json", "--opbench-force", "--setup-only"
    )
    python(*pytest_command, "new.json", "--opbench-force", "-k", "neg")
    compared = opbench.json("compare", "old.json", "new.json", "--threshold", "100000000%", status=None)
    assert [row["status"] for row in compared].count("ok") == 6
