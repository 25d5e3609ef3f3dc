import json
import shutil

from conftest import BUILD, ROOT
from test_gpu_builds import SYSTEM_PATH, run

OUTSIDE_PROJECT = """
cmake_minimum_required(VERSION 3.25)
project(outside CXX)
find_package(opbench REQUIRED)
add_executable(measure measure.cpp)
target_link_libraries(measure PRIVATE opbench::opbench)
"""


def succeeds(*command, **options):
    done = run(*command, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_an_installed_prefix_can_be_moved_and_needs_nothing_of_the_checkout(tmp_path):
    succeeds("cmake", "--install", BUILD, "--prefix", tmp_path / "first")
    prefix = (tmp_path / "first").rename(tmp_path / "second place")
    env = {"PATH": SYSTEM_PATH}
    try:
        assert str(ROOT) not in succeeds("ldd", *prefix.glob("bin/*"))
        assert not [path for path in prefix.glob("lib/cmake/opbench/*") if str(ROOT) in path.read_text()]
        flags = ["-c", "matmul", "-w", 1, "-i", 1, "--shard", "0/8", "--format", "json"]
        assert json.loads(succeeds(prefix / "bin/opbench", *flags, cwd=tmp_path, env=env))

        (tmp_path / "CMakeLists.txt").write_text(OUTSIDE_PROJECT)
        shutil.copy(ROOT / "examples/measure.cpp", tmp_path)
        succeeds(
            "cmake", "-B", "build", "-G", "Ninja", f"-DCMAKE_PREFIX_PATH={prefix}", cwd=tmp_path, env=env
        )
        succeeds("cmake", "--build", "build", cwd=tmp_path, env=env)
        assert succeeds(tmp_path / "build/measure", env=env)
    finally:
        shutil.rmtree(prefix)


def test_no_library_is_loaded_from_the_current_folder(opbench):
    (opbench.folder / "libm.so.6").write_text("not a library")
    assert opbench.json("--op", "torch.neg", "float32[4]", "-w", 1, "-i", 1)[0]["status"] == "ok"


def test_a_worker_whose_pytorch_has_changed_says_how_to_rebuild(opbench):
    source = opbench.folder / "other.cpp"
    source.write_text('extern "C" unsigned long aoti_torch_abi_version() { return 2UL << 56 | 99UL << 48; }')
    succeeds("g++", "-shared", "-fPIC", source, "-o", opbench.folder / "other.so")
    done = opbench("doctor", env={"LD_PRELOAD": str(opbench.folder / "other.so")}, status=2)
    assert "has since become 2.99.0. Rebuild it" in done.stderr
