"""Batches under the real nsys, ncu and perf, and under stand-ins for the tools that need a GPU."""

import json
import os
import sqlite3
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest
from stand_ins.gpu_tool import KERNEL

SQUARE = {"type": "tensor", "dtype": "float32", "shape": ["$N", "$N"]}
CONFIG = {"torch.mm": {"config": [{"axes": {"N": [32, 64, 192]}, "input": [{"args": [SQUARE, SQUARE]}]}]}}


def findings(opbench, name="out.json"):
    return [line for line in opbench.lines(name) if "kernels" in line]


def launches(opbench, name="out.json"):
    return [line for line in opbench.lines(name) if "start_run_id" in line]


DOCTOR = {}


def real(opbench, name):
    """The program of a tool that is installed and starts."""
    if not DOCTOR:
        DOCTOR.update({check["name"]: check for check in opbench.json("doctor")})
    check = DOCTOR[name]
    if check["status"] != "ok":
        pytest.skip(check["detail"])
    return check["detail"].split(" starts")[0]


@pytest.fixture
def install(opbench):
    """Puts a script on PATH under a tool's name, by default the stand-in, and gives the environment."""
    folder = opbench.folder / "bin"
    folder.mkdir()

    def put(name, script=None):
        stand_in = Path(__file__).with_name("stand_ins") / "gpu_tool.py"
        script = script or f'exec "{sys.executable}" "{stand_in}" {name} "$@"'
        (folder / name).write_text(f"#!/bin/sh\n{script}\n")
        (folder / name).chmod(0o755)
        roctx = opbench.build / "lib" / "libstand_in_roctx.so"
        return {"PATH": f"{folder}:{os.environ['PATH']}", "STAND_IN_ROCTX": str(roctx)}

    return put


def nvtx_ranges(export):
    """How often each push/pop range and each start/end range occurs."""
    events = sqlite3.connect(export).execute("select eventType, text from NVTX_EVENTS").fetchall()
    return [Counter(text for kind, text in events if kind == wanted) for wanted in (59, 60)]


def range_name(row, which="forward"):
    return f"case_{row['key'].replace('-', '_')}_{which}"


def test_nsys_sees_each_measured_call_in_its_range(opbench):
    real(opbench, "nsys")
    (opbench.folder / "args").write_text("--trace=osrt")
    rows = opbench.measure(
        CONFIG,
        "-b",
        "--nsys",
        "--nsys-warmup",
        2,
        "--nsys-iteration",
        7,
        "--exec-mode",
        "continuous",
        "--nsys-args-file",
        "args",
    )
    (launch,) = launches(opbench)
    pushed, started = nvtx_ranges((opbench.folder / launch["nsys_file"]).with_suffix(".sqlite"))
    passes = [(row, which) for row in rows for which in ("forward", "backward")]
    assert pushed == {range_name(row, which): 7 for row, which in passes}
    assert started == {
        f"[param|torch.mm|{row['id']}|{phase}|{which}]": count
        for row, which in passes
        for phase, count in (("warmup", 2), ("measure", 7))
    }
    assert [(f["key"], f["pass"], f["calls"]) for f in findings(opbench)] == [
        (row["key"], which, 7) for row, which in passes
    ]
    assert not any("profiler" in warning for row in rows for warning in row["warnings"])


def test_ranges_are_there_under_an_nsys_started_by_hand(opbench):
    nsys = [
        real(opbench, "nsys"),
        "profile",
        "-t",
        "nvtx",
        "-s",
        "none",
        "--cpuctxsw=none",
        "--export",
        "sqlite",
        "-o",
        "hand",
    ]
    run = f"'{opbench.program}' -c '{opbench.config(CONFIG)}' -w 1 -i 3 --output out.json --emit-batch batch"
    subprocess.run([*nsys, "sh", "-c", f"{run} && '{opbench.worker}' batch"], cwd=opbench.folder, check=True)
    assert nvtx_ranges(opbench.folder / "hand.sqlite")[0] == {
        range_name(row): 3 + 3 for row in opbench.rows()
    }
    assert all(any("under nsys" in warning for warning in row["warnings"]) for row in opbench.rows())


def test_the_real_ncu_accepts_the_command_line(opbench):
    real(opbench, "ncu")
    (opbench.folder / "args").write_text("--metrics dram__bytes.sum,sm__cycles_elapsed.avg\n")
    run = ["-c", opbench.config(CONFIG), "-w", 0, "-i", 0, "-s", "1|0|0", "--ncu", "--ncu-args-file", "args"]
    run += ["--cache", "warm"]
    # It reads its options before it looks for a driver, and with a driver it finds no kernel.
    said = opbench(*run, status=1).stderr
    assert "failed to connect to the CUDA driver" in said or "No kernels were profiled" in said
    (opbench.folder / "args").write_text("--no-such-option\n")
    said = opbench(*run, status=1).stderr
    assert "--no-such-option" in said and "Check its args file" in said


