"""Extracting and replaying: small traces written for the purpose, and one recorded from a model."""

import json
from dataclasses import replace

import pytest
from trace_files import ExecutionTrace, Tensor, by_name, kineto, run_python, span

RELU = "aten::relu(Tensor self)"
MUL = "aten::mul.Tensor(Tensor self, Tensor other)"
EMBEDDING = "aten::embedding(Tensor weight, Tensor indices)"
ZEROS = "aten::zeros(SymInt[] size, *, ScalarType? dtype=None, Layout? layout=None, Device? device=None)"
QUICK = ["-w", 1, "-i", 2, "--output", "out.json", "--force"]


def replay(opbench, trace, *flags):
    return opbench.json("replay", trace.write(opbench.folder), *QUICK, *flags)


def extracted(opbench, trace, *flags):
    """The input entries of the config, by operator."""
    config = json.loads(opbench("trace", "extract", trace.write(opbench.folder), *flags).stdout)
    return {op: [entry for each in body["config"] for entry in each["input"]] for op, body in config.items()}


def two_steps():
    trace = ExecutionTrace()
    for step, calls in [(5, 1), (6, 2)]:
        trace.add(f"ProfilerStep#{step}")
        for _ in range(calls):
            trace.add(RELU, [Tensor(1, (step,))], [Tensor(2, (step,))], tid=2)
    return trace


def test_steps_are_cut_by_id_over_all_threads(opbench):
    trace = two_steps()
    assert [replay(opbench, trace, *flags)["ops"] for flags in [[], ["--step", 6], ["--step", "all"]]] == [
        1,
        2,
        3,
    ]
    assert [entry["count"] for entry in extracted(opbench, trace)["aten::relu"]] == [1, 2]
    assert [entry["count"] for entry in extracted(opbench, trace, "--step", 6)["aten::relu"]] == [2]
    assert "one of: 5, 6, all" in opbench("replay", "et.json", "--step", 1, status=2).stderr


def test_top_keeps_the_costliest(opbench):
    events = [
        span("cpu_op", "aten::relu", 100 * i, time, Record_function_id=i)
        for i, time in [(4, 4), (6, 3), (7, 3)]
    ]
    times = kineto(opbench.folder, events)
    entries = extracted(opbench, two_steps(), "--kineto", times, "--top", 1)["aten::relu"]
    assert [(entry["args"][0]["shape"], entry["count"], entry["_recorded_us"]) for entry in entries] == [
        ([6], 2, 6)
    ]
    assert "Kineto" in opbench("trace", "extract", "et.json", "--top", 1, status=2).stderr


def test_extract_keeps_strides_ranges_numbers_and_autocast(opbench):
    trace = ExecutionTrace()
    x, low = Tensor(1, (4, 6), stride=(1, 4)), Tensor(5, (4, 6), "c10::BFloat16")
    trace.add(MUL, [x, Tensor(2, (), "double")], [Tensor(3, (4, 6))])
    for indices in ("[1,2]", "[0,1]"):
        trace.add(
            EMBEDDING,
            [x, Tensor(4, (9,), "long int")],
            [Tensor(6, (9, 6))],
            tensor_range=f'{{"1":{indices}}}',
        )
    trace.add(RELU, [low], [low], parent=trace.add(RELU, [x], [low]))
    trace.add("fbgemm::lookup(Tensor x)", [x], [x])
    entries = extracted(opbench, trace)
    tensor = {"type": "tensor", "dtype": "float32", "shape": [4, 6], "stride": [1, 4], "requires_grad": False}
    assert entries["aten::mul"] == [{"args": [tensor, 1.0], "count": 1}]
    assert [(e["args"][1]["value_range"], e["count"]) for e in entries["aten::embedding"]] == [([0, 2], 2)]
    assert entries["aten::relu"][0]["args"][0]["dtype"] == "bfloat16"
    assert "fbgemm::lookup" not in entries and "fbgemm::lookup" in extracted(opbench, trace, "--custom-ops")
    assert "left out fbgemm::lookup ×1" in opbench("trace", "extract", "et.json", "-o", "config.json").stderr
    assert len(opbench.measure(opbench.folder / "config.json")) == 3


