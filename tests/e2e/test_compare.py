import pytest
from made_results import around, gpu_row, header, param_header, param_row, row, save
from pytest import approx


def repeated(op_name, time, scatter=0.002):
    return [row(op_name, 1, time * (1 + scatter * step), repeat=step + 2) for step in range(-2, 3)]


def verdicts(opbench, a, b, *flags, status=0):
    rows = opbench.json(
        "compare", save(opbench, "a.json", *a), save(opbench, "b.json", *b), *flags, status=status
    )
    return {each["op_name"]: each["verdict"] for each in rows}


def test_single_runs_support_only_large_verdicts(opbench):
    a = [header(), row("equal", 1, 1), row("small", 1, 1), row("large", 1, 1)]
    b = [header(), row("large", 1, 2), row("small", 1, 1.1), row("equal", 1, 1)]
    assert verdicts(opbench, a, b, status=1) == {
        "equal": "inconclusive",
        "small": "inconclusive",
        "large": "slower",
    }
    assert verdicts(opbench, b, a)["large"] == "faster"
    assert verdicts(opbench, a, b, "--run-noise", "3%", status=1)["small"] == "slower"
    text = opbench("compare", "a.json", "b.json", status=1).stdout
    assert "--repeat" in text and f"geometric mean of B/A is {2.2 ** (1 / 3):.3f}" in text


def test_repeats_support_small_verdicts(opbench):
    a = [header(), *repeated("equal", 1), *repeated("small", 1), *repeated("noisy", 1, 0.05)]
    b = [header(), *repeated("equal", 1), *repeated("small", 1.05), *repeated("noisy", 1.05, 0.05)]
    assert verdicts(opbench, a, b, status=1) == {"equal": "same", "small": "slower", "noisy": "inconclusive"}
    for threshold in ("10", "10%"):
        assert verdicts(opbench, a, b, "--threshold", threshold)["small"] == "same"


def test_rows_hold_the_ratio_and_the_exit_status_ignores_filters(opbench):
    a = save(opbench, "a.json", header(), row("op", 1, 1, 2, count=3))
    b = save(opbench, "b.json", header(), row("op", 1, 1, 8))
    (forward,) = opbench.json("compare", a, b, "--filter", "verdict!=slower", status=1)
    assert (forward["id"], forward["pass"], forward["ratio"]) == ("0|0|1", "forward", 1)
    backward, _ = opbench.json("compare", a, b, "--sort", "-ratio", status=1)
    assert backward["low"] < backward["ratio"] == approx(4) and backward["high"] > 4
    assert "Weighted by count, B/A is 3.000" in opbench("compare", a, b, status=1).stdout


def test_one_sided_and_failing_cases_are_listed(opbench):
    def failed(name):
        return row(name, 1, status="crashed", error="SIGSEGV")

    a = save(
        opbench, "a.json", header(), row("gone", 1, 1), row("broken", 1, 1), failed("fixed"), failed("old")
    )
    b = save(
        opbench, "b.json", header(), row("new", 1, 1), failed("broken"), row("fixed", 1, 1), failed("old")
    )
    rows = {each["op_name"]: each for each in opbench.json("compare", a, b, status=1)}
    assert {name: each["status"] for name, each in rows.items()} == {
        "gone": "only_a",
        "broken": "failed_b",
        "fixed": "failed_a",
        "old": "failed_both",
        "new": "only_b",
    }
    assert rows["broken"]["note"] == "newly fails: SIGSEGV"
    opbench("compare", a, a)


@pytest.mark.parametrize(
    ("options", "fields"),
    [
        ({"exec_mode": "continuous"}, {}),
        ({"cache": "warm"}, {}),
        ({"cuda_graph": True}, {}),
        ({}, {"profiler": "nsys"}),
    ],
)
def test_another_kind_of_sample_is_inconclusive(opbench, options, fields):
    a, b = [header(), row("op", 1, 1)], [header(**options), row("op", 1, 9, **fields)]
    assert verdicts(opbench, a, b) == {"op": "inconclusive"}
    assert "geometric mean" not in opbench("compare", "a.json", "b.json").stdout


