"""A config and a command line as a user of PARAM has them. Nothing here needs PARAM's own files."""

import pytest
from test_configs import VALIDATOR

GENERATOR = "PyTorch:DefaultDataGenerator"


def tensor(*shape, **fields):
    return {"dtype": "float", "shape": list(shape), "type": "tensor", **fields}


def typed(kind, value, **fields):
    return {"type": kind, "value": value, **fields}


def integers(*values):
    return [typed("int", value) for value in values]


MATRIX, BATCH, IMAGE = tensor(3, 3), tensor(2, 3, 3), tensor(1, 2, 5, 5)
# As an older PyTorch printed it. Today's `dim` is optional.
OLD_SUM = (
    "aten::sum.dim_IntList(Tensor self, int[1] dim, bool keepdim=False, *, ScalarType? dtype=None) -> Tensor"
)
ADD = "aten::add.Tensor(Tensor self, Tensor other, *, Scalar alpha=1) -> Tensor"
TABLES = [*integers(1, 20, 4, 0), typed("bool", False), typed("str", "fp16")]

# PARAM's operators but for its two large models, each with its build arguments and its inputs.
CALLS = {
    "torch.add": (None, [MATRIX, typed("int", 2.5)]),
    "torch.baddbmm": (None, [BATCH] * 3),
    "torch.bmm": (None, [BATCH] * 2),
    "torch.cat": (None, [typed("genericlist", [MATRIX] * 2), *integers(1)]),
    "torch.matmul": (None, [BATCH, MATRIX]),
    "torch.mean": (None, [MATRIX]),
    "torch.mm": (None, [MATRIX] * 2),
    "torch.mul": (None, [MATRIX, {"type": "double", "value_range": [1, 2]}]),
    "torch.reshape": (None, [MATRIX, typed("tuple", integers(9, -1))]),
    "torch.nn.functional.relu": (None, [MATRIX]),
    "torch.add_": (None, [MATRIX] * 2),
    "torch.clamp_": (None, [MATRIX, typed("float", 0.25), {"type": "none"}]),
    "torch.nn.AdaptiveAvgPool2d": ([typed("tuple", integers(2, 2))], [IMAGE]),
    "torch.nn.Conv2d": (integers(2, 4, 3), [IMAGE]),
    "torch.nn.Dropout": ([typed("float", 0.5)], [MATRIX]),
    "torch.nn.MaxPool2d": (integers(2), [IMAGE]),
    "torch.nn.ReLU": ([], [MATRIX]),
    "torch.nn.Linear": (integers(3, 2), [MATRIX]),
    "aten::add": ([typed("str", ADD)], [MATRIX, MATRIX, *integers(2)]),
    "aten::sum": ([typed("str", OLD_SUM)], [MATRIX, typed("genericlist", integers(0))]),
    "SplitTableBatchedEmbeddingBagsCodegen": (TABLES, integers(8, 3)),
}


def operator(builds, inputs, **iterators):
    config = {"build": [{"args": args} for args in builds], "input": [{"args": args} for args in inputs]}
    return {"input_data_generator": GENERATOR, **iterators, "config": [config]}


def test_each_of_its_operators_runs_and_gives_the_fields_that_it_writes(opbench):
    config = {
        name: operator([] if build is None else [build], [inputs]) for name, (build, inputs) in CALLS.items()
    }
    VALIDATOR.validate(config)
    flags = ["-d", "cpu", "-b", "-w", 2, "-i", 3, "--exec-mode", "discrete", "--cuda-l2-cache", "on"]
    opbench("-c", opbench.config(config), *flags, "-o", "bench")
    [file] = opbench.folder.glob("bench_*_*.json")
    header, rows = opbench.lines(file.name)[0], opbench.rows(file.name)
    expected = {"pass_type": "backward", "op_exec_mode": "discrete", "cuda_l2_cache": True, "iteration": 3}
    assert expected.items() <= header["run_options"].items()
    assert [(row["op_name"], row["status"]) for row in rows] == [(name, "ok") for name in CALLS]
    lengths = {"warmup.time": 2, "warmup.gpu.memory": 2, "measure.time": 3, "measure.gpu.memory": 3}
    for row in rows:
        for which, series in row["metric"].items():
            in_place = which == "backward" and row["op_name"].endswith("_")
            assert {name: len(samples) for name, samples in series.items()} == (
                dict.fromkeys(lengths, 0) if in_place else lengths
            ), row["op_name"]
    assert [row["config"]["input"]["args"] for row in rows[:-1]] == [call[1] for call in CALLS.values()][:-1]


@pytest.mark.parametrize(
    ("flags", "kept"),
    [([], slice(None)), (["-r", "torch.mm|0|0|0_1", "-s", "torch.mm|0|0|1_0"], slice(1, 3))],
)
def test_its_macros_give_its_ids_and_echoes(opbench, flags, kept):
    ranged = [tensor(2, [4, 12, 4], __range__=["shape"]), tensor(-1, 5, __copy__=[{"shape": [0, [0, 1]]}])]
    config = {"torch.mm": operator([], [ranged, [MATRIX] * 2], input_iterator="RangeConfigIterator")}
    rows = opbench.measure(config, "-w", 0, "-i", 0, *flags)
    expected = [(f"0|0|0_{i}", [tensor(2, size), tensor(size, 5)]) for i, size in enumerate([4, 8, 12])]
    expected.append(("0|0|1_0", [MATRIX] * 2))
    assert [(row["id"], row["config"]) for row in rows] == [
        (name, {"build": [], "input": {"args": args}}) for name, args in expected[kept]
    ]
