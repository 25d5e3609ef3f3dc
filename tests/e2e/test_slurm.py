import getpass
import os
import shutil
import socket
import subprocess
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

import pytest
from cases import MISBEHAVING, QUICK, naps, relus
from test_sweeps import start, wait_until

PATH = os.environ["PATH"] + ":/usr/sbin"
AWKWARD = "a 'b' \"c\" $(touch hacked) %j #d"


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def slurm_conf(folder):
    user, node = getpass.getuser(), socket.gethostname().split(".")[0]
    return f"""
ClusterName=test
SlurmctldHost={node}(127.0.0.1)
SlurmctldPort={free_port()}
SlurmdPort={free_port()}
CommunicationParameters=NoInAddrAny,NoCtldInAddrAny
SlurmUser={user}
SlurmdUser={user}
AuthInfo=socket={folder}/munge.socket,cred_expire=5
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0,sched_interval=1
SlurmdParameters=config_overrides
NodeName={node} NodeAddr=127.0.0.1 CPUs=4
PartitionName=only Nodes={node} Default=YES State=UP
"""


@pytest.fixture(scope="module")
def slurm():
    """The environment of a one-node cluster on loopback."""
    if not all(shutil.which(name, path=PATH) for name in ["munged", "slurmctld", "slurmd", "sbatch"]):
        pytest.skip("Slurm and munge are not installed")
    with ExitStack() as stack:
        # A socket's path must be short.
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(dir="/tmp")))
        folder.chmod(0o755)
        (folder / "slurm.conf").write_text(slurm_conf(folder))
        # No cgroup is used, but where it finds version 2, slurmd 22.05 wants D-Bus.
        (folder / "cgroup.conf").write_text("CgroupPlugin=cgroup/v1\n")
        (folder / "key").write_bytes(os.urandom(128))
        (folder / "key").chmod(0o600)
        env = {**os.environ, "PATH": PATH, "SLURM_CONF": str(folder / "slurm.conf")}

        def daemon(*command):
            process = subprocess.Popen(command, env=env)
            stack.callback(process.wait)
            stack.callback(process.terminate)

        files = {"socket": "munge.socket", "key-file": "key", "pid-file": "munge.pid", "seed-file": "seed"}
        daemon(
            "munged",
            "--foreground",
            "--force",
            *(f"--{flag}={folder / name}" for flag, name in files.items()),
        )
        wait_until((folder / "munge.socket").exists)
        daemon("slurmctld", "-D")
        daemon("slurmd", "-D")
        while "idle" not in subprocess.run(["sinfo"], env=env, capture_output=True, text=True).stdout:
            assert time.time() < (folder / "key").stat().st_mtime + 60, "the node never came up"
            time.sleep(0.2)
        yield env


@pytest.mark.xdist_group("slurm")
def test_a_job_array_is_merged_and_names_stay_text(opbench, slurm):
    config = opbench.config(relus(*range(1, 21)), AWKWARD + ".json")
    output = opbench.folder / AWKWARD / "out.json"
    output.parent.mkdir()
    flags = ["--shards", 3, "--wait", "--output", output, f"--sbatch=--comment={AWKWARD}"]
    done = opbench("submit", "-c", config, *QUICK, *flags, "--", "-t", "7", env=slurm)
    assert sorted(row["id"] for row in opbench.rows(output)) == sorted(f"0|0|{n}" for n in range(20))
    assert len(list(output.parent.glob("out_shards/shard_?.log"))) == 3
    assert not list(opbench.folder.rglob("hacked"))
    job = subprocess.check_output(["scontrol", "show", "job", done.stdout.strip()], env=slurm, text=True)
    assert f"Comment={AWKWARD}" in job and "TimeLimit=00:07:00" in job


@pytest.mark.xdist_group("slurm")
def test_a_requeued_task_goes_on_where_it_stopped(opbench, slurm, monkeypatch):
    monkeypatch.setenv("SLURM_CONF", slurm["SLURM_CONF"])
    flags = ["-c", opbench.config(naps(300)), *QUICK, *MISBEHAVING, "--output", "out.json"]
    process = start(opbench, "submit", *flags, "--wait")
    shard = opbench.folder / "out_shards/shard_0_of_1.json"
    wait_until(lambda: shard.exists() and shard.read_text().count("\n") > 3)
    job = subprocess.check_output(["squeue", "-h", "-o", "%A"], text=True).strip()
    subprocess.run(["scontrol", "requeue", job], check=True)
    # Slurm restarts it after cred_expire. Do not hurry that with StartTime=now: the node refuses a
    # credential from the second in which it revoked the last one.
    log = process.communicate()[1]
    assert process.returncode == 0, log
    assert sum("run_options" in line for line in opbench.lines(shard)) == 2
    assert [(row["id"], row["status"]) for row in opbench.rows(shard)] == [
        (f"0|0|{n}", "ok") for n in range(300)
    ]
    assert len(opbench.rows()) == 300


