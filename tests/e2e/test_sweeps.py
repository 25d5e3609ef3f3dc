import json
import os
import random
import re
import resource
import shlex
import shutil
import signal
import subprocess
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
from cases import MISBEHAVING, QUICK, calls, naps, relus, tensor


def start(opbench, *args):
    command = [opbench.program, *map(str, args)]
    return subprocess.Popen(
        command, cwd=opbench.folder, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True
    )


def wait_until(condition):
    deadline = time.monotonic() + 45
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.005)


def line_count(opbench):
    path = opbench.folder / "out.json"
    return path.read_bytes().count(b"\n") if path.exists() else 0


def workers_of(process):
    return [int(pid) for pid in Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text().split()]


def is_running(pid):
    try:
        return ") Z " not in Path(f"/proc/{pid}/stat").read_text()
    except OSError:
        return False


def test_a_lost_worker_costs_one_case(opbench):
    acts = [
        ["segfault", "last words"],
        ["nap"],
        ["abort", "assertion"],
        ["kill"],
        ["exit"],
        ["hang"],
        ["nap"],
    ]
    rows = opbench.measure(calls("misbehave", *acts), *MISBEHAVING, "--timeout", 3, status=1)
    statuses = ["crashed", "ok", "crashed", "crashed", "crashed", "timeout", "ok"]
    assert [row["status"] for row in rows] == statuses
    assert "SIGSEGV" in rows[0]["error"] and rows[0]["error"].endswith("last words")
    assert "SIGABRT" in rows[2]["error"] and "last words" not in rows[2]["error"]
    assert "SIGKILL" in rows[3]["error"] and "memory" in rows[3]["error"]
    assert "exited with status 0" in rows[4]["error"]


def test_the_timeout_is_for_cases_and_not_for_starting(opbench):
    [row] = opbench.measure(calls("misbehave", ["nap"]), *MISBEHAVING, "--timeout", 0.001, status=1)
    assert row["status"] == "timeout"


def test_a_worker_that_cannot_start_again_ends_the_sweep(opbench):
    wrapper = opbench.folder / "once"
    wrapper.write_text(f'#!/bin/sh\nmkdir used || exit 9\nexec {shlex.quote(str(opbench.worker))} "$@"\n')
    wrapper.chmod(0o755)
    config = opbench.config(calls("misbehave", ["kill"], ["nap"]))
    done = opbench("-c", config, *QUICK, *MISBEHAVING, "--worker", "once", "--output", "out.json", status=1)
    assert "cannot start" in done.stderr and "status 9" in done.stderr and "--resume out.json" in done.stderr
    assert [row["status"] for row in opbench.rows()] == ["crashed"]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_ends_the_file_and_prints_a_command_that_resumes(opbench, number):
    config = opbench.config(naps(60), "it's $HOME.json")
    process = start(opbench, "-c", config, *QUICK, *MISBEHAVING, "--output", "out.json", "--force")
    wait_until(lambda: line_count(opbench) >= 3)
    [worker] = workers_of(process)
    # A scheduler signals the worker too, and may reach it first.
    os.kill(worker, number)
    process.send_signal(number)
    log = process.communicate()[1]
    assert process.returncode == 130 and not is_running(worker)
    assert opbench.lines()[-1]["interrupted"] and len(opbench.rows()) < 60

    subprocess.run(log.split("To go on: ")[1].splitlines()[0], shell=True, cwd=opbench.folder, check=True)
    assert [(row["id"], row["status"]) for row in opbench.rows()] == [(f"0|0|{n}", "ok") for n in range(60)]


def test_a_hung_worker_dies_with_opbench(opbench):
    config = opbench.config(calls("misbehave", ["nap"], ["hang"]))
    process = start(opbench, "-c", config, *QUICK, *MISBEHAVING, "--output", "out.json")
    wait_until(lambda: line_count(opbench) == 2)
    [worker] = workers_of(process)
    process.kill()
    process.communicate()
    wait_until(lambda: not is_running(worker))


