"""A step's time by cause, configs from plain Kineto traces, and calls under autocast or a backend switch."""

import json
import re

import pytest
from opbench._kineto import with_times_of
from test_report import drawn
from trace_files import ExecutionTrace, Tensor, kineto, launch, run_python, span

RELU = "aten::relu(Tensor self)"
QUICK = ["-w", 1, "-i", 2, "--output", "out.json", "--force"]


def causes(found):
    return {each["cause"]: each["us"] for each in found["uncovered"]}


def cases(opbench, name="config.json"):
    """The input entries of a config, by operator and overload."""
    config = json.loads((opbench.folder / name).read_text())
    return {
        each["build"][0]["args"][0]["value"].split("(")[0] if "build" in each else op: each["input"]
        for op, body in config.items()
        for each in body["config"]
    }


def mixed_step(folder):
    """1,000 µs, of which relu takes 100 and neg 50."""
    trace, x, y = ExecutionTrace(), Tensor(1, (4,)), Tensor(2, (4,))
    events = []

    def add(what, start, duration, parent=2, inputs=(x,)):
        number = trace.add(what, inputs, [y], parent=parent)
        name = trace.nodes[-1]["name"]
        category = "cpu_op" if "::" in name else "user_annotation"
        events.append(span(category, name, start, duration, Record_function_id=number))
        return number

    step = add("ProfilerStep#1", 1000, 1000)
    add(RELU, 1010, 100, step)
    add("aten::neg(Tensor self)", 1250, 50, add("## Call CompiledFxGraph abc ##", 1200, 350, step))
    add("c10d::allreduce_(Tensor[] tensors)", 1600, 40, step, [[x]])
    add("fbgemm::lookup(Tensor x)", 1700, 70, step)
    add("autograd::engine::evaluate_function: NegBackward0", 1800, 5, step)
    folder.mkdir()
    trace.write(folder)
    kineto(folder, events)


REST = {"Python": 435, "fused kernels": 300, "custom operators": 70, "collectives": 40, "autograd": 5}


def test_extract_and_replay_account_for_the_whole_step(opbench):
    mixed_step(opbench.folder / "t")
    for command in [["trace", "extract", "t", "-o", "config.json"], ["replay", "t", *QUICK]]:
        found = opbench.json(*command)
        assert (found["recorded_us"], found["covered_us"]) == (1000, 150)
        assert list(causes(found).items()) == list(REST.items())
        assert re.search(r"not covered: fused kernels +300 µs +30", opbench(*command).stdout)
    assert opbench.rows()[0]["replay"]["covered_us"] == 150
    top = opbench.json("trace", "extract", "t", "--top", 1, "-o", "config.json")
    assert (top["covered_us"], top["time_share"], causes(top)["cases beyond --top"]) == (100, 0.1, 50)


def test_with_no_kineto_trace_the_times_are_null(opbench):
    mixed_step(opbench.folder / "t")
    for command in [["trace", "extract", "t/et.json", "-o", "config.json"], ["replay", "t/et.json", *QUICK]]:
        found = opbench.json(*command)
        assert [found[field] for field in ["recorded_us", "covered_us", "uncovered"]] == [None] * 3
    assert "CompiledFxGraph" in [skip["name"] for skip in found["skips"]]
    assert opbench.json("replay", "t/et.json", "--kineto", "t/kineto.json", *QUICK)["covered_us"] == 150


def test_an_unrelated_kineto_trace_in_the_folder_is_named_and_not_used(opbench):
    mixed_step(opbench.folder / "t")
    kineto(opbench.folder / "t", [span("cpu_op", "aten::abs", 1, 1, pid=8)])
    done = opbench("trace", "extract", "t", "-o", "config.json", "--format", "json")
    assert json.loads(done.stdout)["recorded_us"] is None and "unrelated" in done.stderr


