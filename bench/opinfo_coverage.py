"""Measures the share of the calls in PyTorch's own operator tests that run from a config.

Each sample of each OpInfo is run in Python. The calls that succeed there are written as a config, first with
shapes alone and then, for those that failed, with the sample's values. Importing OpInfo needs `expecttest`.

With --check, the calls that run are also checked. PyTorch's operators are honest, so each mismatch is a false
one, or a fault of PyTorch's own.
"""

import argparse
import collections
import contextlib
import itertools
import json
import random
import subprocess
import tempfile
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

LAYOUTS = {torch.sparse_coo: "sparse_coo", torch.sparse_csr: "sparse_csr"}
MOST_VALUES = 5000


@dataclass
class Call:
    name: str
    by_shape: dict[str, Any]
    by_value: dict[str, Any]
    problem: str = ""
    check: dict[str, Any] | None = None


def plain(name: object) -> str:
    return str(name).removeprefix("torch.")


def tensor_argument(tensor: torch.Tensor, with_values: bool) -> dict[str, Any]:
    if tensor.is_nested or (tensor.layout != torch.strided and tensor.layout not in LAYOUTS):
        raise TypeError(f"a config cannot write a tensor of layout {tensor.layout}")
    argument = {"type": "tensor", "dtype": plain(tensor.dtype), "shape": list(tensor.shape)}
    if tensor.layout in LAYOUTS:
        argument["layout"] = LAYOUTS[tensor.layout]
    elif not tensor.is_contiguous():
        argument["stride"] = list(tensor.stride())
    if with_values and tensor.numel() <= MOST_VALUES and not tensor.is_complex():
        values = tensor.detach().to_dense().flatten().tolist()
        argument["values"] = list(map(repr, values)) if tensor.is_floating_point() else values
    return argument


def argument_of(value: object, with_values: bool) -> object:
    if isinstance(value, torch.Tensor):
        return tensor_argument(value, with_values)
    if isinstance(value, list | tuple):
        return [argument_of(item, with_values) for item in value]
    if isinstance(value, complex):
        return {"type": "complex", "value": [value.real, value.imag]}
    if isinstance(value, float):
        return {"type": "double", "value": repr(float(value))}
    if isinstance(value, torch.dtype | torch.layout | torch.memory_format | torch.device):
        return plain(value)
    if value is None or isinstance(value, bool | int | str):
        return value
    raise TypeError(f"a config cannot write a {type(value).__name__}")


class Calls:
    """The distinct calls that have returned."""

    def __init__(self) -> None:
        self.found: dict[str, Call] = {}

    def run(self, name: str, function: Callable[..., Any], args: Any, kwargs: dict[str, Any]) -> Any:
        def entry(with_values: bool) -> dict[str, Any]:
            named = {key: argument_of(value, with_values) for key, value in kwargs.items()}
            return {"args": argument_of(args, with_values), "kwargs": named}

        try:
            call = Call(name, entry(False), entry(True))
        except TypeError as error:
            call = Call(name, {"unwritten": len(self.found)}, {}, str(error))
        result = function(*args, **kwargs)
        self.found.setdefault(json.dumps([name, call.by_shape]), call)
        return result


class Recorder(TorchDispatchMode):
    def __init__(self, calls: Calls) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self.calls = calls

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        return self.calls.run(f"torch.ops.{func}", func, args, kwargs or {})


def samples(dtypes: list[torch.dtype], count: int, share: float, seed: int) -> Iterator[tuple[Any, Any]]:
    from torch.testing._internal.common_methods_invocations import op_db

    info: Any
    chance = random.Random(seed)
    for info, dtype in itertools.product(op_db, dtypes):
        if info.supports_dtype(dtype, "cpu") and chance.random() < share:
            gradients = info.supports_autograd and dtype.is_floating_point
            for sample in itertools.islice(info.sample_inputs("cpu", dtype, requires_grad=gradients), count):
                yield info, sample


def record_dispatcher_calls(calls: Calls, info: Any, sample: Any) -> None:
    """Inference mode shows composite operators whole. Autograd shows their parts, and backward's."""
    with contextlib.suppress(Exception), torch.inference_mode(), Recorder(calls):
        info(sample.input, *sample.args, **sample.kwargs)
    with contextlib.suppress(Exception), Recorder(calls):
        for output in tree_leaves(info(sample.input, *sample.args, **sample.kwargs)):
            if isinstance(output, torch.Tensor) and output.requires_grad:
                torch.autograd.backward(output, torch.ones_like(output), retain_graph=True)


def record_python_call(calls: Calls, info: Any, sample: Any) -> None:
    for prefix, owner in (("torch.", torch), ("torch.Tensor.", torch.Tensor)):
        function: Any = owner
        for part in info.name.split("."):
            function = getattr(function, part, None)
        if callable(function):
            kwargs = {key: value for key, value in sample.kwargs.items() if key != "requires_grad"}
            with contextlib.suppress(Exception):
                calls.run(prefix + info.name, function, (sample.input, *sample.args), kwargs)
            return


def ask_worker(worker: Path, folder: Path, cases: list[dict[str, Any]]) -> list[str]:
    """Every refusal at once, where `opbench -c` would stop at the first few."""
    requests = [{"kind": "hello", "request": {}}, {"kind": "resolve", "request": {"cases": cases}}]
    batch = folder / "batch.jsonl"
    batch.write_text("".join(json.dumps(request) + "\n" for request in requests))
    replies = subprocess.run([worker, batch], capture_output=True, text=True, check=True).stdout
    return list(json.loads(replies.splitlines()[-1])["reply"])


