"""Which worker is started, and the cache of workers that are built on first use.

The program, CMake and the cache are real. The worker's sources are a stand-in whose build takes no time, and
gives a script that starts the checkout's worker.
"""

import json
import os
import shlex
import shutil
import signal
import subprocess
import sys
import time
import venv
from pathlib import Path

import pytest
from conftest import ROOT, Opbench

NATIVE = ["--op", "torch.neg", "float32[4]", "-w", 1, "-i", 2]
HOSTED = ["--op", "lambda x: -x", "float32[4]", "-w", 1, "-i", 2]

PROJECT = """
cmake_minimum_required(VERSION 3.25)
project(stand_in NONE)
add_custom_target(worker ALL sh ${PROJECT_SOURCE_DIR}/src/compile.sh)
install(PROGRAMS ${PROJECT_BINARY_DIR}/opbench-worker DESTINATION bin)
"""
COMPILE = f"""
echo $$ >>"$BUILDS"
while [ -e "$HOLD" ]; do sleep 0.05; done
[ -z "$FAULT" ] || {{ echo "$FAULT"; echo "collect2: error: ld returned 1"; exit 1; }}
printf '#!/bin/sh\\necho "$0" >>"$STARTS"\\nexec "{Opbench.worker}" "$@"\\n' >opbench-worker
"""


class Installed(Opbench):
    """An installation that has no worker of its own, as a wheel has none."""

    def __init__(self, folder):
        super().__init__(folder)
        self.program = folder / "pre fix/bin/opbench"
        self.source = folder / "pre fix/share/opbench/source"
        self.cache, self.hold = folder / "cache", folder / "hold"
        self.program.parent.mkdir(parents=True)
        shutil.copy(Opbench.program, self.program)
        shutil.copytree(ROOT / "python", self.source / "python")
        (self.source / "src").mkdir()
        (self.source / "CMakeLists.txt").write_text(PROJECT)
        (self.source / "src/compile.sh").write_text(COMPILE)
        self.env = {name.upper(): str(folder / name) for name in ["builds", "starts", "hold"]}
        self.env["OPBENCH_CACHE"] = str(self.cache)

    def __call__(self, *args, env=None, **options):
        return super().__call__(*args, env=self.env | (env or {}), **options)

    def begin(self, *args):
        command = [self.program, *map(str, args)]
        return subprocess.Popen(
            command, cwd=self.folder, env=os.environ | self.env, stderr=subprocess.PIPE, text=True
        )

    def logged(self, name):
        return (self.folder / name).read_text().splitlines() if (self.folder / name).exists() else []

    def workers(self):
        return list(self.cache.glob("*/bin/opbench-worker"))

    def python(self, name="env", version="2.12.0"):
        """An environment whose PyTorch has what tells it from others, and cannot be imported."""
        venv.create(self.folder / name, symlinks=True)
        if version:
            torch = self.torch(name)
            for folder in ["lib", "include/ATen", "include/torch/headeronly"]:
                (torch / folder).mkdir(parents=True)
            (torch / "__init__.py").write_text("raise SystemExit('torch was imported')")
            (torch / "lib/libtorch_cpu.so").write_text(version)
            parts = zip(["MAJOR", "MINOR", "PATCH"], version.split("."), strict=True)
            (torch / "include/torch/headeronly/version.h").write_text(
                "".join(f"#define TORCH_VERSION_{part} {number}\n" for part, number in parts)
            )
        return self.folder / name / "bin/python"

    def torch(self, name="env"):
        return self.folder / name / "lib/python{}.{}/site-packages/torch".format(*sys.version_info)


@pytest.fixture
def installed(tmp_path):
    return Installed(tmp_path)


def wait_until(condition):
    for _ in range(2400):
        if condition():
            return
        time.sleep(0.05)
    raise TimeoutError


def test_a_worker_is_built_once_and_again_when_pytorch_or_opbench_changes(installed):
    python = installed.python()
    first = installed(*NATIVE, "--python", python)
    assert "building the worker for PyTorch 2.12.0" in first.stderr
    assert installed.logged("starts") == list(map(str, installed.workers()))

    # The same PyTorch: by its environment's folder, and as the default.
    assert "building" not in installed("ops", "torch.neg", "--python", "env").stderr
    installed("doctor", env={"OPBENCH_PYTHON": str(python)})
    assert len(installed.logged("builds")) == 1

    (installed.torch() / "lib/libtorch_cpu.so").write_text("a nightly of the same version")
    installed("ops", "torch.neg", "--python", python)
    (installed.source / "src/new.cpp").write_text("")
    installed("ops", "torch.neg", "--python", python)
    assert len(installed.logged("builds")) == len(installed.workers()) == 3
    assert not list(installed.cache.glob("*.build"))


def test_two_pytorchs_take_turns(installed):
    old, new = installed.python("old", "2.10.0"), installed.python("new", "2.16.0")
    sides = ["--a-python", old, "--b-python", new]
    [row] = installed.json("ab", *NATIVE, *sides, "--max-time", 0.1, "--threshold", "100000%")
    assert row["status"] == "ok"
    assert {Path(start).parts[-3].split("-")[1] for start in installed.logged("starts")} == {
        "2.10.0",
        "2.16.0",
    }


