"""What no output may replace, and what a case still needs after a restart."""

import json
import os
import shutil
import signal
import time

import h5py
import numpy as np
import pytest
from cases import MISBEHAVING, QUICK, calls, relus, tensor
from test_sweeps import line_count, start, wait_until, workers_of

EXP = ["-i", 2, "--op", "torch.exp", "float32[64]", "--resume", "out.json"]


@pytest.mark.parametrize("flag", ["--output", "--dump", "--emit-batch"])
def test_no_output_replaces_an_input_under_any_name(opbench, flag):
    np.save(opbench.folder / "values.npy", np.zeros(4, "float32"))
    config = opbench.config(calls("torch.relu", [tensor(4, file="values.npy")]))
    (opbench.folder / "link").symlink_to(config)
    os.link(config, opbench.folder / "twin")
    for name in ["config.json", "link", "twin", "values.npy"]:
        before = (opbench.folder / name).read_bytes()
        assert "overwrite an input" in opbench("-c", config, *QUICK, flag, name, "--force", status=2).stderr
        assert (opbench.folder / name).read_bytes() == before


def test_names_that_cannot_be_meant_are_refused(opbench):
    run = ["-c", opbench.config(relus(1)), *QUICK]
    assert "names no file" in opbench(*run, "--output", "-", status=2).stderr
    assert "two outputs" in opbench(*run, "--output", "x", "--dump", "./x", status=2).stderr
    opbench(*run, "--output", "out.json")
    assert "not a .png file" in opbench("report", "out.json", "--html", "x.png", status=2).stderr
    assert "longer than the limit" in opbench("report", "/dev/zero", status=2).stderr
    assert sorted(os.listdir(opbench.folder)) == ["config.json", "out.json"]


def test_a_replaced_file_keeps_its_links_and_permissions(opbench):
    opbench.measure(relus(1))
    (opbench.folder / "link.html").symlink_to("page.html")
    opbench("report", "out.json", "--html", "link.html")
    (opbench.folder / "page.html").chmod(0o600)
    opbench("report", "out.json", "--html", "link.html")
    assert (opbench.folder / "link.html").is_symlink()
    assert (opbench.folder / "page.html").stat().st_mode & 0o777 == 0o600
    assert (
        opbench("merge", "out.json", "-o", "/dev/stdout").stdout == (opbench.folder / "out.json").read_text()
    )


def test_a_second_writer_is_refused_and_a_hung_case_is_named(opbench):
    flags = ["-c", opbench.config(calls("misbehave", ["hang"])), *MISBEHAVING]
    process = start(opbench, *flags, "--output", "out.json", "--dump", "d.h5f", "--emit-batch", "b.batch")
    wait_until(lambda: line_count(opbench) == 1)
    for second in [["--dump", "d.h5f"], ["--emit-batch", "b.batch"]]:
        assert "another run" in opbench(*flags, *second, "--force", status=2).stderr
    process.terminate()
    assert "interrupted while running misbehave|0|0|0" in process.communicate()[1]


def test_a_check_that_failed_stays_failed_until_it_is_retried(opbench):
    assert "TMPDIR, /nope" in opbench(*EXP, "--check", env={"TMPDIR": "/nope"}, status=1).stderr
    [failed] = opbench.rows()
    assert (failed["status"], failed["follow_ups"]["check"]["state"]) == ("ok", "failed")
    for flags in [["--check"], [], ["--retry-failed"]]:
        opbench(*EXP, *flags, status=1)
    opbench("merge", "out.json", "-o", "merged.json", status=1)

    opbench(*EXP, "--check", "--retry-failed")
    _, checked = opbench.rows()
    assert checked["check"]["verdict"] == "passed" and checked["metric"] == failed["metric"]
    opbench("merge", "out.json", "-o", "merged.json", "--force")


def test_other_tolerances_judge_again(opbench):
    opbench(*EXP)
    for rtol, status in [(0.5, 0), (0.5, 0), (1e-12, 1), (1e-12, 1), (0.5, 0)]:
        opbench(*EXP, "--check", "--rtol", rtol, status=status)
    assert [row.get("check", {}).get("verdict") for row in opbench.rows()] == [
        None,
        "passed",
        "mismatch",
        "passed",
    ]


