"""How many rows of a default run have a warning, over the shipped configs. Run it on a quiet host."""

import argparse
import json
import subprocess
import tempfile
from collections import Counter
from pathlib import Path

CONFIGS = Path(__file__).resolve().parents[1] / "configs"


def topics_by_row(opbench: str, config: str, results: Path) -> list[list[str]]:
    subprocess.run(
        [opbench, "-c", config, "--output", results, "-l", "error"], stdout=subprocess.DEVNULL, check=True
    )
    rows = json.loads(subprocess.check_output([opbench, "report", results, "--format", "json"]))
    return [row["warning"].split(", ") if row["warning"] else [] for row in rows]


def summary(name: str, rows: list[list[str]]) -> str:
    warned = sum(map(bool, rows))
    topics = Counter(topic for row in rows for topic in row).most_common()
    counts = ", ".join(f"{topic} {count}" for topic, count in topics)
    return f"{name:20} {len(rows):5} {warned:7} {warned / len(rows):6.1%}  {counts}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("configs", nargs="*", default=sorted(path.stem for path in CONFIGS.glob("*.json")))
    parser.add_argument("--opbench", default="build/bin/opbench")
    parser.add_argument("--keep", type=Path, help="a folder to leave the result files in")
    args = parser.parse_args()
    print(f"{'config':20} {'rows':>5} {'warned':>7} {'share':>6}  topics")
    every_row = []
    with tempfile.TemporaryDirectory() as scratch:
        for config in args.configs:
            name = Path(config).stem
            rows = topics_by_row(args.opbench, config, (args.keep or Path(scratch)) / f"{name}.json")
            print(summary(name, rows), flush=True)
            every_row += rows
    print(summary("all", every_row))


if __name__ == "__main__":
    main()
