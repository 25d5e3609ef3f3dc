"""Each command's help: its layout, and that its examples do what they say."""

import os
import re
import shutil
import subprocess
import sys

import pytest
from cases import QUICK, relus
from conftest import Opbench
from flag_coverage import FLAG, helps_of
from trace_files import ExecutionTrace, Tensor, kineto, span

SBATCH = """#!/bin/sh
for script; do :; done
echo 1
for task in 0 1 2 3 4 5 6 7; do SLURM_ARRAY_TASK_ID=$task sh "$script" 2>&1; done
"""


@pytest.fixture(scope="module")
def helps():
    return helps_of(Opbench.program)


def examples_in(text):
    lines = text.split("\n\n")[1].splitlines()[1:]
    assert all(line.startswith("  # ") for line in lines[::2])
    return [line.strip() for line in lines[1::2]]


def test_each_help_opens_with_examples_and_fits_80_columns(helps):
    assert {(), ("run",), ("trace", "link"), ("completion",)} < set(helps)
    for command, text in helps.items():
        assert text.splitlines()[2] == "Examples:" and examples_in(text), command
        assert [line for line in text.splitlines() if len(line) > 80 or line.endswith(" ")] == []
        flags = re.findall(r"^ {2,6}(-[\w-]+)", text, re.MULTILINE)
        assert len(flags) == len(set(flags)), command


def test_the_short_help_is_the_start_of_the_long_one(opbench, helps):
    start, _, end = opbench("run", "-h").stdout.rpartition("\n\n")
    assert helps["run",].startswith(start) and end == "For every flag: opbench run --help\n"
    assert {"--op", "--device"} < set(re.findall(FLAG, start.partition("Common flags:")[2]))
    assert "--ncu" not in start and "--ncu" in helps["run",]
    assert "--cache cold|warm" in helps["run",] and "--compile [MODE]" in helps["run",]
    assert "Usage: opbench trace link [FLAGS] ET [KINETO]\n" in helps["trace", "link"]


def make_what_the_examples_name(opbench):
    folder = opbench.folder
    sweep = ["-c", opbench.config(relus(4, 5, 6), "sweep.json"), *QUICK]
    opbench(*sweep, "--output", "results.json", "--dump", "before.h5f")
    shutil.copy(folder / "before.h5f", folder / "after.h5f")
    (folder / "nightly").mkdir()
    for name in ["before", "after", *(f"nightly/{night}" for night in range(6))]:
        text = (folder / "results.json").read_text()
        day = name[-1] if name[-1].isdigit() else 0
        (folder / f"{name}.json").write_text(re.sub(r'(?<="start_time":)[^T]*', f'"2026-01-1{day}', text))
    for shard in range(2):
        opbench(*sweep, "--shard", f"{shard}/2", "--output", f"shard_{shard}.json")

    trace = ExecutionTrace()
    call = trace.add("aten::relu(Tensor self)", [Tensor(1, (8,))], [Tensor(2, (8,))])
    trace.write(folder)
    shapes = {"Input_Dims": [[8]], "Input_type": ["float"], "Input_Strides": [[1]], "Concrete_Inputs": [""]}
    for name in ["kineto.json", "other_kineto.json"]:
        kineto(folder, [span("cpu_op", "aten::relu", 10, 5, Record_function_id=call, **shapes)], name)

    python = f'#!/bin/sh\nexec {sys.executable} "$@"\n'
    for name, script in {"sbatch": SBATCH, "old/bin/python": python, "new/bin/python": python}.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(script)
        (folder / name).chmod(0o755)


def quick_and_untimed(example):
    """Few samples, and a threshold that no noise reaches."""
    example = re.sub(r"^opbench (?=-|submit|replay)(\w+ )?", r"\g<0>--max-time 0.01 ", example)
    return re.sub(r"^opbench ab ", r"\g<0>--max-time 0.05 --threshold 100000000% ", example)


def test_the_examples_run(opbench, helps):
    """test_completion.py runs those of `completion`, and the self-test is timed, so it is only parsed."""
    make_what_the_examples_name(opbench)
    env = {**os.environ, "PATH": f"{opbench.folder}:{opbench.program.parent}:{os.environ['PATH']}"}
    examples = {line for text in helps.values() for line in examples_in(text) if "completion" not in line}
    for example in sorted(examples):
        script = example + " --help" if "--self-test" in example else quick_and_untimed(example)
        done = subprocess.run(script, shell=True, cwd=opbench.folder, env=env, capture_output=True, text=True)
        assert done.returncode == 0, f"{example}\n{done.stdout}{done.stderr}"