def test_kills_at_random_moments_leave_every_case_exactly_once(opbench):
    chance = random.Random(1)
    flags = ["-c", opbench.config(naps(100)), *QUICK, *MISBEHAVING, "--resume", "out.json"]
    for victims in [["opbench"], ["worker", "opbench"], ["worker", "worker", "opbench"], ["opbench"]]:
        process = start(opbench, *flags)
        for victim in victims:
            wanted = line_count(opbench) + chance.randrange(6)
            wait_until(lambda wanted=wanted: line_count(opbench) >= wanted)
            time.sleep(chance.uniform(0, 0.02))
            with suppress(ProcessLookupError):
                for pid in workers_of(process) if victim == "worker" else [process.pid]:
                    os.kill(pid, signal.SIGKILL)
        process.communicate()
    opbench(*flags, status=None)
    assert Counter(row["id"] for row in opbench.rows()) == {f"0|0|{n}": 1 for n in range(100)}

    opbench(*flags, "--retry-failed")
    assert Counter(row["id"] for row in opbench.rows() if row["status"] == "ok") == {
        f"0|0|{n}": 1 for n in range(100)
    }


def test_resume_goes_by_key_and_drops_a_torn_line(opbench):
    opbench("-c", opbench.config(relus(1, 2, 3)), *QUICK, "--resume", "out.json")
    path = opbench.folder / "out.json"
    lines = path.read_text().splitlines(keepends=True)
    path.write_text("".join(lines[:3]) + lines[3][:40])

    done = opbench("-c", opbench.config(relus(9, 3, 2, 1, 1)), *QUICK, "--resume", "out.json")
    assert "cut short" in done.stderr and path.read_text().startswith("".join(lines[:3]))
    assert [row["inputs"][0]["shape"] for row in opbench.rows()] == [[1], [2], [9], [3], [1]]

    before = path.read_bytes()
    opbench("-c", "config.json", *QUICK, "--resume", "out.json")
    assert path.read_bytes() == before


@pytest.mark.parametrize("line_end", ["\r", ""])
def test_rows_that_lost_their_line_ends_are_not_dropped_as_torn(opbench, line_end):
    opbench("-c", opbench.config(relus(1, 2)), *QUICK, "--resume", "out.json")
    path = opbench.folder / "out.json"
    joined = path.read_bytes().replace(b"\n", line_end.encode())
    path.write_bytes(joined)
    for flags in [["--resume", "out.json"], ["-a", "--output", "out.json"]]:
        assert "out.json:1:" in opbench("-c", "config.json", *QUICK, *flags, status=2).stderr
        assert path.read_bytes() == joined


def test_only_a_run_is_told_that_fixed_counts_leave_max_time_idle(opbench):
    flags = ["-c", opbench.config(relus(1)), "-w", 1, "-i", 1, "--max-time", 0.01]
    assert "nothing to limit" in opbench(*flags).stderr
    assert "nothing to limit" not in opbench("ab", *flags, "--threshold", "1000%").stderr


def test_failures_are_kept_and_counted_until_they_are_retried(opbench):
    config = opbench.config(calls("misbehave", ["throw unless file", "mended"], ["nap"]))
    flags = ["-c", config, *QUICK, *MISBEHAVING, "--resume", "out.json"]
    opbench(*flags, status=1)
    (opbench.folder / "mended").touch()
    opbench(*flags, status=1)
    opbench(*flags, "--retry-failed")
    assert [row["status"] for row in opbench.rows()] == ["failed", "ok", "ok"]
    opbench(*flags)


@pytest.mark.parametrize(
    ("flags", "edit", "words"),
    [
        (["-i", 2], {}, "iteration: 1 and 2"),
        (["--threads", 2, "-b"], {}, "backward: false and true; threads: 1 and 2"),
        ([], {"libtorch_version": "2.3.0"}, "libtorch_version: 2.3.0 and 2."),
        (["--pin", min(os.sched_getaffinity(0))], {}, "pin: unset and 1 CPU"),
        (MISBEHAVING, {}, 'load: none and "libtest-operators.so '),
        ([], {"device_name": "Z80"}, "device_name: Z80 and "),
    ],
)
def test_resuming_under_other_conditions_is_refused(opbench, flags, edit, words):
    opbench.measure(relus(1), *QUICK)
    header, *rest = opbench.lines()
    header["sys_info"].update(edit)
    path = opbench.folder / "out.json"
    path.write_text(before := "".join(json.dumps(line) + "\n" for line in [header, *rest]))
    assert (
        words in opbench("-c", opbench.config(relus(1, 2)), *QUICK, *flags, "--resume", path, status=2).stderr
    )
    assert path.read_text() == before