def test_a_cuda_trace_runs_on_a_cpu(opbench):
    def on_gpu(number, *shape, dtype="float"):
        return Tensor(number, shape, dtype, "cuda:0")

    trace = ExecutionTrace()
    x, channel, heads = on_gpu(1, 2, 3, 4, 4), on_gpu(2, 3), on_gpu(3, 2, 2, 5, 8)
    trace.add(ZEROS, [[2, 3, 4, 4], 6, None, "cuda:0"], [x])
    names = "Tensor input, Tensor grad_output, Tensor weight, Tensor? running_mean, Tensor? running_var"
    trace.add(
        f"aten::cudnn_batch_norm_backward({names}, Tensor? save_mean, Tensor? save_var, "
        "float epsilon, Tensor reserveSpace)",
        [x, x, *[channel] * 5, 1e-5, on_gpu(4, 0, dtype="unsigned char")],
        [on_gpu(5, 2, 3, 4, 4), on_gpu(6, 3), on_gpu(7, 3)],
    )
    names = "Tensor query, Tensor key, Tensor value, Tensor attn_bias"
    trace.add(
        f"aten::_scaled_dot_product_efficient_attention({names}, bool compute_log_sumexp, "
        "bool is_causal=False)",
        [heads, heads, heads, None, True, True],
        [on_gpu(8, 2, 2, 5, 8), on_gpu(9, 2, 2, 32)],
    )
    trace.add(
        f"aten::_scaled_dot_product_efficient_attention_backward(Tensor grad_out_, {names}, "
        "Tensor out, Tensor logsumexp, bool is_causal=False)",
        [heads, heads, heads, heads, None, on_gpu(8, 2, 2, 5, 8), on_gpu(9, 2, 2, 32), True],
        [on_gpu(10, 2, 2, 5, 8)],
    )
    trace.add(
        "aten::cudnn_convolution(Tensor self, Tensor weight, int[] padding, int[] stride, "
        "int[] dilation, int groups)",
        [x, on_gpu(11, 5, 3, 1, 1), [0, 0], [1, 1], [1, 1], 1],
        [on_gpu(12, 2, 5, 4, 4)],
    )
    assert replay(opbench, trace)["skips"] == []
    opbench("trace", "extract", "et.json", "-o", "config.json")
    assert len(opbench.measure(opbench.folder / "config.json")) == 5
    assert "aten::cudnn_batch_norm_backward" in extracted(opbench, trace, "-d", "cuda")


def test_values_really_flow_through_views_and_updates(opbench):
    """An embedding of two rows fails exactly when the 7 that is written through a view reaches it."""

    def lookup(offset):
        trace = ExecutionTrace()
        whole = Tensor(1, (4,), "long int")
        half = Tensor(2, (2,), "long int", storage=1001, offset=2)
        trace.add(ZEROS, [[4], 4, None, "cpu"], [whole])
        trace.add("aten::narrow(Tensor(a) self, int dim, int start, int length)", [whole, 0, 2, 2], [half])
        trace.add("aten::fill_.Scalar(Tensor(a!) self, Scalar value)", [half, 7], [half])
        trace.add(EMBEDDING, [Tensor(3, (2, 3)), replace(half, id=9, offset=offset)], [Tensor(4, (2, 3))])
        trace.add(RELU, [Tensor(4, (2, 3))], [Tensor(5, (2, 3))])
        return replay(opbench, trace)

    assert lookup(offset=0)["skipped"] == 0
    failed = lookup(offset=2)
    assert by_name(failed["skips"], "reason") == {"aten::embedding": "it failed: index out of range in self"}
    assert "aten::relu" in by_name(failed["operators"], "count")


