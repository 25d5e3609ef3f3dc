"""Tables on a real pseudo-terminal. tests/report has the rules of wrapping and fitting one by one."""

import contextlib
import os
import pty
import re
import subprocess
import sys
import termios

import pytest
from cases import QUICK, tensor
from made_results import header, row, save
from test_history import history

RED, GREEN = "\x1b[31m", "\x1b[32m"
LONG_NAME = "torch.nn.functional.scaled_dot_product_attention"


def on_terminal(opbench, width, *args, status=0, colour=False, stream="stdout", program=None):
    """What the command prints to a terminal of that width."""
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (24, width))
    env = os.environ | {"TERM": "xterm", "NO_COLOR": "" if colour else "1"}
    command = [program or opbench.program, *map(str, args)]
    streams = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL, stream: theirs}
    process = subprocess.Popen(command, cwd=opbench.folder, env=env, **streams)
    os.close(theirs)
    printed = b""
    with contextlib.suppress(OSError):  # The end of a terminal's output is an error.
        while part := os.read(ours, 65536):
            printed += part
    os.close(ours)
    assert process.wait() == status, printed
    return printed.decode().replace("\r\n", "\n")


def cells(line):
    return re.split(r"  +", line.strip())


def attention(length, causal, time, **fields):
    query = {"type": "tensor", "dtype": "float", "shape": [1, 8, length, 64], "requires_grad": False}
    return row(
        LONG_NAME,
        length + causal,
        time,
        axes={"L": length, "CAUSAL": causal, "T": "float32"},
        config={"build": None, "input": {"args": [query] * 3, "kwargs": {"is_causal": causal}}},
        stats={"forward": {"flops": 2.0**24, "bytes": 1e6}},
        **fields,
    )


@pytest.fixture
def sweep(opbench):
    rows = [attention(128, False, 0.5), attention(128, True, 0.25), attention(512, False, 8)]
    return save(opbench, "a.json", header(), *rows)


def test_axes_name_the_cases_and_what_they_share_is_said_once(opbench, sweep):
    shared, titles, first, *_, foot = on_terminal(opbench, 80, "report", sweep).splitlines()
    assert shared == f"All rows: {LONG_NAME}; T=float32"
    assert cells(titles) == ["id", "L", "CAUSAL", "median", "±", "FLOP/s", "bytes/s"]
    assert cells(first)[:4] == ["0|0|128", "128", "false", "500 µs"]
    assert foot.startswith("No room for: mean, IQR, min, p95.")
    wide = on_terminal(opbench, 120, "report", sweep)
    assert "p95" in wide.splitlines()[1] and "No room" not in wide


def test_a_pipe_keeps_every_column_and_gets_no_colour(opbench, sweep):
    text = opbench("report", sweep, env={"COLUMNS": "40"}).stdout
    assert cells(text.splitlines()[0])[:6] == ["op", "id", "arguments", "median", "±", "mean"]
    assert text.count(LONG_NAME) == 3 and "\x1b" not in text
    assert opbench("report", sweep, "--top", 1, "--columns", "flops").stdout.split() == ["flops", "16777216"]
    for other in ("csv", "json", "markdown"):
        flags = ("report", sweep, "--format", other)
        assert on_terminal(opbench, 40, *flags, colour=True) == opbench(*flags).stdout


def test_columns_that_were_asked_for_are_never_left_out(opbench, sweep):
    assert "p95" in on_terminal(opbench, 60, "report", sweep, "--sort", "p95").split("No room")[0]
    fields = "id,median,mean,min,p95,max,iqr,flops,flops_per_second,bytes_per_second"
    text = on_terminal(opbench, 50, "report", sweep, "--columns", fields, "--top", 1)
    parts = [part.splitlines() for part in text.split("\n\n")]
    assert len(parts) > 1 and all(cells(line)[0] == "0|0|128" for _, line in parts)
    piped = opbench("report", sweep, "--columns", fields, "--top", 1).stdout.splitlines()[1]
    assert [cell for _, line in parts for cell in cells(line)[1:]] == cells(piped)[1:]


