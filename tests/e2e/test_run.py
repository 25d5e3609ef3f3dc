import json
import os
import pty
import re
import subprocess
import time

import pytest
from cases import MISBEHAVING, QUICK, calls, relus, tensor

MODES = ["discrete", "continuous", "continuous_events"]
SERIES = {"warmup.time", "measure.time", "warmup.gpu.memory", "measure.gpu.memory"}
PRODUCT = calls("torch.mm", [tensor(8, 8), tensor(8, 8)])


def result_files(opbench):
    return sorted(path.name for path in opbench.folder.glob("*.json") if path.name != "config.json")


def test_a_run_writes_a_header_a_row_for_each_case_and_a_last_line(opbench):
    done = opbench("-c", opbench.config(relus(4, 8)), "-w", 2, "-i", 3, "--threads", 2, "--seed", 5)
    [name] = result_files(opbench)
    assert re.fullmatch(r"benchmark_result_\d+_\d+\.json", name)
    header, first, second, last = opbench.lines(name)

    assert header["format_version"] == 1 and header["start_time"]
    assert {"warmup": 2, "iteration": 3, "seed": 5, "cache": "cold"}.items() <= header["run_options"].items()
    facts = header["sys_info"]
    assert facts["threads"] == 2 and facts["device"] == "cpu"
    assert all(facts[key] for key in ["cpu", "libtorch_version", "libtorch_build", "opbench_commit"])
    assert (first["id"], second["id"], first["status"]) == ("0|0|0", "0|0|1", "ok")
    assert set(first["metric"]["forward"]) == set(first["metric"]["backward"]) == SERIES
    assert first["stats"]["forward"]["median"] == sorted(first["metric"]["forward"]["measure.time"])[1]
    assert first["inputs"] == [
        {"dtype": "float32", "device": "cpu", "shape": [4], "stride": [1], "requires_grad": True}
    ]
    assert set(last) == {"finish_time"}
    assert "float32[8]" in done.stdout and name in done.stderr and "[2/2]" in done.stderr


@pytest.mark.parametrize("mode", MODES)
def test_each_mode_gives_the_asked_counts_in_both_passes(opbench, mode):
    [row] = opbench.measure(PRODUCT, "-b", "--exec-mode", mode, "-w", 2, "-i", 5)
    for name in ["forward", "backward"]:
        series = row["metric"][name]
        assert (len(series["warmup.time"]), len(series["measure.time"])) == (2, 5)
        assert min(series["measure.time"]) > 0
        assert mode == "continuous" or row["stats"][name]["calls_per_sample"] == 1


def test_absent_counts_are_chosen(opbench):
    opbench("-c", opbench.config(PRODUCT), "--max-time", 0.2, "--output", "out.json")
    series = opbench.rows()[0]["metric"]["forward"]
    assert len(series["warmup.time"]) >= 1 and len(series["measure.time"]) >= 3


def test_no_counts_at_all_list_the_cases_into_the_result(opbench):
    [row] = opbench.measure(PRODUCT, "-w", 0, "-i", 0)
    assert row["status"] == "skipped" and row["metric"]["forward"]["measure.time"] == []


@pytest.mark.parametrize("mode", MODES)
def test_backward_says_what_it_did_not_time(opbench, mode):
    config = {
        **calls("torch.add", [tensor(64), tensor(64)]),
        **calls("torch.argmax", [tensor(64)]),
        **calls("torch.max", [tensor(8, 8), 1]),
        **calls("aten::mul_", [tensor(8, 8), tensor(8, 8)], [tensor(4, 4, stride=[8, 2]), tensor(4, 4)]),
    }
    add, argmax, tuple_output, *in_place = opbench.measure(config, "-b", "--exec-mode", mode)
    assert any(warning.startswith("autograd engine") for warning in add["warnings"])
    for row in [argmax, *in_place]:
        assert any(warning.startswith("no backward") for warning in row["warnings"])
        assert row["metric"]["backward"]["measure.time"] == [] and "backward" not in row["stats"]
    assert len(tuple_output["metric"]["backward"]["measure.time"]) == 2
    assert not any(warning.startswith("autograd engine") for warning in tuple_output["warnings"])


def test_a_case_that_throws_is_a_row_and_the_sweep_goes_on(opbench):
    config = calls("torch.mm", [tensor(2, 3), tensor(4, 5)], [tensor(2, 3), tensor(3, 5)])
    bad, good = opbench.measure(config, status=1)
    assert (bad["status"], good["status"]) == ("failed", "ok")
    assert bad["error"] == "mat1 and mat2 shapes cannot be multiplied (2x3 and 4x5)"


def test_an_output_that_cannot_be_allocated_is_a_failed_row(opbench):
    bad, good = opbench.measure(calls("torch.ones", [[2**50]], [[4]]), status=1)
    assert bad["status"] == "failed" and "memory" in bad["error"] and good["status"] == "ok"


