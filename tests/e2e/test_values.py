"""Which values the calls of a case get."""

import json
import subprocess

import pytest
from cases import MISBEHAVING, calls, tensor
from made_results import header as older_header
from made_results import row, save


def logging_to(name):
    return calls("log_values", [tensor(4), name])


def taken(opbench, name="values.log"):
    log = opbench.folder / name
    lines = log.read_text().split()
    log.unlink()
    return lines


def values_of(opbench, *flags):
    """Those of a warm-up call and four measured ones, before any that count FLOPs."""
    opbench.measure(logging_to("values.log"), *MISBEHAVING, "-i", 4, *flags)
    return taken(opbench)[:5]


def recorded_same_values(opbench):
    return [line["run_options"].get("same_values") for line in opbench.lines() if "run_options" in line]


@pytest.mark.parametrize(
    ("flags", "distinct"),
    [
        ([], 5),
        (["--cache=warm"], 5),
        (["--rotate=2"], 5),
        (["--rotate=3", "--exec-mode=continuous_events"], 3),
        (["--exec-mode=continuous_events"], 1),
        (["--same-values"], 1),
        (["--same-values", "--rotate=2"], 1),
    ],
)
def test_calls_get_new_values_and_the_header_says_so(opbench, flags, distinct):
    assert len(set(values_of(opbench, *flags))) == distinct
    assert recorded_same_values(opbench) == [distinct == 1]


def test_values_follow_from_the_seed_and_the_draw(opbench):
    values = values_of(opbench)
    assert values_of(opbench, "--same-values")[0] == values[0]
    assert values_of(opbench, "--draw=10002") == [values[3]] * 5
    assert not set(values_of(opbench, "--seed=1")) & set(values)
    assert any("-" in pair for pair in values_of(opbench, "--distribution=signed"))


def test_a_batch_has_new_values_unless_it_is_older_than_they_are(opbench):
    opbench.measure(logging_to("values.log"), *MISBEHAVING, "-w0", "-i0", "--emit-batch=cases.batch")

    def distinct():
        subprocess.run([opbench.worker, "cases.batch"], cwd=opbench.folder, check=True, capture_output=True)
        return len(set(taken(opbench)))

    assert distinct() == 15
    batch = opbench.folder / "cases.batch"
    batch.write_text(batch.read_text().replace('"same_values":false,', ""))
    assert distinct() == 1


def test_an_older_sweep_resumes_with_the_same_values_and_a_newer_one_as_it_says(opbench):
    config = opbench.config(calls("log_values", *([tensor(4), f"{name}.log"] for name in "abc")))
    run = ("-c", config, *MISBEHAVING, "-w1", "-i4", "--resume=out.json")
    opbench(*run, "--filter=a.log", "--same-values")
    assert "same_values: true and false" in opbench(*run, status=2).stderr

    header, *rest = opbench.lines()
    del header["run_options"]["same_values"]
    (opbench.folder / "out.json").write_text("".join(json.dumps(line) + "\n" for line in [header, *rest]))
    assert "goes on with --same-values" in opbench(*run, "--filter=b.log").stderr
    opbench(*run)
    assert taken(opbench, "a.log") == taken(opbench, "b.log") == taken(opbench, "c.log")
    assert recorded_same_values(opbench) == [None, True, True]


def test_the_shards_that_an_older_job_never_began_get_the_same_values_too(opbench):
    submit = (
        "submit",
        "-c",
        opbench.config(logging_to("values.log")),
        "--shards=2",
        "--output=all.json",
        "--print",
    )
    assert "--same-values" not in opbench(*submit).stdout
    save(opbench, "all_shards/shard_0_of_2.json", older_header(), row("log_values", 4, 1))
    assert "--same-values" in opbench(*submit).stdout


LOGGING_SIDES = """
import time
def quick(x, log="b.log"):
    print(x[0].item(), x[1].item(), sep=",", file=open(log, "a"), flush=True)
    return -x
def slow(x):
    time.sleep(0.025)
    return quick(x, "a.log")
"""


def test_the_sides_of_ab_get_the_same_values_and_none_twice(opbench):
    """The slow side discards no calls, and the quick one does."""
    (opbench.folder / "k.py").write_text(LOGGING_SIDES)
    sides = [opbench.config(calls(f"k.py:{name}", [tensor(4)]), f"{name}.json") for name in ("slow", "quick")]
    opbench("ab", "-c", sides[0], "--b-config", sides[1], "-w1", "-i3", "--max-time=0.3", status=None)
    a, b = taken(opbench, "a.log"), taken(opbench, "b.log")
    in_order = iter(b)
    assert 16 <= len(a) < len(b) and all(values in in_order for values in a)
    # A tensor this small has 16,384 draws, of which two turns may happen to share some.
    assert len(set(a)) > 0.5 * len(a)
