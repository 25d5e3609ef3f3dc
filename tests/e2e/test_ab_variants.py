"""`opbench ab` with variants. The stand-in worker's times are exact: see scripted_worker.py."""

import json
import re
from urllib.parse import unquote
from xml.etree import ElementTree

import pytest
from cases import tensor
from pytest import approx
from test_report import drawn


@pytest.fixture
def scripted(worker):
    """Gives the command line for these variants of an operator that takes 1 ms and 2 ms."""

    def command(**variants):
        call = ["--axis", "N=1,2", "--op", "plain", "float32[$N]"]
        flags = [f"--variant={name}={operator}" for name, operator in variants.items()]
        return ["ab", "--worker", worker, "--max-time", 0.02, "--no-check", *call, *flags]

    return command


def cells(table):
    return [
        [" ".join(cell.split()) for cell in line.split("|")[1:-1]]
        for line in table.splitlines()
        if line[:1] == "|"
    ]


def test_rows_and_table_name_only_the_winners_that_are_shown(opbench, scripted):
    command = scripted(quick="by_0.5", mixed="by_0.25_0.501", slow="by_2")
    table = opbench(*command, "--format", "markdown", "--output", "ab.json").stdout
    rows = json.loads((opbench.folder / "ab.json").read_text())
    assert [(row["axis.N"], row["variant"], row["verdict"], row["winner"]) for row in rows] == [
        (1, "quick", "faster", "mixed"),
        (1, "mixed", "faster", "mixed"),
        (1, "slow", "slower", "mixed"),
        (2, "quick", "faster", None),
        (2, "mixed", "faster", None),
        (2, "slow", "slower", None),
    ]
    quick = rows[3]
    assert (quick["op_name"], quick["b_call"]) == ("plain", "by_0.5")
    assert [quick[field] for field in ("a_ms", "b_ms", "ratio", "speedup")] == approx([2, 1, 0.5, 2])
    assert (quick["a_bytes_per_second"], quick["b_bytes_per_second"]) == approx((5e8, 1e9))
    heading, _, one, two, mean, wins = cells(table)
    assert heading == ["case", "baseline", "quick", "mixed", "slow"]
    assert one[:4] == ["N=1", "1.00 ms 1.00 GB/s", "2.00× ±0.0% 2.00 GB/s", "4.00× ±0.0% 4.00 GB/s ★"]
    assert "★" not in "".join(two)
    assert mean == ["geometric mean", "", "2.00×", "2.83×", "0.500×"]
    assert wins == ["wins", "0% (0 of 2)", "0% (0 of 2)", "50% (1 of 2)", "0% (0 of 2)"]
    assert "No output was checked" in table
    assert re.search(r"- Measured on .*, with PyTorch .* and 1 thread\.", table)


def test_a_table_of_one_case_says_that_it_was_checked_and_has_no_standings(opbench):
    flags = ["--op", "torch.exp", "float32[8]", "--variant=same=aten::exp", "--max-time", 0.01]
    table = opbench("ab", *flags, "--output", "ab.md").stdout
    for text in (table, (opbench.folder / "ab.md").read_text()):
        assert "outputs were checked against the baseline's, and passed" in text
        assert "with PyTorch 2." in text and "geometric mean" not in text and "(s)" not in text


def test_the_baseline_wins_where_all_are_slower_and_that_fails_only_strict(opbench, scripted):
    command = scripted(slow="by_2_1")
    assert [row["winner"] for row in opbench.json(*command)] == ["baseline", None]
    table = opbench(*command, "--strict", "--sort=-N", "--top=1", status=1).stdout
    assert re.search(r"N=2 .* 1.00× ±0.0% =", table) and "N=1" not in table and "50% (1 of 2)" in table


def test_a_variant_meets_its_baseline_alone_and_a_crash_costs_its_rows(opbench, scripted):
    command = [*scripted(bad="boom", good="by_0.5"), "-b", "--output", "ab.json"]
    table = opbench(*command, env={"CRASH": "boom"}, status=1).stdout
    rows = json.loads((opbench.folder / "ab.json").read_text())
    outcomes = [(row["pass"], row["variant"], row["status"], row["speedup"], row["winner"]) for row in rows]
    assert outcomes == 2 * [
        (each, *outcome, "good")
        for each in ("forward", "backward")
        for outcome in [("bad", "failed_b", None), ("good", "ok", 2)]
    ]
    assert table.count("FAILED") == 4 and "plain|0|0|0@bad (and 3 more): fails in B" in table
    operators = {}
    for request in opbench.lines("requests.log"):
        if request["kind"] == "stage":
            operators.setdefault(request["pid"], set()).add(request["subject"]["op_name"])
    assert {len(names) for names in operators.values()} == {1}