def test_other_settings_and_hardware_are_named(opbench):
    a = save(opbench, "a.json", header(), row("op", 1, 1))
    b = save(opbench, "b.json", header("there", "Other CPU", threads=4), row("op", 1, 0.3))
    notes = opbench("compare", a, b, "--format", "csv").stderr
    for difference in ("threads: 1 and 4", "Test CPU and Other CPU", "here and there"):
        assert difference in notes


def test_params_rows_count_as_warm_host_times(opbench):
    param = [param_header(), param_row("op", 1, 1)]
    ours = param_row("op", 1, 3) | {"stats": {"forward": {"metric": "device"}}}
    ours["metric"]["forward"]["measure.device_time"] = around(0.1)
    assert verdicts(opbench, param, [header(cache="warm"), ours], status=1) == {"op": "slower"}
    assert verdicts(opbench, param, [header(), ours]) == {"op": "inconclusive"}
    assert "no device times" in opbench("compare", "a.json", "b.json", "--metric", "device", status=2).stderr


def test_times_are_compared_and_averaged_within_one_clock(opbench):
    a = [
        gpu_row("kernels", 1, "kernel", host=9, device=5, kernel=2),
        gpu_row("events", 1, "kernel", host=9, device=5, kernel=2),
        gpu_row("apart", 1, "kernel", kernel=2),
    ]
    b = [
        gpu_row("kernels", 1, "kernel", host=9, device=5, kernel=1) | {"warnings": ["throttled: hot"]},
        gpu_row("events", 1, "device", host=8, device=5),
        gpu_row("apart", 1, "host", host=8),
    ]
    files = save(opbench, "a.json", header(), *a), save(opbench, "b.json", header(), *b)
    kernels, events, apart = opbench.json("compare", *files)
    assert (kernels["metric"], kernels["ratio"], kernels["warnings"]) == (
        "kernel",
        approx(0.5),
        "throttled: hot (side B)",
    )
    assert (events["metric"], events["ratio"]) == ("device", approx(1))
    assert (apart["ratio"], apart["verdict"], apart["note"]) == (
        None,
        "inconclusive",
        "A has kernel times and B host times",
    )
    text = opbench("compare", *files).stdout
    assert "in device time is 1.000" in text and "in kernel time is 0.500" in text


def test_comparing_nothing_is_an_error(opbench):
    a, b = (
        save(opbench, "a.json", header(), row("x", 1, 1)),
        save(opbench, "b.json", header(), row("y", 1, 1)),
    )
    assert "no measured case in common" in opbench("compare", a, b, status=2).stderr
    assert "no case" in opbench("compare", a, save(opbench, "c.json", header()), status=2).stderr


@pytest.mark.parametrize("threshold", ["0.05", "-1", "nan", "five", ""])
def test_unclear_thresholds_are_refused(opbench, threshold):
    a = save(opbench, "a.json", header(), row("x", 1, 1))
    assert "--threshold" in opbench("compare", a, a, "--threshold", threshold, status=2).stderr


def test_replays_of_other_calls_get_no_verdict(opbench):
    a = save(opbench, "a.json", header(), row("step", 1, 1.0, replay={"replayed": 9}))
    b = save(opbench, "b.json", header(), row("step", 1, 0.1, replay={"replayed": 8}))
    [found] = opbench.json("compare", a, b)
    assert (found["verdict"], found["note"]) == ("inconclusive", "A replayed 9 calls and B 8")


def test_files_in_which_everything_failed_do_not_pass(opbench):
    failed = save(opbench, "a.json", header(), row("relu", 1, status="failed", error="no"))
    assert "no measured case" in opbench("compare", failed, failed, status=2).stderr


@pytest.mark.parametrize(
    ("b", "status"),
    [
        ([header(), *repeated("x", 1), *repeated("y", 0.5), *repeated("new", 1)], 0),
        ([header(), *repeated("x", 1)], 1),
        ([header(), *repeated("x", 1), *repeated("y", 1, 0.1)], 1),
        ([header(cache="warm"), *repeated("x", 1), *repeated("y", 1)], 1),
    ],
    ids=["proven", "unfinished", "noisy", "unlike"],
)
def test_strict_demands_proof_for_every_case_of_a(opbench, b, status):
    a = [header(), *repeated("x", 1), *repeated("y", 1)]
    verdicts(opbench, a, b)
    done = opbench("compare", "a.json", "b.json", "--strict", status=status)
    assert ("--strict:" in done.stderr) == bool(status)