def test_the_report_of_an_extracted_config_says_what_it_leaves_out(opbench):
    mixed_step(opbench.folder / "t")
    opbench("trace", "extract", "t", "-o", "config.json")
    opbench.measure(opbench.folder / "config.json")
    shown = opbench("report", "out.json").stdout
    assert all(part in shown for part in ["1.00 ms", "150 µs", "15", "fused kernels 300 µs", "Python 435 µs"])
    opbench.measure(opbench.folder / "config.json", "--filter", "relu")
    assert "cases with no time here 50.0 µs" in opbench("report", "out.json").stdout


def test_the_page_opens_with_where_the_time_goes(opbench):
    mixed_step(opbench.folder / "t")
    opbench("trace", "extract", "t", "-o", "config.json")
    config = json.loads((opbench.folder / "config.json").read_text())
    config["aten::neg"]["config"][0]["input"][0]["count"] = 10**12
    opbench.measure(config)
    opbench("report", "out.json", "--html", "page.html")
    content = drawn(opbench, "page.html")
    assert re.search(r"<h2>([\w ]+)", content)[1] == "Where the time goes"
    labels = re.findall(r'class="label" title="([^"]+)"', content)
    assert labels[:2] == ["aten::neg", "aten::relu"]
    assert labels[4:7] == ["not covered: Python", "not covered: fused kernels", "covered by these cases"]


def op(name, start, duration, *inputs):
    """Each input is a type with its dimensions or, for a scalar, its value."""
    return span(
        "cpu_op",
        name,
        start,
        duration,
        Input_type=[kind for kind, _ in inputs],
        Input_Dims=[[] if isinstance(what, str) else what for _, what in inputs],
        Concrete_Inputs=[what if isinstance(what, str) else "" for _, what in inputs],
    )


BLANK, HALF = ("", ""), ("c10::BFloat16", [4, 6])


def scalars(*values):
    return [("Scalar", value) for value in values]


def test_overloads_follow_the_recorded_types(opbench):
    calls = [
        ("aten::mul", HALF, ("double", [])),
        ("aten::pow", HALF, *scalars("2")),
        ("aten::max", HALF, *scalars("1", "True")),
        ("aten::mean", HALF, ("ScalarList", "[-1, 0]"), *scalars("False"), BLANK),
        ("aten::to", HALF, *scalars("6", "False", "False"), BLANK),
        ("aten::to", HALF, BLANK, *scalars("6", "False", "False"), BLANK),
        ("aten::masked_fill", HALF, ("bool", [4, 6]), *scalars("-inf")),
        ("aten::gelu", HALF, BLANK),
        ("aten::cat", ("TensorList", [[6, 4], [6, 4]]), *scalars("0")),
        # As an older PyTorch wrote it, with no scale and no enable_gqa.
        ("aten::scaled_dot_product_attention", HALF, HALF, HALF, BLANK, *scalars("0.", "False")),
        ("aten::index", HALF, BLANK),
        ("aten::long_gone", HALF),
    ]
    events = [op(name, 100 * (i + 1), 10, *inputs) for i, (name, *inputs) in enumerate(calls)]
    events += [
        op("aten::einsum", 5000, 50, BLANK, ("TensorList", [[4, 6], [6, 2]]), BLANK),
        op("aten::bmm", 5010, 30, ("float", [1, 4, 6]), ("float", [1, 6, 2])),
    ]
    log = opbench("trace", "extract", kineto(opbench.folder, events), "-o", "config.json").stderr
    found = {name.removeprefix("aten::"): entries[0]["args"] for name, entries in cases(opbench).items()}
    assert found.keys() == {
        *["mul.Tensor", "pow.Tensor_Scalar", "max.dim", "mean.dim", "to.dtype", "to.device"],
        *["masked_fill.Scalar", "gelu", "cat", "scaled_dot_product_attention", "bmm"],
    }
    assert (found["mul.Tensor"][1], found["mean.dim"][1:]) == (1.0, [[-1, 0], False, None])
    assert found["masked_fill.Scalar"][2]["value"] == "-inf"
    assert [tensor["dtype"] for tensor in found["cat"][0]] == ["bfloat16"] * 2
    for part in ['"approximate"', "dtype of a list", "left out aten::index ×1", "left out aten::long_gone"]:
        assert part in log
    assert {row["status"] for row in opbench.measure(opbench.folder / "config.json")} == {"ok"}


