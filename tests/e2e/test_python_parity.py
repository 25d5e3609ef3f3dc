"""Functions and modules that exist only in Python must make Python's ATen calls, and so its outputs."""

import inspect
import json
import re
import warnings

import h5py
import pytest
import torch
from conftest import Opbench

NO_DROPOUT = "dropout=0.0"
LAYER = f"8, 2, 16, {NO_DROPOUT}"

# x is a normal tensor, u a uniform one, i(count, ...) holds indices and causal(n) is a bool mask.
CALLS = f"""
nn.Linear(4, 3)(x(2, 4))
nn.Linear(4, 3, bias=False, dtype=torch.float64)(x(2, 4).double())
nn.Bilinear(4, 5, 3)(x(2, 4), x(2, 5))
nn.Conv1d(4, 6, 3, padding='same', dilation=2)(x(2, 4, 9))
nn.Conv2d(4, 6, (3, 2), 2, 1, groups=2)(x(2, 4, 9, 9))
nn.Conv2d(4, 6, (3, 2), padding='same', padding_mode='reflect')(x(2, 4, 9, 9))
nn.Conv3d(2, 3, 2, padding=(1, 0, 1), padding_mode='circular')(x(2, 4, 4, 4))
nn.ConvTranspose2d(4, 6, 3, 2, 1, 1, groups=2)(x(2, 4, 5, 5))
nn.BatchNorm1d(4)(x(6, 4))
nn.BatchNorm1d(4, momentum=None)(x(6, 4))
nn.InstanceNorm2d(4)(x(4, 3, 3))
nn.Dropout1d(training=False)(x(4, 3))
nn.Dropout3d(inplace=True, training=False)(x(2, 2, 2, 3))
nn.BatchNorm2d(4, training=False)(x(2, 4, 3, 3))
nn.BatchNorm3d(4, affine=False, track_running_stats=False, training=False)(x(2, 4, 3, 3, 2))
nn.InstanceNorm1d(4, affine=True)(x(2, 4, 5))
nn.InstanceNorm2d(4, track_running_stats=True, training=False)(x(2, 4, 3, 3))
nn.LayerNorm([3, 4], bias=False)(x(2, 3, 4))
nn.RMSNorm(4)(x(2, 4))
nn.GroupNorm(2, 4)(x(2, 4, 3))
nn.LocalResponseNorm(2, alpha=1.0)(x(2, 4, 3))
nn.LocalResponseNorm(3, alpha=1.0)(x(2, 4, 3, 3))
nn.MaxPool1d(3, return_indices=True)(x(2, 3, 9))
nn.MaxPool2d(3, 2, 1, 1, False, True)(x(2, 3, 8, 8))
nn.AvgPool1d(2)(x(2, 3, 9))
nn.AvgPool3d(2, 1, 1, count_include_pad=False)(x(1, 2, 4, 4, 4))
nn.LPPool1d(2, 3)(u(2, 3, 9))
nn.LPPool2d(3, 2, 1)(u(2, 3, 4, 4))
nn.AdaptiveAvgPool2d((None, 2))(x(2, 3, 5, 5))
nn.AdaptiveMaxPool3d(2)(x(1, 2, 4, 5, 6))
nn.MaxUnpool2d(2)(x(1, 1, 1, 2), torch.tensor([[[[1, 6]]]]))
nn.Embedding(9, 4)(i(9, 2, 3))
nn.EmbeddingBag(9, 4)(i(9, 2, 3))
nn.EmbeddingBag(9, 4, mode='sum')(i(9, 2, 3), None, u(2, 3))
nn.EmbeddingBag(9, 4, mode='max', padding_idx=-1)(i(9, 7), torch.tensor([0, 2, 5]))
nn.Dropout(training=False)(x(9))
nn.Upsample(scale_factor=2)(x(1, 2, 3, 3))
nn.PixelShuffle(2)(x(1, 4, 2, 2))
nn.Unfold(2, padding=1)(x(1, 2, 3, 3))
nn.Fold((3, 3), 2)(x(1, 8, 4))
nn.Flatten()(x(2, 3, 4))
nn.ZeroPad2d(1)(x(1, 2, 3, 3))
nn.ConstantPad1d((1, 2), 3.5)(x(2, 3))
nn.ReflectionPad2d((1, 2, 0, 1))(x(1, 2, 3, 3))
nn.CosineSimilarity()(x(2, 5), x(2, 5))
nn.ReLU6()(x(20) * 9)
nn.LeakyReLU(0.2, True)(x(20))
nn.PReLU(3)(x(2, 3))
nn.RReLU(training=False)(x(20))
nn.GELU('tanh')(x(20))
nn.Softmax()(x(2, 3, 4))
nn.Softmin(1)(x(2, 3, 4))
nn.LogSoftmax()(x(2, 3))
nn.Softsign()(x(20))
nn.Tanhshrink()(x(20))
nn.Threshold(0.1, 7)(x(20))
nn.RNN(3, 4, 2, 'relu')(x(6, 5, 3))
nn.GRU(3, 4, batch_first=True, bidirectional=True)(x(5, 6, 3), x(2, 5, 4))
nn.LSTM(3, 4, 2, bidirectional=True, proj_size=2)(x(6, 5, 3))
nn.LSTM(3, 4, bias=False)(x(6, 5, 3))
nn.RNNCell(3, 4)(x(5, 3))
nn.GRUCell(3, 4)(x(5, 3), x(5, 4))
nn.LSTMCell(3, 4)(x(5, 3))
nn.MultiheadAttention(8, 2)(x(3, 2, 8), x(5, 2, 8), x(5, 2, 8), attn_mask=x(3, 5))
nn.MultiheadAttention(8, 2, batch_first=True)(x(2, 3, 8), x(2, 3, 8), x(2, 3, 8), causal(3)[1:], False)
nn.TransformerEncoderLayer({LAYER})(x(3, 2, 8))
nn.TransformerEncoderLayer({LAYER}, activation='gelu', norm_first=True)(x(3, 2, 8), causal(3), is_causal=True)
nn.TransformerEncoderLayer(8, 2, 16, batch_first=True, training=False)(x(2, 3, 8), causal(3), causal(3)[1:])
nn.TransformerDecoderLayer({LAYER}, batch_first=True)(x(2, 3, 8), x(2, 5, 8), causal(3))
nn.TransformerDecoderLayer(8, 2, 16, batch_first=True, training=False)(x(2, 3, 8), x(2, 5, 8), causal(3))
nn.CrossEntropyLoss(label_smoothing=0.1)(x(4, 3), i(3, 4))
nn.NLLLoss(reduction='sum')(x(4, 3, 2), i(3, 4, 2))
nn.MSELoss(reduce=False)(x(4), x(4))
nn.L1Loss(size_average=False)(x(4), x(4))
nn.SmoothL1Loss()(x(3, 4), x(4))
nn.SmoothL1Loss(beta=0.0)(x(4), x(4))
nn.HuberLoss(delta=0.3)(x(9), x(9))
nn.BCELoss()(u(4), u(4))
nn.KLDivLoss(reduction='batchmean')(x(4, 3), u(4, 3))
nn.PoissonNLLLoss(full=True)(x(9), u(9) * 5)
nn.GaussianNLLLoss(full=True)(x(4, 3), x(4, 3), u(4))
nn.MultiLabelSoftMarginLoss()(x(4, 3), u(4, 3))
nn.MultiMarginLoss(2)(x(4, 3), i(3, 4))
nn.TripletMarginLoss(swap=True)(x(4, 3), x(4, 3), x(4, 3))
nn.CTCLoss()(x(9, 2, 4), i(3, 2, 3) + 1, [9, 8], [3, 2])
nn.functional.binary_cross_entropy_with_logits(x(4), u(4), u(4), pos_weight=u(4))
nn.functional.batch_norm(x(6, 4), x(4), u(4), x(4), x(4))
nn.functional.normalize(x(4, 3), p=1, dim=0)
nn.functional.interpolate(x(1, 2, 4, 4), size=(3, 7), mode='bicubic', align_corners=True)
nn.functional.interpolate(x(1, 2, 8, 8), scale_factor=0.4, mode='bilinear', antialias=True)
nn.functional.interpolate(x(1, 2, 9), scale_factor=0.6, mode='linear', recompute_scale_factor=True)
nn.functional.interpolate(x(1, 2, 9), size=4, mode='nearest-exact')
nn.functional.interpolate(x(1, 2, 4, 4, 4), scale_factor=0.5, mode='area')
nn.functional.grid_sample(x(1, 2, 4, 4), x(1, 3, 3, 2), 'nearest', 'border')
nn.functional.affine_grid(x(1, 2, 3), [1, 2, 3, 3])
nn.functional.pad(x(2, 3), (1, 2), value=4)
nn.functional.logsigmoid(x(9))
norm(x(3, 4))
norm(x(3, 4), 'nuc')
norm(x(3, 4), 1, 0, True)
unique(i(4, 9), return_inverse=True, return_counts=True)
tensordot(x(2, 3, 4), x(3, 4, 5))
tensordot(x(2, 3, 4), x(4, 2), ([0, 2], [1, 0]))
cdist(x(3, 4), x(5, 4), 1)
einsum('ij,jk', x(2, 3), x(3, 4))
nonzero(i(2, 3, 3), as_tuple=True)
Tensor.where(x(4), i(2, 4).bool(), x(4))
Tensor.permute(x(2, 3, 4), 2, 0, 1)
""".strip().splitlines()

