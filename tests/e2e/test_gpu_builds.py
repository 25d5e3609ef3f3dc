"""The GPU code against the vendors' real headers and libraries, as far as that goes with no GPU."""

import json
import os
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

import pytest
from conftest import BUILD, ROOT
from stand_in_gpu import CUDA_PYTHON, ENVIRONMENT, needs_stand_in

HIP_MAIN = """
#include <iostream>
#include "runtime/device/gpu/vendor.h"
int main() {
  try {
    return opbench::device::vendor::device_count();
  } catch (const opbench::InputError& error) {
    std::cout << error.what();
  }
}
"""
NVRTC_MAIN = """
#include <nvrtc.h>
#include <fstream>
#include <iostream>
#include "runtime/device/gpu/vendor.h"
int main() {
  opbench::device::vendor::load_kernel_compiler();
  nvrtcProgram program;
  nvrtcCreateProgram(&program, "__global__ void nothing() {}", "kernel", 0, nullptr, nullptr);
  if (nvrtcCompileProgram(program, 0, nullptr) != NVRTC_SUCCESS) return 1;
  std::cout << std::ifstream("/proc/self/maps").rdbuf();
}
"""
SYSTEM_PATH = os.pathsep.join(["/usr/bin", "/bin", str(ROOT / ".deps/cpu/bin")])
BUILD_ENVIRONMENT = {"PATH": SYSTEM_PATH, "OPBENCH_WERROR": "ON", "CCACHE_DISABLE": "1"}
PACKAGES = next(CUDA_PYTHON.parents[1].glob("lib/python*/site-packages"), None)
needs_cuda_wheel = pytest.mark.skipif(
    not PACKAGES, reason="scripts/test --cuda has not fetched the CUDA wheel"
)


def run(*command, **options):
    return subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)


def run_with_vendor_file(folder, main, file, *flags):
    (folder / "main.cpp").write_text(main)
    (folder / "nlohmann").symlink_to(ROOT / ".deps/cpu/include/nlohmann")
    names = [f"runtime/device/gpu/{file}", "os/host.cpp", "text/strings.cpp"]
    compiler = ["g++", "-std=c++20", "-Wall", "-Werror", f"-I{ROOT / 'src'}", "-isystem.", "main.cpp"]
    built = run(
        *compiler, *(ROOT / "src" / name for name in names), *flags, cwd=folder, env={"PATH": SYSTEM_PATH}
    )
    assert built.returncode == 0, built.stderr
    return run(folder / "a.out", env={})


@pytest.mark.skipif(
    not Path("/usr/include/hip/hip_runtime_api.h").exists(), reason="libamdhip64-dev is not installed"
)
@pytest.mark.skipif(Path("/dev/kfd").exists(), reason="this host has an AMD GPU")
def test_the_hip_file_links_and_says_that_there_is_no_device(tmp_path):
    # Debian's HIP is older than any that PyTorch supports, and lacks this flag.
    flags = ["-D__HIP_PLATFORM_AMD__", "-DhipEventDisableSystemFence=0x20000000", "-lamdhip64"]
    done = run_with_vendor_file(tmp_path, HIP_MAIN, "hip.cpp", *flags)
    assert "this host shows no AMD GPU" in done.stdout


@needs_cuda_wheel
def test_the_wheels_kernel_compiler_works_without_python(tmp_path):
    cuda = PACKAGES / "nvidia/cu13"
    if not cuda.exists():
        pytest.skip("the wheel is not for CUDA 13")
    headers = [f"-isystem{folder}/include" for folder in [cuda, PACKAGES / "triton/backends/nvidia"]]
    libraries = [cuda / "lib/libcudart.so.13", cuda / "lib/libnvrtc.so.13", f"-Wl,-rpath,{cuda}/lib"]
    done = run_with_vendor_file(tmp_path, NVRTC_MAIN, "cuda.cpp", *headers, *libraries)
    # A toolkit on this host could stand in for the wheel's copy.
    assert f"{cuda.resolve()}/lib/libnvrtc-builtins" in done.stdout


@pytest.fixture(scope="module")
def archive(tmp_path_factory):
    path = tmp_path_factory.mktemp("archive") / "bundle.tar.gz"
    made = run(ROOT / "scripts/bundle", path)
    assert made.returncode == 0, made.stderr
    assert path.stat().st_size < 50e6
    return path