def test_a_convolution_with_a_string_for_its_padding_becomes_its_inner_call(opbench):
    operands, ones = [("float", [1, 2, 5, 5]), ("float", [2, 2, 3, 3]), BLANK], ("ScalarList", "[1, 1]")
    same = [*operands, ones, BLANK, ones, *scalars("1")]
    events = [
        op("aten::conv2d", 100, 50, *same),
        op("aten::_convolution_mode", 101, 48, *same),
        op("aten::convolution", 102, 46, *operands, *[ones] * 3, *scalars("False"), ones, *scalars("1")),
    ]
    found = opbench.json("trace", "extract", kineto(opbench.folder, events), "-o", "config.json")
    assert (list(cases(opbench)), found["covered_us"]) == (["aten::convolution"], 46)


def test_an_old_trace_lacks_its_numbers_and_not_its_operators(opbench):
    events = [op("aten::relu", 100, 10, HALF), op("aten::add_", 200, 10, HALF, HALF, ("Int", ""))]
    log = opbench("trace", "extract", kineto(opbench.folder, events), "-o", "config.json").stderr
    assert "left out aten::add_ ×1: the trace does not hold its value of type Scalar" in log


def test_gpu_time_is_accounted_for_by_launch(opbench):
    events = [
        span("kernel", "left_over", 100, 99, tid=9, pid=0, correlation=1),
        op("aten::relu", 100, 10, HALF),
        *launch("relu_kernel", 101, 200, 7, correlation=7),
        op("aten::copy_", 120, 10, HALF, HALF, *scalars("False")),
        *launch("Memcpy HtoD (Pageable -> Device)", 121, 210, 3, correlation=2, category="gpu_memcpy"),
        op("triton_poi_fused_0", 140, 10, HALF),
        *launch("triton_poi_fused_0", 141, 220, 20, correlation=3),
        op("vllm::attention", 160, 10, HALF),
        *launch("attention", 161, 250, 30, correlation=4),
        span("cuda_runtime", "cudaGraphLaunch", 180, 5, correlation=5),
        *[span("kernel", "gemm", start, 20, tid=9, pid=0, correlation=5) for start in (300, 330)],
        *launch("ncclDevKernel_AllReduce", 190, 400, 50, correlation=6),
    ]
    found = opbench.json(
        "trace", "extract", kineto(opbench.folder, events), "-d", "cuda", "-o", "config.json"
    )
    assert (found["recorded_us"], found["covered_us"]) == (150, 10)
    assert causes(found) == {
        "collectives": 50,
        "graph launches": 40,
        "custom operators": 30,
        "fused kernels": 20,
    }
    assert [arg.get("device") for arg in cases(opbench)["aten::copy_"][0]["args"][:2]] == [None, "cpu"]


def test_a_gpu_call_keeps_its_attention_backend_on_a_gpu_only(opbench):
    heads = [("c10::Half", [1, 2, 4, 8])] * 3
    fused = "aten::_scaled_dot_product_efficient_attention"
    events = [
        op("aten::scaled_dot_product_attention", 100, 50, *heads, BLANK, *scalars("0.", "False")),
        op(fused, 110, 30, *heads, BLANK, *scalars("False", "0.", "False"), BLANK),
        *launch("fmha", 120, 200, 7, correlation=1),
    ]
    for device, expected in [("cuda", fused), ("cpu", "aten::scaled_dot_product_attention")]:
        opbench("trace", "extract", kineto(opbench.folder, events), "-d", device, "-o", "config.json")
        assert list(cases(opbench)) == [expected]