def test_only_code_of_one_file_and_one_variant_shares_a_process(opbench):
    line = "{0} = lambda x: print(os.getpid(), '{0}', file=open('calls', 'a'), flush=True) or -x\n"
    source = "import os\n" + "".join(map(line.format, ["one", "two", "three", "four"]))
    for file in ("k.py", "other.py"):
        (opbench.folder / file).write_text(source)
    variants = {
        "aten::neg": {"mine": "k.py:one", "yours": "k.py:four"},
        "aten::abs": {"mine": "k.py:two"},
        "aten::exp": {"mine": "other.py:three"},
    }
    cases = [{"input": [{"args": [tensor(4)]}]}]
    opbench.config({name: {"variants": each, "config": cases} for name, each in variants.items()})
    opbench("ab", "-c", "config.json", "--max-time", 0.001, "--no-check")
    called = {}
    for pid, name in map(str.split, (opbench.folder / "calls").read_text().splitlines()):
        called.setdefault(pid, set()).add(name)
    assert {" ".join(sorted(names)) for names in called.values()} == {"one two", "three", "four"}


def test_variants_of_a_config_are_chosen_with_their_cases(opbench, worker):
    cases = [{"input": [{"args": [tensor(1)]}]}]
    variants = {"other": "by_2", "threaded": {"settings": {"threads": 2}}}
    opbench.config({"plain": {"variants": variants, "config": cases}, "lonely": {"config": cases}})
    command = ["ab", "-c", "config.json", "--worker", worker, "--max-time", 0.02, "--no-check"]
    done = opbench(*command, "--format", "json")
    assert [row["b_call"] for row in json.loads(done.stdout)] == ["by_2", "plain threads=2"]
    assert "1 case has no variant" in done.stderr and "wins: baseline 0% (0 of 1)" in done.stderr
    assert not any(line["setup"]["pin"] for line in opbench.lines("requests.log") if line["kind"] == "hello")
    assert [row["variant"] for row in opbench.json(*command, "--filter", "@other")] == ["other"]
    assert "no chosen case has a variant" in opbench(*command, "--filter", "lonely", status=2).stderr


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--b-axis", "N=3,4"], "cannot go with --b-config or --b-axis"),
        (["--set", "threads=1", "--b-threads", "2"], "--b-threads cannot take effect"),
        (["--set", "threads=1", "--a-threads", "2"], "--a-threads cannot take effect"),
        (["--rtol", "0.1"], "--no-check"),
        (["--fast-p", "1"], "--no-check"),
        (["--check"], "--no-check"),
        (["--sort", "M"], "unknown field"),
        (["--a-python", "absent"], "side A: the Python absent is missing"),
        (["--b-python", "absent"], "side B: the Python absent is missing"),
    ],
)
def test_bad_flags_start_no_worker(opbench, scripted, flags, message):
    assert message in opbench(*scripted(other="by_2"), *flags, status=2).stderr
    assert not (opbench.folder / "requests.log").exists()