def test_what_a_library_prints_or_warns_is_kept_apart_from_the_replies(opbench):
    config = opbench.config(calls("misbehave", ["print", "1"], ["warn", "mind the gap"]))
    done = opbench("-c", config, "-w", 1, "-i", 3, "--output", "out.json", "--format", "json", *MISBEHAVING)
    assert len(json.loads(done.stdout)) == 2 and '{"reply": 1}' in done.stderr
    assert opbench.rows()[1]["warnings"].count("libtorch: mind the gap") == 1


def test_an_unknown_operator_stops_the_run_before_it_starts(opbench):
    done = opbench("-c", opbench.config({**relus(4), **calls("torch.matmull", [tensor(2)])}), status=2)
    assert re.search(r"config\.json:\d+: torch\.matmull", done.stderr) and 'torch.matmul"' in done.stderr
    assert result_files(opbench) == []


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["-d", "cuda"], "libtorch is a CPU build"),
        (["-d", "rocm:1", "--tf32", "--autotune", "--flush-size", 64], "libtorch is a CPU build"),
        (["--devices", "all"], "libtorch is a CPU build"),
        (["-d", "cdua"], 'Did you mean "cuda"?'),
        (["-d", "cuda:x"], "needs a number"),
        (["--cuda-graph"], "needs a GPU"),
        (["--tf32"], "needs a GPU"),
        (["--metric", "device"], "needs a GPU"),
        (["-i", "-1"], "whole number from 0"),
        (["-i", "2.5"], "whole number from 0"),
        (["--op", "torch.relu", "float32[2]", "--op", "torch.tanh", "float32[2]"], "--op takes one call"),
        (["--filter", "int8[7,7]"], "regular expression"),
        (["--timeout", "nan"], "--timeout needs a number"),
        (["--threads", 0], "--threads"),
        (["--exec-mode", "fast"], "discrete, continuous, continuous_events"),
        (["--cuda-l2-cache", "maybe"], "on or off"),
        (["--exec-mode", "continuous", "--cache", "cold"], "--rotate"),
        (["-b", "--no-grad"], "excludes"),
        (["-l", "loud"], "loud"),
        (["-r", "0|0|7"], 'The nearest is "torch.relu|0|0|0"'),
        (["--pin", "1000"], "cannot have"),
        (["--pin", "3-1"], "--pin"),
        (["--load", "absent.so"], "absent.so"),
        (["--worker", "absent"], "missing or not executable"),
        (["--worker", "false"], "exited with status 1"),
        (["--output", "no/such/folder.json"], "No such file or directory"),
        (["--retry-failed"], "--resume"),
        (["--compile", "fastest"], "compile mode"),
        (["--fast"], "--fast"),
    ],
)
def test_bad_flags_name_the_cause_and_leave_no_file(opbench, flags, words):
    assert words in opbench("-c", opbench.config(relus(4)), *flags, status=2).stderr
    assert result_files(opbench) == []


def test_ids_may_leave_out_the_operator(opbench):
    rows = opbench.measure(relus(1, 2, 3, 4), "-r", "0|0|1", "-s", "torch.relu|0|0|3")
    assert [row["id"] for row in rows] == ["0|0|1", "0|0|2"]


def test_list_needs_no_worker_and_honours_the_selection(opbench):
    config = opbench.config(relus(1, 2, 3))
    listed = opbench.json("run", "-c", config, "--list", "--worker", "absent", "--filter", r"\[[23]\]")
    assert [(case["op_name"], case["id"]) for case in listed] == [
        ("torch.relu", "0|0|1"),
        ("torch.relu", "0|0|2"),
    ]
    assert "torch.relu|0|0|0  float32[1]" in opbench("-c", config, "--list").stdout
    assert result_files(opbench) == []


def test_a_long_list_is_one_document(opbench):
    entry = {"axes": {"N": {"range": [1, 10_001]}}, "input": [{"args": [tensor("$N")]}]}
    config = opbench.config({"torch.relu": {"config": [entry]}})
    assert len(opbench.json("-c", config, "--list")) == 10_001
    assert len(opbench("-c", config, "--list", "--format", "csv").stdout.splitlines()) == 10_002


@pytest.mark.parametrize(
    ("flags", "recorded"),
    [
        (["--cuda-l2-cache"], {"cache": "cold", "cuda_l2_cache": False}),
        (["--cuda-l2-cache", "on"], {"cache": "warm", "cuda_l2_cache": True}),
        (["--cuda-l2-cache", "off"], {"cache": "cold"}),
        (["--cache", "warm", "--metric", "host"], {"cache": "warm", "metric": "host"}),
        (["--exec-mode", "continuous"], {"cache": "warm", "op_exec_mode": "continuous"}),
        (["--exec-mode", "continuous", "--rotate"], {"cache": "cold", "rotate": 0}),
    ],
)
def test_the_header_records_the_cache_state(opbench, flags, recorded):
    opbench.measure(relus(2**20), *flags)
    assert recorded.items() <= opbench.lines()[0]["run_options"].items()


