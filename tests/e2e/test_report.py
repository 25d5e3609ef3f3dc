import csv
import io
import json
import os
import re
import shutil
import subprocess

import pytest
from made_results import around, gpu_row, header, param_header, param_row, row, save
from pytest import approx

HOSTILE = '=cmd|</script><img src=x onerror="document.title=1">'
ROOF = {"forward": {"limit_ms": 1, "bound": "compute", "flops_per_second": 4e9, "bytes_per_second": 1e9}}


@pytest.fixture
def results(opbench):
    return save(
        opbench,
        "r.json",
        header(),
        row("torch.mm", 8, 0.5, count=10, stats={"forward": {"flops": 1e6, "bytes": 1e3}}),
        row("torch.mm", 64, 2, 6, stats={"forward": {"flops": 4e6, "bytes": 1e4}}, roofline=ROOF),
        row("torch.add", 8, 0.004, warnings=["drift: it fell; warm up"], check={"verdict": "passed"}),
        row(HOSTILE, 1, status="failed", error="<b>bad</b> shape"),
    )


def test_a_row_for_each_pass(opbench, results):
    small, forward, backward, add, failed = opbench.json("report", results)
    assert (small["median_ms"], small["total_ms"], small["samples"], small["axis.N"]) == (0.5, 5, 21, 8)
    assert small["min_ms"] < small["low_ms"] < 0.5 < small["high_ms"] < small["max_ms"]
    assert (forward["flops_per_second"], forward["bytes_per_second"]) == approx((2e9, 5e6))
    assert (forward["roofline"], forward["bound"]) == (0.5, "compute")
    assert (backward["pass"], backward["median_ms"], backward["roofline"]) == ("backward", 6, None)
    assert (add["flops_per_second"], add["warning"], add["check"]) == (None, "drift", "passed")
    assert (failed["status"], failed["median_ms"], failed["error"]) == ("failed", None, "<b>bad</b> shape")


def test_people_get_units_remedies_and_the_weighted_sum(opbench, results):
    text = opbench("report", results, "--top", 4).stdout
    assert "500 µs" in text and "2.00 GFLOP/s" in text and "50.0%" in text
    assert "torch.add|0|0|8: drift: it fell; warm up" in text
    assert "Total forward time: 7.00 ms in 12 calls" in text
    assert "Left out of the total, having no time: 1 case" in text


def test_filter_sort_top_and_columns(opbench, results):
    flags = ["--filter", "^torch", "--filter", "median>10us", "--sort", "-median", "--top", 2]
    assert opbench.json("report", *flags, "--columns", "N,pass", results) == [
        {"axis.N": 64, "pass": "backward"},
        {"axis.N": 64, "pass": "forward"},
    ]


def test_groups_weigh_by_count(opbench, results):
    mm, add = opbench.json(
        "report", results, "--filter", "pass=forward", "--group", "op_name", "--sort=-total"
    )
    assert (mm["rows"], mm["calls"], mm["total_ms"], mm["geomean_ms"]) == approx((2, 11, 7, 1))
    assert (mm["share"], mm["flops_per_second"]) == approx((7 / 7.004, 2e9))
    assert add["flops_per_second"] is None


def test_repeats_make_one_row_whose_interval_covers_them(opbench):
    repeats = [row("op", 1, time, repeat=i) for i, time in enumerate([1, 2, 4])]
    (only,) = opbench.json("report", save(opbench, "r.json", header(), *repeats))
    assert (only["repeats"], only["samples"], only["median_ms"]) == approx((3, 63, 2))
    assert only["low_ms"] < 1 and only["high_ms"] > 4


def test_metric_chooses_between_host_and_device_times(opbench, results):
    gpu = row("op", 1, 3, stats={"forward": {"metric": "device"}})
    gpu["metric"]["forward"]["measure.device_time"] = around(2)
    file = save(opbench, "gpu.json", header(), gpu)
    assert opbench.json("report", file)[0]["median_ms"] == 2
    assert opbench.json("report", file, "--metric", "host")[0]["median_ms"] == 3
    assert "no device times" in opbench("report", results, "--metric", "device", status=2).stderr


