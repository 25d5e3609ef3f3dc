"""How often `opbench ab` raises a false alarm, how often it finds more work, and what it costs.

variants  Python functions at 1 s and a threshold of 1%: an identical variant, and one with 2% more work
timer     torch.utils.benchmark on those same trials, in the same time
scaling   the wall time of 1, 2, 4 and 8 variants
sides     two configs at the defaults: identical, and with 5% more work
builds    the same in workers that are started anew each round, as those of two builds are
large     tensors of 2 to 16 MB at a threshold of 1%, with 2% more work
shipped   norms, attention and convolutions on identical sides, or on those that other flags name
runs      the ratios of unlike kernels, over those from timing each alone in a run
"""

import argparse
import collections
import contextlib
import json
import math
import runpy
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

Row = dict[str, Any]
Shape = list[int | str]

# Bursts of memory traffic and of arithmetic, of random length, on whichever core the scheduler likes.
NOISE = """
import random, time
source, target = bytearray(64 << 20), bytearray(64 << 20)
while True:
    end, copies = time.monotonic() + random.uniform(0.005, 0.2), random.random() < 0.5
    while time.monotonic() < end:
        if copies:
            target[:] = source
    time.sleep(random.uniform(0, 0.05))
"""

# Every function gets a batch of 51, and computes 50 of them or all.
KERNELS = """
import torch
import torch.nn.functional as F

def matmul(x, batch=50): return torch.matmul(x[:batch], x[:batch])
def softmax(x, batch=50): return torch.softmax(x[:batch], -1)
def gelu(x, batch=50): return F.gelu(x[:batch])
def row_sums(x, batch=50): return torch.sum(x[:batch], -1)

def matmul_heavier(x, batch=51): return torch.matmul(x[:batch], x[:batch])
def softmax_heavier(x, batch=51): return torch.softmax(x[:batch], -1)
def gelu_heavier(x, batch=51): return F.gelu(x[:batch])
def row_sums_heavier(x, batch=51): return torch.sum(x[:batch], -1)
"""
# For each kernel, its sizes and the last dimension, which None makes square.
TRIALS = {
    "matmul": ([64, 80, 96], None),
    "softmax": ([16, 24, 32], 256),
    "gelu": ([16, 24, 32], 256),
    "row_sums": ([48, 64, 96], 256),
}
VARIANTS = {"identical": "", "heavier": "_heavier"}
VARIANT_FLAGS = ["--max-time=1", "--no-check", "--no-grad"]
SMALLEST_CHANGE = 0.01


def entry(sizes: list[int], shapes: list[Shape], *rest: object) -> dict[str, Any]:
    tensors = [{"type": "tensor", "dtype": "float32", "shape": shape} for shape in shapes]
    return {"config": [{"axes": {"N": sizes}, "input": [{"args": [*tensors, *rest]}]}]}


def small_cases(batch: int) -> dict[str, Any]:
    """Twelve cases whose work is in proportion to `batch`."""
    return {
        "torch.matmul": entry([32, 64, 128], [[batch, "$N", "$N"]] * 2),
        "aten::softmax.int": entry([16, 64, 256], [[batch, "$N", 256]], -1),
        "aten::gelu": entry([16, 64, 256], [[batch, "$N", 256]]),
        "aten::sum.dim_IntList": entry([64, 256, 1024], [[batch, "$N", 256]], [-1]),
    }


def large_cases(batch: int) -> dict[str, Any]:
    sizes = [10, 20, 40, 80]
    shape: Shape = [batch, "$N", 1024]
    return {"aten::gelu": entry(sizes, [shape]), "aten::softmax.int": entry(sizes, [shape], -1)}


@contextlib.contextmanager
def noisy_neighbour() -> Iterator[None]:
    with subprocess.Popen([sys.executable, "-c", NOISE]) as process:
        try:
            yield
        finally:
            process.kill()