def test_resume_knows_a_library_by_its_bytes(opbench):
    opbench.measure(relus(1), *QUICK, *MISBEHAVING)
    moved = shutil.copy(MISBEHAVING[1], opbench.folder)
    flags = ["-c", opbench.config(relus(1, 2)), *QUICK, "--load", moved, "--resume", "out.json"]
    opbench(*flags)
    with open(moved, "ab") as library:
        library.write(b"rebuilt")
    assert "differ in load" in opbench(*flags, status=2).stderr


@pytest.mark.parametrize("content", ["my notes", '{"torch.relu": {"config": []}}', '{"torch.relu": {"con'])
@pytest.mark.parametrize("flags", [["--resume"], ["-a", "--output"]])
def test_a_file_that_holds_no_results_is_left_alone(opbench, flags, content):
    (opbench.folder / "mine").write_text(content)
    assert "not a result file" in opbench("-c", opbench.config(relus(1)), *flags, "mine", status=2).stderr
    assert (opbench.folder / "mine").read_text() == content


def test_append_finds_the_newest_file_of_the_prefix(opbench):
    flags = ["-c", opbench.config(relus(1)), *QUICK, "-o", "run", "-a"]
    opbench(*flags)
    [path] = opbench.folder.glob("run_*")
    (opbench.folder / f"{path.stem}_trace.json").write_text("{}")
    opbench(*flags)
    assert len(opbench.rows(path.name)) == 2 and len(list(opbench.folder.glob("run_*"))) == 2


def test_results_are_replaced_only_by_force_and_only_by_a_run_that_starts(opbench):
    opbench.measure(relus(1, 2))
    assert "--force" in opbench("-c", "config.json", "--output", "out.json", status=2).stderr
    assert len(opbench.measure(calls("torch.nope", [tensor(1)]), status=2)) == 2
    assert len(opbench.measure(relus(1))) == 1


def test_two_runs_cannot_write_one_file(opbench):
    flags = ["-c", opbench.config(calls("misbehave", ["hang"])), *MISBEHAVING]
    process = start(opbench, *flags, "--output", "out.json")
    wait_until(lambda: line_count(opbench) == 1)
    for second in [["--resume", "out.json"], ["--output", "out.json", "--force"]]:
        assert "another run" in opbench(*flags, *second, status=2).stderr
    process.terminate()
    process.communicate()
    assert line_count(opbench) == 2


def test_a_full_disk_keeps_whole_lines_and_can_be_resumed(opbench):
    flags = ["-c", opbench.config(relus(*range(1, 41))), *QUICK, "--resume", "out.json"]
    done = opbench(
        *flags, status=1, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (15_000, 15_000))
    )
    assert "cannot write out.json: File too large" in done.stderr and 0 < len(opbench.rows()) < 40
    opbench(*flags)
    assert len(opbench.rows()) == 40
    assert "No space left" in opbench("-c", "config.json", "--output", "/dev/full", status=1).stderr


def logged(opbench):
    return [tuple(map(int, line.split())) for line in (opbench.folder / "log").read_text().splitlines()]


def test_repeats_run_in_fresh_workers_on_the_pinned_cpu(opbench):
    cpu = max(os.sched_getaffinity(0))
    rows = opbench.measure(calls("misbehave", ["log", "log"]), *MISBEHAVING, "--repeat", 3, "--pin", cpu)
    assert [row["repeat"] for row in rows] == [0, 1, 2]
    assert len({pid for pid, _ in logged(opbench)}) == 3 and {seen for _, seen in logged(opbench)} == {cpu}


def test_devices_share_the_cases_of_one_file(opbench):
    config = calls("misbehave", *[["nap"], ["log", "log"], ["log", "log"]] * 10, ["kill"], ["kill"], ["nap"])
    rows = opbench.measure(config, *MISBEHAVING, "--devices", "cpu,cpu", status=1)
    assert sorted(row["id"] for row in rows) == sorted(f"0|0|{n}" for n in range(33))
    assert Counter(row["status"] for row in rows) == {"ok": 31, "crashed": 2}
    assert len({pid for pid, _ in logged(opbench)}) == 2