def test_event_times_of_a_released_file_are_device_times(opbench):
    line = row("op", 1, 3, stats={"forward": {"metric": "host"}}, device="cuda:0")
    file = save(opbench, "gpu.json", header(exec_mode="continuous_events", device="cuda"), line)
    (only,) = opbench.json("report", file, "--metric", "device")
    assert (only["metric"], only["median_ms"]) == ("device", 3)


def test_no_sum_or_repeat_pools_two_clocks(opbench):
    lines = [gpu_row("op", 1, "device", 2, host=9, device=1), gpu_row("op", 2, "host", host=7)]
    file = save(opbench, "gpu.json", header(), *lines, gpu_row("op", 1, "host", 2, host=50) | {"repeat": 1})
    first, _ = opbench.json("report", file)
    assert (first["median_ms"], first["repeats"], first["warning"]) == (1, 1, "mixed repeats")
    groups = opbench.json("report", file, "--group", "op_name")
    assert [(g["metric"], g["total_ms"], g["share"]) for g in groups] == [("device", 2, 1), ("host", 7, 1)]
    text = opbench("report", file).stdout
    assert "Total forward device time: 2.00 ms" in text and "Total forward host time: 7.00 ms" in text
    assert "clock" in text.splitlines()[0]


def test_a_check_that_could_not_run_shows(opbench):
    line = row("op", 1, 1, follow_ups={"check": {"state": "failed", "error": "no room"}})
    (only,) = opbench.json("report", save(opbench, "r.json", header(), line))
    assert (only["check"], only["error"]) == ("failed", "check: no room")


def test_axes_of_their_own_cost_no_more_than_shared_ones(opbench):
    def cost(axis_of):
        save(opbench, "r.json", header(), *(row("op", n, 1, axes={axis_of(n): n}) for n in range(2000)))
        command = [opbench.program, "report", "r.json", "--html", "page.html"]
        with subprocess.Popen(command, cwd=opbench.folder) as process:
            _, status, usage = os.wait4(process.pid, 0)
        assert status == 0
        return usage.ru_maxrss, (opbench.folder / "page.html").stat().st_size

    shared, own = cost(lambda n: "N"), cost(lambda n: f"N{n}")
    assert own[0] < 1.5 * shared[0] and own[1] < 1.5 * shared[1]
    (found,) = opbench.json("report", "r.json", "--filter", "N7=7")
    assert (found["axis.N7"], found["axis.N8"]) == (7, None)


def test_several_files_and_params(opbench, results):
    param = save(opbench, "param.json", param_header(), param_row("torch.mm", 8, 0.7))
    rows = opbench.json("report", results, param, "--filter", "arguments=float32[8]", "--filter", "mm")
    assert [(each["file"], each["median_ms"]) for each in rows] == [("r.json", 0.5), ("param.json", 0.7)]


def test_names_stay_text(opbench, results):
    lines = list(csv.DictReader(io.StringIO(opbench("report", results, "--format", "csv").stdout)))
    assert lines[-1]["op_name"] == "'" + HOSTILE
    assert r"=cmd\|\</script\>\<img" in opbench("report", results, "--format", "markdown").stdout


def test_google_benchmark_json(opbench, results):
    document = json.loads(opbench("report", results, "--format", "gbench").stdout)
    first, *_, failed = document["benchmarks"]
    assert document["context"]["host_name"] == "here"
    assert (first["name"], first["run_type"]) == ("torch.mm/float32[8]/forward", "iteration")
    assert (first["real_time"], first["time_unit"], first["iterations"]) == (5e5, "ns", 21)
    assert failed["error_occurred"]