def test_a_kineto_trace_says_what_it_lacks(opbench):
    file = kineto(opbench.folder, [span("cpu_op", "aten::mm", 1, 5)])
    assert "record_shapes=True" in opbench("trace", "extract", file, status=2).stderr
    assert "trace extract" in opbench("replay", file, status=2).stderr
    file = kineto(opbench.folder, [span("cpu_op", "aten::mm", 1, 5, Input_Dims=[[2, 2], [2, 2]])])
    assert "no types" in opbench("trace", "extract", file, status=2).stderr


@pytest.mark.parametrize("device", ["cpu", "cuda"])
@pytest.mark.parametrize(
    ("name", "kernel_us"), [("h100_bert", 307.197), ("mi300_qwen", 43062.042 - 13318.86)]
)
def test_eager_serving_traces_are_covered_and_bind(opbench, shared, name, kernel_us, device):
    """The MI300's trace begins with 13 ms of kernels from the step before."""
    file = shared / f"traces/serving/{name}.json.gz"
    found = opbench.json("trace", "extract", file, "-d", device, "-o", "config.json")
    assert found["recorded_us"] == pytest.approx(kernel_us, rel=0.01)
    assert found["covered_us"] >= 0.95 * found["recorded_us"]
    opbench("-c", "config.json", "-w", 0, "-i", 0, "--output", "out.json")
    assert len(opbench.rows()) == found["cases"]


@pytest.mark.parametrize("name", ["sglang_decode", "vllm_piecewise"])
def test_serving_traces_name_their_graph_launches(opbench, shared, name):
    file = shared / f"traces/serving/{name}.json.gz"
    found = opbench.json("trace", "extract", file, "-o", "config.json")
    assert found["uncovered"][0]["cause"] == "graph launches"
    assert found["covered_us"] + sum(causes(found).values()) == pytest.approx(found["recorded_us"])


STEPS = """
import opbench, torch
from torch import nn
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence

def record(name, step, **options):
    step()
    with opbench.record_traces(name, **options):
        step()

linear, row = nn.Linear(16, 32, bias=False), torch.randn(1, 16)
with torch.no_grad():
    record("each_step", torch.autocast("cpu")(lambda: linear(row).relu()))
    with torch.autocast("cpu"):
        record("held_open", lambda: linear(row))
        record("composite", lambda: torch.einsum("ab,cb->ac", row, row))

depthwise, images = nn.Conv2d(4, 4, 3, groups=4), torch.randn(2, 4, 8, 8)
record("mkldnn_on", lambda: depthwise(images).sum().backward())
with torch.backends.mkldnn.flags(enabled=False):
    record("mkldnn_off", lambda: depthwise(images).sum().backward())

shared = nn.Linear(16, 16)
callers, loss = nn.Sequential(*[nn.Sequential(shared) for _ in range(3)]), nn.L1Loss()
with opbench.record_traces("shared", steps=2) as recorder:
    for _ in range(3):
        loss(callers(row), row).backward()
        callers.zero_grad()
        recorder.step()

for name, recorded, last in [("before", 2, 102), ("after", 1, 102), ("unlike", 1, 900)]:
    with opbench.record_traces(name, steps=recorded) as recorder:
        for count in [100, 101, last]:
            torch.ones(count).relu()
            recorder.step()

x, rows = torch.randn(6, 9, requires_grad=True), torch.randint(6, (40,))
image = torch.randn(1, 2, 6, 6, requires_grad=True)
mask, repeats = x > 0, torch.tensor([0, 5, 1, 7, 2, 9])
F, rnns = nn.functional, [nn.LSTM(3, 2), nn.GRU(3, 2)]

def indexing():
    results = [
        x.index_select(0, rows), x.max(1)[0], x.topk(3)[0], x.cummax(1)[0], x.sort(0)[0], x.median(1)[0],
        x.kthvalue(2)[0], x.mode()[0], x.masked_select(x > 0), x.masked_select(mask[0]), x[mask], x[rows],
        x.repeat_interleave(repeats, dim=0, output_size=24), x.repeat_interleave(repeats, dim=0),
        torch.repeat_interleave(repeats, output_size=24) * x.sum(), x.masked_scatter(mask, x[mask]),
        x.take(rows), x.gather(0, rows[:9].view(1, 9)), x.index_add(0, rows[:6], x),
        x.index_copy(0, rows[:1], x[:1]),
        x.scatter_reduce(0, rows[:9].view(1, 9), x, "amax"), F.embedding(rows, x), F.nll_loss(x, rows[:6]),
        F.embedding_bag(rows, x, torch.tensor([0, 7, 30]), mode="max"), F.adaptive_max_pool2d(image, 2),
        F.max_unpool2d(*F.max_pool2d(image, 2, return_indices=True), 2),
        x.tensor_split(torch.tensor([1, 3]))[1], torch.linalg.cholesky(x @ x.T + torch.eye(6)),
        *(pad_packed_sequence(rnn(pack_padded_sequence(x.view(6, 3, 3), [6, 4, 1]))[0])[0] for rnn in rnns),
    ]
    sum(result.sum() for result in results).backward()

record("indexing", indexing)
"""


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    folder = tmp_path_factory.mktemp("steps")
    run_python(STEPS, folder)
    return folder


