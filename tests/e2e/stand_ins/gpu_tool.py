"""Stands in for a GPU profiler, by the name that it is called under, and refuses what that tool refuses.

It runs the real worker with a stand-in for ROCTx, and pretends that each call launched one kernel of 1 µs.
"""

import argparse
import csv
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

KERNEL = 'void gemm<"a", 2>(float*, int)'


def run(child, **options):
    """The ranges as (style, begin, end, name), and a moment within each call, warm-up too."""
    with tempfile.NamedTemporaryFile("r") as log:
        preloaded = f"{os.environ['STAND_IN_ROCTX']} {os.environ.get('LD_PRELOAD', '')}"
        env = {**os.environ, "LD_PRELOAD": preloaded, "STAND_IN_RANGES": log.name}
        subprocess.run(child, env=env, check=True, **options)
        ranges = [line.rstrip("\n").split(" ", 3) for line in log]
    ranges = [(style, int(begin), int(end), name) for style, begin, end, name in ranges]
    calls = [r for r in ranges if r[0] == "pushed" or "|warmup|" in r[3]]
    return ranges, [(begin + end) // 2 for _, begin, end, _ in calls]


def write(path, header, rows):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    with open(path, "w", newline="") as file:
        csv.writer(file).writerows([header.split(), *rows])


def parse(args, flags, values):
    """The options before the `--` that these tools demand, and the child after it."""
    parser = argparse.ArgumentParser(allow_abbrev=False)
    for flag in flags.split():
        parser.add_argument(flag, action="store_true")
    for value in values.split():
        parser.add_argument(value, nargs="+" if value == "--pmc" else None)
    return parser.parse_args(args[: args.index("--")]), args[args.index("--") + 1 :]


def rocprofv3(args):
    options, child = parse(
        args, "--kernel-trace --marker-trace --hip-runtime-trace", "--output-format -d -o --pmc"
    )
    assert options.output_format == "csv" and options.kernel_trace and options.marker_trace
    ranges, moments = run(child)
    prefix = f"{options.d}/{options.o}_"
    times = "Start_Timestamp End_Timestamp"
    write(prefix + "marker_api_trace.csv", f"{times} Function", [r[1:] for r in ranges])
    columns = f"Dispatch_Id Correlation_Id Kernel_Name {times}"
    kernels = [[n, n, KERNEL, moment, moment + 1000] for n, moment in enumerate(moments)]
    write(prefix + "kernel_trace.csv", columns, kernels)
    counters = [[*kernel, name, 64] for kernel in kernels for name in options.pmc or []]
    write(prefix + "counter_collection.csv", columns + " Counter_Name Counter_Value", counters)


def rocprof(args):
    options = {}
    while args[0].startswith("-"):
        option = args.pop(0)
        assert option in ("--stats", "-o", "-i"), f"Wrong option '{option}'"
        options[option] = option == "--stats" or args.pop(0)
    assert options["--stats"] and options["-o"].endswith(".csv")
    _, moments = run(" ".join(f'"{word}"' for word in args), shell=True)
    rows = [[KERNEL + " [clone .kd]", "0x0", 64, moment, moment, moment + 1000] for moment in moments]
    write(options["-o"], "KernelName obj SQ_WAVES DispatchNs BeginNs EndNs", rows)


def compute(args):
    assert args[0] == "profile"
    options, child = parse(args[1:], "--no-roof", "-n -b")
    for _ in range(2):
        _, moments = run(" ".join(child).split())
    rows = [[KERNEL + " (.kd)", moment, moment + 1000] for moment in moments]
    write(f"workloads/{options.n}/MI300/pmc_perf.csv", "Kernel_Name Start_Timestamp End_Timestamp", rows)


def systems(args, prefix):
    _, child = parse(args, "--trace --profile", "")
    assert os.environ[prefix + "_TIME_OUTPUT"] == "OFF"
    ranges, _ = run(child)
    Path(os.environ[prefix + "_OUTPUT_PATH"], "perfetto-trace-1.proto").write_text(json.dumps(ranges))


def ncu(args):
    if args[0] == "-i":
        sys.stdout.write(Path(args[1]).read_text())
        return
    ranges, _ = run(args[args.index("-o") + 2 :])
    cells = [f'7  "<default domain>:{name}:none" ' for style, _, _, name in ranges if style == "pushed"]
    header = [
        "ID",
        "thread Domain:Push/Pop_Range",
        "Kernel Name",
        "gpu__time_duration.sum",
        "dram__bytes.sum",
    ]
    rows = [
        header,
        ["", "", "", "ns", "byte"],
        *([n, cell, KERNEL, 1000, 64] for n, cell in enumerate(cells)),
    ]
    with open(args[args.index("-o") + 1], "w") as report:
        csv.writer(report, quoting=csv.QUOTE_ALL).writerows(rows)


TOOLS = {
    "rocprofv3": rocprofv3,
    "rocprof": rocprof,
    "rocprof-compute": compute,
    "omniperf": compute,
    "rocprof-sys-run": lambda args: systems(args, "ROCPROFSYS"),
    "omnitrace-run": lambda args: systems(args, "OMNITRACE"),
    "ncu": ncu,
}

if __name__ == "__main__":
    name, *arguments = sys.argv[1:]
    if arguments in (["-h"], ["--help"], ["--version"]):
        print(f"Usage: {name} [options]")
        sys.exit(name == "rocprof")
    TOOLS[name](arguments)