def test_perf_finds_the_function_that_does_the_work(opbench):
    perf = real(opbench, "perf")
    probe = subprocess.run(
        [perf, "record", "-N", "-e", "cpu-clock", "-o", opbench.folder / "probe", "true"], capture_output=True
    )
    if probe.returncode != 0:
        pytest.skip("this user may not sample")
    config = {"torch.sort": {"config": [{"axes": {"N": 200}, "input": [{"args": [SQUARE]}]}]}}
    opbench.measure(config, "--perf")
    whole, *functions = opbench.json("report", "--kernels", "out.json")
    assert whole["calls"] >= 3 and "page-faults=" in whole["counters"]
    assert sum(function["share"] for function in functions) == pytest.approx(1)
    assert any(
        "sort" in function["name"].lower() or "libtorch_cpu" in function["name"] for function in functions[:3]
    )
    assert not any("flush" in function["name"] for function in functions)
    assert "perf record" in (opbench.folder / launches(opbench)[0]["folder"] / "commands.txt").read_text()


@pytest.mark.parametrize(
    ("program", "flag", "args", "counters"),
    [
        ("rocprofv3", "rocprof", "--pmc SQ_WAVES GRBM_COUNT", {"GRBM_COUNT": 64, "SQ_WAVES": 64}),
        ("rocprof", "rocprof", "-i counters.txt", {"SQ_WAVES": 64}),
        ("ncu", "ncu", "", {"dram__bytes.sum": 64}),
    ],
)
def test_kernels_of_measured_calls_are_attached_to_their_case(
    opbench, install, program, flag, args, counters
):
    (opbench.folder / "args").write_text(f"# a note\r\n{args}\r\n", encoding="utf-16")
    name = "a $(b) 100%'.json"
    done = opbench(
        *(
            "-c",
            opbench.config(CONFIG),
            "-w",
            1,
            "-i",
            1,
            "--output",
            name,
            "-r",
            "1|0|0",
            "--run-batch-size",
            2,
        ),
        *(f"--{flag}", f"--{flag}-bin", program, f"--{flag}-args-file", "args"),
        *(f"--{flag}-warmup", 3, f"--{flag}-iteration", 4),
        env=install(program),
    )
    kernel = {"name": KERNEL, "count": 4, "total_us": 4, "counters": counters}
    assert [(f["key"], f["calls"], f["kernels"]) for f in findings(opbench, name)] == [
        (row["key"], 4, [kernel]) for row in opbench.rows(name)
    ]
    (launch,) = launches(opbench, name)
    assert (launch["start_run_id"], launch["end_run_id"]) == ("torch.mm|1|0|0", "torch.mm|2|0|0")
    assert (opbench.folder / launch[flag.replace("-", "_") + "_file"]).exists()
    assert KERNEL in done.stdout
    shown = opbench.json("report", "--kernels", name, "--filter", "name~gemm")
    assert [(row["id"], row["per_call_us"], row["share"]) for row in shown] == [
        ("1|0|0", 1, 1),
        ("2|0|0", 1, 1),
    ]


def test_rocprof_compute_takes_a_case_at_a_time_and_keeps_its_report(opbench, install):
    (opbench.folder / "args").write_text("-b SQ")
    flags = ["--rocprof-compute", "--rocprof-compute-args-file", "args", "--rocprof-compute-warmup", 0]
    rows = opbench.measure(
        CONFIG, *flags, "--rocprof-compute-iteration", 2, "-r", "1|0|0", env=install("omniperf")
    )
    reports = [f"out_rocprof-compute/batch_{number}/workloads/run/MI300" for number in (0, 1)]
    assert {f["key"]: f["report"] for f in findings(opbench)} == {
        row["key"]: report for row, report in zip(rows, reports, strict=True)
    }
    assert (opbench.folder / reports[1] / "pmc_perf.csv").read_text().count("gemm") == 2


@pytest.mark.parametrize("program", ["rocprof-sys-run", "omnitrace-run"])
def test_rocprof_sys_keeps_its_trace(opbench, install, program):
    rows = opbench.measure(CONFIG, "--rocprof-sys", "--rocprof-sys-iteration", 2, env=install(program))
    trace = json.loads((opbench.folder / launches(opbench)[0]["rocprof_sys_file"]).read_text())
    assert Counter(name for style, _, _, name in trace if style == "pushed") == {
        range_name(row): 2 for row in rows
    }


def test_a_batch_takes_its_command_device_and_environment(opbench, install):
    install("wrap", f'echo "$1 $CUDA_VISIBLE_DEVICES $COLOUR" >> seen; exec "{opbench.worker}" "$2"')
    flags = ["--batch-cmd", "wrap 'a b;'", "--batch-cuda-device", 1, "--profiler-env", "COLOUR=red,[blue]"]
    env = {**install("rocprofv3"), "CUDA_VISIBLE_DEVICES": "4,6"}
    opbench.measure(CONFIG, "--rocprof", "--run-batch-size", 2, *flags, env=env)
    assert (opbench.folder / "seen").read_text() == "a b; 6 red,[blue]\n" * 2