def test_google_benchmark_repetitions_have_aggregates_and_threads(opbench):
    repeats = [row("op", 1, time, repeat=i) for i, time in enumerate([1, 2, 6])]
    file = save(opbench, "r.json", header(threads=4), *repeats, row("once", 1, 1))
    *runs, once = json.loads(opbench("report", file, "--format", "gbench").stdout)["benchmarks"]
    name = "op/float32[1]/forward"
    assert {(run["run_name"], run["threads"], run["repetitions"]) for run in runs} == {(name, 4, 3)}
    assert [run["run_type"] for run in [*runs, once]] == ["iteration"] * 3 + ["aggregate"] * 4 + ["iteration"]
    assert {run["name"]: run["real_time"] for run in runs[3:]} == approx(
        {f"{name}_mean": 3e6, f"{name}_median": 2e6, f"{name}_stddev": 7**0.5 * 1e6, f"{name}_cv": 7**0.5 / 3}
    )
    assert [(run["aggregate_name"], run["aggregate_unit"], run["iterations"]) for run in runs[5:]] == [
        ("stddev", "time", 3),
        ("cv", "percentage", 3),
    ]


def test_google_benchmark_names_keep_files_and_twins_apart(opbench):
    save(opbench, "a.json", header(), row("op", 1, 1), row("op", 2, 1), row("op", 2, 1, key="twin"))
    save(opbench, "b.json", header(), row("op", 1, 2))
    document = json.loads(opbench("report", "a.json", "b.json", "--format", "gbench").stdout)
    assert [each["name"] for each in document["benchmarks"]] == [
        "op/float32[1]/forward/a.json",
        "op/float32[2]/forward/op-2",
        "op/float32[2]/forward/twin",
        "op/float32[1]/forward/b.json",
    ]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--sort", "medain_ms"], 'Did you mean "median_ms"'),
        (["--filter", "median>fast"], "no number"),
        (["--filter", "("], "not a regular expression"),
        (["--group", "N", "--format", "gbench"], "fixed fields"),
        (["--html", "r.json"], "overwrite an input"),
        (["--html", "absent/page.html"], "cannot write"),
        (["absent.json"], "absent.json"),
    ],
)
def test_bad_flags(opbench, results, flags, message):
    done = opbench("report", results, *flags, status=2)
    assert message in done.stderr and not done.stdout


def test_page_refers_to_nothing_outside(opbench, results):
    opbench("report", results, "--html", "page.html")
    page = (opbench.folder / "page.html").read_text()
    assert "<img" not in page and "<b>" not in page
    assert not re.search(r"https?:|<link|@import|url\(|<script[^>]* src", page)


def drawn(opbench, page):
    """The page's content once Chromium has run its scripts."""
    browser = shutil.which("chromium") or pytest.skip("chromium is not installed")
    offline = ["--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND"]
    profile = f"--user-data-dir={opbench.folder / 'profile'}"
    command = [browser, "--headless", "--no-sandbox", *offline, profile, "--dump-dom", opbench.folder / page]
    env = os.environ | {"LD_PRELOAD": ""}  # It hangs with a sanitizer's runtime.
    dom = subprocess.run(command, capture_output=True, text=True, timeout=120, check=True, env=env).stdout
    return dom[dom.index("<header>") : dom.index("</main>")]


def test_page_draws_its_charts(opbench, results):
    ranged = save(opbench, "param.json", param_header(), *(param_row("ranged", n, n) for n in (1, 2, 3)))
    opbench("report", results, ranged, "--html", "page.html")
    content = drawn(opbench, "page.html")
    assert re.findall(r"<h2>([\w ]+)", content) == ["Failures", "Along each axis", "Roofline", "Cases"]
    assert re.findall(r'role="img" aria-label="([^"]+)"', content) == [
        "Median time by N",
        "FLOP/s by N",
        "Median time by x",
        "FLOP/s by FLOP per byte",
    ]
    assert content.count('class="roof"') == 2 and 'title="drift: it fell; warm up"' in content
    assert "[object" not in content
    assert "&lt;img src=x" in content and "<img" not in content and "NaN" not in content


def test_page_of_a_comparison(opbench, results):
    slower = save(opbench, "b.json", header(), row("torch.mm", 8, 1.5))
    opbench("compare", results, slower, "--html", "page.html", status=1)
    content = drawn(opbench, "page.html")
    assert re.search(r'<svg[^>]*class="slower"', content) and "3.000" in content and "NaN" not in content
