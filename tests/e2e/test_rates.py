"""A rate counts only the work that a call must do, and a total only what one model does."""

import re
import warnings

import pytest
import torch
from cases import tensor
from made_results import header, row, save

SDPA = "torch.nn.functional.scaled_dot_product_attention"
X = tensor(8, 16)
IMAGE, FILTER = tensor(2, 3, 8, 8), tensor(4, 3, 3, 3)
CONVOLUTION = (2 * 2 * 4 * 6 * 6 * 27, 384 + 108 + 288)


def config_of(cases):
    config = {}
    for name, args, kwargs, *_ in cases:
        entry = {"args": args, "kwargs": kwargs}
        config.setdefault(name, {"config": [{"input": []}]})["config"][0]["input"].append(entry)
    return config


def work(row, which="forward"):
    """The FLOPs, and the bytes in float32s."""
    stats = row["stats"][which]
    return stats.get("flops"), stats.get("bytes") and stats["bytes"] / 4


def test_only_work_that_a_call_must_do_is_counted(opbench):
    integers, keys = tensor(8, 16, dtype="int32"), tensor(1, 2, 64, 8)
    bags = [tensor(2, 4, dtype="int64", values=[0, 0, 0, 5, 0, 0, 0, 0]), tensor(10, 16)]
    cases = [
        # Four queries see 10 pairs and 4 keys.
        (SDPA, [tensor(1, 2, 4, 8), keys, keys], {"is_causal": True}, (2 * 10 * 32, 4 * 64)),
        (SDPA, [tensor(1, 2, 4, 8), keys, keys], {}, (2 * 256 * 32, 2 * 64 + 2 * 1024)),
        ("torch.max_pool2d", [tensor(1, 2, 64, 64), 1, 32], {}, (8, 8 + 8)),
        ("torch.nn.functional.avg_pool2d", [tensor(1, 1, 9, 9), 2, 4], {}, (16, 16 + 4)),
        ("torch.conv2d", [tensor(1, 2, 8, 8), tensor(3, 2, 1, 1)], {"stride": 4}, (48, 8 + 6 + 12)),
        # The indices and one row, and then the bags and what backward needs to know of them.
        ("torch.nn.functional.embedding_bag", bags, {"mode": "sum", "padding_idx": 0}, (16, 16 + 16 + 56)),
        ("torch.nn.functional.linear", [tensor(0, 16), X], {}, (None, None)),
        ("torch.mul", [tensor(0, 1, 1), X], {}, (None, None)),
        ("torch.positive", [X], {}, (None, None)),
        ("torch.conj_physical", [X], {}, (None, None)),
        ("torch.Tensor.conj_physical_", [X], {}, (None, None)),
        ("torch.Tensor.pow_", [X, 1], {}, (None, None)),
        ("torch.Tensor.pow_", [X, 2], {}, (128, 256)),
        ("torch.pow", [X, 1], {}, (None, 256)),
        ("torch.pow", [X, 0], {}, (None, 128)),
        ("torch.Tensor.round_", [integers], {}, (None, None)),
        ("torch.Tensor.round_", [X], {}, (128, 256)),
        ("torch.Tensor.floor_", [integers], {}, (None, None)),
        ("torch.isinf", [integers], {}, (None, 32)),
        ("torch.zeros", [[8, 16]], {"device": "meta"}, (None, None)),
        ("aten::mkldnn_convolution", [IMAGE, FILTER, None, [0, 0], [1, 1], [1, 1], 1], {}, CONVOLUTION),
        ("aten::thnn_conv2d", [IMAGE, FILTER, [3, 3]], {}, CONVOLUTION),
        ("aten::slow_conv_dilated2d", [IMAGE, FILTER, [3, 3]], {}, CONVOLUTION),
        ("aten::slow_conv_transpose2d", [tensor(2, 4, 6, 6), FILTER, [3, 3]], {}, CONVOLUTION),
    ]
    rows = opbench.measure(config_of(cases), "-b")
    for found, (name, *_, right) in zip(rows, cases, strict=True):
        assert (name, work(found)) == (name, right)
    backward = {
        row["op_name"]: work(row, "backward")[0] for row in reversed(rows) if "backward" in row["stats"]
    }
    assert backward[SDPA] == 2 * 10 * 80
    assert backward["torch.nn.functional.embedding_bag"] == 16
    assert backward["aten::mkldnn_convolution"] == backward["aten::thnn_conv2d"] == 2 * CONVOLUTION[0]


class Settling(torch.nn.Module):
    """Makes nine more products in its first calls, or in all later ones."""

    def __init__(self, at_first: bool):
        super().__init__()
        self.at_first, self.calls = at_first, 0

    def forward(self, x):
        self.calls += 1
        for _ in range(10 if (self.calls <= 6) == self.at_first else 1):
            x = x @ x
        return x


