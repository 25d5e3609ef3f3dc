import itertools
import json
import os
import signal
import statistics
import subprocess
import time
from pathlib import Path

import pytest
from cases import MISBEHAVING
from pytest import approx


def config(**lengths):
    def entry(length):
        tensor = {"type": "tensor", "dtype": "float32", "shape": ["$N"]}
        return {"config": [{"axes": {"N": [length]}, "input": [{"args": [tensor]}]}]}

    return {name: entry(length) for name, length in lengths.items()}


@pytest.fixture
def scripted(opbench, worker):
    """The start of a command line that compares two stand-in workers."""
    opbench.config(config(one=100, two=200))
    sides = ["--a-worker", worker, "--b-worker", worker, "--a-env", "SIDE=a", "--b-env", "SIDE=b"]
    return ["ab", "-c", "config.json", "--max-time", 0.05, *sides]


def requests(opbench, kind):
    return [line for line in opbench.lines("requests.log") if line["kind"] == kind]


@pytest.mark.parametrize(
    ("factor", "flags", "verdict", "status"),
    [
        (1, [], "same", 0),
        (1.05, [], "slower", 1),
        (0.9, [], "faster", 0),
        (1.05, ["--threshold", "6"], "same", 0),
    ],
)
def test_verdicts(opbench, scripted, factor, flags, verdict, status):
    one, two = opbench.json(*scripted, "--b-env", f"FACTOR={factor}", *flags, status=status)
    assert (one["op_name"], one["id"], one["pass"], one["verdict"]) == ("one", "0|0|0", "forward", verdict)
    assert (two["low"], two["ratio"], two["high"]) == approx([factor] * 3)
    assert (two["a_ms"], two["b_ms"], two["a_runs"]) == approx((200, 200 * factor, 4))


def test_strict_fails_a_pass_that_only_a_has(opbench, scripted):
    other = opbench.config(config(one=100, flat=200), "b.json")
    opbench(*scripted, "-b", "--strict")
    opbench(*scripted, "-b", "--b-config", other)
    assert "1 row is not" in opbench(*scripted, "-b", "--b-config", other, "--strict", status=1).stderr


def test_sides_lead_in_turn_on_one_core_in_fresh_workers(opbench, scripted):
    opbench(*scripted, "--max-time", 0.3, "-i", 7)
    turns, hellos = requests(opbench, "turn"), requests(opbench, "hello")
    rounds = {a["pid"]: a["side"] + b["side"] for a, b in zip(turns[::2], turns[1::2], strict=True)}
    assert " ".join(rounds.values()) in ("ab ba ab ba", "ba ab ba ab")
    assert {turn["samples"] for turn in turns} == {7}
    assert len({turn["pid"] for turn in turns}) == 8
    assert len({stage["layout"] for stage in requests(opbench, "stage")}) >= 8
    assert [len(pin) for pin in {tuple(hello["setup"]["pin"]) for hello in hellos}] == [1]


def test_a_disturbed_warm_up_leaves_the_turns_of_like_sides_alike(opbench, scripted):
    opbench(*scripted, "--b-env", "DISTURBED_FROM=2")
    assert len({(turn["discarded"], turn["samples"]) for turn in requests(opbench, "turn")}) == 1


def test_each_side_has_its_own_threads_and_libraries(opbench, scripted):
    opbench(*scripted, "--a-threads", 2, "--b-threads", 3, "--b-load", "worker", "--a-load", "config.json")
    setups = {hello["side"]: hello["setup"] for hello in requests(opbench, "hello")}
    assert (setups["a"]["threads"], setups["b"]["threads"], setups["b"]["pin"]) == (2, 3, [])
    assert setups["a"]["libraries"] == ["config.json"]
    assert setups["b"]["libraries"] == ["worker"]


def test_other_cases_pair_by_position(opbench, scripted):
    other = opbench.config(config(first=50, second=400), "b.json")
    (two,) = opbench.json(*scripted, "--b-config", other, "--filter", "two", status=1)
    assert (two["ratio"], two["b_call"]) == (approx(2), "second float32[400]")
    rows = opbench.json(*scripted, "--axis", "N=10,20", "--b-axis", "N=5,20", "--html", "ab.html")
    assert [row["ratio"] for row in rows] == approx([0.5, 1, 0.5, 1])
    assert "SIDE=b" in (opbench.folder / "ab.html").read_text()


def test_backward_is_compared_where_there_is_one(opbench, scripted):
    opbench.config(config(one=1, flat=1))
    rows = opbench.json(*scripted, "-b")
    assert [f"{row['op_name']} {row['pass']}" for row in rows] == [
        "one forward",
        "one backward",
        "flat forward",
    ]


