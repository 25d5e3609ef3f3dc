"""Finds or builds the compiled worker for the running interpreter's PyTorch.

libtorch keeps no C++ ABI between releases, so each PyTorch needs a worker of its own. A *prefix* is a folder
with bin/opbench-worker and lib/libopbench.so. One that was built for this very libtorch is used as it is.
Otherwise the sources that come with opbench are built into the user's cache, under a name that covers both
the libtorch and the sources. A prefix appears there by one rename and never changes afterwards, so a process
that finds one needs no lock.

The opbench program runs this file as a script, under interpreters that have never heard of opbench. So it
imports only the standard library, and not even torch. As a script it prints the prefix, marks its progress
with "opbench: ", and exits 2 with any complaint.
"""

from __future__ import annotations

import argparse
import ctypes
import fcntl
import functools
import hashlib
import importlib.util
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

_OLDEST_PYTORCH = (2, 10)
_OLDEST_COMPILER = 12
_BYTES_FOR_A_COMPILE = 2.5e9
_SECONDS_BETWEEN_NOTICES = 15
# A compiler's, CMake's or a linker's message. The last does not say "error" until it sums up.
_A_CAUSE = re.compile(r"error:|Error|\bld(\.\w+)?: (?!warning)")
_SOURCES = ["CMakeLists.txt", "cmake", "include", "ops", "src"]
_CXX_RUNTIME = "lib/libstdc++.so.6"


class BuildError(RuntimeError):
    """There is no worker for this PyTorch, and none can be built."""


def source_dir() -> Path:
    """The checkout, or the copy of its sources that an installation holds."""
    packages = Path(__file__).resolve().parents[1]
    in_wheel = packages / "opbench_native/share/opbench/source"
    return in_wheel if in_wheel.is_dir() else packages.parent


def own_prefix() -> Path:
    """Where the opbench program of this package is."""
    source = source_dir()
    if source.match("share/opbench/source"):
        return source.parents[2]
    return Path(os.environ.get("OPBENCH_BUILD") or source / "build").resolve()


@functools.cache
def library_dir() -> Path:
    """The folder of a libopbench.so that this process can load. The first call may build it."""
    return find_prefix(own_prefix(), for_this_process=True) / "lib"


def find_prefix(preferred: Path, libtorch: Path | None = None, for_this_process: bool = False) -> Path:
    """A prefix for `libtorch`, which by default is this interpreter's."""
    libtorch = libtorch or installed_libtorch()
    for prefix in _ready_made(preferred, libtorch):
        if not for_this_process or _has_cxx_runtime_of(prefix):
            return prefix
    prefix = _cache_dir() / _name_for(libtorch)
    if not prefix.is_dir():
        try:
            _build(libtorch, prefix)
        except OSError as error:
            raise BuildError(
                f"the worker cannot be built in {prefix.parent}: {error}. OPBENCH_CACHE names another folder"
            ) from error
    return prefix


def installed_libtorch() -> Path:
    """The folder with libtorch's lib/ and include/. For conda's PyTorch that is the environment."""
    found = importlib.util.find_spec("torch")
    for package in (found and found.submodule_search_locations) or []:
        library = Path(package, "lib/libtorch_cpu.so")
        if library.exists():
            has_headers = Path(package, "include/ATen").is_dir()
            return Path(package).resolve() if has_headers else library.resolve().parents[1]
    raise BuildError(
        f"{sys.executable} has no PyTorch. Install torch there, or name a Python that has it with --python"
    )


def _is_built_for(prefix: Path, libtorch: Path) -> bool:
    """cmake/Install.cmake writes the record."""
    library, record = (libtorch / "lib/libtorch_cpu.so").resolve(), prefix / "share/opbench/libtorch.txt"
    built = record.exists() and (prefix / "bin/opbench-worker").exists()
    return built and record.read_bytes() == b"%b\n%d\n" % (bytes(library), library.stat().st_size)


def _ready_made(preferred: Path, libtorch: Path) -> Iterator[Path]:
    # The worker of a bundle is a link into the prefix that its setup built.
    linked = (preferred / "bin/opbench-worker").resolve().parents[1]
    if _is_built_for(linked, libtorch):
        yield linked
    for build in sorted(source_dir().glob("build*")):
        if _is_built_for(build, libtorch) and _is_optimised(build):
            newest = max(file.stat().st_mtime for file in _source_files() if file.suffix in (".h", ".cpp"))
            if (build / "lib/libopbench.so").stat().st_mtime >= newest:
                yield build


def _is_optimised(build: Path) -> bool:
    cache = build / "CMakeCache.txt"
    return cache.exists() and b"\nCMAKE_BUILD_TYPE:STRING=Release\n" in cache.read_bytes()


def _has_cxx_runtime_of(prefix: Path) -> bool:
    """A process holds one libstdc++, and what conda's compiler made cannot run on the system's older one."""
    if not (prefix / _CXX_RUNTIME).exists():
        return True
    needed = (prefix / _CXX_RUNTIME).resolve()
    loaded = re.search(rb"/.*/libstdc\+\+\.so.*", Path("/proc/self/maps").read_bytes())
    if loaded:
        return loaded[0] == bytes(needed)
    ctypes.CDLL(str(needed))
    return True


