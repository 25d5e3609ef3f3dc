"""What timing Python costs: a tiny call beside timeit, the harness's share of a case, and start-up."""

import argparse
import json
import os
import statistics
import sys
import tempfile
import timeit
from pathlib import Path
from typing import Any

import torch
from commands import cost_of

ROOT = Path(__file__).resolve().parents[1]
CALL_AIM, CASE_AIM_MS, START_AIM = 1.10, 1, 1.15
# Times itself with timeit as it is built, in the worker's own process, for the timing that follows to be set
# against. Two processes differ by more than the aim allows.
SUBJECT = """
import statistics, timeit, torch

def add(x, y):
    return x + y

def add_after_timeit(turn):
    x, y = torch.rand(4, 4), torch.rand(4, 4)
    loop = timeit.Timer("add(x, y)", globals={"add": add, "x": x, "y": y})
    with torch.no_grad(), open(__file__ + ".us", "a") as file:
        print(statistics.median(loop.repeat(20, 1000)) * 1e3, file=file)
    return add
"""
TENSORS = ["float32[4,4]", "float32[4,4]"]
QUIETLY = ["-lerror", "--force", "--no-grad"]


def add(x: torch.Tensor, y: torch.Tensor) -> torch.Tensor:
    return x + y


def report(what: str, value: float, aim: float, unit: str = "x") -> bool:
    print(f"{what}: {value:.2f}{unit}; the aim of {aim}{unit} is {'met' if value <= aim else 'MISSED'}")
    return value <= aim


def report_call(how: str, turns: list[tuple[float, float]]) -> bool:
    ours, bare = (statistics.median(side) for side in zip(*turns, strict=True))
    ratio = statistics.median(a / b for a, b in turns)
    return report(f"4x4 add {how}, {ours:.3f} us against timeit's {bare:.3f} us", ratio, CALL_AIM)


def from_measure(turns: int) -> bool:
    sys.path.insert(0, str(ROOT / "python"))
    import opbench

    x, y = torch.rand(4, 4), torch.rand(4, 4)
    loop = timeit.Timer("add(x, y)", globals={"add": add, "x": x, "y": y})

    def turn() -> tuple[float, float]:
        timings = opbench.measure(add, x, y, exec_mode="continuous", warmup=2, iteration=20)
        return timings.forward.median * 1e3, statistics.median(loop.repeat(20, 1000)) * 1e3

    return report_call("from measure", [turn() for _ in range(turns)])


def from_config(program: Path, subject: Path, turns: int) -> bool:
    output = subject.with_name("out.json")
    call = ["--op", f"{subject}:add_after_timeit($T)", *TENSORS, f"--axis=T=1..{turns}"]
    cost_of(program, *call, "--exec-mode=continuous", "-w2", "-i20", *QUIETLY, f"--output={output}")
    rows: list[Any] = [json.loads(line) for line in output.read_text().splitlines()]
    ours = [row["stats"]["forward"]["median"] * 1e3 for row in rows if "stats" in row]
    bare = map(float, Path(f"{subject}.us").read_text().split())
    return report_call("from a config", list(zip(ours, bare, strict=True)))


def start_and_cases(program: Path, subject: Path, turns: int, cases: int) -> list[bool]:
    def sweep(count: int) -> float:
        call = ["--op", "lambda x, y, n: x + y", *TENSORS, "$N", f"--axis=N=1..{count}"]
        return cost_of(program, *call, "-w1", "-i1", *QUIETLY, f"--output={subject}.json").seconds

    pairs = [(sweep(1), cost_of(sys.executable, "-c", "import torch").seconds) for _ in range(turns)]
    one, bare = (statistics.median(side) for side in zip(*pairs, strict=True))
    each = (sweep(cases + 1) - one) / cases * 1e3
    return [
        report(f"a run of one case, {one:.2f} s against import torch's {bare:.2f} s", one / bare, START_AIM),
        report(f"each of {cases} more cases, all told", each, CASE_AIM_MS, " ms"),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=ROOT / "build")
    parser.add_argument("--quick", action="store_true", help="take about 25 s")
    options = parser.parse_args()
    os.environ["OPBENCH_BUILD"] = str(options.build.resolve())
    program = options.build / "bin/opbench"
    turns, starts, cases = (15, 3, 3000) if options.quick else (101, 15, 20_000)
    with tempfile.TemporaryDirectory() as folder:
        subject = Path(folder, "subject.py")
        subject.write_text(SUBJECT)
        met = [from_measure(turns), from_config(program, subject, turns)]
        met += start_and_cases(program, subject, starts, cases)
    sys.exit(0 if all(met) else 1)


if __name__ == "__main__":
    main()