@pytest.mark.xdist_group("slurm")
def test_a_refusal_is_given_in_sbatchs_words(opbench, slurm):
    done = opbench("submit", "-c", opbench.config(relus(1)), "--", "-p", "absent", env=slurm, status=2)
    assert "partition" in done.stderr
    done = opbench("submit", "-c", "config.json", "--shards", 1002, env=slurm, status=2)
    assert "MaxArraySize" in done.stderr


@pytest.mark.xdist_group("slurm")
def test_the_id_comes_before_the_wait_and_no_variable_overrides_the_job(opbench, slurm):
    flags = ["-c", opbench.config(relus(1)), "--threads", "2", "--shards", "3", "--wait"]
    command = [opbench.program, "submit", *flags, "--", "--hold", "--array=0-2%2", "-t", "7"]
    env = slurm | {"SBATCH_ARRAY_INX": "5-9", "SBATCH_TIMELIMIT": "9"}
    with subprocess.Popen(command, cwd=opbench.folder, env=env, stdout=subprocess.PIPE, text=True) as process:
        number = process.stdout.readline().strip()
        process.terminate()
    job = subprocess.check_output(["scontrol", "show", "job", number], env=slurm, text=True)
    subprocess.run(["scancel", number], env=slurm, check=True)
    assert process.returncode == 130
    assert all(words in job for words in ["ArrayTaskId=0-2%2", "CPUs/Task=2", "TimeLimit=00:07:00"]), job


def test_the_id_keeps_its_cluster(opbench):
    (opbench.folder / "sbatch").write_text("#!/bin/sh\necho '123;gpu2'\n")
    (opbench.folder / "sbatch").chmod(0o755)
    done = opbench("submit", "-c", opbench.config(relus(1)), env={"PATH": str(opbench.folder)})
    assert done.stdout == "123;gpu2\n"


def finish_a_job(opbench):
    """With an sbatch that runs the task at once. Gives what submits the job again."""
    sbatch = opbench.folder / "sbatch"
    sbatch.write_text("#!/bin/sh\necho 7\nSLURM_ARRAY_TASK_ID=0 /bin/sh out_shards/job.sh >task.log 2>&1\n")
    sbatch.chmod(0o755)
    flags = ["submit", "-c", opbench.config(relus(1)), *QUICK, "--output", "out.json", "--force", "--wait"]
    env = {"PATH": str(opbench.folder)}
    opbench(*flags, env=env)
    return flags, env


def test_an_earlier_jobs_rows_do_not_pass_for_a_task_that_refused(opbench):
    flags, env = finish_a_job(opbench)
    assert "a task refused to run" in opbench(*flags, "--seed", 5, env=env, status=1).stderr
    assert "cannot resume" in (opbench.folder / "task.log").read_text()


@pytest.mark.parametrize(
    ("ending", "words"),
    [
        ("exit 0", "1 of 1 tasks never started"),
        ("exit 1", "1 of 1 tasks never started"),
        (": >out_shards/shard_0_of_1.started; exit 1", "a task failed"),
    ],
)
def test_nor_for_a_task_that_was_cancelled_or_killed(opbench, ending, words):
    flags, env = finish_a_job(opbench)
    (opbench.folder / "sbatch").write_text(f"#!/bin/sh\necho 8\n{ending}\n")
    assert words in opbench(*flags, "--check", env=env, status=1).stderr


def test_a_gpu_job_that_asks_for_no_gpu_is_warned(opbench):
    flags = ["submit", "-c", opbench.config(relus(1)), "-d", "cuda", "--print"]
    assert "asks for no GPU" in opbench(*flags).stderr
    assert "asks for no GPU" not in opbench(*flags, "--", "--gres=gpu:1").stderr


def test_the_printed_script_runs_a_shard(opbench):
    config = opbench.config(relus(*range(1, 9)), AWKWARD + ".json")
    script = opbench("submit", "-c", config, *QUICK, "--shards", 2, "--output", "out.json", "--print").stdout
    assert "#SBATCH --array=0-1\n" in script
    for index in "01":
        subprocess.run(["sh"], input=script, text=True, env={"SLURM_ARRAY_TASK_ID": index}, check=True)
    assert sum(len(opbench.rows(path)) for path in opbench.folder.glob("out_shards/*.json")) == 8


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--print", "--", "--array=0-9"], "--shards"),
        (["--print", "--sbatch=--comment=a\ntouch hacked"], "line break"),
        (["-c", "-"], "standard input"),
        ([], "sbatch is not on PATH"),
    ],
)
def test_what_cannot_be_submitted_is_refused(opbench, flags, words):
    done = opbench("submit", "-c", opbench.config(relus(1)), *flags, env={"PATH": ""}, input="{}", status=2)
    assert words in done.stderr
