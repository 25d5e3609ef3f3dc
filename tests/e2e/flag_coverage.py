"""A pytest plugin. A run of the whole suite fails if no passing test gave some flag to the real program.

Naming a flag in a test file is not enough: the command lines that tests really start are recorded. A test
that is skipped, for want of Slurm for example, is credited with the flags in its own source.
"""

import inspect
import os
import re
import subprocess
import sys

import pytest

FLAG = r"(?<![\w-])--?[a-zA-Z][\w-]*"
# The profilers' flags are one family, made by one loop, so one member stands for all.
FAMILY = re.compile(r"--.+-(bin|args-file|warmup|iteration)")

started = []
given = set()


def helps_of(program, *command):
    """The help of a command and of each subcommand, by their words."""
    text = subprocess.run([program, *command, "--help"], capture_output=True, text=True, check=True).stdout
    helps = {command: text}
    for child in re.findall(r"^  (\w+) ", text.partition("\nCommands:")[2].split("\n\n")[0], re.MULTILINE):
        helps |= helps_of(program, *command, child)
    return helps


def flags_of(program):
    """The names of each flag of each command."""
    return {
        frozenset(re.findall(FLAG, names))
        for text in helps_of(program).values()
        for names in re.findall(r"^ {2,6}((?:-[\w-]+(?:, +)?)+)", text, re.MULTILINE)
    }


def missing(flags, words):
    def general(names):
        return {FAMILY.sub(r"--TOOL-\1", name) for name in names}

    known = general(words)
    return sorted("/".join(sorted(names)) for names in flags if not general(names) & known)


def flags_given(argv):
    """Those after the program's name, which may follow a launcher such as `env`."""
    words = [str(word) for word in argv]
    names = [os.path.basename(word) for word in words]
    after = words[names.index("opbench") + 1 :] if "opbench" in names else []
    return {flag[0] for word in after if (flag := re.match(FLAG, word))}


def note_command(event, arguments):
    if event == "subprocess.Popen":
        started.extend(flags_given(arguments[1]))


def pytest_configure():
    sys.addaudithook(note_command)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    """A report carries the flags, also from a parallel worker to the process that ends the session."""
    report = yield
    if report.skipped:
        started.extend(re.findall(FLAG, inspect.getsource(item.function)))
    report.flags_given = sorted(set(started))
    started.clear()
    return report


def pytest_runtest_logreport(report):
    given.update(getattr(report, "flags_given", []))


def pytest_sessionfinish(session):
    config, option = session.config, session.config.option
    chosen = option.file_or_dir or option.keyword or option.markexpr or option.deselect or option.ignore
    if chosen or option.lf or option.collectonly or session.exitstatus or hasattr(config, "workerinput"):
        return
    build = os.environ.get("OPBENCH_BUILD", config.rootpath / "build")
    if untested := missing(flags_of(f"{build}/bin/opbench"), given):
        print(f"\nNo test gave these flags to opbench: {' '.join(untested)}")
        session.exitstatus = pytest.ExitCode.TESTS_FAILED