def test_a_lost_backward_pass_fails(opbench, scripted):
    rows = opbench.json(*scripted, "-b", "--b-env", "FLAT=one", status=1)
    assert [row["status"] for row in rows] == ["ok", "failed_b", "ok", "ok"]


@pytest.mark.parametrize("side", ["a", "b"])
def test_a_crash_costs_one_case(opbench, scripted, side):
    one, two = opbench.json(*scripted, f"--{side}-env", "CRASH=one", status=1)
    assert (one["status"], one["verdict"], one["ratio"]) == (f"failed_{side}", "inconclusive", None)
    assert "status 3" in one["note"] and two["verdict"] == "same"


def test_rows_keep_and_show_their_sides_warnings(opbench, scripted):
    sides = ["--a-env", "WARN=alias: a view\ndrift: it rose", "--b-env", "WARN=alias: a view\nthrottled: hot"]
    one, _ = opbench.json(*scripted, *sides)
    assert (one["warning"], one["warnings"]) == ("alias, throttled", "alias: a view\nthrottled: hot (side B)")
    assert "one|0|0|0: throttled: hot (side B) (and 1 more)" in opbench(*scripted, *sides).stdout
    assert opbench.json(*scripted)[0]["warnings"] is None


@pytest.mark.parametrize(
    ("clock", "flags", "expected"),
    [
        ("device", [], ("device", 100, 1)),
        ("kernel", ["--metric", "kernel"], ("kernel", 100, 1)),
        ("device", ["--b-env", "HOST_FROM=1"], ("host", 1000, 1)),
        ("device", ["--a-env", "HOST_FROM=3"], ("host", 1000, 1)),
        ("device", ["--a-env", "HOST_FROM=3", "--b-env", "HOST_FROM=3"], ("host", 1000, 1)),
        ("kernel", ["--metric", "kernel", "--b-env", "HOST_FROM=1"], (None, None, None)),
    ],
)
def test_both_sides_go_by_one_clock_in_all_rounds(opbench, scripted, clock, flags, expected):
    clocks = ["--a-env", f"CLOCK={clock}", "--b-env", f"CLOCK={clock}"]
    one, _ = opbench.json(*scripted, "-d", "cuda", *clocks, *flags)
    assert (one["metric"], one["a_ms"], one["ratio"]) == approx(expected)
    assert one["ratio"] or (one["status"] == "skipped" and "one clock" in one["note"])


def test_the_side_that_does_not_start_is_named(opbench, scripted):
    said = opbench(*scripted, "--b-env", "REFUSE_FROM=1", status=2).stderr
    assert "side B: " in said and "out of licences" in said


def test_a_worker_that_stops_starting_costs_no_finished_round(opbench, scripted):
    done = opbench(*scripted, "--b-env", "REFUSE_FROM=4", "--output", "ab.json", "--format", "json", status=1)
    rows = json.loads(done.stdout)
    assert [(row["a_runs"], row["ratio"], row["note"]) for row in rows] == [(3, 1, "unfinished")] * 2
    assert json.loads((opbench.folder / "ab.json").read_text()) == rows
    assert "out of licences" in done.stderr


def test_output_holds_every_row_and_replaces_only_with_force(opbench, scripted):
    opbench(*scripted, "--output", "ab.csv", "--top", 1, "--columns", "ratio")
    first = (opbench.folder / "ab.csv").read_text()
    assert [line.split(",")[0] for line in first.splitlines()] == ["op_name", "one", "two"]
    opbench(*scripted, "--output", "ab.csv", "--b-env", "FACTOR=0.5", status=2)
    assert (opbench.folder / "ab.csv").read_text() == first
    opbench(*scripted, "--output", "ab.csv", "--b-env", "FACTOR=0.5", "--force")
    assert "faster" in (opbench.folder / "ab.csv").read_text()


def test_a_full_disk_costs_no_table(opbench, scripted):
    done = opbench(*scripted, "--output", "/dev/full", status=1)
    assert "2 same" in done.stdout and "No space left" in done.stderr


def test_side_b_finds_the_shipped_configs(opbench, worker):
    sides = ["--a-worker", worker, "--b-worker", worker, "--a-env", "CRASH=torch.bmm"]
    rows = opbench.json(
        "ab", "-c", "matmul", "--filter", "^torch.bmm", "--b-axis", "T=float16", *sides, status=1
    )
    assert "float16" in rows[0]["b_call"]