def test_a_model_whose_work_changes_gets_the_lesser_count(opbench):
    with warnings.catch_warnings(action="ignore"):
        for at_first in (True, False):
            torch.jit.script(Settling(at_first)).save(opbench.folder / f"{at_first}.pt")
    entry = {"build": [{"args": ["True.pt"]}, {"args": ["False.pt"]}], "input": [{"args": [tensor(4, 4)]}]}
    rows = opbench.measure({"pytorch.model.torchscript": {"config": [entry]}}, "-w", 10)
    assert [work(row)[0] for row in rows] == [128, 128]


def test_stated_work_replaces_the_count_and_is_held_to_the_device(opbench):
    stated = [{}, {"flops": 7, "bytes": 8}, {"flops": 0}, {"flops": 1e15}, {"bytes": 1e15}]
    rows = opbench.measure({"torch.neg": {"config": [{"input": [{"args": [X], **each} for each in stated]}]}})
    assert [work(row) for row in rows[:3]] == [(128, 256), (7, 2), (None, 256)]
    warned = [[text for text in row["warnings"] if text.startswith("impossible rate")] for row in rows]
    assert [len(texts) for texts in warned] == [0, 0, 0, 1, 1]
    assert "FLOP/s is more than one thread can reach, which is at most 384 GFLOP/s" in warned[3][0]


def part(op_name, number, time, count=1, **fields):
    return row(op_name, number, time, count=count) | {"axes": {}} | fields


def totals(opbench, file, *flags):
    return re.findall(r"^Total (.*) in \d+ calls", opbench("report", file, *flags).stdout, re.MULTILINE)


@pytest.fixture
def model(opbench):
    """Two linear layers and a norm in each of two dtypes, and a lookup that has no dtype."""
    rows = [part("lookup", 0, 100)]
    for scale, dtype in [(2, "float32"), (1, "bfloat16")]:
        shared = {"T": dtype, "BYTES": 2 * scale}
        rows += [part("linear", 10 * scale + n, 10 * scale, axes=shared | {"OUT": n}) for n in (1, 2)]
        rows += [part("norm", scale, scale, count=3, axes=shared)]
    return save(opbench, "model.json", header(), *rows)


def test_a_total_adds_a_models_parts_and_not_its_alternatives(opbench, model):
    assert totals(opbench, model) == [
        "forward time with T=float32: 146 ms",
        "forward time with T=bfloat16: 123 ms",
    ]
    assert [text.split(": ")[1] for text in totals(opbench, model, "--filter=linear")] == [
        "40.0 ms",
        "20.0 ms",
    ]
    assert totals(opbench, model, "--filter=axis.T=float32") == ["forward time: 46.0 ms"]

    groups = opbench.json("report", model, "--group=pass")
    assert [(g["alternative"], g["total_ms"], g["share"]) for g in groups] == [
        ("T=float32", 146, 1),
        ("T=bfloat16", 123, 1),
    ]
    assert [g["total_ms"] for g in opbench.json("report", model, "--group=axis.T")] == [100, 46, 23]


def test_an_axis_of_the_command_line_is_an_alternative_however_few_have_it(opbench):
    rows = [part("mm", 0, 10), part("add", 0, 10), *(part("gelu", n, n, axes={"KIND": n}) for n in (1, 2))]
    file = save(opbench, "r.json", header(command=["opbench", "run", "--axis=KIND=1,2"]), *rows)
    assert totals(opbench, file) == ["forward time with KIND=1: 21.0 ms", "forward time with KIND=2: 22.0 ms"]


def test_variants_and_settings_are_alternatives(opbench):
    config = {
        "torch.relu": {"variants": {"abs": "torch.abs"}, "config": [{"input": [{"args": [X], "count": 2}]}]},
        "torch.neg": {"config": [{"input": [{"args": [X], "count": 3}]}]},
    }
    opbench.measure(config, "--set=threads=1,2")
    found = re.findall(
        r"Total forward time with (.*): .* in (\d+) calls", opbench("report", "out.json").stdout
    )
    assert found == [
        (f"variant={name} threads={count}", "5") for name in ("baseline", "abs") for count in (1, 2)
    ]


def test_a_training_steps_total_is_not_called_forward(opbench):
    file = save(opbench, "r.json", header(), part("aten::gelu", 0, 1), part("aten::gelu_backward", 0, 2))
    assert totals(opbench, file) == ["time: 3.00 ms"]


def test_ab_holds_variants_to_their_baselines_work(opbench):
    entries = [{"args": [X], "flops": flops} for flops in (100, 1e15)]
    config = opbench.config({"torch.neg": {"config": [{"input": entries}]}})
    rows = opbench.json(
        "ab", "-c", config, "--variant=torch.abs", "--no-check", "--max-time=0.01", status=None
    )
    assert ["impossible rate" in str(row["warning"]) for row in rows] == [False, True]