@pytest.fixture
def shards(opbench):
    config = opbench.config(relus(*range(1, 31)))
    names = [f"{index}.json" for index in range(3)]
    for index, name in enumerate(names):
        opbench("-c", config, *QUICK, "--shard", f"{index}/3", "--output", name)
    return names


def test_merge_joins_shards_and_keeps_each_rows_host(opbench, shards):
    moved = [{**line, "host": "other"} if "host" in line else line for line in opbench.lines(shards[1])]
    (opbench.folder / shards[1]).write_text("".join(json.dumps(line) + "\n" for line in moved))
    done = opbench("merge", *shards, shards[0], "-o", "out.json")
    assert f"{len(opbench.rows(shards[0]))} repeated" in done.stderr
    assert opbench.rows() == [row for name in [*shards[1:], shards[0]] for row in opbench.rows(name)]
    assert len(opbench.rows()) == 30 and "other" in {row["host"] for row in opbench.rows()}
    assert "30 rows were there already" in opbench("-c", "config.json", *QUICK, "--resume", "out.json").stderr


def test_merge_reports_what_is_missing_and_overwrites_nothing(opbench, shards):
    lines = (opbench.folder / shards[0]).read_text().splitlines(keepends=True)
    (opbench.folder / shards[0]).write_text("".join(lines[:-2]))
    done = opbench("merge", *shards[:2], "-o", "out.json", status=1)
    assert "all of shard 2/3" in done.stderr and f"1 of the {len(lines) - 2} rows of shard 0/3" in done.stderr
    done = opbench("merge", *shards, "-o", "out.json", "--force", "-c", "config.json", status=1)
    assert f"missing: torch.relu|{json.loads(lines[-2])['id']}\n" in done.stderr
    assert "exists" in opbench("merge", *shards, "-o", "out.json", status=2).stderr
    assert "overwrite an input" in opbench("merge", *shards, "-o", shards[0], "--force", status=2).stderr


def test_merge_notices_a_shard_of_another_sweep(opbench, shards):
    def run_last_shard(sizes):
        opbench(
            "-c", opbench.config(relus(*sizes)), *QUICK, "--shard", "2/3", "--output", shards[2], "--force"
        )
        return opbench("merge", *shards, "-o", "out.json", "--force").stderr

    assert "different sets of cases" not in run_last_shard(range(30, 0, -1))
    assert "different sets of cases" in run_last_shard(range(1, 41))


def test_params_rows_get_the_keys_of_their_config(opbench):
    [ours] = opbench.measure(relus(5))
    series = {"warmup.time": [0.5], "measure.time": [0.25, 0.75], "measure.gpu.memory": [0, 0]}
    lines = [
        {"run_options": {"device": "cpu", "op_exec_mode": "discrete"}, "sys_info": {"hostname": "old"}},
        {"op_name": "torch.relu", "id": "0|0|0", "metric": {"forward": series}, "config": ours["config"]},
    ]
    (opbench.folder / "param.json").write_text("\n".join(map(json.dumps, lines)))
    opbench("merge", "param.json", "-o", "merged.json")
    [row] = opbench.rows("merged.json")
    assert (row["key"], row["host"], row["stats"]["forward"]["median"]) == (ours["key"], "old", 0.5)
    assert "PARAM" in opbench("-c", "config.json", "--resume", "param.json", status=2).stderr


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("{broken", "bad.json:2"),
        ('{"op_name": "x"}', 'lacks "id"'),
        ('{"op_name": 1, "id": "0", "metric": {}, "config": {}}', "wrong type"),
        ('{"run_options": {}, "format_version": 99}', "newer"),
        ('{"a": ' + "[" * 100_000, "nest"),
    ],
    ids=range(5),
)
def test_damage_is_named_with_its_line(opbench, line, words):
    (opbench.folder / "bad.json").write_text('{"run_options": {}}\n' + line + "\n")
    assert words in opbench("merge", "bad.json", "-o", "out.json", status=2).stderr
    assert not (opbench.folder / "out.json").exists()


