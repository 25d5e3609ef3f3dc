"""The wheel, installed outside the checkout in an environment that at first has no PyTorch."""

import json
import os
import shutil
import sys
import venv

import pytest
from conftest import BUILD, ROOT
from test_gpu_builds import BUILD_ENVIRONMENT, PACKAGES, needs_cuda_wheel, run, sharing_compiler
from test_install import OUTSIDE_PROJECT, succeeds

pytestmark = pytest.mark.xdist_group("bundle")


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dist")
    made = succeeds(ROOT / "scripts/wheel", folder, env=os.environ | {"OPBENCH_BUILD": str(BUILD)})
    [path] = folder.iterdir()
    assert made == f"{path}\n" and "-py3-none-manylinux_2_28_" in path.name and path.stat().st_size < 50e6
    return path


def install(wheel, environment):
    python = environment / "bin/python"
    succeeds(sys.executable, "-m", "pip", "--python", python, "install", "--no-deps", "--no-index", wheel)
    return python, environment / "bin/opbench"


def test_files_are_read_with_no_pytorch(wheel, tmp_path):
    venv.create(tmp_path / "my env", symlinks=True)
    python, opbench = install(wheel, tmp_path / "my env")
    here = {"cwd": tmp_path, "env": {"PATH": "/usr/bin:/bin"}}
    [program] = tmp_path.glob("my env/lib/*/site-packages/opbench_native/bin/opbench")
    libraries = [line.split(" => ")[1] for line in succeeds("ldd", program).splitlines() if " => " in line]
    outside = {os.path.basename(line).split(".")[0] for line in libraries if str(tmp_path) not in line}
    assert outside <= {"libc", "libm", "libdl", "librt", "libpthread"}

    released = ROOT / "tests/released/76f44e3"
    rows = json.loads(succeeds(opbench, "report", released / "whole.json", "--format=json", **here))
    reader = "import opbench, sys; print(len(opbench.load(sys.argv[1]).rows))"
    assert int(succeeds(python, "-c", reader, released / "whole.json", **here)) == len(rows) > 0
    succeeds(opbench, "diff", released / "tensors.h5f", released / "tensors.h5f", **here)
    assert succeeds(opbench, "-c", "matmul", "--list", **here)
    refused = run(opbench, "-c", "matmul", **here)
    assert refused.returncode == 2 and "my env/bin/python has no PyTorch" in refused.stderr
    here["env"]["OPBENCH_PYTHON"] = "another/python"
    assert "the Python another/python is missing" in run(opbench, "-c", "matmul", **here).stderr


@needs_cuda_wheel
def test_the_first_use_builds_the_worker_for_every_way_in(wheel, tmp_path, tmp_path_factory):
    succeeds(PACKAGES.parents[2] / "bin/python", "-m", "venv", "--without-pip", tmp_path / "env")
    python, opbench = install(wheel, tmp_path / "env")
    [packages] = tmp_path.glob("env/lib/*/site-packages")
    (packages / "pytorch.pth").write_text(str(PACKAGES))
    env = BUILD_ENVIRONMENT | sharing_compiler(tmp_path_factory) | {"HOME": str(tmp_path)}
    here = {"cwd": tmp_path, "env": env}

    for name in ["torch.neg", "lambda x: -x"]:
        [row] = json.loads(
            succeeds(opbench, "--op", name, "float32[4]", "-w1", "-i2", "--format=json", **here)
        )
        assert row["status"] == "ok"
    timing = (
        "import opbench, torch; print(opbench.measure(torch.neg, torch.ones(4), iteration=2).forward.median)"
    )
    assert float(succeeds(python, "-c", timing, **here)) > 0
    assert succeeds(opbench.with_name("opbench-worker"), "--version", **here).startswith("opbench-worker")

    (tmp_path / "CMakeLists.txt").write_text(OUTSIDE_PROJECT)
    shutil.copy(ROOT / "examples/measure.cpp", tmp_path)
    succeeds("cmake", "-B", "build", "-G", "Ninja", f"-DCMAKE_PREFIX_PATH={packages}/opbench_native", **here)
    [worker] = tmp_path.glob(".cache/opbench/*/lib/libopbench.so")
    assert str(worker.relative_to(tmp_path)) in (tmp_path / "build/build.ninja").read_text()