def _source_files() -> list[Path]:
    roots = [source_dir() / name for name in _SOURCES]
    return sorted(path for root in roots for path in (root, *root.rglob("*")) if path.is_file())


def _cache_dir() -> Path:
    users = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    return Path(os.environ.get("OPBENCH_CACHE") or users / "opbench").absolute()


def _version_of(libtorch: Path) -> str:
    header = libtorch / "include/torch/csrc/api/include/torch/version.h"
    for path in (libtorch / "include/torch/headeronly/version.h", header):
        text = path.read_text() if path.exists() else ""
        if parts := re.findall(r"#define TORCH_VERSION_(?:MAJOR|MINOR|PATCH) (\d+)", text):
            if tuple(map(int, parts)) < _OLDEST_PYTORCH:
                raise BuildError(
                    f"the PyTorch in {libtorch} is {'.'.join(parts)}. opbench needs 2.10 or later"
                )
            return ".".join(parts)
    raise BuildError(f"the PyTorch in {libtorch} lacks its C++ headers, such as {header}")


def _name_for(libtorch: Path) -> str:
    version, library = _version_of(libtorch), (libtorch / "lib/libtorch_cpu.so").resolve()
    # Nightly builds share a version, and hosts of several kinds may share a home folder.
    facts = library, library.stat().st_size, library.stat().st_mtime_ns, os.uname().machine
    digest = hashlib.sha256(repr((facts, os.confstr("CS_GNU_LIBC_VERSION"))).encode())
    source = source_dir()
    for file in _source_files():
        digest.update(bytes(file.relative_to(source)) + b"\0" + file.read_bytes())
    return f"torch-{version}-{digest.hexdigest()[:16]}"


def _say(message: str) -> None:
    print(f"opbench: {message}", file=sys.stderr, flush=True)


def _tool(*names: str) -> str | None:
    """What was installed with opbench comes before PATH, since a system's CMake may be too old."""
    source, packages = source_dir(), own_prefix().parent
    installed_commands = [packages / "../../../bin", Path(sys.executable).parent]
    folders = [packages / "cmake/data/bin", source / ".deps/cpu/bin", source / ".deps/venv/bin"]
    path = os.pathsep.join(map(str, [*folders, *os.get_exec_path(), *installed_commands]))
    return next(filter(None, (shutil.which(name, path=path) for name in names)), None)


def _compiler() -> str:
    """The worker will share the interpreter's libstdc++, so the compiler that goes with that is the first."""
    conda = [f"{sys.base_prefix}/bin/g++"] if Path(sys.base_prefix, "conda-meta").is_dir() else []
    usual = [*conda, "g++", "c++", str(source_dir() / ".deps/cpu/bin/g++")]
    too_old = ""
    for compiler in filter(None, map(shutil.which, [os.environ["CXX"]] if os.environ.get("CXX") else usual)):
        version = subprocess.run([compiler, "-dumpversion"], capture_output=True, text=True).stdout.strip()
        if version.split(".")[0].isdigit() and int(version.split(".")[0]) >= _OLDEST_COMPILER:
            return compiler
        too_old = too_old or f"{compiler} is version {version or 'unknown'}"
    absent = f"{os.environ['CXX']} was not found" if os.environ.get("CXX") else "there is none on PATH"
    raise BuildError(
        f"building the worker needs g++ {_OLDEST_COMPILER} or later, and {too_old or absent}. "
        "Install one, or name it in CXX"
    )


def _compile_jobs() -> int:
    """One for each core, as far as the free memory and the limits of this process's control groups allow."""
    free = re.findall(r"MemAvailable: *(\d+)", Path("/proc/meminfo").read_text())
    room = [1024 * int(kibibytes) for kibibytes in free]
    for line in Path("/proc/self/cgroup").read_text().splitlines():
        _, controllers, group = line.split(":", 2)
        own = Path("/sys/fs/cgroup", controllers, group.lstrip("/"))
        files = [up / name for up in (own, *own.parents) for name in ("memory.max", "memory.limit_in_bytes")]
        limits = [file.read_text().strip() for file in files if os.access(file, os.R_OK)]
        room += [int(limit) for limit in limits if limit.isdigit()]
    cores = int(os.environ.get("CMAKE_BUILD_PARALLEL_LEVEL") or len(os.sched_getaffinity(0)))
    return max(1, min([cores, *(int(size / _BYTES_FOR_A_COMPILE) for size in room)]))


@contextmanager
def _build_folder(prefix: Path) -> Iterator[tuple[Path, int]]:
    """A folder that no other build is using, and the descriptor of its lock.

    The tools inherit the descriptor, so the lock lasts until the last compiler has gone, however this process
    ends. The folder outlives an interrupt, and the next build goes on in it.
    """
    with open(f"{prefix}.lock", "a") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            _say("waiting for another process, which is building the same worker")
            fcntl.flock(lock, fcntl.LOCK_EX)
        except OSError:
            # Some cluster file systems have no locks. Then each process builds, and the first to end wins.
            with tempfile.TemporaryDirectory(dir=prefix.parent) as folder:
                yield Path(folder), lock.fileno()
            return
        yield Path(f"{prefix}.build"), lock.fileno()


