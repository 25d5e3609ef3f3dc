"""Tab is pressed in real shells, which are set up as `opbench completion --help` says."""

import os
import pty
import re
import shutil
import subprocess
from contextlib import suppress

import pytest
from flag_coverage import helps_of

# What is typed before Tab, and the line after it.
LINES = {
    "opbench repo": "opbench report",
    "opbench trace su": "opbench trace summary",
    "opbench --exec": "opbench --exec-mode",
    "opbench -c x --exec-mode d": "opbench -c x --exec-mode discrete",
    "opbench  report x --format=ma": "opbench report x --format=markdown",
    "opbench trace extract x -d cu": "opbench trace extract x -d cuda",
    "opbench ab -d cu": "opbench ab -d cuda",
    "opbench ab --b-py": "opbench ab --b-python",
    "opbench completion z": "opbench completion zsh",
    "opbench report my_": "opbench report my_results.json",
    "opbench run -c my_": "opbench run -c my_results.json",
    "opbench --resume=my_": "opbench --resume=my_results.json",
    "opbench diff --exec": "opbench diff --exec",
}
SHELLS = {
    "bash": (["--norc", "-i"], "", "~/.bashrc"),
    "zsh": (["-f", "-i"], "autoload compinit; compinit -u -D; bindkey -e", "~/.zshrc"),
    "fish": (["-i"], "set fish_autosuggestion_enabled 0", "config.fish"),
}


def type_into(command, keys, folder, env):
    outside, inside = pty.openpty()
    terminal = {"stdin": inside, "stdout": inside, "stderr": inside}
    with subprocess.Popen(["setsid", "--ctty", *command], cwd=folder, env=env, **terminal):
        os.close(inside)
        os.write(outside, keys.encode())
        # Reading fails once the shell has closed the terminal.
        with suppress(OSError):
            while os.read(outside, 4096):
                pass
    os.close(outside)


@pytest.mark.parametrize("shell", SHELLS)
def test_tab_completes_commands_flags_choices_and_files(opbench, shell):
    if not shutil.which(shell):
        pytest.skip(f"{shell} is not installed")
    flags, setup, startup_file = SHELLS[shell]
    load = re.search(f"{startup_file}.*\n +(.*)", opbench("completion", "--help").stdout)[1]
    (opbench.folder / "my_results.json").touch()
    # Ctrl-A goes to the start of the line, to make it an argument of echo.
    keys = [setup, load, *(f"{line}\t\x01echo >>lines " for line in LINES), "exit\n"]
    env = {**os.environ, "PATH": f"{opbench.program.parent}:{os.environ['PATH']}", "TERM": "dumb"}
    type_into(
        ["timeout", "--foreground", "-sKILL", "120", shell, *flags],
        "\n".join(keys),
        opbench.folder,
        env | {"HOME": str(opbench.folder)},
    )
    assert (opbench.folder / "lines").read_text().splitlines() == list(LINES.values())


def test_the_flags_offered_are_those_of_the_help(opbench):
    for command, text in helps_of(opbench.program).items():
        offered = opbench("__complete", " ".join(["opbench", *command, "-"])).stdout.splitlines()
        shown = ", ".join(re.findall(r"^ {2,6}((?:-[\w-]+(?:, )?)+)", text, re.MULTILINE)).split(", ")
        names = {line.split("\t")[0] for line in offered}
        assert names == set(shown) if command else names > set(shown), command


@pytest.mark.parametrize(
    "line", ["", " ", "opbench", "opbench =", "opbench --=", "opbench - ", "opbench submit -- --"]
)
def test_an_odd_line_gets_no_offer(opbench, line):
    done = opbench("__complete", line)
    assert done.stdout + done.stderr == ""


def test_another_shell_is_refused(opbench):
    assert "bash,fish,zsh" in opbench("completion", "tcsh", status=2).stderr