def test_merge_names_a_follow_up_that_was_cut_short(opbench):
    opbench(*EXP, "--explain")
    path = opbench.folder / "out.json"
    path.write_text("".join(path.read_text().splitlines(keepends=True)[:2]))
    assert "explain of torch.exp|0|0|0" in opbench("merge", path, "-o", "merged.json", status=1).stderr
    opbench(*EXP, "--explain")
    opbench("merge", path, "-o", "merged.json", "--force")


def test_a_merged_file_keeps_the_failed_profile_of_a_row_that_was_written_again(opbench):
    perf = opbench.folder / "perf"
    perf.write_text('#!/bin/sh\n[ "$1" != record ] && echo perf version 6.1\n')
    perf.chmod(0o755)
    opbench(*EXP, "--perf", "--perf-bin", perf, status=1)
    opbench(*EXP, "--check", status=1)
    opbench("merge", "out.json", "-o", "once.json", status=1)
    opbench("merge", "once.json", "-o", "twice.json", status=1)
    assert opbench.lines(opbench.folder / "twice.json") == opbench.lines(opbench.folder / "once.json")


@pytest.mark.parametrize("count", [1, 2])
def test_merge_names_a_check_that_a_resumed_shard_did_not_reach(opbench, count):
    run = ["-c", opbench.config(relus(*range(1, 9))), *QUICK]
    shards = [["--shard", f"{index}/{count}", "--resume", f"{index}.json"] for index in range(count)]
    merge = ["merge", *(shard[-1] for shard in shards), "-o", "merged.json", "--force"]
    for shard in shards:
        opbench(*run, *shard)
    opbench(*run, *shards[0], "--check")
    path = opbench.folder / "0.json"
    path.write_text("".join(path.read_text().splitlines(keepends=True)[:-2]))
    assert "still missing: check of torch.relu" in opbench(*merge, status=1).stderr
    opbench(*run, *shards[0], "--check")
    opbench(*merge)


def test_variables_that_choose_kernels_are_settings(opbench):
    steering = {"MKL_CBWR": "COMPATIBLE", "CUDA_LAUNCH_BLOCKING": "1", "CUBLAS_WORKSPACE_CONFIG": ":16:8"}
    opbench(*EXP, env=steering)
    assert steering.items() <= opbench.lines()[0]["run_options"]["environment"].items()
    assert "MKL_CBWR: COMPATIBLE and unset" in opbench(*EXP, status=2).stderr
    of_the_job = {"OMP_NUM_THREADS": "7", "MIOPEN_USER_DB_PATH": "/job/7", "CUDA_VISIBLE_DEVICES": "3"}
    opbench(*EXP, env=steering | of_the_job)


def test_a_file_of_the_first_release_resumes_with_what_it_had(opbench):
    def as_first_released(change=lambda row: None):
        header, row = opbench.lines()[0], opbench.rows()[-1]
        for record, name in [
            (header["run_options"], "environment"),
            (header["run_options"], "follow_ups"),
            (row, "follow_ups"),
        ]:
            record.pop(name, None)
        change(row)
        (opbench.folder / "out.json").write_text(f"{json.dumps(header)}\n{json.dumps(row)}\n")

    flags = [*EXP, "--check", "--rtol", 0.5, "--dump", "d.h5f"]
    opbench(*flags)
    as_first_released()
    opbench(*flags)
    assert len(opbench.lines()) == 2
    opbench(*EXP, "--check", "--rtol", 1e-12, status=1)
    as_first_released(lambda row: (row.pop("check"), row["warnings"].append("extra pass: no room")))
    opbench(*flags, status=1)
    opbench(*flags, "--retry-failed")


def test_a_released_dump_is_added_to(opbench, shared):
    shutil.copy(shared / "released/76f44e3/tensors.h5f", opbench.folder / "d.h5f")
    (opbench.folder / "d.h5f").chmod(0o644)
    opbench(*EXP, "--dump", "d.h5f")
    with h5py.File(opbench.folder / "d.h5f") as file:
        assert len(file) == 6 and list(file)[-1] == "torch.exp|0|0|0"