def test_a_tool_finds_its_siblings_whatever_path_it_is_given(opbench, install):
    env = install("sibling-of-the-tool", 'echo "$PATH" > seen; exec "${0%/*}/rocprofv3" "$@"')
    install("rocprofv3")
    install("tool", 'exec sibling-of-the-tool "$@"')
    flags = ["--rocprof", "--rocprof-bin", "bin/tool", "--profiler-env", "PATH=/usr/bin:/bin"]
    opbench.measure(CONFIG, "-s", "1|0|0", *flags, env=env)
    assert (opbench.folder / "seen").read_text() == f"/usr/bin:/bin:{opbench.folder / 'bin'}\n"


def test_a_failing_tool_costs_no_timing_and_a_resume_profiles_what_is_left(opbench, install):
    env = install(
        "ncu", '[ "$1" = --version ] || { echo "==ERROR== ERR_NVGPUCTRPERM - no permission"; exit 1; }'
    )
    run = ["-c", opbench.config(CONFIG), "-w", 1, "-i", 2, "--ncu", "--run-batch-size", 2]
    said = opbench(*run, "--output", "out.json", env=env, status=1).stderr
    assert "ERR_NVGPUCTRPERM - no permission" in said and "NVreg_RestrictProfilingToAdminUsers=0" in said
    rows = opbench.rows()
    assert [row["status"] for row in rows] == ["ok"] * 3 and len(launches(opbench)) == 1
    assert "no profiler's findings" in opbench("report", "--kernels", "out.json", status=2).stderr

    for _ in range(2):
        opbench(*run, "--resume", "out.json", env=install("ncu"))
        assert opbench.rows() == rows
        assert [f["key"] for f in findings(opbench)] == [row["key"] for row in rows]


@pytest.mark.parametrize(
    ("script", "flags", "message"),
    [
        ("echo all done", [], "but wrote no report. Its words:\n  all done"),
        ("exec sleep 60", ["--timeout", 2], "Raise --timeout"),
    ],
)
def test_a_tool_that_gives_no_data_fails_the_run(opbench, install, script, flags, message):
    env = install("rocprofv3", f'[ "$1" = --help ] || {script}')
    opbench.measure(CONFIG, "--rocprof", "-s", "1|0|0", *flags, env=env, status=1)
    assert message in launches(opbench)[0]["error"]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--nsys", "--nsys-bin", "/no/nsys"], "/no/nsys was not found"),
        (["--rocprof-compute", "--rocprof-compute-bin", "omniperf"], "conda environment"),
        (["--rocprof", "--rocprof-args-file", "absent"], "cannot be read"),
        (["--rocprof", "--rocprof-args-file", "args"], "opbench sets -o itself"),
        (["--rocprof", "--batch-cmd", "no-such-program"], "no-such-program was not found"),
        (
            ["--rocprof", "--rocprof-bin", "rocprof", "--batch-cmd", "env 'A=$B'"],
            "hands its command to a shell",
        ),
        (["--rocprof", "--profiler-env", "A"], "NAME=VALUE"),
        (["--emit-batch", "args"], "is not a batch"),
    ],
)
def test_what_cannot_work_is_refused_before_the_sweep(opbench, install, flags, message):
    (opbench.folder / "args").write_text("-o elsewhere")
    install("omniperf", "echo \"NameError: name 'Omniperf' is not defined\"; exit 1")
    install("rocprof")
    done = opbench(
        "-c", opbench.config(CONFIG), "--output", "out.json", *flags, env=install("rocprofv3"), status=2
    )
    assert message in done.stderr
    assert not (opbench.folder / "out.json").exists()


def test_an_option_of_a_tool_that_is_not_used_is_only_warned_of(opbench):
    idle = {
        "--ncu-bin": "--ncu",
        "--perf-iteration": "--perf",
        "--run-batch-size": "a profiler",
        "--cupti-profiler-metrics": "--cupti-profiler",
    }
    said = opbench("-c", opbench.config(CONFIG), "-w", 0, "-i", 0, *(f"{option}=3" for option in idle)).stderr
    assert all(f"{option} does nothing without {needed}" in said for option, needed in idle.items())


def test_doctor_says_which_tools_start(opbench, install):
    install(
        "rocprof-compute",
        "echo 'The dash package was not found in the current execution environment.'; exit 1",
    )
    checks = {check["name"]: check for check in opbench.json("doctor", env=install("rocprofv3"))}
    assert checks["rocprof"]["status"] == "ok"
    assert "does not start" in checks["rocprof-compute"]["detail"]
    assert "--profiler-env" in checks["rocprof-compute"]["detail"]
