"""Sets the steps of real models beside their replays, and beside the weighted sums of their extracted cases.

Usage: PYTHONPATH=python python bench/real_models.py OPBENCH [STEP...]
It needs the package transformers, and downloads SmolLM2-135M and ResNet-50 from Hugging Face.
"""

import importlib
import json
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any

import opbench
import torch

Step = Callable[[], None]

ROUNDS, ITERATIONS = 7, 3
PROMPT_TOKENS, IMAGES = 64, 2
GOAL = 0.15


def autocast(enabled: bool) -> AbstractContextManager[Any]:
    return torch.autocast("cpu", torch.bfloat16) if enabled else nullcontext()


@contextmanager
def decode_step(each_step: bool = False, held_open: bool = False) -> Iterator[Step]:
    models = importlib.import_module("transformers").AutoModelForCausalLM
    model = models.from_pretrained("HuggingFaceTB/SmolLM2-135M-Instruct", dtype=torch.float32).eval()
    prompt = torch.randint(1000, (1, PROMPT_TOKENS))

    def step() -> None:
        with autocast(each_step):
            model(prompt[:, -1:], past_key_values=cache).logits.argmax(-1)
        cache.crop(-1)

    with torch.no_grad(), autocast(held_open):
        with autocast(each_step):
            cache = model(prompt).past_key_values
        yield step


@contextmanager
def training_step() -> Iterator[Step]:
    models = importlib.import_module("transformers").AutoModelForImageClassification
    model = models.from_pretrained("microsoft/resnet-50").train()
    optimizer = torch.optim.SGD(model.parameters(), 1e-4, 0.9)
    images, labels = torch.randn(IMAGES, 3, 224, 224), torch.randint(1000, (IMAGES,))

    def step() -> None:
        optimizer.zero_grad()
        model(images, labels=labels).loss.backward()
        optimizer.step()

    yield step


STEPS: dict[str, Callable[[], AbstractContextManager[Step]]] = {
    "decode_float32": decode_step,
    "decode_autocast_each_step": lambda: decode_step(each_step=True),
    "decode_autocast_held_open": lambda: decode_step(held_open=True),
    "resnet_training": training_step,
}


def timed(step: Step) -> tuple[float, float]:
    """Its milliseconds, and those of them that the kernel spent, which is on page faults."""
    system, start = resource.getrusage(resource.RUSAGE_SELF).ru_stime, time.perf_counter()
    step()
    wall = time.perf_counter() - start
    return 1000 * wall, 1000 * (resource.getrusage(resource.RUSAGE_SELF).ru_stime - system)


def compare(program: str, name: str, step: Step, folder: str) -> None:
    def run(*arguments: str) -> Any:
        done = subprocess.run(
            [program, *arguments, "--format=json"], cwd=folder, capture_output=True, text=True
        )
        if done.returncode != 0:
            sys.exit(done.stderr)
        return json.loads(done.stdout)

    with opbench.record_traces(f"{folder}/traces", steps=4) as recorder:
        for _ in range(5):
            step()
            recorder.step()
    extract = run("trace", "extract", "traces", "-o", "config.json")
    own, replays, retained, sums = [], [], [], []
    few = ["-w", "1", "-i", str(ITERATIONS), "--max-time", "0.01", "--output", "out.json", "--force"]
    # They take turns, so that a drift of the machine's speed touches them all.
    for _ in range(ROUNDS):
        step()
        own += [timed(step) for _ in range(ITERATIONS)]
        replays.append(run("replay", "traces", *few)["time_ms"])
        retained.append(run("replay", "traces", *few, "--malloc=retain")["time_ms"])
        run("-c", "config.json", *few)
        sums.append(run("report", "out.json", "--group", "pass")[0]["total_ms"])

    whole, faults = (statistics.median(column) for column in zip(*own, strict=True))
    recorded = extract["recorded_us"] / 1000
    print(f"{name}: step {whole:.1f} ms, of which page faults {faults:.1f}; recorded {recorded:.1f} ms")
    shares = {each["cause"]: each["us"] / extract["recorded_us"] for each in extract["uncovered"]}
    print(
        f"  {extract['cases']} cases leave out",
        ", ".join(f"{cause} {share:.1%}" for cause, share in shares.items()),
    )
    uncovered = whole * sum(shares.values())
    # A case reuses its memory, and so has no page faults. A replay has those of its own process.
    replay_faults = statistics.median(replays) - statistics.median(retained)
    print(f"  the replay's page faults take {replay_faults:.1f} ms")
    for what, times, named in [
        ("replay", replays, uncovered + faults - replay_faults),
        ("weighted sum", sums, uncovered + faults),
    ]:
        median = statistics.median(times)
        off, still_off = median / whole - 1, (median + named) / whole - 1
        verdict = "within the goal" if abs(off) <= GOAL else "named" if abs(still_off) <= GOAL else "MISSED"
        print(
            f"  {what} {median:.1f} ms, {off:+.1%}; with the named differences {still_off:+.1%}: {verdict}",
            flush=True,
        )


def main() -> None:
    if len(sys.argv) < 2 or not STEPS.keys() >= set(sys.argv[2:]):
        sys.exit(f"{__doc__}The steps: {', '.join(STEPS)}")
    torch.set_num_threads(1)
    for name in sys.argv[2:] or STEPS:
        with STEPS[name]() as step, tempfile.TemporaryDirectory() as folder:
            compare(sys.argv[1], name, step, folder)


if __name__ == "__main__":
    main()