def test_a_resume_replaces_no_case_that_another_run_dumped(opbench):
    def run(*flags, status=2):
        return opbench(*EXP[:-2], "--seed", 1, *flags, status=status).stderr

    opbench(*EXP, "--dump", "old.h5f")
    before = (opbench.folder / "old.h5f").read_bytes()
    refusal = "old.h5f holds torch.exp|0|0|0 from another run, whose results went to out.json"
    assert refusal in run("--resume", "new.json", "--dump", "old.h5f")
    assert refusal in run("--output", "new.json", "-a", "--dump", "old.h5f")
    assert not (opbench.folder / "new.json").exists()
    run("--resume", "new.json", "--dump", "own.h5f", status=0)
    assert refusal in run("--resume", "new.json", "--dump", "old.h5f")
    (opbench.folder / "out.json").unlink()
    assert refusal in run("--resume", "out.json", "--dump", "old.h5f")
    assert (opbench.folder / "old.h5f").read_bytes() == before

    run("--resume", "out.json", "--dump", "old.h5f", "--force", status=0)
    opbench("diff", "old.h5f", "own.h5f")
    (opbench.folder / "moved").mkdir()
    for name in ["out.json", "old.h5f"]:
        (opbench.folder / name).rename(opbench.folder / "moved" / name)
    run("--output", "moved/out.json", "-a", "--dump", "moved/old.h5f", status=0)


def test_time_spent_suspended_does_not_count_against_the_timeout(opbench):
    config = opbench.config(calls("misbehave", ["nap"]))
    process = start(
        opbench, "-c", config, *MISBEHAVING, "-w", 0, "-i", 30, "--timeout", 3, "--output", "out.json"
    )
    wait_until(lambda: line_count(opbench) == 1)
    time.sleep(0.05)
    both = [process.pid, *workers_of(process)]
    for number, pause in [(signal.SIGSTOP, 3.5), (signal.SIGCONT, 0)]:
        for pid in both:
            os.kill(pid, number)
        time.sleep(pause)
    log = process.communicate()[1]
    assert process.returncode == 0, log


def test_flags_mean_what_they_do_to_param(opbench):
    opbench(
        "-c",
        opbench.config(relus(1)),
        "--iter",
        3,
        "--warm=1",
        "-l",
        "WARN",
        "--dev",
        "cpu",
        "--output",
        "out.json",
    )
    assert {"iteration": 3, "warmup": 1}.items() <= opbench.lines()[0]["run_options"].items()
    assert "aten::relu" in opbench("-l", "warning", "ops", "relu").stdout
    assert "--rotate makes data cold" in opbench(*EXP, "--rotate", "--cuda-l2-cache", "on", status=2).stderr


def test_more_threads_than_cpus_are_named(opbench):
    cpus = os.sched_getaffinity(0)
    for flags, words in [
        (["--threads", 2, "--pin", min(cpus)], "2 threads share the"),
        (["--threads", len(cpus) + 1], "share the"),
    ]:
        [row] = opbench.measure(relus(2**20), *flags)
        topics = dict(warning.split(": ", 1) for warning in row["warnings"])
        assert words in topics["oversubscribed"] and "busy machine" not in topics


def test_warm_up_alone_is_no_measurement(opbench):
    [row] = opbench.measure(relus(1), "-w", 3, "-i", 0)
    assert row["status"] == "skipped" and len(row["metric"]["forward"]["warmup.time"]) == 3


def test_diff_names_a_filter_that_it_lacks(opbench):
    with h5py.File(opbench.folder / "a.h5f", "w") as file:
        file.create_dataset("x", data=np.zeros(4096), compression="lzf")
    said = opbench("diff", "a.h5f", "a.h5f", env={"HDF5_PLUGIN_PATH": str(opbench.folder)}, status=2).stderr
    assert '"lzf" (32000)' in said and "HDF5_PLUGIN_PATH" in said