def sharing_compiler(tmp_path_factory):
    """The environment of a real build of the worker, which is most of what this suite costs."""
    objects = tmp_path_factory.getbasetemp() / "objects"
    objects.mkdir(exist_ok=True)
    return {"CXX": str(Path(__file__).with_name("stand_ins") / "sharing_compiler"), "OBJECTS": str(objects)}


def set_up_bundle(archive, folder, libtorch, env):
    with tarfile.open(archive) as files:
        files.extractall(folder, filter="data")
    bundle = folder / "opbench-bundle"
    return bundle, run(bundle / "setup", libtorch, env=BUILD_ENVIRONMENT | {"HOME": str(folder)} | env)


def runs_cpu_cases(bundle):
    flags = ["-cconfigs/matmul.json", "-w1", "-i1", "-b", "--check", "--shard=0/8", "--format=json"]
    done = run(bundle / "bin/opbench", *flags, cwd=bundle, env=BUILD_ENVIRONMENT)
    assert done.returncode == 0 and json.loads(done.stdout), done.stderr


def prove(bundle, folder, *flags):
    """Runs the command on the stand-in card, with a stand-in for ncu, and gives the report by section."""
    tool = Path(__file__).with_name("stand_ins") / "gpu_tool.py"
    (folder / "ncu").write_text(f'#!/bin/sh\nexec "{sys.executable}" "{tool}" ncu "$@"\n')
    (folder / "ncu").chmod(0o755)
    roctx = {"STAND_IN_ROCTX": str(BUILD / "lib/libstand_in_roctx.so")}
    env = ENVIRONMENT | roctx | {"PATH": f"{folder}:{SYSTEM_PATH}", "HOME": str(folder)}
    done = run(CUDA_PYTHON, bundle / "bench/prove_card.py", *flags, cwd=folder, env=env)
    assert done.returncode == 1, done.stdout + done.stderr
    sections = (folder / "card-report/report.md").read_text().split("\n## ")[1:]
    return {section.split(":")[0]: section for section in sections}


def table_rows(section, cells):
    rows = [line[2:-2].split(" | ") for line in section.splitlines() if line.startswith("|")]
    return [row for row in rows if len(row) == cells][2:]


@needs_cuda_wheel
@needs_stand_in
@pytest.mark.xdist_group("bundle")
@pytest.mark.skipif(Path("/dev/nvidiactl").exists(), reason="this host has an NVIDIA driver")
def test_the_bundle_builds_a_cuda_worker_and_one_command_proves_a_card(archive, tmp_path, tmp_path_factory):
    bundle, setup = set_up_bundle(archive, tmp_path, CUDA_PYTHON, sharing_compiler(tmp_path_factory))
    assert "this libtorch has CUDA, but this host has no NVIDIA driver" in setup.stderr
    assert setup.returncode == 2
    libraries = run("ldd", bundle / "bin/opbench", (bundle / "bin/opbench-worker").resolve()).stdout
    assert "libtorch_cuda.so" in libraries and str(ROOT / ".deps/cpu") not in libraries
    runs_cpu_cases(bundle)

    # No kernel of the stand-in computes, so the first step fails, and so does every check.
    tensor = {"type": "tensor", "dtype": "float32", "shape": [8]}
    tiny = {"torch.exp": {"config": [{"input": [{"args": [tensor]}]}]}}
    (bundle / "configs/tiny.json").write_text(json.dumps(tiny))
    report = prove(bundle, tmp_path, "--minutes=60", "--configs=tiny")
    assert report["Self-test"].count("\n- ") == 1 and "erfinv" in report["Self-test"].split("\n- ")[1]
    timers = report["Beside other timers"]
    assert timers.startswith("Beside other timers: passed"), timers
    assert [row[-1] for row in table_rows(timers, 5)] == ["met"] * 4 + ["no aim"] * 4
    assert [(row[3], row[-1]) for row in table_rows(timers, 7)] == [("1.00", "met")] * 8
    assert report["False alarms of ab"].startswith("False alarms of ab: passed")
    assert [row[0] for row in table_rows(report["Triton and Inductor"], 6)][:2] == ["eager", "triton"]
    assert "tiny: 0 of 1 cases passed" in report["Shipped configs"]