def test_configs_whose_axes_expand_in_another_order_are_warned_of(opbench, scripted):
    def ordered(**axes):
        tensor = {"type": "tensor", "dtype": "float32", "shape": ["$M", "$D"]}
        return {"relu": {"config": [{"axes": axes, "input": [{"args": [tensor]}]}]}}

    opbench.config(ordered(M=[1, 2], D=[3, 4]))
    other = opbench.config(ordered(D=[3, 4], M=[1, 2]), "b.json")
    done = opbench(*scripted, "--b-config", other, status=1)
    assert "has M=1 on side A and 2 on side B" in done.stdout and "by position" in done.stderr
    for meant in (["--b-config", "config.json"], ["--b-config", "config.json", "--b-axis", "D=5,6"]):
        assert "by position" not in opbench(*scripted, *meant).stderr


@pytest.mark.parametrize("library", ["OMP", "MKL", "OPENBLAS"])
def test_a_variable_that_the_thread_count_overrides_is_warned_of(opbench, scripted, library):
    assert "--b-threads" in opbench(*scripted, "--b-env", f"{library}_NUM_THREADS=2").stderr
    assert "--b-threads" not in opbench(*scripted, "--b-env", f"{library}_NUM_THREADS=1").stderr


def test_an_interrupt_prints_what_there_is(opbench, scripted):
    command = [opbench.program, *map(str, scripted), "--max-time", "600", "--format", "json"]
    with subprocess.Popen(command, cwd=opbench.folder, stdout=subprocess.PIPE) as process:
        log = opbench.folder / "requests.log"
        while process.poll() is None and not (log.exists() and '"turn"' in log.read_text()):
            time.sleep(0.01)
        process.send_signal(signal.SIGINT)
        rows = json.loads(process.communicate(timeout=60)[0])
    assert process.returncode == 130
    assert [(row["verdict"], row["note"]) for row in rows] == [("inconclusive", "interrupted")] * 2


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--b-axis", "N=1,2"], "side A has 2 and side B has 4"),
        (["--b-env", "FACTOR"], "NAME=VALUE"),
        (["--sort", "speed"], "unknown field"),
        (["--html", "config.json"], "overwrite"),
        (["--output", "config.json", "--force"], "overwrite"),
        (["-i", "0"], "-i"),
        (["--rtol", "0.1"], "--check"),
    ],
)
def test_bad_flags_start_no_worker(opbench, scripted, flags, message):
    assert message in opbench(*scripted, *flags, status=2).stderr
    assert not (opbench.folder / "requests.log").exists()


def test_real_workers(opbench):
    opbench.config(config(**{"aten::exp": 64, "aten::neg": 64, "aten::t": 64, "aten::inverse": 64}))
    other = opbench.config(
        config(**{"aten::exp": 64, "aten::abs": 64, "aten::t": 64, "aten::inverse": 64}), "b.json"
    )
    flags = ["--b-config", other, "--check", "-b", "--max-time", 0.1]
    rows = {
        (row["op_name"], row["pass"]): row
        for row in opbench.json("ab", "-c", "config.json", *flags, status=1)
    }
    assert rows["aten::exp", "forward"]["check"] == "passed"
    assert rows["aten::neg", "forward"]["check"] == "mismatch"
    assert rows["aten::inverse", "forward"]["status"] == "failed_both"
    assert [rows["aten::neg", each]["verdict"] for each in ("forward", "backward")] == [None, None]
    backward = rows["aten::exp", "backward"]
    assert backward["a_ms"] > 0 and backward["low"] <= backward["ratio"] <= backward["high"]


def test_workers_leave_no_file_of_openmp_behind(opbench):
    (opbench.folder / "k.py").write_text(
        "import os\nprint(os.getpid(), file=open('pids', 'a'), flush=True)\nneg = lambda x: -x\n"
    )
    opbench("ab", "--op", "k.py:neg", "float32[4]", "--max-time", 0.05, "--threshold", "1000000%")
    pids = (opbench.folder / "pids").read_text().split()
    assert len(pids) >= 8
    assert not [file for pid in pids for file in Path("/dev/shm").glob(f"__KMP_REGISTERED_LIB_{pid}_*")]


@pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="needs a spare core")
def test_a_side_makes_its_inputs_on_a_spare_core_and_comes_back_for_its_turns(opbench, scripted):
    opbench(*scripted)
    (shared,) = {tuple(hello["setup"]["pin"]) for hello in requests(opbench, "hello")}
    assert {tuple(turn["cores"]) for turn in requests(opbench, "turn")} == {shared}
    stages = [tuple(stage["cores"]) for stage in requests(opbench, "stage")]
    assert {len(cores) for cores in stages} == {1} and len(set(stages)) > 1
    # A case's first round may autotune.
    assert stages[:2] == [shared] * 2


