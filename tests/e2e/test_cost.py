import pytest
import torch
import torch.nn.functional as F
from test_check import PLANTED, calls, tensor
from torch.utils import flop_counter

SDPA = "torch.nn.functional.scaled_dot_product_attention"
QKV = [tensor(2, 4, 16, 8), tensor(2, 4, 24, 8), tensor(2, 4, 24, 8)]


def frozen(*shape):
    return tensor(*shape, requires_grad=False)


def config_of(cases):
    config = {}
    for name, args, *_ in cases:
        config.setdefault(name, calls())["config"][0]["input"].append({"args": args})
    return config


def costs(row, field):
    return tuple(row["stats"].get(name, {}).get(field) for name in ("forward", "backward"))


def made(value):
    if isinstance(value, dict):
        return torch.rand(value["shape"], requires_grad=value.get("requires_grad", True))
    return [made(item) for item in value] if isinstance(value, list) else value


def counted(function, args):
    """The counter knows the GPU kernels of attention, so it is given the same formulas for the CPU's."""
    aten = torch.ops.aten
    forward, backward = flop_counter.sdpa_flop_count, flop_counter.sdpa_backward_flop_count
    mapping = {
        aten._scaled_dot_product_flash_attention_for_cpu: lambda *shapes, **_: forward(*shapes[:3]),
        aten._scaled_dot_product_flash_attention_for_cpu_backward: lambda *shapes, **_: backward(*shapes[:4]),
    }
    with flop_counter.FlopCounterMode(display=False, custom_mapping=mapping) as counter:
        output = function(*made(args))
        first = counter.get_total_flops()
        (output[0] if isinstance(output, tuple) else output).sum().backward()
        return first, counter.get_total_flops() - first


@pytest.mark.parametrize("flags", [(), ("--exec-mode", "continuous")], ids=["watched", "run_again"])
def test_flops_equal_pytorchs_counter(opbench, flags):
    image = tensor(2, 6, 11, 9)
    cases = [
        ("torch.mm", [tensor(5, 7), tensor(7, 3)], torch.mm),
        ("torch.mm", [frozen(5, 7), tensor(7, 3)], torch.mm),
        ("torch.matmul", [tensor(2, 1, 5, 7), tensor(3, 7, 4)], torch.matmul),
        ("torch.matmul", [tensor(6, 5, 7), tensor(7, 4)], torch.matmul),
        ("torch.baddbmm", [tensor(5, 3), tensor(2, 5, 7), tensor(2, 7, 3)], torch.baddbmm),
        ("torch.einsum", ["bij,bkj->bik", [tensor(2, 3, 4), tensor(2, 5, 4)]], torch.einsum),
        ("torch.nn.functional.linear", [tensor(2, 5, 7), tensor(3, 7), tensor(3)], F.linear),
        ("torch.conv1d", [tensor(2, 3, 20), tensor(4, 3, 5)], F.conv1d),
        ("torch.conv2d", [image, tensor(4, 6, 3, 3), tensor(4), 2, 1], F.conv2d),
        ("torch.conv2d", [image, frozen(6, 1, 3, 3), None, 1, 1, 1, 6], F.conv2d),
        ("torch.conv3d", [frozen(1, 2, 5, 5, 5), tensor(3, 2, 2, 2, 2)], F.conv3d),
        ("torch.conv_transpose2d", [image, tensor(6, 4, 3, 3), None, 2], F.conv_transpose2d),
        (SDPA, QKV, F.scaled_dot_product_attention),
        (SDPA, [*QKV[:2], tensor(2, 4, 24, 4)], F.scaled_dot_product_attention),
    ]
    modules = {
        "Linear": ([7, 3], [tensor(5, 7)]),
        "Conv2d": ([6, 4, 3], [image]),
        "MultiheadAttention": ([8, 2], [tensor(5, 2, 8)] * 3),
        "TransformerEncoderLayer": ([8, 2, 32, 0.0], [tensor(5, 2, 8)]),
    }
    config = config_of(cases)
    for name, (build, args) in modules.items():
        config[f"torch.nn.{name}"] = calls(args, build=[{"args": build}])
        cases.append((name, args, getattr(torch.nn, name)(*build)))
    rows = opbench.measure(config, "-b", *flags)
    assert [costs(row, "flops") for row in rows] == [counted(function, args) for _, args, function in cases]