@needs_stand_in
def test_a_step_that_hangs_is_stopped_and_the_others_run(tmp_path):
    (tmp_path / "hangs").write_text("#!/bin/sh\nexec sleep 1000\n")
    (tmp_path / "hangs").chmod(0o755)
    report = prove(ROOT, tmp_path, "--minutes=0.02", "--opbench", tmp_path / "hangs")
    assert len(report) == 5 and all("was stopped after" in section for section in report.values())


HIPIFY = """
from torch.utils.hipify.hipify_python import hipify
hipify(project_directory=".", output_directory=".", includes=["*"], show_progress=False)
"""
DUMMY_HIP = """
int hipGetDeviceCount(int* count) { *count = 0; return 100; }
const char* hipGetErrorString(int status) { return WHOSE; }
"""


def link_all(source, target, but=()):
    target.mkdir(parents=True)
    for entry in source.iterdir():
        if entry.name not in but:
            (target / entry.name).symlink_to(entry)


def make_library(path, source, *flags):
    path.parent.mkdir(parents=True, exist_ok=True)
    built = run(
        "gcc",
        "-shared",
        "-fPIC",
        "-xc",
        "-",
        "-xnone",
        "-o",
        path,
        *flags,
        input=source,
        env=BUILD_ENVIRONMENT,
    )
    assert built.returncode == 0, built.stderr


def lay_out_rocm_wheel(packages):
    """The CUDA wheel's CPU libraries and hipified headers, with dummies where a ROCm wheel has its own."""
    include, sources = PACKAGES / "torch/include", packages.parent / "hipified"
    link_all(PACKAGES, packages, but=["torch"])
    link_all(include, packages / "torch/include", but=["c10", "ATen"])
    folders = {"c10": sources / "c10", "ATen": sources / "aten/src/ATen"}
    for name, folder in folders.items():
        shutil.copytree(include / name / "cuda", folder / "cuda")
    hipified = run(sys.executable, "-c", HIPIFY, cwd=sources)
    assert hipified.returncode == 0, hipified.stderr
    for name, folder in folders.items():
        link_all(include / name, packages / "torch/include" / name, but=["cuda", "hip"])
        (packages / "torch/include" / name / "hip").symlink_to(folder / "hip")

    lib = packages / "torch/lib"
    link_all(PACKAGES / "torch/lib", lib, but=["libtorch_cuda.so", "libc10_cuda.so", "libtorch.so"])
    make_library(lib / "libamdhip64.so", DUMMY_HIP, '-DWHOSE=""')
    for name in ["libtorch_hip.so", "libc10_hip.so"]:
        make_library(lib / name, "", f"-L{lib}", "-Wl,--no-as-needed,-rpath,$ORIGIN", "-lamdhip64")
    # The wheel's libraries ask for it by its file's name, which is not its soname.
    make_library(lib / "libamdhip64.so", DUMMY_HIP, '-DWHOSE="the wheel"', "-Wl,-soname,libamdhip64.so.7")


@needs_cuda_wheel
@pytest.mark.xdist_group("bundle")
def test_the_bundle_builds_against_a_rocm_wheel_and_loads_its_runtime_alone(
    archive, tmp_path, tmp_path_factory
):
    lay_out_rocm_wheel(tmp_path / "site-packages")
    compiler = sharing_compiler(tmp_path_factory)
    bundle, setup = set_up_bundle(archive, tmp_path, tmp_path / "site-packages/torch", compiler)
    assert "this host shows no AMD GPU (the wheel)" in setup.stderr, setup.stderr
    headers = Path(compiler["OBJECTS"], "device.d").read_text()
    assert "triton/backends/amd/include/hip/" in headers and "/usr/include/hip/" not in headers
    runs_cpu_cases(bundle)

    system = tmp_path / "rocm/lib"
    make_library(
        system / "libamdhip64.so.7", DUMMY_HIP, '-DWHOSE="the system"', "-Wl,-soname,libamdhip64.so.7"
    )
    loaded = run(
        "ldd", (bundle / "bin/opbench-worker").resolve(), env={"LD_LIBRARY_PATH": system, "PATH": SYSTEM_PATH}
    )
    assert [line.split()[0] for line in loaded.stdout.splitlines() if "amdhip" in line] == ["libamdhip64.so"]
