"""Runs opbench with a CUDA worker on the stand-in in tests/gpu/stand_in, whose card.h has these figures."""

import os
from pathlib import Path

import pytest
from conftest import ROOT, Opbench

CUDA_BUILD = Path(os.environ.get("OPBENCH_CUDA_BUILD", ROOT / "build-cuda")).resolve()
CUDA_PYTHON = Path(os.environ.get("OPBENCH_TEST_CUDA_PYTHON", ROOT / ".deps/cuda/bin/python"))
STAND_IN = CUDA_BUILD / "stand-in"
ENVIRONMENT = {"LD_PRELOAD": str(STAND_IN / "libcuda-stand-in.so"), "LD_LIBRARY_PATH": str(STAND_IN)}
needs_stand_in = pytest.mark.skipif(
    not (CUDA_BUILD / "lib/libknown-kernels.so").exists(),
    reason="scripts/test --cuda has not built the stand-in",
)

# Microseconds that each clock adds to a kernel: a launch, its latency and the wake-up; a pair of events.
LAUNCH, HOST_ADDS, EVENTS_ADD = 4, 4 + 3 + 2, 2


def gemm_us(m, n, k, dtype="float32"):
    return 3 + 2 * m * n * k // (16384 if dtype == "float32" else 262144) / 1000


def exactly(microseconds, count=5):
    """Events give float32 milliseconds."""
    return pytest.approx([microseconds / 1000] * count, rel=1e-6)


def by_records(microseconds, count=5):
    """Kineto converts the records' times from the CPU's ticks, by a rate that it measures."""
    return pytest.approx([microseconds / 1000] * count, rel=2e-3, abs=2e-6)


def topics(row):
    """A busy host is real, even when the card is not."""
    return {warning.split(":")[0] for warning in row["warnings"]} - {"busy machine", "backward busy machine"}


class Gpu(Opbench):
    worker = CUDA_BUILD / "bin/opbench-worker"

    def __call__(self, *args, card=None, env=None, **options):
        """`card` holds the stand-in's settings. Commands that start a worker get the CUDA one."""
        settings = {f"STAND_IN_{name}": str(value) for name, value in (card or {}).items()}
        if args[0] not in ("report", "compare"):
            args += ("--worker", self.worker, "--load", CUDA_BUILD / "lib/libknown-kernels.so")
            args += () if "--devices" in args else ("-d", "cuda")
        return super().__call__(*args, env=ENVIRONMENT | settings | (env or {}), **options)

    def call(self, words, *flags, **options):
        """The row of one call, with five samples."""
        self("--op", *words.split(), "-w", 1, "-i", 5, "--output", "out.json", "--force", *flags, **options)
        return self.rows()[-1]

    def known(self, arguments, *flags, **options):
        return self.call(f"known::run float32[1] {arguments}", "--no-grad", *flags, **options)
