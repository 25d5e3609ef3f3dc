"""Tags, `trend` and the dashboards' formats. tests/trend has the error rates."""

import json
import random
import re

import pytest
from cases import QUICK
from made_results import header, param_header, param_row, row, save
from pytest import approx
from test_report import drawn


def history(opbench, factor, cases=10, options=lambda night: {}):
    """Twenty nights with 1% noise. The files' names and order say nothing of their start."""
    noise = random.Random(1)
    files = []
    for night in range(20):
        tags = {"commit": f"c{night}", "note": "<b>"}
        start = {"start_time": f"2026-03-{night + 1:02}T02:00:00+0000"}
        rows = [row("torch.mm", n, n * factor(n, night) * noise.gauss(1, 0.01)) for n in range(1, cases + 1)]
        files.append(
            save(opbench, f"{night * 7 % 20}.json", header(tags=tags, **options(night)) | start, *rows)
        )
    return files


def test_a_tag_is_in_the_header_and_in_reports_and_does_not_stop_a_resume(opbench):
    call = ("--op", "torch.relu", "float32[$N]", *QUICK)
    opbench(*call, "--axis", "N=1", "--tag", "commit=a=1", "--tag", "branch=main", "--output", "out.json")
    assert opbench.lines()[0]["run_options"]["tags"] == {"commit": "a=1", "branch": "main"}
    opbench(*call, "--axis", "N=1,2", "--tag", "commit=b", "--resume", "out.json")
    assert opbench.json("report", "out.json", "--columns", "commit,tag.branch") == [
        {"tag.commit": "a=1", "tag.branch": "main"},
        {"tag.commit": "b", "tag.branch": None},
    ]
    assert "NAME=VALUE" in opbench(*call, "--tag", "commit", status=2).stderr


def test_a_lasting_step_is_found_and_a_bad_night_is_not(opbench):
    files = history(
        opbench, lambda n, night: 1.2 if n == 3 and night >= 12 else 2 if n == 5 and night == 19 else 1
    )
    (step,) = opbench.json("trend", *sorted(files), status=1)
    assert [step[name] for name in ("op_name", "id", "key", "pass")] == [
        "torch.mm",
        "0|0|3",
        "torch.mm-3",
        "forward",
    ]
    assert (step["file"], step["previous_file"], step["scope"]) == (files[12], files[11], "own")
    assert step["low"] < step["ratio"] == approx(1.2, 0.02) and step["ratio"] < step["high"] < 1.25
    assert (step["before_ms"], step["after_ms"]) == approx((3, 3.6), 0.02)
    assert (
        "commit=c12"
        in opbench("trend", *files, "--sort", "ratio", "--top", 1, "--columns", "tags", status=1).stdout
    )
    assert "No lasting change" in opbench("trend", *files, "--filter", "N!=3", "--metric", "host").stdout
    assert opbench.json("trend", *files, "--threshold", "25%") == []


def test_a_slowdown_that_was_undone_passes(opbench):
    files = history(opbench, lambda n, night: 1.3 if 6 <= night < 13 else 1, cases=1)
    steps = opbench.json("trend", *files)
    assert [(each["file"], each["verdict"], each["latest"]) for each in steps] == [
        (files[6], "slower", False),
        (files[13], "faster", True),
    ]


def test_a_shared_shift_is_one_row_that_says_what_changed_and_the_page_draws_it(opbench):
    def factor(n, night):
        return (1.15 if night >= 8 else 1) * (0.7 if n == 2 and night >= 14 else 1)

    files = history(opbench, factor, options=lambda night: {"device_name": "New" if night >= 8 else "Old"})
    shared, own = opbench.json("trend", *files, "--html", "page.html", status=1)
    assert (shared["scope"], shared["key"], shared["file"]) == ("shared", None, files[8])
    assert shared["ratio"] == approx(1.15, 0.02) and shared["note"] == "device_name: Old -> New"
    assert (own["key"], own["file"], own["ratio"]) == ("torch.mm-2", files[14], approx(0.7, 0.02))
    content = drawn(opbench, "page.html")
    assert content.count("<circle") == 200 and content.count("stroke-dasharray") == 10
    assert re.search(r"-(29|30)\.\d% from commit=c14 note=&lt;b&gt;", content)
    assert "NaN" not in content and "undefined" not in content