def test_made_up_values_suit_their_readers(opbench):
    trace = ExecutionTrace()
    divisor, flat = Tensor(1, (8, 8), "long int"), Tensor(2, (64,), "long int", storage=1001)
    trace.add("aten::view(Tensor(a) self, SymInt[] size)", [divisor, [64]], [flat])
    trace.add(
        "aten::remainder.Tensor(Tensor self, Tensor other)",
        [Tensor(3, (64,), "long int"), flat],
        [Tensor(4, (64,), "long int")],
    )
    trace.add(
        "aten::multinomial(Tensor self, int num_samples)",
        [Tensor(5, (4, 9)), 1],
        [Tensor(6, (4, 1), "long int")],
    )
    # The mask is made up, so it selects another number of rows than the recorded three.
    x, mask, rows = Tensor(7, (500, 2)), Tensor(8, (500,), "bool"), Tensor(9, (3, 2))
    trace.add("aten::index.Tensor(Tensor self, Tensor?[] indices)", [x, [mask]], [rows])
    trace.add(MUL, [rows, Tensor(10, (3, 2))], [Tensor(11, (3, 2))])
    trace.add("aten::index_put_(Tensor(a!) self, Tensor?[] indices, Tensor values)", [x, [mask], rows], [x])
    assert replay(opbench, trace)["skips"] == []


def test_tensors_are_freed_after_their_last_use(opbench):
    trace = ExecutionTrace()
    for i in range(1, 5):
        trace.add(RELU, [Tensor(i, (1000,))], [Tensor(i + 1, (1000,))])
    found = replay(opbench, trace, "--profile-memory")
    # The first input lasts, and each call holds its own input and output.
    assert [call["allocated_bytes"] for call in found["memory"]] == [8000, 12000, 12000, 12000]
    assert by_name(found["operators"], "count", "growth_bytes") == {"aten::relu": (4, 4000)}
    assert found["reserved_bytes"] > found["allocated_bytes"] == 12000


def test_skips_are_listed_with_their_reasons(opbench):
    trace = ExecutionTrace()
    x, y = Tensor(1, (4,)), Tensor(2, (4,))
    trace.add("c10d::allreduce_(Tensor[] tensors)", [[x]], [[x]])
    trace.add("triton_poi_0", [x], kernel_backend="triton")
    trace.add("fbgemm::lookup(Tensor x)", [x], [y])
    assert (
        "no operator of the trace can run" in opbench("replay", trace.write(opbench.folder), status=1).stderr
    )
    trace.add(RELU, [y], [Tensor(3, (4,))])
    trace.add(MUL, [y, y], [Tensor(4, (4,))])
    shown = opbench("replay", trace.write(opbench.folder), *QUICK, "--top", 1).stdout
    assert all(part in shown for part in ["process group", "Triton", "--load", "3 of 5 operators cannot run"])
    assert shown.count("aten::") == 1
    assert opbench.rows()[0]["replay"]["replayed"] == 2


def test_a_replay_is_a_case_like_any_other(opbench):
    trace = two_steps()
    first = replay(opbench, trace, "--exec-mode", "continuous", "--save-plan", "plan", "--eg", "-p")
    row = opbench.rows()[0]
    assert len(row["metric"]["forward"]["measure.time"]) == first["iterations"] == 2
    for pattern in ["out*_eg.json", "out*_trace.json"]:
        (recorded,) = opbench.folder.glob(pattern)
        assert "aten::relu" in by_name(opbench.json("trace", "summary", recorded), "count")
    assert (
        opbench.json(
            "replay", "et.json", "-w", 1, "-i", 2, "--exec-mode", "continuous", "--resume", "out.json"
        )
        == first
    )
    assert opbench.measure(opbench.folder / "plan" / "replay.json")[0]["key"] == row["key"]
    for flags, message in [
        (["-b"], "backward"),
        (["--check"], "made up"),
        (["--emit-batch", "b"], "--save-plan"),
    ]:
        assert message in opbench("replay", "et.json", *flags, status=2).stderr
    assert (
        "no operator to replay" in opbench("replay", ExecutionTrace().write(opbench.folder), status=2).stderr
    )


