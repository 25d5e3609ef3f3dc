"""Small traces in PyTorch's formats, written for the tests."""

import itertools
import json
import math
import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

ITEM_SIZES = {"float": 4, "double": 8, "long int": 8, "bool": 1, "c10::BFloat16": 2, "unsigned char": 1}


@dataclass(frozen=True)
class Tensor:
    id: int
    shape: tuple
    dtype: str = "float"
    device: str = "cpu"
    storage: int | None = None
    offset: int = 0
    stride: tuple | None = None


def describe(value):
    """The value, shape, type and strides that a node has for it."""
    if isinstance(value, Tensor):
        stride = value.stride or [math.prod(value.shape[d + 1 :]) for d in range(len(value.shape))]
        storage = value.storage or value.id + 1000
        fields = [
            value.id,
            storage,
            value.offset,
            math.prod(value.shape),
            ITEM_SIZES[value.dtype],
            value.device,
        ]
        return fields, value.shape, f"Tensor({value.dtype})", stride
    if isinstance(value, list):
        values, shapes, types, strides = zip(*map(describe, value), strict=True) if value else [[]] * 4
        return values, shapes, f"GenericList[{','.join(types)}]", strides
    if value is None:
        return "<None>", [], "None", []
    if value in ("cpu", "cuda:0"):
        return value, [], "Device", []
    return value, [], {bool: "Bool", int: "Int", float: "Double", str: "String"}[type(value)], []


def side(values):
    described = [describe(value) for value in values]
    return {
        key: [each[i] for each in described] for i, key in enumerate(["values", "shapes", "types", "strides"])
    }


class ExecutionTrace:
    def __init__(self, pid=7):
        self.pid = pid
        self.nodes = []
        self.ids = itertools.count(1)
        self.add("[pytorch|profiler|execution_trace|process]", parent=1, rf_id=0, tid=0)
        self.add("[pytorch|profiler|execution_trace|thread]", parent=1, rf_id=0)

    def add(self, what, inputs=(), outputs=(), parent=2, **attrs):
        """Adds a label, or an operator if `what` is a schema with no result type. Its rf_id is its id."""
        number = next(self.ids)
        is_op = "::" in what and what.endswith(")")
        attrs = {"rf_id": number, "tid": 1, "op_schema": f"{what} -> Tensor" if is_op else "", **attrs}
        self.nodes.append(
            {
                "id": number,
                "name": what.split("(")[0].split(".")[0] if is_op else what,
                "ctrl_deps": parent,
                "inputs": side(inputs),
                "outputs": side(outputs),
                "attrs": [{"name": name, "type": "", "value": value} for name, value in attrs.items()],
            }
        )
        return number

    def text(self, schema="1.1.1-chakra.0.0.4"):
        nodes = ",\n".join(json.dumps(node) for node in reversed(self.nodes))
        return f'{{"schema": "{schema}", "pid": {self.pid}, "nodes": [\n{nodes}\n], "finish_ts": 1}}'

    def write(self, folder, name="et.json"):
        (folder / name).write_text(self.text())
        return folder / name


def span(category, name, start, duration, tid=1, pid=7, **args):
    """Underscores in the names of `args` stand for spaces."""
    args = {key.replace("_", " "): value for key, value in args.items()}
    return {
        "ph": "X",
        "cat": category,
        "name": name,
        "pid": pid,
        "tid": tid,
        "ts": start,
        "dur": duration,
        "args": args,
    }


def launch(name, at, start, duration, correlation, tid=1, category="kernel", **args):
    """A launch at the time `at`, and the GPU work that it starts."""
    return [
        span("cuda_runtime", "someNewLaunchApi", at, 1, tid, correlation=correlation),
        span(category, name, start, duration, tid=9, pid=0, correlation=correlation, **args),
    ]


def kineto(folder, events, name="kineto.json", **header):
    (folder / name).write_text(json.dumps({**header, "traceEvents": events}, indent=1))
    return folder / name


def run_python(script, folder):
    """Runs a script that records traces, in a process of its own."""
    env = {**os.environ, "PYTHONPATH": str(Path(__file__).resolve().parents[2] / "python")}
    done = subprocess.run([sys.executable, "-c", script], cwd=folder, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def by_name(rows, *fields):
    return {
        row["name"]: row[fields[0]] if len(fields) == 1 else tuple(row[f] for f in fields) for row in rows
    }