def test_runs_are_ordered_across_time_zones_and_wrong_results_are_left_out(opbench):
    starts = [
        "T09:00:00+0800",
        "T02:00:00Z",
        "T03:00:00.5",
        "T01:00:00-03:00",
        "T05:00:00+0000",
        "T01:00:00-0500",
    ]
    wrong = row("torch.mm", 2, 0.1, check={"verdict": "mismatch"})
    files = [
        save(
            opbench,
            f"{n}.json",
            header() | {"start_time": "2026-03-01" + start},
            row("torch.mm", 1, 2 if n < 3 else 1),
            wrong,
        )
        for n, start in enumerate(starts)
    ]
    done = opbench("trend", *reversed(files), "--format", "json")
    assert [(each["file"], each["ratio"]) for each in json.loads(done.stdout)] == [("3.json", approx(0.5))]
    assert "6 results, with 1 in the latest run" in done.stderr


def test_what_is_no_history(opbench):
    old = save(opbench, "param.json", param_header(), param_row("torch.mm", 1, 1))
    assert "fewer than the 6 runs" in opbench("trend", old).stderr
    assert "are one file" in opbench("trend", old, f"./{old}", status=2).stderr
    undated = save(opbench, "b.json", header() | {"start_time": "Monday"}, row("torch.mm", 1, 1))
    assert 'b.json: its start_time "Monday"' in opbench("trend", old, undated, status=2).stderr


@pytest.fixture
def exported(opbench):
    fused = {
        "variant": "fused",
        "baseline": {"op_name": "torch.mm", "key": "torch.mm-8"},
        "settings": {"threads": 2},
    }
    rows = [
        row("torch.mm", 8, 0.5, 1.5, inputs=[{"dtype": "float32"}]),
        row("k.py:f", 8, 0.25, **fused),
        row("torch.exp", 8, 0.1, check={"verdict": "mismatch", "reason": "zeros"}),
        row("torch.log", 8, status="crashed", error="segfault"),
    ]
    file = save(opbench, "r.json", header(tags={"commit": "abc"}), *rows)

    def export(format):
        done = opbench("report", file, "--format", format)
        assert format == "gbench" or (
            "since it mismatched" in done.stderr and "since it has no time" in done.stderr
        )
        return json.loads(done.stdout)

    return export


NAMES = [
    "torch.mm/float32[8]/forward",
    "torch.mm/float32[8]/backward",
    "torch.mm/float32[8]/variant=fused/threads=2/forward",
]


def test_bencher(opbench, exported):
    metrics = exported("bencher")
    latency = metrics[NAMES[0]]["latency"]
    assert (
        list(metrics) == NAMES and latency["lower_value"] < latency["value"] == 5e5 < latency["upper_value"]
    )
    long = save(opbench, "long.json", header(), *(row("é" * 600 + end, 1, 1) for end in "ab"))
    names = json.loads(opbench("report", long, "--format", "bencher").stdout)
    assert len(names) == 2 and all(len(name.encode()) <= 1024 and "\ufffd" not in name for name in names)


def test_github_action_benchmark(exported):
    results = exported("github-action-benchmark")
    assert [(each["name"], each["unit"], each["value"]) for each in results] == list(
        zip(NAMES, ["ns"] * 3, [5e5, 15e5, 25e4], strict=True)
    )
    assert results[0]["range"].startswith("± ") and "tag.commit: abc" in results[0]["extra"]


def test_pytorchs_database(exported):
    forward, backward, fused = exported("pytorch")
    assert forward["metric"] == {"name": "latency", "unit": "us", "benchmark_values": [500]}
    assert [each["benchmark"]["mode"] for each in (forward, backward)] == ["inference", "training"]
    assert (
        forward["benchmark"]["dtype"] == "float32"
        and forward["benchmark"]["extra_info"]["arch"] == "Test CPU"
    )
    assert all(isinstance(value, str) for value in forward["benchmark"]["extra_info"].values())
    assert fused["model"] == {
        "name": NAMES[2],
        "type": "micro-benchmark",
        "backend": "fused",
        "origins": ["opbench"],
    }


def test_google_benchmark_marks_a_mismatch_as_an_error(exported):
    *sound, wrong, _ = exported("gbench")["benchmarks"]
    assert [(each["name"], each["threads"]) for each in sound] == list(zip(NAMES, [1, 1, 2], strict=True))
    assert wrong["error_occurred"] and wrong["error_message"] == "mismatch: zeros"