MODEL = """
import os, pytest, torch, opbench

model = torch.nn.Sequential(torch.nn.EmbeddingBag(50, 8), torch.nn.LayerNorm(8), torch.nn.Linear(8, 3))
optimizer = torch.optim.Adam(model.parameters(), foreach=True)

def train(recorder, steps):
    for _ in range(steps):
        optimizer.zero_grad()
        with torch.autocast("cpu"):
            scores = model(torch.randint(10, 20, (4, 5)))
            loss = torch.nn.functional.cross_entropy(scores, torch.tensor([0, 1, 2, 0]))
        loss.backward()
        optimizer.step()
        recorder.step()

with opbench.record_traces("traces", steps=range(2), index_ranges=True) as recorder:
    train(recorder, 3)
assert [pair.kineto_trace.name for pair in recorder.pairs] == ["rank0_kineto.json"]

os.environ["RANK"] = "3"
with opbench.record_traces("others", ranks=[0, 1]) as recorder:
    train(recorder, 1)
with pytest.warns(match="step 9 was never reached"):
    with opbench.record_traces("runs", steps=[0, 2, 9], ranks=3, modules=False) as recorder:
        train(recorder, 3)
with pytest.raises(ZeroDivisionError), opbench.record_traces("failed"):
    torch.ones(1), 1 / 0
with pytest.raises(RuntimeError, match="another profiler"), torch.profiler.profile():
    opbench.record_traces("nested").__enter__()
with pytest.raises(ValueError, match="steps"), opbench.record_traces("none", steps=[]):
    pass
"""


def test_from_a_model_to_results(opbench):
    run_python(MODEL, opbench.folder)
    assert not (opbench.folder / "others").exists()
    assert sorted(file.name for file in (opbench.folder / "runs").glob("*_et.json")) == [
        "rank3_step0_et.json",
        "rank3_step2_et.json",
    ]
    assert opbench.json("trace", "summary", "runs", "--by", "module") == []
    assert opbench.json("trace", "link", "failed")["match_rate"] == 1

    info = opbench.json("trace", "info", "traces/rank0_et.json")
    assert (info["steps"], info["orphans"]) == (2, 0)
    assert opbench.json("trace", "link", "traces")["match_rate"] == 1
    modules = by_name(opbench.json("trace", "summary", "traces", "--by", "module"), "count", "backward_ops")
    assert modules["2"][0] == 2 and "aten::mm" in modules["2"][1]

    extract = opbench.json("trace", "extract", "traces", "-o", "config.json")
    calls = extract["ops"]  # With autocast's casts.
    assert extract["covered"] == calls > info["top_level_ops"]
    rows = opbench.measure(opbench.folder / "config.json", "--cache", "warm")
    assert sum(row["count"] for row in rows) == calls
    (lookup,) = [row for row in rows if row["op_name"] == "aten::embedding_bag"]
    assert lookup["config"]["input"]["args"][1]["value_range"] == pytest.approx([12, 17], abs=2)
    assert f"in {calls} calls" in opbench("report", "out.json").stdout
    assert opbench.json("replay", "traces", "--step", "all", *QUICK)["replayed"] == calls


def record(opbench, step, steps=1, count=2):
    """Traces, in the folder t, of `count` runs of a line of Python."""
    script = f"""
import opbench, torch
from torch import nn
from torch.utils.checkpoint import checkpoint
x, bias = torch.rand(2, 2, 8, 8, requires_grad=True), torch.rand(2, 2, 8, 8, requires_grad=True)
model, mask = nn.Sequential(nn.Linear(8, 8), nn.Tanh()), bias > 0.1
with opbench.record_traces("t", steps={steps}) as recorder:
    for _ in range({count}):
        {step}
        recorder.step()
"""
    run_python(script, opbench.folder)


@pytest.mark.parametrize("more", ["bias", "mask, dropout_p=0.1"])
def test_attention_that_ran_unfused_is_timed_unfused(opbench, more):
    record(opbench, f"nn.functional.scaled_dot_product_attention(x, x, x, {more}).sum().backward()")
    opbench("trace", "extract", "t", "-o", "config.json")
    rows = opbench.measure(opbench.folder / "config.json")
    (attention,) = [row for row in rows if row["op_name"] == "aten::_scaled_dot_product_attention_math"]
    assert [each["dtype"] for each in attention["inputs"]] == ["float32"] * 4
    done = opbench("replay", "t", *QUICK, "--explain")
    assert "attention_math" in done.stdout and "flash" not in done.stdout
    assert opbench.json("replay", "t", *QUICK)["skipped"] == 0