def test_formulas_that_the_counter_lacks(opbench):
    x, n = tensor(8, 16), 128
    indices = tensor(4, dtype="int64", values=[3, 3, 3, 7])
    bags = [indices, tensor(100, 16), tensor(2, dtype="int64", values=[0, 2])]
    depthwise = [tensor(1, 4, 5, 5), tensor(4, 1, 3, 3), None, 1, 0, 1, 4]
    # The forward and backward FLOPs, then the forward and backward bytes in float32s.
    cases = [
        ("torch.mm", [x, tensor(16, 2)], (512, 1024), (n + 32 + 16, 16 + 2 * (n + 32))),
        ("torch.mv", [frozen(8, 16), tensor(16)], (256, 256), (n + 16 + 8, n + 16 + 8)),
        ("torch.conv2d", depthwise, (648, 1296), (100 + 36 + 36, 36 + 2 * (100 + 36))),
        ("torch.mul", [x, tensor(16)], (n, 3 * n), (2 * n + 16, n + 2 * (n + 16))),
        ("torch.mul", [x, 2.0], (n, n), (2 * n, 2 * n)),
        ("torch.add", [x, tensor(8, 16, stride=[0, 1])], (n, None), (2 * n + 16, None)),
        ("torch.add_", [x, x], (n, None), (3 * n, None)),
        ("torch.relu", [x], (n, n), (2 * n, 3 * n)),
        ("torch.sum", [x, 1], (n, None), (n + 8, None)),
        ("torch.softmax", [x, 1], (5 * n, 4 * n), (2 * n, 3 * n)),
        ("torch.layer_norm", [x, [16]], (7 * n, 13 * n), (2 * n, 3 * n + 16)),
        (
            "torch.nn.functional.embedding",
            [indices, tensor(100, 16)],
            (None, 64),
            (8 + 32 + 64, 64 + 8 + 1600),
        ),
        ("torch.index_select", [x, 0, indices], (None, 64), (8 + 32 + 64, 64 + 8 + n)),
        ("torch.Tensor.index_add_", [x, 0, indices, tensor(4, 16)], (64, None), (2 * 32 + 8 + 64, None)),
        ("torch.cat", [[x, x]], (None, None), (4 * n, None)),
        ("torch.reshape", [x, [-1]], (None, None), (None, None)),
        ("torch.equal", [x, x], (None, None), (None, None)),
        ("torch.constant_pad_nd", [frozen(8, 16), [0, 1, 0, -6]], (None, None), (32 + 34, None)),
        ("torch.tril", [frozen(4, 4)], (None, None), (10 + 16, None)),
        ("torch.triu", [frozen(4, 4), 1], (None, None), (6 + 16, None)),
        ("torch.Tensor.tril_", [x], (None, None), (None, None)),
        ("torch.sort", [x], (None, None), (None, None)),
        ("torch.linalg.inv", [tensor(4, 4)], (None, None), (None, None)),
        ("planted::wrong_gradient", [x, 0.0], (None, None), (None, None)),
    ]
    *rows, bag = opbench.measure(
        config_of([*cases, ("torch.nn.functional.embedding_bag", bags)]), "-b", *PLANTED
    )
    for row, (name, _, flops, floats) in zip(rows, cases, strict=True):
        assert (name, costs(row, "flops")) == (name, flops)
        assert (name, costs(row, "bytes")) == (name, tuple(count and 4 * count for count in floats))
    assert costs(bag, "flops") == (64, 64)


def test_a_factor_of_zero_leaves_its_term_out(opbench):
    inputs = [
        {"args": [tensor(4, 4), tensor(4, 2), tensor(2, 4)], "kwargs": {name: 0}}
        for name in ["beta", "alpha"]
    ]
    rows = opbench.measure({"torch.addmm": {"config": [{"input": inputs}]}})
    assert [costs(row, "bytes")[0] for row in rows] == [4 * (8 + 8 + 16), None]


def test_taps_on_padding_need_not_be_computed(opbench):
    image, weight = tensor(1, 1, 7, 6), tensor(1, 1, 3, 4)
    cases = [
        ("torch.conv2d", [image, weight, None, [2, 1], [3, 2], [2, 1]], F.conv2d),
        ("torch.conv_transpose2d", [image, weight, None, 3, 2, 1], F.conv_transpose2d),
    ]
    for row, (_, args, function) in zip(opbench.measure(config_of(cases)), cases, strict=True):
        taps = function(torch.ones(image["shape"]), torch.ones(weight["shape"]), *args[2:]).sum().item()
        assert row["stats"]["forward"]["unmasked_flops"] == pytest.approx(2 * taps)


def test_costs_do_not_depend_on_how_calls_are_made(opbench):
    config = {"torch.mm": calls([tensor(8, 16), tensor(16, 2)])}
    for flags in (("--rotate", 3), ("--exec-mode", "continuous_events")):
        (row,) = opbench.measure(config, "-b", *flags)
        assert (costs(row, "flops"), costs(row, "bytes")) == ((512, 1024), (704, 1344))


def test_roofline_rows_follow_from_the_probes(opbench):
    config = {
        SDPA: calls([*[tensor(1, 1, 512, 64)] * 3, None, 0.0, True]),
        "torch.neg": calls([tensor(1 << 16)]),
        "torch.sort": calls([tensor(8)]),
    }
    attention, neg, sort = opbench.measure(config, "--roofline", "--cache", "warm")
    probes = [line for line in opbench.lines() if "roofline_probe" in line]
    compute = [probe for probe in probes if probe["resource"] == "compute"]
    assert {probe["roofline_probe"].split()[0] for probe in compute} == {"aten::mm", "aten::conv2d"}
    peak = max(probe["flops_per_second"] for probe in compute)

    limit = attention["roofline"]["forward"]
    assert (limit["bound"], limit["dtype"], limit["flops_per_second"]) == ("compute", "float32", peak)
    assert limit["limit_ms"] == pytest.approx(1e3 * 4 * 64 * (512 * 513 / 2) / peak)
    limit = neg["roofline"]["forward"]
    assert limit["bound"] == "memory"
    assert limit["limit_ms"] == pytest.approx(1e3 * (1 << 19) / limit["bytes_per_second"])
    assert "roofline" not in sort
