"""Each page's `sh` blocks are run in order. A `console` block needs what tests lack, such as a GPU."""

import os
import re
import subprocess
import sys

import pytest
from conftest import BUILD, ROOT
from flag_coverage import FLAG, flags_of, missing

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(page):
    return re.findall(r"^```sh\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


def untimed(script):
    """A real `slower` exits 1, so comparisons get a threshold that no noise reaches. Failures still do."""
    script = re.sub(r"--threshold[ =][\d.]+%?", "", script)
    return re.sub(r"\bopbench (ab|compare) ", r"\g<0>--threshold 100000000% ", script)


@pytest.mark.parametrize("page", list(filter(blocks, PAGES)), ids=lambda page: page.name)
def test_the_examples_run(page, tmp_path):
    for name in ["configs", "examples", "python", "scripts"]:
        (tmp_path / name).symlink_to(ROOT / name)
    (tmp_path / "build").symlink_to(BUILD)
    env = {
        **os.environ,
        "PATH": f"{BUILD / 'bin'}:{os.environ['PATH']}",
        "PYTHONPATH": "python",
        "OPBENCH_LIBTORCH": "cpu",
    }
    done = subprocess.run(
        ["bash", "-ex", "-c", untimed("".join(blocks(page)))],
        cwd=tmp_path,
        env=env,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout[-2000:] + done.stderr[-4000:]


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!http)([^)#\s]*)#?([^)\s]*)\)", page.read_text()):
        target = page.parent / file if file else page
        assert target.exists() and (not anchor or anchor in anchors(target)), f"{file}#{anchor}"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_no_placeholder_is_left(page):
    assert not re.findall(r"@[A-Z_]+@|\b(?:TODO|TBD|FIXME)\b", page.read_text())


def test_every_flag_is_documented(opbench):
    flags = flags_of(opbench.program)
    assert {"--exec-mode"} in flags and {"--ranks"} in flags
    assert not missing(flags, re.findall(FLAG, "\n".join(page.read_text() for page in PAGES)))


def test_a_flag_that_is_only_named_is_not_tested(opbench):
    """flag_coverage.py makes the check itself, once the whole suite has run."""
    suite = opbench.folder / "suite"
    suite.mkdir()
    command = [str(opbench.program), "report", "--top=1", "--help"]
    (suite / "test_one.py").write_text(
        f"import subprocess\ndef test_one():\n    subprocess.run({command})\n    print('--columns')\n"
    )
    env = {**os.environ, "PYTHONPATH": str(ROOT / "tests/e2e"), "OPBENCH_BUILD": str(BUILD)}
    run = [sys.executable, "-m", "pytest", "-p", "flag_coverage", "--numprocesses=1"]
    done = subprocess.run(run, cwd=suite, env=env, capture_output=True, text=True)
    untested = re.search("No test gave these flags to opbench: (.*)", done.stdout)[1].split()
    assert done.returncode == 1 and "--columns" in untested and "--top" not in untested
