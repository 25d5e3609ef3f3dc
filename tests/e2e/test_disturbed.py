"""Every command that writes is killed, meets a full disk or has its descriptors closed, and is run again.
What it leaves must be readable in between, and equal to an undisturbed run's in the end."""

import csv
import fcntl
import json
import os
import random
import resource
import shutil
import signal
import subprocess
import time
from contextlib import suppress
from pathlib import Path

import h5py
import pytest
from cases import QUICK, relus
from conftest import Opbench
from test_sweeps import wait_until
from trace_files import ExecutionTrace, Tensor, kineto, span

SWEEP = ["-c", "config.json", *QUICK, "--check", "--dump", "d.h5f", "--emit-batch", "b.batch"]
ONE_CALL = ["--op", "torch.relu", "float32[8]", "--max-time", 0.01]
ANY_CHANGE = ["--threshold", "1000000%"]

# Each job's command, and the files that it makes. The first is the one that shows it to be under way.
JOBS = {
    "run": ([*SWEEP, "--et", "--resume", "r.json"], ["r.json", "d.h5f", "b.batch", "r_et.json"]),
    "submit": (
        ["submit", *SWEEP, "--shards", 2, "--wait", "--output", "r.json", "--force"],
        [
            "r_shards/shard_0_of_2.json",
            "r.json",
            "d_shard_0_of_2.h5f",
            "d_shard_1_of_2.h5f",
            "b_shard_1_of_2.batch",
        ],
    ),
    "replay": (
        ["replay", "et.json", *QUICK, "--save-plan", "plan", "--resume", "r.json"],
        ["r.json", "plan/replay.json"],
    ),
    "merge": (["merge", "made.json", "-o", "m.json", "--force"], ["m.json"]),
    "report": (["report", "made.json", "--html", "p.html"], ["p.html"]),
    "compare": (["compare", "made.json", "made.json", *ANY_CHANGE, "--html", "p.html"], ["p.html"]),
    "ab": (
        ["ab", *ONE_CALL, *ANY_CHANGE, "--html", "ab.html", "--output", "ab.csv", "--force"],
        ["ab.html", "ab.csv"],
    ),
    "link": (["trace", "link", "et.json", "kineto.json", "-o", "linked.txt"], ["linked.txt"]),
    "extract": (["trace", "extract", "et.json", "-o", "calls.txt"], ["calls.txt"]),
    "graph": (["trace", "graph", "et.json", "-o", "flow.dot"], ["flow.dot"]),
}
GROWING = {"run", "submit", "replay"}

# The tasks die with it, as on a node that fails.
SBATCH = """#!/bin/sh
for script; do :; done
echo 1
for task in 0 1; do SLURM_ARRAY_TASK_ID=$task setpriv --pdeathsig KILL sh "$script" 2>&1; done
"""


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    opbench = Opbench(tmp_path_factory.mktemp("inputs"))
    opbench("-c", opbench.config(relus(*range(100, 140))), *QUICK, "--output", "made.json")
    trace = ExecutionTrace()
    relu = "aten::relu(Tensor self)"
    calls = [trace.add(relu, [Tensor(2 * n, (n,))], [Tensor(2 * n + 1, (n,))]) for n in range(1, 40)]
    trace.write(opbench.folder)
    kineto(opbench.folder, [span("cpu_op", "aten::relu", 10 * n, 5, Record_function_id=n) for n in calls])
    (opbench.folder / "tmp").mkdir()
    (opbench.folder / "sbatch").write_text(SBATCH)
    (opbench.folder / "sbatch").chmod(0o755)
    return opbench.folder


def content(path):
    """What a file holds, but for times. It must be readable."""
    if path.suffix == ".h5f":
        with h5py.File(path) as file:
            return {
                name: {each: data[...].tolist() for each, data in group.items()}
                for name, group in file.items()
            }
    if path.name.endswith("_et.json"):
        return sorted(node["name"] for node in json.loads(path.read_text())["nodes"])
    if path.name == "ab.html":
        return path.read_text()[-30:]
    if path.name == "ab.csv":
        return [(row["key"], len(row)) for row in csv.DictReader(path.read_text().splitlines(), strict=True)]
    if path.suffix == ".json" and path.parent.name != "plan":
        rows = [json.loads(line) for line in path.read_text().split("\n")[:-1] if '"op_name"' in line[:12]]
        return {row["key"]: [row["status"], row.get("check"), row.get("follow_ups")] for row in rows}
    return path.read_text()


class Job:
    def __init__(self, name, inputs, folder):
        self.name, self.folder = name, shutil.copytree(inputs, folder)
        self.words, self.outputs = JOBS[name]

    def start(self, before=None):
        env = {
            **os.environ,
            "TMPDIR": str(self.folder / "tmp"),
            "PATH": f"{self.folder}:{os.environ['PATH']}",
        }
        return subprocess.Popen(
            [Opbench.program, *map(str, self.words)],
            cwd=self.folder,
            env=env,
            preexec_fn=before,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            text=True,
            start_new_session=True,
        )

    def run(self, status=0, before=None):
        process = self.start(before)
        log = process.communicate()[1]
        assert process.returncode == status, log
        return log

    def contents(self):
        return {name: content(self.folder / name) for name in self.outputs if (self.folder / name).exists()}

    def files(self):
        return {path.relative_to(self.folder) for path in self.folder.rglob("*")}


def kill(job, calm, chance):
    first = job.folder / job.outputs[0]
    process = job.start()
    if job.name in GROWING:
        size = chance.uniform(0, 0.9) * (calm.folder / job.outputs[0]).stat().st_size
        wait_until(lambda: process.poll() is not None or (first.exists() and first.stat().st_size > size))
        time.sleep(chance.uniform(0, 0.01))
    else:
        while process.poll() is None and not any(job.folder.glob(".*.partial")):
            time.sleep(0.0002)
    with suppress(ProcessLookupError):
        os.killpg(process.pid, signal.SIGKILL)
    process.communicate()
    # A task takes a moment to follow its parent.
    for path in filter(Path.is_file, job.folder.rglob("*")):
        with suppress(FileNotFoundError), open(path) as file:
            fcntl.flock(file, fcntl.LOCK_EX)


def fill_disk(job, calm, chance):
    largest = max((calm.folder / name).stat().st_size for name in job.outputs)
    limit = int(chance.uniform(0.4, 0.9) * largest)
    log = job.run(1, lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit)))
    assert "File too large" in log


def close_descriptors(job, calm, chance):
    job.run(0, lambda: os.closerange(0, 3))


@pytest.mark.parametrize("name", JOBS)
def test_a_disturbed_job_ends_as_an_undisturbed_one(name, inputs, tmp_path):
    # Some files name their own folder, so each job runs in the same one.
    calm = Job(name, inputs, tmp_path / "job")
    calm.run()
    whole, files = calm.contents(), calm.files()
    assert all(whole[output] for output in calm.outputs)
    calm.folder = calm.folder.rename(tmp_path / "calm")
    chance = random.Random(f"{os.environ.get('OPBENCH_TEST_SEED', 1)} {name}")

    for disturb in [kill, fill_disk, close_descriptors]:
        job = Job(name, inputs, tmp_path / "job")
        if name not in GROWING:
            for output in job.outputs:
                shutil.copy(calm.folder / output, job.folder)
        disturb(job, calm, chance)
        left = job.contents()
        assert name in GROWING or left == whole, disturb
        for output, part in left.items():
            assert part.items() <= whole[output].items() if isinstance(part, dict) else part == whole[output]
        job.run()
        assert job.contents() == whole and job.files() == files, disturb
        shutil.rmtree(job.folder)