def test_resume_says_when_a_weight_has_changed(opbench):
    config = relus(1)
    opbench.measure(config, *QUICK)
    config["torch.relu"]["config"][0]["input"][0]["count"] = 100
    assert "the count that" in opbench("-c", opbench.config(config), *QUICK, "--resume", "out.json").stderr


def test_a_report_says_that_a_sweep_is_unfinished(opbench):
    opbench.measure(relus(1, 2, 3))
    assert "holds" not in opbench("report", "out.json").stderr
    path = opbench.folder / "out.json"
    path.write_text("".join(path.read_text().splitlines(keepends=True)[:3]))
    assert "holds 2 of its sweep's 3 cases" in opbench("report", path).stderr


def test_a_page_or_a_trace_replaces_no_other_file(opbench):
    (opbench.folder / "new_trace.json").write_text("mine")
    opbench("-c", opbench.config(relus(1)), *QUICK, "-p", "--output", "new.json")
    assert (opbench.folder / "new_trace.json").read_text() == "mine"
    assert (opbench.folder / "new_2_trace.json").exists()
    opbench.measure(relus(1))
    assert "not a page" in opbench("report", "--html", "new.json", "out.json", status=2).stderr
    assert len(opbench.rows("new.json")) == 1
    for _ in range(2):
        opbench("report", "--html", "page.html", "out.json")


def test_merge_counts_each_files_plan(opbench):
    def run(name, *sizes, keep=None, repeat=1):
        opbench("-c", opbench.config(relus(*sizes)), *QUICK, "--repeat", repeat, "--output", name)
        path = opbench.folder / name
        path.write_text("".join(path.read_text().splitlines(keepends=True)[:keep]))
        return name

    def merge(*words, status):
        return opbench("merge", *words, "-o", "out.json", "--force", status=status).stderr

    part, one, rest = run("part", 1, 2, 3, 4, keep=3), run("one", 9), run("rest", 3, 4)
    assert "at least 1 of the 4" in merge(part, one, status=1) + merge(one, part, status=1)
    assert "unfinished: part" in merge(part, rest, status=0)
    assert "(repeat 1)" in merge(run("repeats", 1, 2, keep=3, repeat=2), "-c", "config.json", status=1)


def test_appending_fewer_repeats_warns(opbench):
    opbench.measure(relus(1), "--repeat", 2)
    assert "has 2 repeats" in opbench("-c", "config.json", *QUICK, "-a", "--output", "out.json").stderr


def test_force_does_not_replace_an_input(opbench):
    opbench.measure(relus(1))
    for words in [["--output"], ["submit", "--output"], ["merge", "out.json", "-o"]]:
        done = opbench(*words, "config.json", "-c", "config.json", "--force", status=2)
        assert "overwrite an input" in done.stderr


def test_a_worker_has_mapped_libtorchs_constants(opbench):
    config = opbench.config(calls("misbehave", ["hang"]))
    with start(opbench, "-c", config, *MISBEHAVING, "--output", "out.json") as process:
        wait_until(lambda: line_count(opbench) == 1)
        maps = Path(f"/proc/{workers_of(process)[0]}/smaps").read_text()
        process.terminate()
    segments = re.findall(r"r--p .*libtorch_cpu.so\nSize: +(\d+)(?:.*\n)+?Rss: +(\d+)", maps)
    size, resident = max((int(size), int(resident)) for size, resident in segments)
    assert resident > 0.95 * size


def test_resume_runs_a_case_again_when_its_file_has_changed(opbench):
    np.save(opbench.folder / "values.npy", np.zeros(4, "float32"))
    config = calls("torch.cat", [[tensor(4, file="values.npy")]], [[tensor(4)]])
    resume = ["-c", opbench.config(config), *QUICK, "--resume", "out.json"]
    opbench(*resume)
    shutil.copy(opbench.folder / "out.json", opbench.folder / "before.json")
    np.save(opbench.folder / "values.npy", np.ones(4, "float32"))
    assert "1 row is out of date, since these files have changed: values.npy" in opbench(*resume).stderr
    assert "out of date" not in opbench(*resume).stderr
    first, plain, again = opbench.rows()
    assert again["key"] == first["key"] and again["files"] != first["files"] and "files" not in plain
    compared = opbench("compare", "before.json", "out.json", status=None)
    assert "differ in the contents of values.npy" in compared.stdout
