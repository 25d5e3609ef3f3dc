"""The program in a wheel, and the commands that hand their process over to it or to a worker.

This is apart from the opbench package so that a PYTHONPATH into a checkout cannot shadow it.
"""

import os
import signal
import sys
from pathlib import Path
from typing import NoReturn

PREFIX = Path(__file__).parent
"""Holds the program, headers and configs: the CMAKE_PREFIX_PATH for find_package(opbench)."""


def _become(program: Path) -> NoReturn:
    # Python ignores SIGPIPE, and the program would inherit that.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    os.execv(program, sys.argv)


def opbench() -> NoReturn:
    os.environ["OPBENCH_PYTHON"] = os.environ.get("OPBENCH_PYTHON") or sys.executable
    _become(PREFIX / "bin/opbench")


def worker() -> NoReturn:
    import subprocess

    finder = PREFIX / "share/opbench/source/python/opbench/_native.py"
    found = subprocess.run([sys.executable, finder], stdout=subprocess.PIPE)
    if found.returncode != 0:
        sys.exit(found.returncode)
    _become(Path(os.fsdecode(found.stdout.splitlines()[-1]), "bin/opbench-worker"))
