"""The GPU code against the vendors' real headers and libraries, as far as that goes with no GPU."""

import json
import os
import subprocess
import tarfile
from pathlib import Path

import pytest
from conftest import ROOT

HIP_MAIN = """
#include <iostream>
#include "runtime/device/runtime.h"
int main() {
  try {
    return opbench::device::runtime::device_count();
  } catch (const opbench::InputError& error) {
    std::cout << error.what();
  }
}
"""
NVRTC_MAIN = """
#include <nvrtc.h>
#include <fstream>
#include <iostream>
#include "runtime/device/runtime.h"
int main() {
  opbench::device::runtime::load_kernel_compiler();
  nvrtcProgram program;
  nvrtcCreateProgram(&program, "__global__ void nothing() {}", "kernel", 0, nullptr, nullptr);
  if (nvrtcCompileProgram(program, 0, nullptr) != NVRTC_SUCCESS) return 1;
  std::cout << std::ifstream("/proc/self/maps").rdbuf();
}
"""
SYSTEM_PATH = os.pathsep.join(["/usr/bin", "/bin", str(ROOT / ".deps/cpu/bin")])
needs_cuda_wheel = pytest.mark.skipif(
    "OPBENCH_TEST_CUDA_PYTHON" not in os.environ,
    reason="OPBENCH_TEST_CUDA_PYTHON names no CUDA wheel's Python",
)


def run(*command, **options):
    return subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)


def run_with_vendor_file(folder, main, file, *flags):
    (folder / "main.cpp").write_text(main)
    (folder / "nlohmann").symlink_to(ROOT / ".deps/cpu/include/nlohmann")
    names = [f"runtime/device/vendor/{file}", "os/host.cpp", "text/strings.cpp"]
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
    done = run_with_vendor_file(tmp_path, HIP_MAIN, "hip.cpp", "-D__HIP_PLATFORM_AMD__", "-lamdhip64")
    assert "this host shows no AMD GPU" in done.stdout


@needs_cuda_wheel
def test_the_wheels_kernel_compiler_works_without_python(tmp_path):
    [packages] = Path(os.environ["OPBENCH_TEST_CUDA_PYTHON"]).parents[1].glob("lib/python*/site-packages")
    cuda = packages / "nvidia/cu13"
    if not cuda.exists():
        pytest.skip("the wheel is not for CUDA 13")
    headers = [f"-isystem{folder}/include" for folder in [cuda, packages / "triton/backends/nvidia"]]
    libraries = [cuda / "lib/libcudart.so.13", cuda / "lib/libnvrtc.so.13", f"-Wl,-rpath,{cuda}/lib"]
    done = run_with_vendor_file(tmp_path, NVRTC_MAIN, "cuda.cpp", *headers, *libraries)
    # A toolkit on this host could stand in for the wheel's copy.
    assert f"{cuda.resolve()}/lib/libnvrtc-builtins" in done.stdout


@needs_cuda_wheel
@pytest.mark.skipif(Path("/dev/nvidiactl").exists(), reason="this host has an NVIDIA driver")
def test_the_bundle_builds_a_cuda_worker_that_runs_cpu_cases_and_misses_the_driver(tmp_path):
    made = run(ROOT / "scripts/bundle", tmp_path / "bundle.tar.gz")
    assert made.returncode == 0, made.stderr
    assert (tmp_path / "bundle.tar.gz").stat().st_size < 50e6
    with tarfile.open(tmp_path / "bundle.tar.gz") as archive:
        archive.extractall(tmp_path, filter="data")
    bundle = tmp_path / "opbench-bundle"

    # The system's own compiler, unoptimised to save time.
    env = {"PATH": SYSTEM_PATH, "HOME": str(tmp_path), "CMAKE_BUILD_TYPE": "None", "OPBENCH_WERROR": "ON"}
    setup = run(bundle / "setup", os.environ["OPBENCH_TEST_CUDA_PYTHON"], env=env)
    assert "this libtorch has CUDA, but this host has no NVIDIA driver" in setup.stderr
    assert setup.returncode == 2

    libraries = run("ldd", bundle / "bin/opbench", bundle / "build/bin/opbench-worker").stdout
    assert "libtorch_cuda.so" in libraries and str(ROOT / ".deps/cpu") not in libraries
    flags = ["-cconfigs/matmul.json", "-w1", "-i1", "-b", "--check", "--shard=0/8", "--format=json"]
    done = run(bundle / "bin/opbench", *flags, cwd=bundle, env=env)
    assert done.returncode == 0 and json.loads(done.stdout), done.stderr
