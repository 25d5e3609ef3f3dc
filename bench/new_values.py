"""What new values for every call add to a default run of the shipped configs. bench-timing has the rest."""

import argparse
import tempfile
from pathlib import Path

from commands import cost_of

CONFIGS = Path(__file__).resolve().parents[1] / "configs"
AIM = 1.25


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--program", type=Path, default=Path("build/bin/opbench"))
    parser.add_argument("--against", type=Path, help="another opbench [this one, with --same-values]")
    parser.add_argument("--configs", default="*", help="a pattern of their names, for a shorter run")
    parser.add_argument("--turns", type=int, default=2)
    options = parser.parse_args()
    sides = [[options.program], [options.against] if options.against else [options.program, "--same-values"]]

    totals = [0.0, 0.0]
    with tempfile.TemporaryDirectory() as folder:
        for config in sorted(CONFIGS.glob(f"{options.configs}.json")):
            flags = [f"-c{config}", "-lerror", "--force", f"--output={folder}/out.json"]
            seconds = [0.0, 0.0]
            for turn in range(options.turns):
                for side in (turn % 2, 1 - turn % 2):
                    seconds[side] += cost_of(*sides[side], *flags).seconds / options.turns
            totals = [total + part for total, part in zip(totals, seconds, strict=True)]
            new, same = seconds
            print(f"{config.stem:20}{new:6.1f} s with new values, {same:6.1f} s without: {new / same:.2f}x")
    new, same = totals
    print(
        f"{'all':20}{new:6.1f} s with new values, {same:6.1f} s without: {new / same:.2f}x; the aim is {AIM}"
    )


if __name__ == "__main__":
    main()