def test_rotation_overflows_the_cache(opbench):
    [row] = opbench.measure(relus(2**20), "--exec-mode", "continuous", "--rotate")
    largest_cache = max(opbench.lines()[0]["sys_info"]["cache_bytes"].values(), default=0)
    assert row["input_sets"] * 2**22 >= 2 * largest_cache


def test_no_grad_builds_inputs_without_gradients(opbench):
    [row] = opbench.measure(PRODUCT, "--no-grad")
    assert [built["requires_grad"] for built in row["inputs"]] == [False, False]


def test_outputs_cost_no_page_faults_unless_malloc_is_left_alone(opbench):
    def faults(*flags):
        return opbench.measure(relus(2**24), *flags)[0]["stats"]["forward"]["page_faults"]

    assert faults() < 8 < faults("--malloc", "system")


@pytest.mark.parametrize(("malloc", "remedy"), [("system", "--malloc retain"), ("retain", "raise --warmup")])
def test_the_remedy_for_page_faults_is_not_one_in_effect(opbench, malloc, remedy):
    (opbench.folder / "mapping.py").write_text(
        "import mmap\ndef touch(x):\n    mmap.mmap(-1, 2**22).write(bytes(2**22))\n    return x + 1\n"
    )
    config = {"mapping.py:touch": next(iter(relus(1).values()))}
    (row,) = opbench.measure(config, *QUICK, "--malloc", malloc)
    (warning,) = (text for text in row["warnings"] if text.startswith("page faults"))
    assert remedy in warning


def test_one_call_needs_no_file(opbench):
    opbench("--op", "torch.sum", "float32[4,4]", "[-1,0]", "keepdim=true", *QUICK, "-o", "mine")
    [name] = result_files(opbench)
    assert name.startswith("mine_") and opbench.rows(name)[0]["status"] == "ok"


def test_a_shipped_config_is_found_from_anywhere(opbench):
    here = opbench.json("-c", opbench.root / "configs/matmul.json", "--list")
    assert (
        opbench.json("-c", "matmul", "--list") == opbench.json("-c", "configs/matmul.json", "--list") == here
    )


def test_the_log_level_quiets_progress_but_never_a_refusal(opbench):
    assert opbench("-c", opbench.config(relus(4)), *QUICK, "-l", "ERROR").stderr == ""
    assert "absent.json" in opbench("-c", "absent.json", "-l", "Critical", status=2).stderr


def test_help_and_version(opbench):
    assert re.fullmatch(r"opbench \d+\.\d+\.\d+ \(.+\)\n", opbench("--version").stdout)
    assert all(word in opbench("--help").stdout for word in ["--exec-mode", "doctor"])
    assert 'Did you mean "report"?' in opbench("reprot", status=2).stderr
    assert "-c FILE" in opbench("run", status=2).stderr


def test_a_terminal_gets_a_bar(opbench):
    ours, theirs = pty.openpty()
    config = opbench.config(calls("misbehave", *(["nap", str(n)] for n in range(3))))
    command = [opbench.program, "-c", config, "-w", "0", "-i", "10", *MISBEHAVING]
    subprocess.run(command, cwd=opbench.folder, stderr=theirs, stdout=subprocess.DEVNULL, check=True)
    assert re.search(r"\r\[#+ +\] 2/3, 0:00:\d\d left  misbehave\|0\|0\|2", os.read(ours, 65536).decode())


def test_doctor_reports_libtorch_and_checks_the_timers(opbench):
    findings = {row["name"]: row for row in opbench.json("doctor", "--self-test", status=None)}
    assert findings["libtorch"]["detail"].startswith("2.")
    assert "CPU build" in findings["gpu"]["detail"]
    # A busy machine makes the work longer, and may fail the self-test. Nothing makes it shorter.
    for mode in MODES:
        detail = findings[f"self-test on cpu: known length, {mode}"]["detail"]
        assert 1.9 <= float(re.match(r"2.00 ms of work reads ([\d.]+) ms", detail)[1]) < 19
    assert findings["self-test on cpu: peak memory"]["status"] == "skipped"
    opbench("doctor", "--self-test", "-d", "cuda", status=2)


@pytest.mark.parametrize("mode", MODES)
def test_samples_of_a_sleep_are_no_shorter_than_it_and_fit_in_the_run(opbench, mode):
    began = time.monotonic()
    [row] = opbench.measure(calls("misbehave", ["nap"]), *MISBEHAVING, "-i", 100, "--exec-mode", mode)
    samples = row["metric"]["forward"]["measure.time"]
    assert min(samples) >= 10 and sum(samples) < 1000 * (time.monotonic() - began)


def test_params_own_configs_give_its_ids_and_echoes(opbench, shared):
    expected_files = sorted((shared / "param/expected").glob("*.jsonl"))
    assert expected_files
    for path in expected_files:
        rows = opbench.measure(shared / "param/configs" / f"{path.stem}.json", "-w", 0, "-i", 0)
        expected = [json.loads(line) for line in path.read_text().splitlines()]
        assert [{key: row[key] for key in ["op_name", "id", "config"]} for row in rows] == expected
