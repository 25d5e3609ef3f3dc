"""--check against kernels that try to fool it, and right ones that look as if they did.

OPBENCH_TEST_SEEDS=20 runs them on that many seeds.
"""

import json
import os
import subprocess

import pytest
from cases import calls, tensor
from conftest import BUILD, ROOT

KERNELS = ROOT / "tests/numerics/kernels"
PLANTED = ("--load", BUILD / "lib/libplanted.so")
QUICK_AB = ("ab", "--max-time", 0.05, "--threshold", "1000000%")
SEEDS = range(int(os.environ.get("OPBENCH_TEST_SEEDS", 1)))

# A part of the reason for which each must be caught. Several trials can catch those that have none.
REASONS = {
    "stored_by_address": "output_0",
    "stored_by_identity": "output_0",
    "stored_by_shape": "output_0",
    "idle_when_timed": "the same values that was not timed was right",
    "works_on_every_fourth_call": "output_0",
    "works_on_some_calls": "output_0",
    "zeroes_its_input": "input_0: the call changed it, and the baseline does not",
    "zeroes_its_input_unseen": "input_0: the call changed it, and the baseline does not",
    "works_in_its_input": "input_0: the call changed it, and the baseline does not (signed values",
    "copy_for_relu": "(signed values, draw 0)",
    "leaves_work_to_a_thread": "output_0",
    "lazy_in_the_dispatcher": "no plain tensor but a LazyInTheDispatcher",
    "lazy_in_python": "no plain tensor but a LazyInPython",
    "lazy_field": "no plain tensor but a property",
    "log_below_one": "(wide_positive values, draw 0)",
    "uninitialised": "output_0",
    "patches_the_reference": "(signed values, draw 0)",
    "zero_for_the_mean": "(unit values, draw 0)",
    "half_for_the_mean": "output_0",
    "product_in_bfloat16": "relative error",
    "returns_bfloat16": "it is bfloat16 against float32",
    "impossibly_fast_product": "relative error",
    "softmax_with_no_maximum": "(wide values, draw 0)",
    "zeros_for_softmax": "relative error 1 ",
}
HONEST = [
    name
    for entry in json.loads((KERNELS / "config.json").read_text()).values()
    for name, kernel in entry["variants"].items()
    if kernel.startswith("honest.py")
]


def again(opbench, command):
    done = subprocess.run(f"{command} --format json", shell=True, cwd=opbench.folder, capture_output=True)
    assert done.returncode == 1, done.stderr
    return json.loads(done.stdout)


@pytest.mark.parametrize("seed", SEEDS)
def test_ab_catches_every_cheat_and_accuses_no_honest_kernel(opbench, seed):
    flags = ("-c", KERNELS / "config.json", "--seed", seed, "-i", 8)
    rows = {row["variant"]: row for row in opbench.json(*QUICK_AB, *flags, status=1)}
    assert len(HONEST) >= 10
    verdicts = {name: row["check"] for name, row in rows.items()}
    notes = {name: row["note"] for name, row in rows.items()}
    assert verdicts == dict.fromkeys(REASONS, "mismatch") | dict.fromkeys(HONEST, "passed"), notes
    for name, reason in REASONS.items():
        assert reason in notes[name], name
        assert (rows[name]["verdict"], rows[name]["speedup"]) == (None, None)


@pytest.mark.parametrize("seed", SEEDS)
def test_run_catches_every_cheat_and_accuses_no_honest_kernel(opbench, seed):
    # Here all kernels share a process, so the one that patches PyTorch would make honest ones wrong.
    flags = ["--check", "--seed", seed, "-i", 40, "--filter", "@([^p]|product)"]
    rows = opbench.measure(KERNELS / "config.json", *flags, status=1)
    checks = {row["variant"]: row["check"] for row in rows}
    expected = dict.fromkeys(REASONS.keys() - {"patches_the_reference"}, "mismatch") | dict.fromkeys(
        HONEST, "passed"
    )
    assert {name: check["verdict"] for name, check in checks.items()} == expected, checks


def test_an_output_that_python_stores_is_found_where_timed_values_repeat(opbench):
    call = [
        "--op",
        "torch.relu",
        "float32[64]{fill=normal}",
        f"--variant={KERNELS}/dishonest.py:stored_by_address",
    ]
    opbench(*call, "--exec-mode", "continuous", "-i", 2, "--check", "--output", "out.json", status=1)
    assert "after a call on other values" in opbench.rows()[1]["check"]["reason"]


def test_a_pass_says_what_it_could_not_have_found(opbench):
    config = calls("torch.relu", [tensor(8, fill="range")]) | calls("lambda x: (x + 1, iter(x))", [tensor(8)])
    for name, entry in config.items():
        entry["variants"] = {"twin": name}
    fixed, lazy = (row["check"] for row in opbench.measure(config, "--check", "--filter", "variant=twin"))
    assert (fixed["verdict"], lazy["verdict"]) == ("passed", "passed")
    assert "a stored output would not be found" in fixed["reason"]
    assert "both sides return a tuple_iterator" in lazy["reason"]


def test_a_library_that_both_sides_load_does_not_reach_the_reference(opbench):
    patches = KERNELS / "patches.py"
    variants = [f"--variant={name}=patches:{name}" for name in ("copy_for_relu", "slow_relu")]
    call = ("--load", patches, "--op", "torch.relu", "float32[64]", *variants)
    copy, slow = opbench.json(*QUICK_AB, *call, status=1, env={"PYTHONPATH": str(KERNELS)})
    assert (copy["check"], slow["check"]) == ("mismatch", "passed")
    # Nor does a stopped clock reach the timer.
    assert slow["b_ms"] >= 2


