import json
import os
import shlex
import signal
import subprocess
import sys
from pathlib import Path

import pytest

# A shell's background job ignores Ctrl-C, and so would the tests of it and all that they start.
signal.signal(signal.SIGINT, signal.default_int_handler)

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("OPBENCH_BUILD", ROOT / "build")).resolve()
# For the opbench package too, which some tests use from another folder.
os.environ["OPBENCH_BUILD"] = str(BUILD)


class Opbench:
    """Runs the real program in a scratch folder."""

    root = ROOT
    build = BUILD
    program = BUILD / "bin" / "opbench"
    worker = BUILD / "bin" / "opbench-worker"

    def __init__(self, folder):
        self.folder = folder

    def __call__(self, *args, status=0, env=None, **options):
        done = subprocess.run(
            [self.program, *map(str, args)],
            cwd=self.folder,
            env={**os.environ, **(env or {})},
            capture_output=True,
            text=True,
            timeout=600,
            **options,
        )
        assert status is None or done.returncode == status, done.stdout + done.stderr
        return done

    def json(self, *args, **options):
        return json.loads(self(*args, "--format", "json", **options).stdout)

    def config(self, content, name="config.json"):
        path = self.folder / name
        path.write_text(json.dumps(content, indent=1))
        return path

    def lines(self, name="out.json"):
        return [json.loads(line) for line in (self.folder / name).read_text().splitlines()]

    def rows(self, name="out.json"):
        return [line for line in self.lines(name) if "op_name" in line]

    def measure(self, content, *flags, **options):
        """The rows of a quick run of a config, given as a path or as its content."""
        path = content if isinstance(content, Path) else self.config(content)
        self("-c", path, "-w", 1, "-i", 2, "--output", "out.json", "--force", *flags, **options)
        return self.rows()


@pytest.fixture
def opbench(tmp_path):
    return Opbench(tmp_path)


@pytest.fixture
def worker(opbench):
    """The program of scripted_worker.py, whose times are known."""
    path = opbench.folder / "worker"
    command = [sys.executable, "-SE", str(ROOT / "tests/e2e/scripted_worker.py")]
    path.write_text(f'#!/bin/sh\nexec {shlex.join(command)} "$@"\n')
    path.chmod(0o755)
    return path


@pytest.fixture(scope="session")
def shared():
    """Reference files that other projects wrote. They are kept beside the checkout, not in it."""
    folder = ROOT.parent / "shared"
    if not folder.is_dir():
        pytest.skip("../shared is absent")
    return folder
