"""Proves opbench on a GPU, with no network, and writes one report: FOLDER/report.md.

It runs the self-test, sets opbench's times beside other timers', counts ab's false alarms, times a Triton
kernel and a compiled function, and runs the shipped configs with --check. A step that fails, or runs out of
its share of the time, does not stop the others. The exit status is 1 if any step fell short. Run it with the
Python whose PyTorch the worker was built against.
"""

import argparse
import json
import os
import shlex
import subprocess
import sys
import tempfile
import time
import traceback
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from gpu_peers import CALLS, PEERS, Call

ROOT = Path(__file__).resolve().parents[1]
# The aims.
AGREEMENT, KERNEL_SLACK_US, EVENTS_FROM_US, KERNELS_FROM_US = 0.03, 0.5, 50, 2
FALSE_ALARM_SHARE, CONFIG_SECONDS = 0.01, 60
# What a command that is told to stop gets for writing its results.
GRACE_SECONDS = 3
THREADS_FOR_A_CHECK, CONFIG_BYTES = 4, 16 * 10**9

Row = dict[str, Any]


@dataclass
class Step:
    """One section of the report, and the means to fill it."""

    options: argparse.Namespace
    deadline: float
    lines: list[str] = field(default_factory=list)
    faults: list[str] = field(default_factory=list)

    def run(self, command: Sequence[object], statuses: Sequence[int] = (0,)) -> str:
        """Gives what the command printed, and notes a fault if it fails. Its log goes to commands.log."""
        words = [str(word) for word in command]
        shown, seconds = f"`{shlex.join(words[1:])}`", max(self.deadline - time.monotonic(), 0)
        with tempfile.TemporaryFile("w+") as errors:
            child = subprocess.Popen(words, stdout=subprocess.PIPE, stderr=errors, text=True)
            try:
                printed, in_time = child.communicate(timeout=seconds)[0], True
            except subprocess.TimeoutExpired:
                printed, in_time = stopped(child), False
            errors.seek(0)
            log = errors.read()
        with open(self.options.output / "commands.log", "a") as file:
            file.write(f"$ {shlex.join(words)}\n{log}")
        if not in_time:
            self.faults.append(f"{shown} was stopped after {seconds:.0f} s")
        elif child.returncode not in statuses:
            self.faults.append(f"{shown} exited with {child.returncode}: {' '.join(log.splitlines()[-2:])}")
        return printed

    def opbench(self, *arguments: object, statuses: Sequence[int] = (0,)) -> list[Row]:
        command = [self.options.opbench, *arguments, "-d", self.options.device, "--format=json"]
        rows: list[Row] = json.loads(self.run(command, statuses) or "[]")
        return rows

    def measure(self, name: str, *arguments: object, statuses: Sequence[int] = (0,)) -> list[Row]:
        """The lines of a run's result file, which stays in the folder. A second run adds to it."""
        file = self.options.output / f"{name}.json"
        self.opbench(*arguments, "--resume", file, statuses=statuses)
        return [json.loads(line) for line in file.read_text().splitlines()] if file.exists() else []

    def config_of(self, name: str, calls: Sequence[Call]) -> Path:
        config: dict[str, Any] = {}
        for index, call in enumerate(calls):
            arguments = [{"type": "tensor", "dtype": call.dtype, "shape": shape} for shape in call.shapes]
            entry = {"axes": {"CALL": [index]}, "input": [{"args": arguments}]}
            config.setdefault(f"torch.{call.function}", {"config": []})["config"].append(entry)
        path: Path = self.options.output / f"{name}-config.json"
        path.write_text(json.dumps(config))
        return path

    def table(self, titles: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
        for cells in [titles, ["---"] * len(titles), *rows]:
            self.lines.append("| " + " | ".join(map(cell_text, cells)) + " |")
        self.lines.append("")


def stopped(child: "subprocess.Popen[str]") -> str:
    child.terminate()
    try:
        return child.communicate(timeout=GRACE_SECONDS)[0]
    except subprocess.TimeoutExpired:
        child.kill()
        return ""


def cell_text(value: object) -> str:
    text = "" if value is None else f"{value:.2f}" if isinstance(value, float) else str(value)
    return " ".join(text.replace("|", "\\|").split())


def self_test(step: Step) -> None:
    findings = step.opbench("doctor", "--self-test", statuses=(0, 1))
    step.table(["Check", "Status", "Detail"], [[f["name"], f["status"], f["detail"]] for f in findings])
    step.faults += [f"{f['name']}: {f['detail']}" for f in findings if f["status"] == "failed"]


def aim(ours: float | None, theirs: float | None, from_us: float, slack_us: float = 0) -> str:
    if ours is None or theirs is None:
        return "NOT MEASURED"
    if theirs < from_us:
        return "no aim"
    return "met" if abs(ours - theirs) <= max(AGREEMENT * theirs, slack_us) else "MISSED"


def other_timers(step: Step) -> None:
    flags = ["-c", step.config_of("timers", CALLS), "--no-grad"]

    def medians(name: str, clock: str, *more: str) -> dict[int, float]:
        rows = [row for row in step.measure(name, *flags, f"--metric={clock}", *more) if row.get("stats")]
        return {row["axes"]["CALL"]: row["stats"]["forward"]["median"] * 1e3 for row in rows}

    us: dict[str, dict[int, float]] = {
        "read": medians("flush-read", "device", "--flush=read"),
        "write": medians("flush-write", "device", "--flush=write"),
        "continuous": medians("continuous", "device", "--exec-mode=continuous"),
        "kernel": medians("kernel", "kernel", "--cache=warm"),
    } | {peer: {} for peer in PEERS}
    for line in step.run([sys.executable, ROOT / "bench/gpu_peers.py", step.options.device]).splitlines():
        reply = json.loads(line)
        us[reply["peer"]] = dict(enumerate(reply.get("us", [])))
        step.faults += [f"{reply['peer']}: {reply['error']}"] if "error" in reply else []

    us["ncu"] = {}
    if any(row["name"] == "ncu" and row["status"] == "ok" for row in step.opbench("doctor")):
        # By default ncu locks the clocks, and leaves them so if it is killed.
        arguments = step.options.output / "ncu-arguments.txt"
        arguments.write_text("--metrics gpu__time_duration.sum --clock-control none\n")
        ncu = ["--ncu", "--ncu-args-file", arguments]
        lines = step.measure("ncu", *flags, "--cache=warm", "-w0", "-i0", *ncu)
        calls = {row["key"]: row["axes"]["CALL"] for row in lines if "op_name" in row}
        for seen in (row for row in lines if "kernels" in row):
            us["ncu"][calls[seen["key"]]] = (
                sum(kernel["total_us"] for kernel in seen["kernels"]) / seen["calls"]
            )
    else:
        step.lines += ["ncu was not found, or does not start, so its column is empty.", ""]

    events, kernels = [], []
    for index, call in enumerate(CALLS):
        of = {timer: times.get(index) for timer, times in us.items()}
        by_events = aim(of["write"], of["do_bench"], EVENTS_FROM_US)
        by_records = aim(of["kernel"], of["profiler"], KERNELS_FROM_US, KERNEL_SLACK_US)
        events.append([call, of["read"], of["write"], of["do_bench"], by_events])
        kernels.append(
            [call, of["continuous"], of["Timer"], of["ncu"], of["kernel"], of["profiler"], by_records]
        )
        for what, outcome in [("event", by_events), ("kernel", by_records)]:
            step.faults += [f"{what} time of {call}: {outcome}"] if outcome.isupper() else []
    step.lines += [
        f"Cold, in µs. The aim: with the same flush, within 3% of do_bench above {EVENTS_FROM_US} µs.",
        "",
    ]
    step.table(["Call", "Read flush", "Write flush", "do_bench", "Aim"], events)
    step.lines += [
        f"Warm, in µs. The aim: within 3% or 0.5 µs of the profiler from {KERNELS_FROM_US} µs up.",
        "",
    ]
    step.table(["Call", "Continuous", "Timer", "ncu", "Kernel time", "Profiler", "Aim"], kernels)


def false_alarms(step: Step) -> None:
    calls = [Call("mm", "float16", [[size, size], [size, size]]) for size in range(256, 2049, 256)]
    calls += [Call("add", "float32", [[1 << power], [1 << power]]) for power in range(15, 23)]
    rows = step.opbench("ab", "-c", step.config_of("ab", calls), "--no-grad", "--max-time=2", statuses=(0, 1))
    verdicts = [row.get("verdict") for row in rows]
    names = ["same", "inconclusive", "slower", "faster"]
    step.lines += ["Both sides are the same, so `slower` and `faster` are false alarms.", ""]
    step.table(names, [[verdicts.count(name) for name in names]])
    alarms, judged = verdicts.count("slower") + verdicts.count("faster"), sum(map(verdicts.count, names))
    if alarms > FALSE_ALARM_SHARE * judged or judged < len(calls):
        step.faults.append(f"{alarms} false alarms, with {judged} of {len(calls)} cases judged")


def triton_and_inductor(step: Step) -> None:
    example = ["-c", ROOT / "examples/rms_norm.json", "--no-grad", "--check"]

    def rows_of(*flags: str) -> list[Row]:
        lines = step.measure("python", *example, *flags, statuses=(0, 1))
        return list({line["key"]: line for line in lines if "op_name" in line}.values())

    rows = rows_of()
    # Inductor writes Triton kernels too, and would only fail again, more slowly.
    if rows and all(row["status"] == "ok" for row in rows):
        rows = rows_of("--variant=compiled={compile=true}")
    table = []
    for row in rows:
        name, verdict = row.get("variant") or "eager", row.get("check", {}).get("verdict")
        us = row["stats"]["forward"]["median"] * 1e3 if row.get("stats") else None
        topics = ", ".join(warning.split(":")[0] for warning in row.get("warnings", []))
        table.append([name, row["axes"]["N"], us, row.get("first_call_ms"), verdict, topics])
        if verdict != "passed":
            why = (row.get("error") or str(verdict)).splitlines()[0]
            step.faults.append(f"{name} with N={row['axes']['N']}: {why}")
    step.faults += [] if rows else ["no case ran"]
    step.lines += ["RMS norm from examples/rms_norm.json, checked against the eager function in float64.", ""]
    step.table(["Variant", "N", "µs", "First call, ms", "Check", "Warnings"], table)


def shipped_configs(step: Step) -> None:
    # Checking is mostly the CPU's work on a float64 reference, and times nothing, so several run at once.
    cores = len(os.sched_getaffinity(0))
    jobs = max(cores // THREADS_FOR_A_CHECK, 1)

    def run(name: str, *flags: str) -> list[Row]:
        config = ROOT / f"configs/{name}.json"
        return step.measure(name, "-c", config, f"--threads={cores // jobs}", *flags, statuses=(0, 1))

    seconds = {}
    for name in step.options.configs:
        began = time.monotonic()
        lines = run(name)
        seconds[name] = time.monotonic() - began
    card = lines[0]["sys_info"]["device_facts"] if lines else {}
    room = card["memory_bytes"] // CONFIG_BYTES if card.get("compute_mode") == "default" else 1
    with ThreadPoolExecutor(max(min(jobs, room), 1)) as pool:
        checked = list(pool.map(lambda name: run(name, "--check"), seconds))

    table = []
    for (name, took), lines in zip(seconds.items(), checked, strict=True):
        rows = {line["key"]: line for line in lines if "op_name" in line}.values()
        timed = sum(row["status"] == "ok" for row in rows)
        passed = sum(row.get("check", {}).get("verdict") == "passed" for row in rows)
        topics = sorted({warning.split(":")[0] for row in rows for warning in row["warnings"]})
        table.append([name, len(rows), timed, round(took), passed, ", ".join(topics)])
        if not rows or passed < len(rows) or took > CONFIG_SECONDS:
            step.faults.append(f"{name}: {passed} of {len(rows)} cases passed, and timing took {took:.0f} s")
    step.table(["Config", "Cases", "Timed", "Seconds", "Passed the check", "Warnings"], table)


# Each step may run until that share of the whole time has passed.
STEPS: list[tuple[str, Callable[[Step], None], float]] = [
    ("Self-test", self_test, 0.1),
    ("Beside other timers", other_timers, 0.35),
    ("False alarms of ab", false_alarms, 0.5),
    ("Triton and Inductor", triton_and_inductor, 0.62),
    ("Shipped configs", shipped_configs, 0.98),
]


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    in_bundle, in_checkout = ROOT / "bin/opbench", ROOT / "build-cuda/bin/opbench"
    parser.add_argument("--opbench", type=Path, default=in_bundle if in_bundle.exists() else in_checkout)
    parser.add_argument(
        "-d", "--device", default="cuda:0", type=lambda name: f"cuda:{int(name.partition(':')[2] or 0)}"
    )
    parser.add_argument("-o", "--output", type=Path, default=Path("card-report"), metavar="FOLDER")
    parser.add_argument("--minutes", type=float, default=8, help="the time for all steps [8]")
    shipped = sorted(path.stem for path in (ROOT / "configs").glob("*.json"))
    parser.add_argument("--configs", nargs="+", choices=shipped, default=shipped, help="only these")
    options = parser.parse_args()
    if not options.opbench.exists():
        parser.error(f"{options.opbench} is absent: build it, or give --opbench")
    if options.output.exists():
        parser.error(f"{options.output} exists already: move it, or give another --output")
    return options


def main() -> None:
    options = parse_options()
    options.output.mkdir(parents=True)
    report = options.output / "report.md"
    report.write_text(f"# opbench on {options.device} of {os.uname().nodename}, {time.strftime('%F')}\n")
    began, all_met = time.monotonic(), True
    for title, fill, share in STEPS:
        step = Step(options, deadline=began + 60 * options.minutes * share)
        try:
            fill(step)
        except Exception:
            step.faults.append(traceback.format_exc().strip().splitlines()[-1])
        all_met = all_met and not step.faults
        heading = f"{title}: {'FELL SHORT' if step.faults else 'passed'}"
        with report.open("a") as file:
            print(
                "",
                f"## {heading}",
                "",
                *step.lines,
                *(f"- {fault}" for fault in step.faults),
                sep="\n",
                file=file,
            )
        print(f"{time.monotonic() - began:4.0f} s  {heading}", flush=True)
    print(f"The report is {report}")
    sys.exit(0 if all_met else 1)


if __name__ == "__main__":
    main()