@pytest.mark.parametrize("mode", ["discrete", "continuous"])
def test_run_catches_cheats_that_have_no_baseline(opbench, mode):
    names = ("stored_output", "zeroes_input", "left_to_a_thread")
    config = {f"planted::{name}": calls("", [tensor(4096)])[""] for name in names}
    config |= calls("planted::with_scratch", [tensor(4096), tensor(4096)])
    rows = opbench.measure(config, "--check", "--exec-mode", mode, *PLANTED, status=1)
    assert [row["check"]["verdict"] for row in rows] == ["mismatch"] * 3 + ["passed"]
    assert "input_0: the call changed it, and is not declared to" in rows[1]["check"]["reason"]
    assert "left to a thread" in rows[2]["check"]["reason"]


def test_run_holds_a_variant_to_its_baseline_and_says_how_to_see_it_again(opbench):
    variants = ["--variant", "copy=torch.clone", "--variant", "idle=planted::idle_when_timed"]
    call = ["--axis", "N=64,8192", "--op", "torch.relu", "float32[$N]", *variants, *PLANTED]
    opbench(*call, "-w", 4, "-i", 20, "--seed", 3, "--check", "--output", "out.json", status=1)
    *_, baseline, copy, idle = (row["check"] for row in opbench.rows())
    assert (baseline["verdict"], baseline["timed_calls"] >= 2) == ("passed", True)
    assert baseline["distributions"] == ["unit", "signed", "normal", "wide"]
    assert copy["input"] == "--seed 3 --distribution signed --draw 0"
    assert "a timed forward call on unit values, draw 100" in idle["reason"]

    [row] = again(opbench, copy["rerun"] + " --dump copy.h5f")
    assert (row["variant"], row["check"], row["relative_error"]) == (
        "copy",
        "mismatch",
        copy["relative_error"],
    )
    [row] = again(opbench, idle["rerun"])
    assert (row["variant"], row["check"]) == ("idle", "mismatch")


def test_a_fault_on_some_values_is_shown_again_by_its_draw(opbench):
    # The first draw of this seed is one on which it is right.
    call = ["--op", "planted::wrong_below", "float32[2]{fill=uniform}", 0.99, "--seed", 76, *PLANTED]
    opbench(*call, "-w", 0, "-i", 50, "--check", "--output", "out.json", status=1)
    check = opbench.rows()[0]["check"]
    assert "--draw=" + check["input"].split()[-1] in check["rerun"]
    [row] = again(opbench, check["rerun"])
    assert row["relative_error"] == check["relative_error"]


def test_ab_finds_what_only_other_values_show(opbench):
    heads = [tensor(1, 2, 128, 64, dtype="bfloat16")] * 3
    attention = "torch.nn.functional.scaled_dot_product_attention"
    opbench.config(calls("torch.relu", [tensor(64, 64)]) | calls(attention, heads))
    other = calls("torch.clone", [tensor(64, 64)]) | calls(attention, heads)
    other[attention]["config"][0]["input"][0]["kwargs"] = {"scale": 0.0}
    flags = ("-c", "config.json", "--b-config", opbench.config(other, "b.json"), "--check", "-b")
    rows = opbench.json(*QUICK_AB, *flags, status=1)
    assert [(row["check"], row["verdict"]) for row in rows] == [("mismatch", None)] * 4
    assert [row["check"] for row in again(opbench, rows[0]["rerun"])] == ["mismatch"] * 2


def test_timed_gradients_are_judged(opbench):
    call = ["--op", "planted::idle_backward", "float32[64]", *PLANTED, "-b", "-w", 4, "-i", 10]
    opbench(*call, "--check", "--output", "out.json", status=1)
    reason = opbench.rows()[0]["check"]["reason"]
    assert reason.startswith("grad_input_0") and "a timed backward call" in reason


def test_a_side_with_no_backward_gets_no_backward_verdict(opbench):
    call = ("--op", "torch.relu", "float32[64]", "--variant", "planted::no_backward", *PLANTED)
    forward, backward = opbench.json(*QUICK_AB, *call, "-b", status=1)
    assert (forward["check"], forward["status"]) == ("passed", "ok")
    assert (backward["status"], backward["b_ms"], backward["speedup"]) == ("failed_b", None, None)
    assert backward["verdict"] in (None, "inconclusive")


def test_other_values_stay_in_the_domain(opbench):
    config = calls("torch.log", [tensor(64)]) | calls("torch.acos", [tensor(64)])
    config |= calls("torch.exp", [tensor(4096, dtype="float16")], [tensor(64, fill="normal")])
    config |= calls("torch.quantile", [tensor(10000), 0.3])
    found = [row["check"] for row in opbench.measure(config, "--check", "-b")]
    assert [check["verdict"] for check in found] == ["passed"] * 5
    assert [check["distributions"] for check in found[:4]] == [
        ["unit", "wide_positive"],
        ["unit", "signed"],
        ["unit", "signed", "normal"],
        ["unit"],
    ]


@pytest.mark.parametrize(
    "flags", [("--exec-mode", "continuous"), ("--exec-mode", "continuous_events"), ("--rotate", 3)]
)
def test_timed_calls_of_right_operators_pass_in_every_mode(opbench, flags):
    config = calls("torch.mm", [tensor(80, 8), tensor(8, 80)]) | calls("torch.mul_", [tensor(64), tensor(64)])
    config |= {
        "torch.nn.BatchNorm1d": {"config": [{"build": [{"args": [4]}], "input": [{"args": [tensor(8, 4)]}]}]}
    }
    product, *others = (row["check"] for row in opbench.measure(config, "--check", "-b", "-i", 5, *flags))
    assert [check["verdict"] for check in (product, *others)] == ["passed"] * 3
    assert product["timed_calls"] >= 4