@pytest.mark.parametrize("reentrant", [True, False])
def test_checkpointed_modules_have_their_backward_operators(opbench, reentrant):
    record(opbench, f"checkpoint(model, x, use_reentrant={reentrant}).sum().backward()")
    rows = {row["name"]: row for row in opbench.json("trace", "summary", "t", "--by", "module")}
    assert "aten::mm ×2" in rows["0"]["backward_ops"] and rows["0"]["backward_us"] > 0
    assert (rows["0"]["count"], rows["0"]["forward_ops"]) == (2, "aten::linear ×2")
    assert "aten::tanh_backward ×1" in rows["1"]["backward_ops"]


def test_a_last_step_that_never_ran_is_not_counted(opbench):
    record(opbench, "model(x)", steps=[1, 2])
    [total] = opbench.json("trace", "summary", "t", "--by", "total")
    labels = by_name(opbench.json("trace", "summary", "t", "--by", "label"), "total_us")
    assert (total["count"], total["step_us"]) == (1, labels["ProfilerStep#1"])
    assert opbench.json("trace", "extract", "t", "-o", "config.json")["steps"] == 1
    assert opbench.json("trace", "summary", "t/rank0_et.json", "--by", "total")[0]["count"] == 1


@pytest.mark.parametrize("command", ["extract", "graph", "link"])
def test_an_output_replaces_only_its_own_kind(opbench, command):
    record(opbench, "model(x)")
    opbench("--op", "torch.relu", "float32[2]", *QUICK)
    mine = opbench.config({"torch.relu": {"config": [{"input": [{"args": [1]}]}]}})
    for name in ["t/rank0_et.json", "t/rank0_kineto.json", "out.json", mine]:
        before = (opbench.folder / name).read_bytes()
        assert "would overwrite" in opbench("trace", command, "t", "-o", name, status=2).stderr
        assert (opbench.folder / name).read_bytes() == before
    for _ in range(2):
        opbench("trace", command, "t", "-o", "made")


def test_a_replay_replaces_neither_its_trace_nor_a_result(opbench):
    record(opbench, "model(x)")
    trace = opbench.folder / "t/rank0_et.json"
    before = trace.read_bytes()
    opbench("replay", trace, "--output", trace, "--force", status=2)
    for _ in range(2):
        opbench("replay", trace, "-i", 1, "--resume", "t/rank0.json", "--et")
    assert trace.read_bytes() == before and len(list(opbench.folder.glob("t/*_et.json"))) == 2
    opbench("replay", trace, "-i", 1, "--output", "replay.json")
    assert "would overwrite" in opbench("replay", trace, "--save-plan", ".", status=2).stderr
    opbench("replay", trace, "-i", 1, "--resume", "replay.json", "--profile-memory")
    before, after = opbench.rows("replay.json")
    assert after["metric"] == before["metric"] and "memory" in after["replay"]


def test_a_replay_allocates_as_a_program_does(opbench):
    for flags, policy in [([], "system"), (["--malloc", "retain"], "retain")]:
        replay(opbench, two_steps(), *flags)
        assert opbench.lines()[0]["run_options"]["malloc"] == policy


def test_a_strided_batch_is_multiplied_as_it_was_in_training(opbench):
    record(opbench, "model(x.transpose(0, 1))")
    opbench("trace", "extract", "t", "-o", "config.json")
    for command in [["replay", "t"], ["-c", "config.json"]]:
        tree = opbench(*command, *QUICK, "--explain").stdout
        assert "aten::mm" in tree and "aten::bmm" not in tree


def test_a_replay_says_why_it_cannot_be_compiled(opbench):
    assert "cannot be compiled" in opbench("replay", "traces", "--compile", status=2).stderr