def test_arguments_lose_their_clutter_unless_it_tells_cases_apart(opbench):
    def case(size, **options):
        tensor = {"type": "tensor", "dtype": "float", "shape": [size // 2], **options}
        return row("relu", size, 1, axes={}, config={"build": None, "input": {"args": [tensor]}})

    rows = [case(8, requires_grad=False), case(9), case(2, requires_grad=False, stride=[2])]
    lines = on_terminal(opbench, 200, "report", save(opbench, "a.json", header(), *rows)).splitlines()
    assert [cells(line)[1] for line in lines[2:]] == [
        "float32[4]{requires_grad=false}",
        "float32[4]",
        "float32[1]{stride=[2]}",
    ]


def test_verdicts_are_coloured_unless_no_color_is_set(opbench, sweep, worker):
    rows = [attention(128, False, 1), attention(128, True, 0.125), attention(512, False, 8)]
    flags = ("compare", sweep, save(opbench, "b.json", header(), *rows))
    text = on_terminal(opbench, 80, *flags, status=1, colour=True)
    assert f"{RED}slower" in text and f"{GREEN}faster" in text
    assert re.sub(r"\x1b\[\d+m", "", text) == on_terminal(opbench, 80, *flags, status=1)

    flags = ("ab", "--worker", worker, "--max-time", 0.02, "--no-check", "--op", "plain", "float32[1]")
    text = on_terminal(opbench, 120, *flags, "--variant=by_0.5", "--variant=by_2", colour=True)
    assert f"{GREEN} 2.00×" in text and f"{RED}0.500×" in text


def test_ab_says_how_its_sides_differ(opbench, worker):
    flags = ("--worker", worker, "--max-time", 0.02, "--b-threads", 2, "--op", "plain", "float32[1]")
    assert re.search(r"A was measured on .* 1 thread, and B on .* 2 threads", opbench("ab", *flags).stdout)


def test_the_log_obeys_no_color(opbench):
    for colour in (True, False):
        text = on_terminal(opbench, 80, "report", "absent.json", status=2, colour=colour, stream="stderr")
        assert "error" in text and ("\x1b" in text) == colour


def test_a_table_from_python_fits_and_advises_no_pipe(opbench, sweep, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(opbench.root / "python"))
    monkeypatch.setenv("COLUMNS", "")
    code = "import opbench, sys; print(opbench.load(sys.argv[1]))"
    text = on_terminal(opbench, 70, "-c", code, sweep, program=sys.executable)
    assert max(map(len, text.splitlines())) <= 70 and text.endswith("No room for: mean, IQR, min, p95.\n")


def test_ops_keeps_names_whole(opbench):
    text = on_terminal(opbench, 100, "ops", "^torch.bmm$|^torch.nn.Linear$")
    assert "torch.nn.Linear" in text.split()


def test_a_single_change_stays_in_its_row(opbench):
    nights = history(opbench, lambda n, night: 1.2 if n == 3 and night >= 12 else 1)
    text = on_terminal(opbench, 80, "trend", *nights, status=1)
    assert re.search(r"^0\|0\|3 +4.json .* slower", text, re.MULTILINE), text
    assert "previous tags: commit=c11" in text and "scope" not in text
    assert "Over 20 runs, the latest lasting change is a slowdown in 1 of 10 histories" in text


def test_a_topic_is_explained_once_and_errors_have_three_digits(opbench):
    warnings = ["drift: it fell; warm up", "backward drift: it fell; warm up"]
    check = {"verdict": "passed", "relative_error": 5.50968e-07}
    file = save(opbench, "a.json", header(), row("mm", 8, 2, warnings=warnings, check=check))
    text = opbench("report", file).stdout
    assert text.count("it fell") == 1 and "5.51e-07" in text
    assert opbench("report", file, "--filter", "op_name=absent").stdout == ""
    assert "1 row from 1 file to" in opbench("merge", file, "-o", "b.json").stderr


def test_a_run_of_counted_cases_ends_with_its_total(opbench):
    config = opbench.config({"torch.neg": {"config": [{"input": [{"args": [tensor(4)], "count": 1}]}]}})
    assert re.search(r"Total forward time: .* in 1 call\n", opbench("-c", config, *QUICK).stdout)


def test_the_footer_advises_only_on_rows_that_are_shown_but_names_every_mismatch(opbench):
    wrong = row("mul", 2, 0.5, check={"verdict": "mismatch", "reason": "it is off"})
    rows = [row("mm", 8, 2), row("view", 8, 0.001, warnings=["drift: it fell; warm up"]), wrong]
    file = save(opbench, "a.json", header(), *rows)
    for flags in (["--sort", "-median"], ["--group", "op_name", "--sort", "-total"]):
        assert "it fell" in opbench("report", file, *flags).stdout
        text = opbench("report", file, *flags, "--top", 1).stdout
        assert "it fell" not in text and "it is off" in text


@pytest.mark.parametrize("width", [60, 80, 120])
def test_every_table_fits(opbench, sweep, worker, width):
    nights = history(opbench, lambda n, night: 3 if n < 3 and night >= 12 else 1)
    variants = [f"--variant=implementation_{n}=by_{n}" for n in range(2, 7)]
    live = ("ab", "--worker", worker, "--max-time", 0.02, "--no-check", "--op", "plain", "float32[$N]")
    for status, *command in [
        (0, "report", sweep, nights[0]),
        (0, "report", sweep, "--group", "op_name,L"),
        (1, "compare", nights[0], nights[-1]),
        (1, "trend", *nights),
        (0, *live, "--axis", "N=1,2", *variants),
        (0, "-c", opbench.root / "configs/attention.json", "--list"),
    ]:
        text = on_terminal(opbench, width, *command, status=status)
        assert 0 < max(map(len, text.splitlines())) <= width, text
        assert not re.search(r"^ *[nµm]?s\b", text, re.MULTILINE), "a time was parted from its unit"