def casts(entries):
    return [entry["args"][0]["shape"] for entry in entries.get("aten::to.dtype", [])]


@pytest.mark.parametrize("source", ["rank0_et.json", "rank0_kineto.json"])
@pytest.mark.parametrize(("step", "expected"), [("each_step", [[1, 16], [32, 16]]), ("held_open", [[1, 16]])])
def test_the_casts_that_autocast_made_are_cases(opbench, recorded, source, step, expected):
    opbench("trace", "extract", recorded / step / source, "-o", "config.json")
    found = cases(opbench)
    assert sorted(casts(found)) == expected
    assert {entry["args"][1]["value"] for entry in found["aten::to.dtype"]} == {"bfloat16"}
    assert [arg["dtype"] for arg in found["aten::linear"][0]["args"][:2]] == ["bfloat16"] * 2


def test_a_composite_under_autocast_keeps_its_inner_dtypes(opbench, recorded):
    opbench("trace", "extract", recorded / "composite", "-o", "config.json")
    assert cases(opbench)["aten::bmm"][0]["args"][0]["dtype"] == "bfloat16"


def test_a_replay_makes_the_casts_that_the_step_made(opbench, recorded):
    for step, count in [("each_step", 2), ("held_open", 1)]:
        opbench("replay", recorded / step, *QUICK, "--et")
        (again,) = opbench.folder.glob("out*_et.json")
        nodes = json.loads(again.read_text())["nodes"]
        names = [node["name"] for node in nodes]
        assert names.count("aten::_to_copy") == count * names.count("aten::linear") > 0
        again.unlink()


def test_a_cached_weight_lasts_until_the_step_ends(opbench, recorded):
    last = opbench.json("replay", recorded / "each_step", *QUICK, "--profile-memory")["memory"][-1]
    assert last["name"] == "aten::relu" and last["allocated_bytes"] > 32 * 16 * (4 + 2)


@pytest.mark.parametrize(("step", "uses_onednn"), [("mkldnn_on", True), ("mkldnn_off", False)])
def test_a_convolution_keeps_its_backend(opbench, recorded, step, uses_onednn):
    opbench("trace", "extract", recorded / step, "-o", "config.json")
    assert ("aten::convolution_backward" in cases(opbench)) == uses_onednn
    for command in [["replay", recorded / step], ["-c", "config.json"]]:
        assert ("mkldnn_convolution" in opbench(*command, *QUICK, "--explain").stdout) == uses_onednn