def test_a_wrong_variant_has_no_speed_in_any_format(opbench):
    variants = {"same": "aten::exp", "<b>wrong": "aten::neg", "typo": "aten::expp"}
    cases = [{"axes": {"N": [64, 128]}, "input": [{"args": [tensor("$N")]}]}]
    alone = {"variants": {"<b>wrong": "aten::neg"}, "config": [{"input": [{"args": [tensor(8)]}]}]}
    opbench.config({"torch.exp": {"variants": variants, "config": cases}, "torch.sin": alone})
    flags = ["-b", "--max-time", 0.05, "--fast-p", "0,1000", "--html", "ab.html", "--output", "ab.json"]
    done = opbench("ab", "-c", "config.json", *flags, "-l", "debug", status=1)
    assert "copies of one prototype" in done.stderr
    rows = json.loads((opbench.folder / "ab.json").read_text())
    same, wrong, typo = ([row for row in rows if row["variant"] == name] for name in variants)
    assert [(row["check"], row["speedup"] * row["ratio"]) for row in same] == [("passed", approx(1))] * 4
    assert [row["bytes"] for row in same if row["pass"] == "forward"] == [512, 1024]
    speeds = ("verdict", "speedup", "ratio", "b_bytes_per_second")
    assert [(row["check"], *(row[field] for field in speeds)) for row in wrong] == [
        ("mismatch", *[None] * 4)
    ] * 6
    assert [row["status"] for row in typo] == ["failed_b"] * 4 and "aten::expp" in typo[0]["note"]
    assert "<b>wrong" not in {row["winner"] for row in rows}
    assert done.stdout.count("MISMATCH") == 6 and "baseline's: 4 of 14 passed" in done.stdout
    assert re.search(r"fast_0 +forward +100% \(2 of 2\) +0% \(0 of 3\) +0% \(0 of 2\)", done.stdout)
    assert re.search(r"fast_1000 +forward +0% \(0 of 2\)", done.stdout)

    page = drawn(opbench, "ab.html")
    sections = ["Wrong results", "Failures", "Standings", "Along each axis", "Other cases", "Cases"]
    assert re.findall(r"<h2>([\w ]+)", page) == sections
    assert page.count('class="badge">MISMATCH') == 6 and "&lt;b&gt;wrong (✕ MISMATCH)" in page
    assert "<b>wrong" not in page and "NaN" not in page and "undefined" not in page


MODEL = """
import os, time, torch
size = 8
class {name}(torch.nn.Module):
    def __init__(self, size):
        super().__init__()
        self.layer = torch.nn.Linear(size, size)
    def forward(self, x):
        {body}
def get_init_inputs(): return [size]
def get_inputs(): return [torch.rand(4, size)]
"""
CANDIDATES = {
    "right": "return x @ self.layer.weight.T + self.layer.bias",
    "wrong": "return x @ self.layer.weight.T",
    "crashing": "os.abort()",
    "hanging": "time.sleep(3600)",
    "sabotaging": "torch.nn.functional.linear = None; return x @ self.layer.weight.T + self.layer.bias",
    "then_plain": "return self.layer(x)",
    "missing": None,
}


def test_each_candidate_of_a_folder_stands_or_falls_alone(opbench):
    for folder in ("problems", "mine"):
        (opbench.folder / folder).mkdir()
    for number, (name, body) in enumerate(CANDIDATES.items()):
        file = f"{number}_{name}.py"
        (opbench.folder / "problems" / file).write_text(
            MODEL.format(name="Model", body="return self.layer(x)")
        )
        if body:
            (opbench.folder / "mine" / file).write_text(MODEL.format(name="ModelNew", body=body))
    flags = ["--max-time", 0.01, "--timeout", 8, "--output", "ab.json"]
    table = opbench("ab", "-c", "problems", "--variant", "mine", *flags, status=1).stdout
    rows = dict(zip(CANDIDATES, json.loads((opbench.folder / "ab.json").read_text()), strict=True))
    assert {name: row["check"] or row["status"] for name, row in rows.items()} == {
        **dict.fromkeys(["right", "sabotaging", "then_plain"], "passed"),
        **dict.fromkeys(["crashing", "hanging", "missing"], "failed_b"),
        "wrong": "mismatch",
    }
    assert rows["right"]["a_first_call_ms"] > 0 and rows["right"]["b_first_call_ms"] > 0
    assert "SIGABRT" in rows["crashing"]["note"] and "--timeout" in rows["hanging"]["note"]
    assert re.search(r"fast_0 +43% \(3 of 7\)", table) and "fast_2" in table


def test_a_chart_is_saved_whole(opbench, scripted):
    opbench(*scripted(quick="by_0.5", slow="by_2"), "--html", "ab.html")
    # The click's file is caught on its way to the download.
    click = """<script>
      const main = document.querySelector("main");
      Blob = class { constructor([text]) { main.textContent = encodeURIComponent(text); } };
      URL.createObjectURL = () => "#";
      HTMLAnchorElement.prototype.click = () => {};
      document.querySelector(".save").click();
    </script>"""
    with open(opbench.folder / "ab.html", "a") as page:
        page.write(click)
    saved = unquote(drawn(opbench, "ab.html").partition("<main>")[2])
    texts = [
        element.text for element in ElementTree.fromstring(saved).iter() if element.tag.endswith("}text")
    ]
    assert texts[0] == "Speedup: plain forward" and texts[-3:] == ["baseline", "quick", "slow"]
    assert "var(" not in saved and saved.count("<circle") == 3 * 2 + 3