# These draw random numbers, so only their calls can be compared.
TRACED = [
    *CALLS,
    "nn.Dropout2d()(x(2, 3, 4, 4))",
    "nn.MultiheadAttention(8, 2, 0.1, bias=False)(x(3, 2, 8), x(5, 2, 8), x(5, 2, 8))",
    "nn.TransformerEncoderLayer(8, 2, 16)(x(3, 2, 8), causal(3), causal(3)[1:])",
    "nn.functional.gumbel_softmax(x(4, 3), hard=True)",
]

MAKERS = {
    "torch": torch,
    "x": torch.randn,
    "u": torch.rand,
    "i": lambda count, *shape: torch.randint(count, shape),
    "causal": lambda size: torch.ones(size, size, dtype=torch.bool).triu(1),
}


def in_torch(name):
    return eval(name, {"torch": torch})


def written(value):
    if isinstance(value, torch.Tensor):
        values = value.flatten().tolist()
        return {"type": "tensor", "dtype": str(value.dtype), "shape": value.shape, "values": values}
    if isinstance(value, dict):
        return {key: written(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [written(item) for item in value]
    return str(value) if isinstance(value, torch.dtype) else value


class Call:
    """The arguments in each pair of brackets of a line of CALLS."""

    def __init__(self, text):
        self.name = "torch." + text[: text.index("(")]
        self.entries = []
        torch.manual_seed(0)
        eval("self" + text[text.index("(") :], {**MAKERS, "self": self})

    def __call__(self, *args, **kwargs):
        self.entries.append({"args": args, "kwargs": kwargs})
        return self

    def member(self):
        *build, last = written(self.entries)
        return f'"{self.name}": {json.dumps({"config": [{"build": build, "input": [last]}]})}'

    def in_python(self, operands=None):
        *build, last = self.entries
        function = in_torch(self.name)
        if build:
            options = dict(build[0]["kwargs"])
            training = options.pop("training", True)
            function = function(*build[0]["args"], **options).train(training)
            if operands:
                load_weights(function, operands, tensors_of(last))
        with torch.profiler.record_function("|measure|forward]"):
            return tensors_of(function(*last["args"], **last["kwargs"]))


def tensors_of(tree):
    return [leaf for leaf in torch.utils._pytree.tree_leaves(tree) if isinstance(leaf, torch.Tensor)]


def load_weights(module, operands, given):
    """The operands that the config did not give are the weights, in order among those of one shape."""
    weights = [each for each in operands if not any(each.shape == g.shape and each.equal(g) for g in given)]
    for tensor in module.state_dict().values():
        if tensor.is_floating_point():
            tensor.copy_(weights.pop([each.shape for each in weights].index(tensor.shape)))


def stored(group, *stems):
    names = sorted((name for name in group if name.startswith(stems)), key=lambda n: group[n].attrs["order"])
    return [torch.as_tensor(group[name][()]) for name in names]


@pytest.fixture(scope="module", params=["-b", "--no-grad"])
def dumped(request, tmp_path_factory):
    """For each call, its operands and outputs. With autograd off the transformer layers take other paths."""
    opbench = Opbench(tmp_path_factory.mktemp("parity"))
    config = opbench.folder / "config.json"
    config.write_text("{" + ",\n".join(Call(text).member() for text in CALLS) + "}")
    rows = opbench.measure(config, request.param, "--dump", "dump.h5f")
    with h5py.File(opbench.folder / "dump.h5f") as file:
        groups = [file[f"{row['op_name']}|{row['id']}"] for row in rows]
        found = [(stored(group, "input", "state"), stored(group, "output")) for group in groups]
    return dict(zip(CALLS, found, strict=True))


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("text", CALLS)
def test_outputs_are_pythons(dumped, text):
    operands, outputs = dumped[text]
    with torch.no_grad():
        expected = Call(text).in_python(operands)
    # ATen may return more than Python shows, such as a bag's size.
    torch.testing.assert_close(outputs[: len(expected)], expected, rtol=1e-4, atol=1e-5)


def outermost_calls(trace):
    """For each measured call in a Kineto trace, the ATen calls that it makes itself, and their shapes."""
    events = [event for event in json.loads(trace.read_text())["traceEvents"] if event.get("ph") == "X"]
    found, label_end, call_end = [], 0, 0
    for event in sorted(events, key=lambda event: (event["ts"], -event["dur"])):
        start, name = event["ts"], event["name"]
        if name.endswith("|measure|forward]"):
            label_end = start + event["dur"]
            found.append([])
        elif name.startswith("aten::") and call_end <= start < label_end:
            call_end = start + event["dur"]
            found[-1].append((name, [shape for shape in event["args"]["Input Dims"] if shape]))
    return found


@pytest.fixture(scope="module", params=[True, False], ids=["autograd", "no-grad"])
def traced(request, tmp_path_factory):
    """For each line, opbench's ATen calls and Python's."""
    opbench = Opbench(tmp_path_factory.mktemp("calls"))
    calls = [Call(text) for text in TRACED]
    (opbench.folder / "config.json").write_text("{" + ",\n".join(call.member() for call in calls) + "}")
    flags = ["-w", 0, "-i", 1, "-p", "--output", "out.json", *([] if request.param else ["--no-grad"])]
    opbench("-c", "config.json", *flags)
    with warnings.catch_warnings(action="ignore"), torch.set_grad_enabled(request.param):
        with torch.profiler.profile(record_shapes=True) as profile:
            for call in calls:
                call.in_python()
        profile.export_chrome_trace(str(opbench.folder / "python.json"))
    ours, pythons = (outermost_calls(opbench.folder / name) for name in ["out_trace.json", "python.json"])
    return dict(zip(TRACED, zip(ours, pythons, strict=True), strict=True))


@pytest.mark.parametrize("text", TRACED)
def test_the_aten_calls_are_pythons_in_pythons_order(traced, text):
    ours, pythons = traced[text]
    assert ours == pythons and pythons


def positional_parameters(text):
    """The names and defaults before the first * of a signature that `opbench ops` prints."""
    words = [item.split(" ")[-1].partition("=") for item in text.split(", ") if item]
    names = [name for name, _, _ in words] + ["*"]
    return [(name, default) for name, _, default in words[: names.index("*")]]


def test_parameters_have_pythons_names_order_and_defaults(opbench):
    different, compared = [], 0
    for row in opbench.json("ops", r"^torch\.nn\."):
        found = re.match(r"torch\.nn\.(functional\.)?\w+\((.*?)\)", row["schema"])
        if not found or not inspect.isfunction(function := in_torch(row["name"])) and found[1]:
            continue
        python = list(inspect.signature(function).parameters.values())
        if any(parameter.kind == parameter.VAR_POSITIONAL for parameter in python):
            continue
        compared += 1
        for (name, default), theirs in zip(positional_parameters(found[2]), python, strict=False):
            ours = eval(default) if default else inspect.Parameter.empty
            defaults = (
                theirs.default,
                [] if theirs.default is None else getattr(theirs.default, "__name__", ...),
            )
            if name != theirs.name or ours not in defaults:
                different.append(f"{row['name']}: {name}={default}, not {theirs}")
    assert different == []
    assert compared > 140