def test_modules_have_their_own_paths(opbench, recorded):
    rows = {
        row["name"]: row for row in opbench.json("trace", "summary", recorded / "shared", "--by", "module")
    }
    assert {name: row["parent"] for name, row in rows.items()} == {
        "Sequential": "",
        "L1Loss": "",
        **{f"{i}": "Sequential" for i in range(3)},
        **{f"{i}.0": f"{i}" for i in range(3)},
    }
    for i in range(3):
        assert (rows[f"{i}.0"]["class"], rows[f"{i}.0"]["forward_ops"]) == ("Linear", "aten::linear ×1")
        assert (
            0 < rows[f"{i}.0"]["total_us"] <= rows[f"{i}"]["total_us"] and rows[f"{i}.0"]["backward_us"] > 0
        )


@pytest.mark.parametrize(("name", "timed_size"), [("before", 101), ("after", 102), ("unlike", 101)])
def test_times_come_from_a_like_step_that_was_not_recorded_in_full(opbench, recorded, name, timed_size):
    done = opbench("trace", "summary", recorded / name, "--shapes", "--filter", "relu", "--format", "json")
    assert json.loads(done.stdout)[0]["shapes"] == f"[[{timed_size}]]"
    assert ("recorded in full" in done.stderr) == (name == "unlike")
    link = opbench.json("trace", "link", recorded / name)
    assert (link["match_rate"], link["method"]) == (1, "record function id")


def test_every_extracted_case_runs_and_replays(opbench, recorded):
    found = opbench.json("trace", "extract", recorded / "indexing", "-o", "config.json")
    assert found["covered"] == found["ops"]
    rows = opbench.measure(opbench.folder / "config.json", "--cache", "warm", status=None)
    assert [(row["op_name"], row["error"]) for row in rows if row["status"] != "ok"] == []
    assert opbench.json("replay", recorded / "indexing", *QUICK)["skips"] == []


def test_a_sum_over_steps_says_so_and_one_step_has_only_its_own_gpu_work(opbench):
    shapes = {"Input_Dims": [[4]], "Input_type": ["float"], "Input_Strides": [[1]], "Concrete_Inputs": [""]}
    events = [span("user_annotation", f"ProfilerStep#{step}", 1000 * step, 1000) for step in (1, 2, 3)]
    for step in (1, 3):
        events += [span("cpu_op", "aten::relu", 1000 * step + 100, 50, **shapes)]
        events += launch("relu", 1000 * step + 110, 1000 * step + 120, 20, step)
    events += launch("of a graph", 2300, 2400, 500, 2)
    extract = ["trace", "extract", kineto(opbench.folder, events), "-o"]
    assert opbench.json(*extract, "one.json", "--step", 1)["recorded_us"] == 20
    assert re.search(r"the 3 steps +540", opbench(*extract, "all.json").stdout)


def test_a_step_whose_costly_call_has_another_size_is_no_twin():
    def step(rows):
        small = [span("cpu_op", "aten::add_", 2000 + 2 * n, 1, Input_Dims=[[4]]) for n in range(100)]
        return {"traceEvents": [span("cpu_op", "aten::linear", 1, 1000, Input_Dims=[[rows, 8]]), *small]}

    assert with_times_of(step(101), step(100))
    assert with_times_of(step(1600), step(100)) is None


def test_a_last_step_that_only_launches_a_graph_is_a_step(opbench):
    events = [
        span("user_annotation", "ProfilerStep#1", 0, 100),
        span("cpu_op", "aten::neg", 10, 20, Input_Dims=[[2, 2]], Input_type=["float"]),
        *launch("neg", 15, 40, 10, 1),
        span("user_annotation", "ProfilerStep#2", 100, 100),
        *launch("of a graph", 110, 130, 30, 2),
    ]
    found = opbench.json("trace", "extract", kineto(opbench.folder, events), "-o", "config.json")
    assert (found["steps"], found["recorded_us"]) == (2, 40)