def summary(rows: list[Row]) -> str:
    """The mean ratio shows a bias where the sides are identical, and how much time the added work takes."""
    verdicts = collections.Counter(row["verdict"] for row in rows).most_common()
    counts = ", ".join(f"{count} {name} ({count / len(rows):.1%})" for name, count in verdicts)
    changes = [100 * math.log(row["ratio"]) for row in rows]
    error = statistics.stdev(changes) / math.sqrt(len(rows))
    return (
        f"{len(rows)} comparisons: {counts}; mean change {statistics.mean(changes):+.2f}% ± {2 * error:.2f}%"
    )


class Bench:
    """Each suite yields lines to print."""

    def __init__(self, opbench: str, comparisons: int, flags: list[str], folder: Path) -> None:
        self.opbench, self.comparisons, self.flags, self.folder = opbench, comparisons, flags, folder
        self.kernels = folder / "kernels.py"
        self.kernels.write_text(KERNELS)

    def saved(self, name: str, config: dict[str, Any]) -> str:
        (self.folder / name).write_text(json.dumps(config))
        return str(self.folder / name)

    def ab(self, flags: list[str], at_least: int = 1) -> tuple[list[Row], float]:
        """The rows of as many runs as it takes, and the seconds for each row."""
        command = [self.opbench, "ab", *flags, "-l", "ERROR", *self.flags, "--format", "json"]
        rows: list[Row] = []
        start = time.monotonic()
        while len(rows) < at_least:
            done = subprocess.run(command, stdout=subprocess.PIPE, text=True)
            found = json.loads(done.stdout) if done.returncode in (0, 1) else []
            if not found or any(row["status"] != "ok" for row in found):
                sys.exit(f"opbench ab failed: {done.stdout}")
            rows += found
        return rows, (time.monotonic() - start) / len(rows)

    def variants(self) -> Iterator[str]:
        config = {
            f"kernels.py:{name}": {
                "variants": {variant: f"kernels.py:{name}{suffix}" for variant, suffix in VARIANTS.items()},
                **entry(sizes, [[51, "$N", last or "$N"]]),
            }
            for name, (sizes, last) in TRIALS.items()
        }
        flags = [
            "-c",
            self.saved("variants.json", config),
            f"--threshold={SMALLEST_CHANGE:%}",
            *VARIANT_FLAGS,
        ]
        rows, each = self.ab(flags, len(VARIANTS) * self.comparisons)
        for variant in VARIANTS:
            own = [row for row in rows if row["variant"] == variant]
            yield f"{variant}, {each:.2f} s each: {summary(own)}"

    def timer(self) -> Iterator[str]:
        """Timer gives no verdict, so a ratio of medians beyond the threshold counts as one."""
        import torch
        from torch.utils.benchmark import Timer

        kernels = runpy.run_path(str(self.kernels))
        seconds = len(VARIANTS) / (len(VARIANTS) + 1)

        def median(function: Callable[..., object], x: torch.Tensor) -> float:
            timer = Timer("function(x)", globals={"function": function, "x": x})
            return float(timer.blocked_autorange(min_run_time=seconds).median)

        rows: dict[str, list[Row]] = {variant: [] for variant in VARIANTS}
        while len(rows["identical"]) < self.comparisons:
            for name, size, last in [
                (name, n, last) for name, (sizes, last) in TRIALS.items() for n in sizes
            ]:
                x = torch.rand(51, size, last or size)
                baseline = median(kernels[name], x)
                for variant, suffix in VARIANTS.items():
                    ratio = median(kernels[name + suffix], x) / baseline
                    changed = max(ratio, 1 / ratio) > 1 + SMALLEST_CHANGE
                    verdict = "same" if not changed else "slower" if ratio > 1 else "faster"
                    rows[variant].append({"ratio": ratio, "verdict": verdict})
        for variant in VARIANTS:
            yield f"{variant}: {summary(rows[variant])}"

    def scaling(self) -> Iterator[str]:
        """No verdict closes at a threshold of 0, so each variant takes its whole second."""
        operator = f"{self.kernels}:gelu"
        for count in (1, 2, 4, 8):
            variants = [f"--variant=v{number}={operator}" for number in range(count)]
            _, each = self.ab(
                ["--op", operator, "float32[51,16,256]", *variants, "--threshold=0", *VARIANT_FLAGS]
            )
            yield f"{count} variant(s): {each * count:.1f} s"

    def against(self, a: dict[str, Any], others: dict[str, dict[str, Any]], *flags: str) -> Iterator[str]:
        for name, b in others.items():
            configs = ["-c", self.saved("a.json", a), "--b-config", self.saved("b.json", b)]
            rows, each = self.ab([*configs, *flags], self.comparisons)
            yield f"{name}, {each:.2f} s each: {summary(rows)}"

    def sides(self, *flags: str) -> Iterator[str]:
        return self.against(
            small_cases(20), {"identical": small_cases(20), "5% more": small_cases(21)}, *flags
        )

    def builds(self) -> Iterator[str]:
        return self.sides("--a-env=SIDE=a", "--b-env=SIDE=b")

    def large(self) -> Iterator[str]:
        return self.against(large_cases(50), {"2% more": large_cases(51)}, f"--threshold={SMALLEST_CHANGE:%}")

    def shipped(self) -> Iterator[str]:
        for name in ("norms", "attention", "convolutions"):
            rows, each = self.ab(["-c", name])
            yield f"{name}, {each:.2f} s each: {summary(rows)}"

    def runs(self) -> Iterator[str]:
        """A sum writes little and the others much, so what taking turns does to outputs shows here."""
        flags = ["--axis=N=20,40,80,160", "--op", f"{self.kernels}:row_sums", "float32[51,$N,256]"]
        flags += [f"--variant={name}={self.kernels}:{name}" for name in ("gelu", "softmax")]
        flags += ["--no-grad", "--max-time=0.2"]
        results = str(self.folder / "results.json")
        run = [self.opbench, *flags, "-l", "ERROR", *self.flags, "--force", "--output", results]
        report = [self.opbench, "report", results, "--baseline=variant=baseline", "--format=json"]
        gaps: dict[tuple[str, str], list[float]] = collections.defaultdict(list)
        while sum(map(len, gaps.values())) < self.comparisons:
            subprocess.run(run, stdout=subprocess.DEVNULL, check=True)
            rows = json.loads(subprocess.check_output(report))
            alone = {(row["variant"], row["arguments"]): row["speedup"] for row in rows}
            for row in self.ab([*flags, "--no-check", "--threshold=0"])[0]:
                case = row["variant"], row["arguments"]
                gaps[case].append(row["ratio"] * alone[case])
        for (variant, arguments), found in gaps.items():
            yield f"{variant} of {arguments}: {statistics.median(found):.2f}, the median of {len(found)}"


def main() -> None:
    suites = ["variants", "timer", "scaling", "sides", "builds", "large", "shipped", "runs"]
    parser = argparse.ArgumentParser(
        description=__doc__,
        epilog="Other flags go to opbench ab, and in the suite `runs` to the runs too.",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--opbench", default="build/bin/opbench")
    parser.add_argument("--comparisons", type=int, default=200, help="at least so many for each line")
    parser.add_argument("--machine", nargs="+", choices=["quiet", "noisy"], default=["quiet", "noisy"])
    parser.add_argument("--suite", nargs="+", choices=suites, default=suites[:3])
    args, flags = parser.parse_known_args()
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(args.opbench, args.comparisons, flags, Path(folder))
        for suite in args.suite:
            for machine in args.machine:
                with noisy_neighbour() if machine == "noisy" else contextlib.nullcontext():
                    for line in getattr(bench, suite)():
                        print(f"{suite}, {machine}, {line}", flush=True)


if __name__ == "__main__":
    main()
