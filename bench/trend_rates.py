"""How often `opbench trend` finds a step, and invents one, in seeded histories of 30 runs with 3% noise."""

import argparse
import json
import math
import random
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path

RUNS = 30
NOISE = 0.03
STEP = 1.1

# The factor on the time of a case in a run, apart from its noise and its own step.
Disturbance = Callable[[int, int], float]


def write_history(
    folder: Path, steps: list[int | None], disturbance: Disturbance, seeded: random.Random
) -> list[Path]:
    """`steps` has, for each case, the first run after its step."""
    usual = [math.exp(seeded.gauss(0, 2)) for _ in steps]
    files = [folder / f"{run}.json" for run in range(RUNS)]
    for run, file in enumerate(files):
        header = {"run_options": {}, "start_time": f"2026-01-{run + 1:02}T02:00:00+0000", "format_version": 1}
        lines: list[object] = [header]
        for case, step in enumerate(steps):
            time = usual[case] * disturbance(case, run) * seeded.lognormvariate(0, NOISE)
            metric = {"forward": {"measure.time": [time * (STEP if step is not None and run >= step else 1)]}}
            lines.append(
                {"op_name": "op", "id": f"{case}|0|0", "key": str(case), "config": {}, "metric": metric}
            )
        file.write_text("".join(json.dumps(line) + "\n" for line in lines))
    return files


def measure(opbench: str, cases: int, disturbance: Disturbance, seeded: random.Random) -> str:
    """A quarter of the cases take a step, anywhere that leaves three runs on both sides."""
    steps = [seeded.randint(3, RUNS - 3) if case % 4 == 0 else None for case in range(cases)]
    with tempfile.TemporaryDirectory() as folder:
        files = write_history(Path(folder), steps, disturbance, seeded)
        done = subprocess.run(
            [opbench, "trend", *map(str, files), "--format", "json"], capture_output=True, check=False
        )
    if done.returncode > 1:
        raise SystemExit(done.stderr.decode())
    rows = json.loads(done.stdout)
    own = [(int(row["key"]), int(Path(row["file"]).stem)) for row in rows if row["scope"] == "own"]
    misses = [(case, abs(run - step)) for case, run in own if (step := steps[case]) is not None]
    stepping = sum(step is not None for step in steps)
    near, exact = (len({case for case, miss in misses if miss <= most}) / stepping for most in (2, 0))
    false = len({case for case, _ in own if steps[case] is None}) / (cases - stepping)
    return f"{near:14.1%} {exact:14.1%} {false:14.2%} {len(rows) - len(own):14}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--opbench", default="build/bin/opbench")
    parser.add_argument("--cases", type=int, default=2400)
    args = parser.parse_args()
    seeded = random.Random(0)
    nights = [seeded.lognormvariate(0, 0.05) for _ in range(RUNS)]
    disturbances: dict[str, Disturbance] = {
        "noise alone": lambda case, run: 1,
        "a run of each case 50% slow": lambda case, run: 1.5 if run == case // 4 % RUNS else 1,
        "whole runs off by 5%": lambda case, run: nights[run],
        "all cases shift by 15%": lambda case, run: 1.15 if run >= RUNS // 2 else 1,
    }
    print(f"{'':28} {'within 2 runs':>14} {'at the run':>14} {'false steps':>14} {'shared shifts':>14}")
    for name, disturbance in disturbances.items():
        print(f"{name:28} {measure(args.opbench, args.cases, disturbance, seeded)}", flush=True)


if __name__ == "__main__":
    main()