def _run(command: Sequence[object], folder: Path, lock: int, log: Path) -> None:
    """Says now and then that the tool is at work, and shows its output only if it fails."""
    # With relative paths, ccache knows a file again in the next folder.
    environment = {"CCACHE_BASEDIR": str(folder), **os.environ, "DESTDIR": ""}
    words, began = list(map(str, command)), time.monotonic()
    with log.open("wb") as output:
        tool = subprocess.Popen(
            words, env=environment, stdin=subprocess.DEVNULL, stdout=output, stderr=output, pass_fds=[lock]
        )
    try:
        while tool.poll() is None:
            try:
                tool.wait(_SECONDS_BETWEEN_NOTICES)
            except subprocess.TimeoutExpired:
                _say(f"still building, after {time.monotonic() - began:.0f} s")
    finally:
        tool.terminate()
        tool.wait()
    if tool.returncode != 0:
        lines = log.read_text(errors="replace").splitlines()
        first = next((index for index, line in enumerate(lines) if _A_CAUSE.search(line)), 0)
        shown = "\n".join(lines[first:][:20])
        raise BuildError(f"the worker could not be built:\n{shown}\nThe whole output is in {log}")
    log.unlink(missing_ok=True)


def _json_headers(folder: Path) -> Path | str:
    """A folder with nlohmann/json alone, since a checkout has it beside the headers of another libtorch."""
    source = source_dir()
    for headers in (
        source / "third-party",
        source / ".deps/cpu/include",
        *source.glob("build*/_deps/*/include"),
    ):
        if (headers / "nlohmann").is_dir():
            shutil.copytree(headers / "nlohmann", folder / "third-party/nlohmann", dirs_exist_ok=True)
            return folder / "third-party"
    return ""


def _build(libtorch: Path, prefix: Path) -> None:
    source, compiler, cmake, driver = source_dir(), _compiler(), _tool("cmake"), _tool("ninja", "make")
    if not cmake or not driver:
        raise BuildError("building the worker needs CMake, and Ninja or make: pip install cmake ninja")
    options: dict[str, object] = {
        "CMAKE_BUILD_TYPE": "Release",
        "CMAKE_CXX_COMPILER": compiler,
        "CMAKE_MAKE_PROGRAM": driver,
        "LIBTORCH_ROOT": libtorch,
        "OPBENCH_CLI": "OFF",
        "OPBENCH_COPY_LIBRARIES": "OFF",
        "OPBENCH_TWO_UNITS": "ON",
        "OPBENCH_PYTHON": sys.executable,
    }
    if (Path(compiler).parents[1] / "conda-meta").is_dir():
        options["CMAKE_PREFIX_PATH"] = Path(compiler).parents[1]
    generator = "Ninja" if Path(driver).name == "ninja" else "Unix Makefiles"

    prefix.parent.mkdir(parents=True, exist_ok=True)
    with _build_folder(prefix) as (folder, lock):
        if prefix.is_dir():
            return
        _say(f"building the worker for PyTorch {_version_of(libtorch)}, which takes a minute or two, once")
        _say(f"it will be kept in {prefix}")
        log = Path(f"{prefix}.log")
        options["OPBENCH_JSON_HEADERS"] = _json_headers(folder)
        definitions = [f"-D{name}={value}" for name, value in options.items()]
        _run([cmake, "--fresh", "-S", source, "-B", folder, "-G", generator, *definitions], folder, lock, log)
        _run([driver, "-C", folder, "-j", _compile_jobs()], folder, lock, log)
        shutil.rmtree(folder / "installed", ignore_errors=True)
        _run([cmake, "--install", folder, "--prefix", folder / "installed"], folder, lock, log)
        try:
            (folder / "installed").rename(prefix)
        except OSError:
            if not prefix.is_dir():
                raise
        shutil.rmtree(folder, ignore_errors=True)


def main() -> int:
    parser = argparse.ArgumentParser(description="Prints the folder of the worker for this Python's PyTorch.")
    parser.add_argument("--prefer", type=Path, default=own_prefix(), help="use this folder if it fits")
    parser.add_argument("--only", type=Path, help="use this folder, and fail if it does not fit")
    parser.add_argument("--libtorch", type=Path, help="a folder with include/ and lib/, in place of PyTorch")
    parser.add_argument("--print-libtorch", action="store_true", help="print that folder, and build nothing")
    flags = parser.parse_args()
    try:
        libtorch = flags.libtorch.resolve() if flags.libtorch else installed_libtorch()
        if flags.only and not _is_built_for(flags.only, libtorch):
            raise BuildError(
                f"the worker in {flags.only} was not built for the PyTorch of {sys.executable}. "
                "Give --python alone, and opbench builds one that is"
            )
        folder = libtorch if flags.print_libtorch else flags.only or find_prefix(flags.prefer, libtorch)
        sys.stdout.buffer.write(bytes(folder) + b"\n")
    except BuildError as error:
        print(error, file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130
    return 0


if __name__ == "__main__":
    sys.exit(main())
