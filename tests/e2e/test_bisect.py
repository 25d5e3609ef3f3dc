"""`opbench ab --bisect` under `git bisect run`. What each commit builds is a stand-in worker."""

import json
import shlex
import shutil
import subprocess

import pytest

CALL = ["--op", "plain", "float32[1]", "--max-time", "0.001"]


@pytest.mark.skipif(not shutil.which("git"), reason="git is not installed")
def test_git_finds_the_slow_commit_past_those_that_do_not_build(opbench, worker):
    repository = opbench.folder / "kernels"
    repository.mkdir()

    def git(*words):
        identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
        done = subprocess.run(["git", *identity, *words], cwd=repository, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    git("init")
    factors = {"start": 1, "tidy": 1.01, "break": None, "mend": 1, "slow down": 1.3, "rename": 1.3}
    for subject, factor in factors.items():
        source = f"#!/bin/sh\n# {subject}\nFACTOR={factor} exec {shlex.quote(str(worker))}\n"
        (repository / "source").write_text(source if factor else "#!/bin/sh\nexit 1\n")
        git("add", "source")
        git("commit", "-m", subject)

    compare = [opbench.program, "ab", "--bisect", *CALL, "--a-worker", worker, "--b-worker", "./built"]
    git("bisect", "start", "HEAD", "HEAD~5")
    git("bisect", "run", "sh", "-c", f"install source built || exit 125; {shlex.join(map(str, compare))}")
    assert git("log", "-1", "--format=%s", "refs/bisect/bad") == "slow down\n"
    assert "] break" in next(line for line in git("bisect", "log").splitlines() if line.startswith("# skip"))


@pytest.mark.parametrize(
    ("flags", "status"),
    [
        (["--b-env", "FACTOR=0.5"], 0),
        (["--b-env", "CRASH=plain"], 125),
        (["--b-worker", "absent"], 125),
        (["--a-env", "SIDE=a", "--b-env", "SCATTER=0.3"], 125),
        (["--threshold", "much"], 128),
        (["-c", "absent.json"], 128),
    ],
)
def test_statuses(opbench, worker, flags, status):
    opbench("ab", "--bisect", *CALL, "--worker", worker, *flags, status=status)


def test_an_open_verdict_says_what_would_close_it(opbench, worker):
    command = ["ab", *CALL, "--worker", worker, "--a-env", "SIDE=a", "--b-env", "SCATTER=0.02"]
    done = opbench(*command, "--output", "ab.json")
    (row,) = json.loads((opbench.folder / "ab.json").read_text())
    assert row["verdict"] == "inconclusive" and row["more_time_ms"] > 0
    assert "more in all would close it: raise --max-time to " in done.stdout
    assert "over 100 times as long" in opbench(*command, "--threshold", "0").stdout
