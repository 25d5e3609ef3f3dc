"""Kineto traces of other accelerators and libraries, faulty times, and what Chakra's converter needs."""

import json

import pytest
from trace_files import ExecutionTrace, Tensor, by_name, kineto, launch, span

MM = span("cpu_op", "aten::mm", 1000, 50)


def summary(opbench, events, *flags, **header):
    done = opbench("trace", "summary", kineto(opbench.folder, events, **header), *flags, "--format", "json")
    return json.loads(done.stdout), done.stderr


def flow(phase, start, **place):
    return {"ph": phase, "cat": "async_npu", "name": "torch_to_npu", "id": 5, "ts": start, **place}


def on_device(category, **args):
    return span(category, "work", 1030, 20, pid=0, tid=3, **args)


@pytest.mark.parametrize(
    "events",
    [
        [span("xpu_runtime", "urEnqueue", 1010, 5, correlation=7), on_device("kernel", correlation=7)],
        [span("mtia_runtime", "launch", 1010, 5, correlation=7), on_device("mtia_ccp_events", correlation=7)],
        [span("cuda_runtime", "launch", 1010, 5, correlation=7.0), on_device("kernel", correlation=7.0)],
        [flow("s", 1000, pid=7, tid=1), flow("f", 1030, pid=0, tid=3), on_device("", Task_Type="AI_CORE")],
    ],
    ids=["xpu", "mtia", "real ids", "ascend"],
)
def test_device_work_reaches_its_operator(opbench, events):
    rows, log = summary(opbench, [MM, *events])
    assert (by_name(rows, "gpu_us"), log) == ({"aten::mm": 20}, "")


def test_spans_of_an_unknown_category_are_not_dropped_in_silence(opbench):
    assert '1 spans of the unknown category "tpu_op"' in summary(opbench, [MM, on_device("tpu_op")])[1]


def test_a_span_whose_times_were_lost_is_left_out(opbench):
    events = [MM, *launch("gemm", 1010, 1030, 20, correlation=1), *launch("gemm", 1020, 0, 0, correlation=2)]
    rows, log = summary(opbench, events, "--by", "kernel")
    assert by_name(rows, "count", "mean_us") == {"gemm": (1, 20)} and "left out 1 spans" in log


def test_only_a_kernel_that_outlasts_the_next_is_clipped(opbench):
    times = [
        ("overlaps", 1100, 105, 1),
        ("overruns", 1200, 900000, 2),
        ("branch", 1300, 90, 3),
        ("twig", 1310, 5, 3),
    ]
    events = [
        event for name, start, length, number in times for event in launch(name, 1010, start, length, number)
    ]
    rows, log = summary(opbench, [MM, *events], "--by", "kernel")
    assert by_name(rows, "total_us") == {"overlaps": 105, "overruns": 100, "branch": 90, "twig": 5}
    assert "1 kernel overruns" in log


def test_a_graph_launch_is_named(opbench):
    events = [
        span("cuda_runtime", "hipGraphLaunch", 1010, 5, correlation=7),
        on_device("kernel", correlation=7),
    ]
    assert by_name(summary(opbench, events)[0], "gpu_us") == {"(graph launch)": 20}


@pytest.mark.parametrize("kernel", ["void rcclGenericKernel<1, false>(Args)", "rccl_main_kernel(Comm*)"])
@pytest.mark.parametrize("flags", [[], ["--shapes"]])
def test_collectives_have_a_row_for_each_size(opbench, kernel, flags):
    events = []
    for i, (elements, time) in enumerate([(1000, 100), (10, 4), (1000, 60)], start=1):
        args = {"Collective_name": "allreduce", "dtype": "Half", "In_msg_nelems": elements, "Group_size": 2}
        events += [span("cpu_op", "record_param_comms", 1000 * i, 50, **args)]
        events += launch(kernel, 1000 * i + 10, 1000 * i + 20, time, correlation=i, **args)
    rows, _ = summary(opbench, events, "--by", "collective", *flags)
    fields = ["size_bytes", "count", "bytes", "total_us", "algorithm_gb_per_s"]
    assert [[row[field] for field in fields] for row in rows] == [
        [2000, 2, 4000, 160, 0.025],
        [20, 1, 20, 4, 0.005],
    ]