FIRST_CALL = """
import fcntl, os, time
called = False
def neg(x):
    global called
    if not called:
        called = True
        {}
    print(os.getpid(), *os.sched_getaffinity(0), file=open("cores", "a"), flush=True)
    return -x
"""


def cores_of_calls(opbench, first_call):
    (opbench.folder / "k.py").write_text(FIRST_CALL.format(first_call))
    flags = ["--max-time", 0.05, "--threshold", "1000000%", "--timeout", 20]
    opbench("ab", "--op", "k.py:neg", "float32[4]", *flags)
    return {tuple(line.split()[1:]) for line in (opbench.folder / "cores").read_text().splitlines()}


def test_code_that_chooses_its_own_cores_keeps_them_in_every_round(opbench):
    (cores,) = cores_of_calls(opbench, f"os.sched_setaffinity(0, {os.sched_getaffinity(0)})")
    assert len(cores) == len(os.sched_getaffinity(0))


def test_a_first_call_that_may_autotune_is_left_alone_on_its_core(opbench):
    assert len(cores_of_calls(opbench, "time.sleep(0.2)")) == 1


def test_sides_that_print_much_under_one_lock_do_not_wait_for_each_other(opbench):
    locked = "lock = open('lock', 'w'); fcntl.flock(lock, fcntl.LOCK_EX)"
    assert cores_of_calls(opbench, f"{locked}; print('y' * 200_000, flush=True); lock.close()")


def test_an_output_lies_anywhere_in_a_page_from_its_input(opbench):
    (opbench.folder / "k.py").write_text(
        "def neg(x):\n    y = -x\n"
        "    print((y.data_ptr() - x.data_ptr()) % 4096, file=open('gaps', 'a'), flush=True)\n    return y\n"
    )
    call = ["--axis", "N=1,2,3,4,5,6,7,8", "--op", "k.py:neg", "float32[$N,65536]"]
    opbench("ab", *call, "--max-time", 0.01, "--threshold", "1000000%")
    gaps = [int(gap) for gap in (opbench.folder / "gaps").read_text().split()]
    assert {gap % 64 for gap in gaps} == {0}
    assert sum(512 <= gap < 3584 for gap in gaps) > len(gaps) / 3


def test_tensors_of_unlike_sizes_lie_at_the_same_places_in_their_pages_on_both_sides(opbench):
    (opbench.folder / "k.py").write_text(
        "def note(side, x, y):\n"
        "    print(x.data_ptr() % 4096, y.data_ptr() % 4096, file=open(side, 'a'), flush=True)\n"
        "def a(x): note('a', x, x[:10].neg())\n"
        "def b(x): note('b', x, x.neg())\n"
    )
    call = ["--axis", "N=20,30,40", "--op", "k.py:a", "float32[$N,4096]", "--variant", "k.py:b"]
    opbench("ab", *call, "--no-check", "--max-time", 0.01, "--threshold", "1000000%")
    a, b = (set((opbench.folder / side).read_text().splitlines()) for side in "ab")
    assert len(a & b) >= 10


@pytest.mark.parametrize(
    ("flags", "output", "discarded"),
    [
        ([], "-x", 0),
        (["--threads", 2], "-x", 1),
        (["--malloc", "system"], "-x", 1),
        (["--no-grad"], "torch.from_numpy(-x.detach().numpy())", 1),
    ],
)
def test_a_turn_begins_with_a_discarded_call_where_nothing_else_can_refill_the_tlb(
    opbench, flags, output, discarded
):
    (opbench.folder / "k.py").write_text(
        "import os, time, torch\n"
        "def nap(x):\n    time.sleep(0.001)\n    print(os.getpid(), file=open('calls', 'a'), flush=True)\n"
        f"    return {output}\n"
    )
    opbench(
        "ab", "--op", "k.py:nap", "float32[4]", "-i", 20, "--max-time", 0.5, "--threshold", "1000000%", *flags
    )
    callers = (opbench.folder / "calls").read_text().split()
    in_a_row = [len(list(calls)) for _, calls in itertools.groupby(callers)]
    assert statistics.mode(count for count in in_a_row if count >= 20) == 20 + discarded


def test_each_allocation_gets_fresh_pages(opbench):
    call = ["--axis", "N=1,2,3,4", "--op", "page_probe", "float32[$N]"]
    opbench("ab", "--max-time", 0.05, "--threshold", "1000000%", *MISBEHAVING, *call)
    pids, reused = zip(*map(str.split, (opbench.folder / "pages.log").read_text().splitlines()), strict=True)
    assert len(pids) >= 4 * len(set(pids))
    assert set(reused) == {"0"}