def run_calls(
    calls: list[Call], entry_of: Callable[[Call], dict[str, Any]], program: Path, flags: list[str]
) -> list[Call]:
    """Gives each its problem or its check, and returns those that did not run."""
    for call in calls:
        call.problem = ""
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        cases = [
            {"op_name": call.name, "origin": str(i), "config": {"build": None, "input": entry_of(call)}}
            for i, call in enumerate(calls)
        ]
        for refusal in ask_worker(program.with_name("opbench-worker"), folder, cases):
            index, _, problem = refusal.partition(": ")
            calls[int(index)].problem = problem
        accepted = [call for call in calls if not call.problem]
        if not accepted:
            return calls
        members = (
            f'"{call.name}": {json.dumps({"config": [{"input": [entry_of(call)]}]})}' for call in accepted
        )
        (folder / "config.json").write_text("{" + ",\n".join(members) + "}")
        quick = ["-w", "0", "-i", "1", "--cache", "warm", "--timeout", "20", "-l", "critical"]
        command = [str(program), "-c", "config.json", "--output", "out.json", *quick, *flags]
        subprocess.run(command, cwd=folder, stdout=subprocess.DEVNULL, check=False)
        lines = map(json.loads, (folder / "out.json").read_text().splitlines())
        for call, row in zip(accepted, (line for line in lines if "op_name" in line), strict=True):
            call.problem = "" if row["status"] == "ok" else f"{row['status']}: {row['error']}"
            if attempt := row.get("follow_ups", {}).get("check"):
                call.check = row.get("check", {"verdict": "failed", "reason": attempt.get("error")})
    return [call for call in calls if call.problem]


def print_checks(calls: list[Call], shown: int) -> None:
    checks = [(call, call.check) for call in calls if call.check]
    counts = collections.Counter(check["verdict"] for _, check in checks)
    judged, wrong = counts["passed"] + counts["mismatch"], counts["mismatch"] + counts["failed"]
    print(f"Of {len(checks)} checks: " + ", ".join(f"{count} {name}" for name, count in counts.most_common()))
    print(f"Mismatched or failed: {wrong / len(checks):.2%} of all, {wrong / judged:.2%} of those judged")
    examples = {
        call.name: (call, check) for call, check in checks if check["verdict"] in ("mismatch", "failed")
    }
    by_name = collections.Counter(
        call.name for call, check in checks if check["verdict"] in ("mismatch", "failed")
    )
    for name, count in by_name.most_common(shown):
        call, check = examples[name]
        print(f"  {count:4} {name}: {check['reason']}\n       {json.dumps(call.by_shape)[:400]}")


def print_failures(title: str, failures: list[Call], total: int, shown: int) -> None:
    print(f"{title}: {total - len(failures)} of {total} run ({1 - len(failures) / total:.2%})")
    examples = {call.name: " ".join(call.problem.split())[:200] for call in failures}
    for name, count in collections.Counter(call.name for call in failures).most_common(shown):
        print(f"  {count:4} {name}: {examples[name]}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--opbench", type=Path, default=Path("build/bin/opbench"))
    parser.add_argument("--dtypes", default="float32,int64,complex64")
    parser.add_argument("--samples", type=int, default=10, help="of each operator and dtype")
    parser.add_argument(
        "--python", action="store_true", help="the tests' own Python calls, not the dispatcher's"
    )
    parser.add_argument("--show", type=int, default=10, help="operators that fail most")
    parser.add_argument(
        "--share", type=float, default=1, help="of the operators and dtypes, chosen at random"
    )
    parser.add_argument("--calls", type=int, help="run only this many of the calls, chosen at random")
    parser.add_argument("--seed", type=int, default=0, help="of those choices, and of the inputs")
    parser.add_argument("--check", action="store_true", help="also count the mismatches of opbench --check")
    parser.add_argument("--backward", action="store_true", help="also run the backward pass of each call")
    options = parser.parse_args()
    flags = ["--seed", str(options.seed), *(["-b"] if options.backward else [])]
    flags += ["--check", "-i", "3"] if options.check else []

    warnings.simplefilter("ignore")
    torch.set_num_threads(1)
    calls = Calls()
    record = record_python_call if options.python else record_dispatcher_calls
    dtypes = [getattr(torch, name) for name in options.dtypes.split(",")]
    for info, sample in samples(dtypes, options.samples, options.share, options.seed):
        record(calls, info, sample)
    found = list(calls.found.values())
    if options.calls:
        random.Random(options.seed).shuffle(found)
        del found[options.calls :]
    operators = {call.name for call in found}
    print(f"PyTorch {torch.__version__}: {len(found)} distinct calls of {len(operators)} operators")

    program = options.opbench.resolve()
    unwritten = [call for call in found if call.problem]
    failed = run_calls(
        [call for call in found if not call.problem], lambda call: call.by_shape, program, flags
    )
    print_failures("From shapes alone", unwritten + failed, len(found), options.show)
    failed = run_calls(failed, lambda call: call.by_value, program, flags)
    print_failures("With the sample's values where needed", unwritten + failed, len(found), options.show)
    if options.check:
        print_checks(found, options.show)


if __name__ == "__main__":
    main()