def test_starts_at_the_same_time_share_one_build(installed):
    python = installed.python()
    installed.hold.touch()
    first = installed.begin("ops", "torch.neg", "--python", python)
    wait_until(lambda: installed.logged("builds"))
    second = installed.begin("ops", "torch.neg", "--python", python)
    assert "waiting for another process" in second.stderr.readline()
    assert not installed.workers()
    installed.hold.unlink()
    assert [first.wait(), second.wait()] == [0, 0]
    assert len(installed.logged("builds")) == 1


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z"
    except OSError:
        return False


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_a_build_that_is_stopped_leaves_no_worker_and_the_next_goes_on(installed, stop):
    python = installed.python()
    installed.hold.touch()
    stopped = installed.begin(*NATIVE, "--python", python)
    wait_until(lambda: installed.logged("builds"))
    stopped.send_signal(stop)
    assert stopped.wait() == (130 if stop == signal.SIGINT else -stop)
    if stop == signal.SIGINT:
        wait_until(lambda: not is_running(installed.logged("builds")[0]))
    assert not installed.workers()
    installed.hold.unlink()
    installed(*NATIVE, "--python", python)
    assert len(installed.workers()) == 1


def test_what_is_missing_is_named(installed):
    python = installed.python()
    old_compiler = installed.folder / "old-g++"
    old_compiler.write_text("#!/bin/sh\necho 8.5.0\n")
    old_compiler.chmod(0o755)
    for chosen, env, complaint in [
        ("absent/python", {}, "absent/python is missing or not executable"),
        ("/bin/true", {}, "does not act as Python"),
        (installed.python("bare", version=None), {}, "bare/bin/python has no PyTorch"),
        (installed.python("old", "2.9.1"), {}, "is 2.9.1. opbench needs 2.10 or later"),
        (python, {"CXX": "absent++"}, "needs g++ 12 or later, and absent++ was not found"),
        (python, {"CXX": str(old_compiler)}, "old-g++ is version 8.5.0"),
        (python, {"OPBENCH_CACHE": str(old_compiler / "below")}, "OPBENCH_CACHE names another folder"),
        (python, {"FAULT": "ops/a.cpp:1: error: no such type"}, "built:\nops/a.cpp:1: error: no such type"),
        (python, {"FAULT": "/usr/bin/ld: cannot find -lc10"}, "built:\n/usr/bin/ld: cannot find -lc10"),
    ]:
        assert complaint in installed(*NATIVE, "--python", chosen, env=env, status=2).stderr
    assert not installed.workers() and not list(installed.folder.glob("benchmark_result*"))


def test_the_checkouts_build_serves_its_own_python(opbench):
    found = opbench.json(
        "doctor", "--python", sys.executable, env={"OPBENCH_CACHE": "cache", "CXX": "absent"}
    )
    assert found[0]["detail"].startswith(f"{opbench.worker} ")
    assert not (opbench.folder / "cache").exists()


def test_only_a_case_that_needs_python_starts_it(opbench):
    no_python = {"OPBENCH_PYTHON": "absent"}
    opbench(*NATIVE, env=no_python)
    opbench(*HOSTED, "--list", env=no_python)
    (opbench.folder / "ops.py").touch()
    for flags in [HOSTED, [*NATIVE, "--load", "ops.py"], [*NATIVE, "--set", "compile=true"]]:
        assert "the Python absent is missing" in opbench(*flags, env=no_python, status=2).stderr


def test_a_named_worker_is_hosted_too_and_its_batch_runs_by_the_printed_command(opbench):
    done = opbench(*HOSTED, "--worker", opbench.worker, "--emit-batch", "cases.batch")
    command = shlex.split(done.stderr.partition("any tool: TOOL ")[2].splitlines()[0])
    replies = subprocess.run(command, cwd=opbench.folder, capture_output=True, check=True).stdout
    assert [list(json.loads(line)) for line in replies.splitlines()] == [["reply"], ["reply"]]


def test_a_named_worker_must_fit_the_named_python(installed):
    done = installed(*NATIVE, "--worker", Opbench.worker, "--python", installed.python(), status=2)
    assert "was not built for the PyTorch of" in done.stderr


def test_a_slurm_task_keeps_the_python_of_a_pip_install(opbench):
    script = opbench("submit", *NATIVE, "--print", env={"OPBENCH_PYTHON": "/a b/python"}).stdout
    assert "exec env 'OPBENCH_PYTHON=/a b/python' " in script


CONDA = """#!/bin/sh
echo "$@" >>"$0.log"
mkdir -p .deps/cpu/conda-meta .deps/cpu/bin && cd .deps/cpu
case "$*" in *pytorch=*) touch conda-meta/pytorch-2.json; ln -s /bin/echo bin/python3;; esac
"""


def test_the_checkout_fetches_python_on_first_use(tmp_path):
    shutil.copytree(ROOT / "scripts", tmp_path / "scripts")
    shutil.copy(ROOT / "environment.yml", tmp_path)
    (tmp_path / "micromamba").write_text(CONDA)
    (tmp_path / "micromamba").chmod(0o755)
    env = {"PATH": f"{tmp_path}:/usr/bin:/bin"}
    for fetches in [True, False]:
        done = subprocess.run(
            ["scripts/python", "a b"], cwd=tmp_path, env=env, capture_output=True, text=True
        )
        assert done.stdout == "a b\n" and ("PyTorch is installed" in done.stderr) == fetches, done.stderr
    assert (tmp_path / "micromamba.log").read_text().count("pytorch=") == 1