def test_a_symmetric_memory_collective_counts_once_with_its_kernels(opbench):
    inputs = {"Input_Dims": [[4096], [], [], [4096]], "Input_type": ["c10::Half", "", "", "c10::Half"]}
    events = [
        span("cpu_op", "symm_mem::one_shot_all_reduce", 1000, 50, **inputs),
        span("cpu_op", "symm_mem::one_shot_all_reduce_out", 1005, 40, **inputs),
        *launch("one_shot_kernel", 1010, 1030, 29, correlation=1),
    ]
    rows, _ = summary(opbench, events, "--by", "collective", distributedInfo={"world_size": 4})
    fields = ["backend", "group_size", "count", "bytes", "total_us"]
    assert by_name(rows, *fields) == {"allreduce": ("symm_mem", 4, 1, 8192, 29)}


def test_a_shared_module_lies_under_each_caller_and_classes_add_up(opbench):
    def module(name, start, duration):
        return span("python_function", f"nn.Module: {name}", start, duration)

    events = [module("Block_0", 10, 100), module("Block_1", 20, 30), module("Block_2", 60, 40)]
    events += [module("Linear_0", 25, 20), module("Linear_0", 65, 30)]
    tables, _ = summary(opbench, events, "--all")
    shared = [(row["parent"], row["total_us"]) for row in tables["module"] if row["name"] == "Linear_0"]
    assert shared == [("Block_2", 30), ("Block_1", 20)]
    assert by_name(tables["module-class"], "count", "total_us") == {"Block": (3, 100), "Linear": (2, 50)}


def linked(opbench, events):
    opbench("trace", "link", "et.json", kineto(opbench.folder, events), "-o", "linked.json")
    return json.loads((opbench.folder / "linked.json").read_text())


def test_an_old_trace_with_no_footer_is_linked_in_the_layout_that_chakra_converts(opbench):
    node = {"name": "aten::neg", "id": 3, "rf_id": 1, "parent": 2, "tid": 1, "seq_id": 4}
    node |= {"op_schema": "aten::neg(Tensor self) -> Tensor", "inputs": [[4, 5, 0, 4, 4, "cpu"]]}
    node |= {"input_shapes": [[4]], "input_types": ["Tensor(float)"]}
    (opbench.folder / "et.json").write_text(
        f'{{"schema": "1.0.1", "start_ts": 9, "nodes": [{json.dumps(node)},'
    )
    kernel = launch("ncclKernel_SendRecv_RING", 1001, 1030, 5, correlation=1)
    file = linked(opbench, [span("cpu_op", "aten::neg", 1000, 5), *kernel])
    assert (file["schema"], file["finish_ts"]) == ("1.0.2-chakra.0.0.4", 9) and {"pid", "time"} <= file.keys()
    op, work = file["nodes"]
    assert (op["ctrl_deps"], op["inputs"]["shapes"], op["outputs"]["types"]) == (2, [[4]], [])
    attrs = by_name(op["attrs"], "value")
    assert attrs.keys() == {"rf_id", "fw_parent", "seq_id", "scope", "tid", "fw_tid", "op_schema"}
    assert (attrs["seq_id"], work["ctrl_deps"], work["name"]) == (4, 3, "ncclDevKernel_SendRecv_RING")


def test_a_wait_inside_the_launching_label_falls_on_the_next_node(opbench):
    trace = ExecutionTrace()
    step = trace.add("ProfilerStep#1")
    for name in ["aten::mm", "aten::neg"]:
        trace.add(f"{name}(Tensor self)", [Tensor(1, (4,))], parent=step)
    trace.write(opbench.folder)
    events = [span("user_annotation", "ProfilerStep#1", 900, 500), MM, span("cpu_op", "aten::neg", 1200, 5)]
    events += [
        *launch("gemm", 1010, 1030, 100, correlation=1),
        span("cuda_runtime", "cudaDeviceSynchronize", 1060, 80),
    ]
    nodes = {node["name"]: node for node in linked(opbench, events)["nodes"]}
    assert {name: node["sync_dep"] for name, node in nodes.items() if node.get("sync_dep")} == {
        "aten::neg": [nodes["gemm"]["id"]]
    }
