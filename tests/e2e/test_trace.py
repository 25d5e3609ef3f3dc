"""Reading, tables, links and graphs, on small traces whose answers can be worked out on paper."""

import gzip
import io
import json
import re
import tarfile
import zipfile

import pytest
from trace_files import ExecutionTrace, Tensor, by_name, kineto, launch, span

RELU = "aten::relu(Tensor self)"


def gpu_events(scale=1):
    return [
        span("user_annotation", "ProfilerStep#3", 1000, 100, External_id=1, Record_function_id=3),
        span("cpu_op", "aten::linear", 1010, 40, External_id=2, Record_function_id=4, Input_Dims=[[2, 3]]),
        span(
            "cpu_op", "aten::mm", 1020, 25.5 * scale, External_id=3, Record_function_id=5, Input_Dims=[[2, 3]]
        ),
        span("cpu_op", "aten::mm", 1060, 10, External_id=4, Record_function_id=6, Input_Dims=[[4, 3]]),
        span("cuda_runtime", "cudaStreamSynchronize", 1061, 8),
        # This kernel's External id is a copy of its correlation, and names the wrong operator.
        *launch("gemm", 1021, 1030, 35, correlation=4, External_id=4),
        *launch("Memcpy HtoD", 1012, 1020, 15, correlation=5, category="gpu_memcpy"),
        span("kernel", "gemm", 1100, 20, tid=9, pid=0, correlation=99),
        span("gpu_user_annotation", "ProfilerStep#3", 1030, 500, tid=9, pid=0),
    ]


def gpu_nodes():
    trace = ExecutionTrace()
    step = trace.add("ProfilerStep#3")
    trace.add("aten::mm(Tensor self)", parent=trace.add("aten::linear(Tensor input)", parent=step))
    trace.add("aten::mm(Tensor self)", parent=step)
    return trace


def test_operator_kernel_and_total_tables(opbench):
    tables = opbench.json("trace", "summary", kineto(opbench.folder, gpu_events()), "--all")
    fields = ["count", "total_us", "self_us", "min_us", "max_us", "mean_us", "share", "gpu_us", "self_gpu_us"]
    assert by_name(tables["op"], *fields) == {
        "aten::linear": (1, 40, 14.5, 40, 40, 40, 0.29, 50, 15),
        "aten::mm": (2, 35.5, 35.5, 10, 25.5, 17.75, 0.71, 35, 35),
        "(unattributed)": (0, 0, 0, None, None, None, None, 20, 20),
    }
    assert by_name(tables["kernel"], "count", "total_us") == {"gemm": (2, 55)}
    assert by_name(tables["copy"], "total_us") == {"Memcpy HtoD": 15}
    assert by_name(tables["label"], "self_us") == {"ProfilerStep#3": 50}
    assert by_name(tables["total"], "total_us", "count", "op_us", "gpu_busy_us") == {
        "total": (120, 1, 50, 65)
    }


def test_rows_are_sorted_before_the_top_are_taken(opbench):
    events = [span("cpu_op", "outer", 0, 10), span("cpu_op", "inner", 1, 8)]
    summary = ["trace", "summary", kineto(opbench.folder, events), "--top", 1]
    assert by_name(opbench.json(*summary), "self_us") == {"outer": 2}
    assert by_name(opbench.json(*summary, "--sort=-self"), "self_us") == {"inner": 8}
    assert 'unknown field "slef"' in opbench(*summary, "--sort=slef", status=2).stderr


def test_shapes_top_and_formats(opbench):
    file = kineto(opbench.folder, gpu_events())
    rows = opbench.json("trace", "summary", file, "--shapes", "--top", 3)
    assert [(row["shapes"], row["total_us"]) for row in rows] == [
        ("[[2,3]]", 40),
        ("[[2,3]]", 25.5),
        ("[[4,3]]", 10),
    ]
    assert opbench("trace", "summary", file, "--by", "kernel", "--format", "csv").stdout.startswith(
        "name,count,"
    )
    assert re.search(
        r"gemm\n\ntotal time.*\n +120 µs", opbench("trace", "summary", file, "--by", "kernel").stdout
    )
    assert "with_stack" in opbench("trace", "summary", file, "--by", "module").stderr
    assert "--by op" in opbench("trace", "summary", file, "--by", "kernel", "--shapes", status=2).stderr


def test_a_lost_start_does_not_stretch_the_total(opbench):
    events = [
        span("cpu_op", "a::b", 1.7e15, 5),
        span("cpu_op", "a::c", 0, 1),
        span("cpu_op", "a::d", 1.7e15, -1),
    ]
    done = opbench("trace", "info", kineto(opbench.folder, events), "--format", "json")
    assert json.loads(done.stdout)["total_us"] == 5
    assert "left out 1 spans" in done.stderr


def test_backward_operators_take_their_forward_module(opbench):
    node = "autograd::engine::evaluate_function: MmBackward0"
    events = [
        span("python_function", "nn.Module: Net_0", 0, 50),
        span("python_function", "nn.Module: Flatten_0", 1, 5),
        span("cpu_op", "aten::view", 2, 1, Sequence_number=8),
        span("python_function", "nn.Module: Linear_0", 10, 20),
        span("cpu_op", "aten::linear", 11, 10, Sequence_number=8),
        span("cpu_op", node, 60, 30, tid=2, Sequence_number=8, Fwd_thread_id=1),
        span("cpu_op", "aten::mm", 61, 20, tid=2),
        *launch("gemm", 62, 70, 7, correlation=1, tid=2),
    ]
    tables = opbench.json("trace", "summary", kineto(opbench.folder, events), "--all")
    assert by_name(tables["module"], "parent", "total_us", "backward_us", "backward_gpu_us") == {
        "Net_0": ("", 50, 30, 7),
        "Linear_0": ("Net_0", 20, 30, 7),
        "Flatten_0": ("Net_0", 5, 0, 0),
    }
    assert by_name(tables["module-op"], "module", "pass")["aten::mm"] == ("Linear_0", "backward")


def test_bus_bandwidth_follows_the_collective_and_its_group(opbench):
    def nccl(name, elements_in, elements_out):
        sizes = {"In_msg_nelems": elements_in, "Out_msg_nelems": elements_out}
        return span(
            "kernel", "ncclDevKernel_X", 0, 2, Collective_name=name, dtype="Half", Group_size=4, **sizes
        )

    gloo = span("user_annotation", "gloo:all_gather", 0, 4, Input_Dims=[[10, 25]], Input_type=["float"])
    events = [
        nccl("allreduce", 1000, 1000),
        nccl("_allgather_base", 500, 2000),
        nccl("reduce", 1000, 1000),
        gloo,
    ]
    file = kineto(opbench.folder, events, distributedInfo={"world_size": 4})
    rows = opbench.json("trace", "summary", file, "--by", "collective")
    assert by_name(rows, "bytes", "algorithm_gb_per_s", "bus_gb_per_s") == {
        "allreduce": (2000, 1, 1.5),
        "_allgather_base": (4000, 2, 1.5),
        "reduce": (2000, 1, 1),
        "all_gather": (4000, 1, 0.75),
    }
    file = kineto(opbench.folder, [gloo], distributedInfo={"world_size": 4, "pg_config": [{"pg_size": 2}]})
    assert by_name(opbench.json("trace", "summary", file, "--by", "collective"), "bytes") == {
        "all_gather": None
    }


def test_compare(opbench):
    a = kineto(opbench.folder, gpu_events(), "a.json")
    b = kineto(opbench.folder, [*gpu_events(0.5)[1:], span("cpu_op", "aten::new", 2000, 3)], "b.json")
    done = opbench("trace", "compare", a, b, "--format", "json")
    rows = by_name(json.loads(done.stdout), "a_count", "b_count", "a_total_us", "b_total_us", "ratio")
    assert list(rows)[:2] == ["aten::mm", "aten::new"]
    assert rows["aten::mm"] == (2, 2, 35.5, 22.75, 22.75 / 35.5)
    assert rows["aten::new"] == (0, 1, 0, 3, None)
    assert "A has 1 step and B has 0" in done.stderr
    assert by_name(opbench.json("trace", "compare", a, b, "--by", "kernel"), "ratio") == {"gemm": 1}


def test_link_writes_times_and_kernels(opbench):
    et, file = gpu_nodes().write(opbench.folder), kineto(opbench.folder, gpu_events())
    link = opbench.json("trace", "link", et, file, "-o", "linked.out")
    assert [link[field] for field in ["ops", "matched", "gpu_events", "gpu_events_linked"]] == [3, 3, 3, 2]
    nodes = {node["name"]: node for node in json.loads((opbench.folder / "linked.out").read_text())["nodes"]}
    assert [nodes["aten::linear"][key] for key in ["ts", "inclusive_dur", "exclusive_dur"]] == [
        1010,
        40,
        14.5,
    ]
    keys = ["ctrl_deps", "cat", "ph", "stream", "inclusive_dur", "sync_dep"]
    assert [nodes["gemm"][key] for key in keys] == [5, "kernel", "X", 9, 35, []]
    assert (nodes["aten::mm"]["id"], nodes["aten::mm"]["sync_dep"]) == (6, [nodes["gemm"]["id"]])
    rows = opbench.json("trace", "summary", "linked.out")
    assert by_name(rows, "count", "total_us", "gpu_us") == {
        "aten::linear": (1, 40, 50),
        "aten::mm": (2, 35.5, 35),
    }
    assert opbench.json("trace", "link", ".")["matched"] == 3
    assert "swapped" in opbench("trace", "link", file, et, status=2).stderr
    assert "overwrite" in opbench("trace", "link", et, file, "-o", et, status=2).stderr
    assert "cannot write" in opbench("trace", "link", et, file, "-o", "no/folder", status=2).stderr


def test_link_notices_unrelated_runs(opbench):
    other = gpu_nodes()
    other.pid = 8
    command = ["trace", "link", other.write(opbench.folder), kineto(opbench.folder, gpu_events())]
    assert "process ids differ (8 and 7)" in opbench(*command, status=2).stderr
    assert opbench.json(*command, "--force")["matched"] == 3
    other.pid, other.nodes[-1]["name"] = 7, "aten::bmm"
    other.write(opbench.folder)
    assert "another name" in opbench(*command, status=2).stderr


def test_link_by_names_takes_all_threads_from_one_step(opbench):
    trace = ExecutionTrace()
    trace.add('say "hi"')
    trace.add(RELU)
    trace.add("aten::threshold_backward(Tensor self)", tid=2)
    events = []
    for step in (1, 2, 3):
        events += [
            span("user_annotation", "say 'hi'", 10000 * step, 1, External_id=10 * step),
            span("cpu_op", "aten::relu", 10000 * step + 2, step, External_id=10 * step + 1),
            span(
                "cpu_op", "aten::threshold_backward", 10000 * step + 50, step, tid=2, External_id=500 + step
            ),
        ]
    command = [
        "trace",
        "link",
        trace.write(opbench.folder),
        kineto(opbench.folder, events),
        "-o",
        "linked.out",
    ]
    assert "fits the Kineto trace at 3 places" in opbench(*command).stderr
    opbench(*command, "--occurrence", 2)
    nodes = json.loads((opbench.folder / "linked.out").read_text())["nodes"][2:]
    assert [(node["ts"], node["inter_thread_dep"]) for node in nodes] == [
        (20000, None),
        (20002, None),
        (20050, 4),
    ]
    assert "is 3" in opbench(*command, "--occurrence", 4, status=2).stderr


def test_graph_follows_the_data_and_not_the_addresses(opbench):
    trace = ExecutionTrace()
    x, y = Tensor(1, (4,)), Tensor(2, (4,))
    trace.add(RELU, [x], [y])
    trace.add("aten::neg_(Tensor(a!) self)", [y], [y])
    trace.add('my::"odd"(Tensor self)', [x], [y])
    trace.add(RELU, [y], [Tensor(3, (4,))])
    opbench("trace", "graph", trace.write(opbench.folder), "-o", "graph.dot")
    dot = (opbench.folder / "graph.dot").read_text()
    assert " ".join(f"{a}>{b}" for a, b in re.findall(r"(\w+) -> (\w+)", dot)).replace("tensor", "t") == (
        "t1>op3 op3>t2 t2>op4 op4>t3 t1>op5 op5>t4 t4>op6 op6>t5"
    )
    assert r'label="my::\"odd\""' in dot


def tar_of(members, mode="w:gz"):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode=mode) as archive:
        for name, content in members.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(content)
            archive.addfile(entry, io.BytesIO(content))
    return packed.getvalue()


def test_archives_and_folders_of_ranks(opbench):
    def rank_file(duration, **header):
        return json.dumps({"traceEvents": [span("cpu_op", "a::b", 1, duration)], **header}).encode()

    members = {
        "rank10.json": rank_file(110),
        "rank-2.json.gz": gzip.compress(rank_file(102)),
        "rank0_misnamed.json": rank_file(105, distributedInfo={"rank": 5}),
        "rank2_et.json": gpu_nodes().text().encode(),
        "._rank10.json": b"\0\5",
        "notes.txt": b"hello",
        "settings.json": b"{}",
    }
    (opbench.folder / "ranks").mkdir()
    with zipfile.ZipFile(opbench.folder / "ranks.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            (opbench.folder / "ranks" / name).write_bytes(content)
            archive.writestr(name, content)
    (opbench.folder / "ranks.tgz").write_bytes(tar_of(members))
    (opbench.folder / "ranks.tar").write_bytes(tar_of(members, "w"))
    for source in ["ranks", "ranks.tgz", "ranks.tar", "ranks.zip"]:
        rows = opbench.json("trace", "summary", source)
        assert [(row["rank"], row["total_us"]) for row in rows] == [(2, 102), (5, 105), (10, 110)]
        assert [row["rank"] for row in opbench.json("trace", "summary", source, "--ranks", "5,10")] == [5, 10]
    assert opbench.json("trace", "info", "ranks", "--ranks", 10)["total_us"] == 110
    assert "passed over ranks/settings.json" in opbench("trace", "info", "ranks").stderr
    assert (
        "no trace of rank 3. Its ranks: 2, 5, 10"
        in opbench("trace", "info", "ranks", "--ranks", "2-5", status=2).stderr
    )
    assert "--ranks" in opbench("trace", "compare", "ranks", "ranks", status=2).stderr


def test_inflation_is_limited(opbench):
    (opbench.folder / "big.json.gz").write_bytes(gzip.compress(b'{"nodes": [' + b" " * 3_000_000 + b"]}"))
    assert (
        "limit of 1.00 MiB" in opbench("trace", "info", "big.json.gz", "--max-size", "1MiB", status=2).stderr
    )
    assert opbench.json("trace", "info", "big.json.gz")["nodes"] == 0
    # What is passed over counts too. Gzip members can be joined, which makes a large file quickly.
    entry = tarfile.TarInfo("padding.bin")
    entry.size = 400 << 20
    (opbench.folder / "bomb.tgz").write_bytes(
        gzip.compress(entry.tobuf()) + gzip.compress(bytes(1 << 20)) * 400
    )
    assert "limit of 256 MiB" in opbench("trace", "info", "bomb.tgz", status=2).stderr


def test_orphans_are_adopted_and_counted(opbench):
    trace = ExecutionTrace()
    trace.add(RELU, parent=trace.add(RELU, parent=2**64 - 5))
    done = opbench("trace", "info", trace.write(opbench.folder), "--format", "json")
    assert [json.loads(done.stdout)[field] for field in ["nodes", "ops", "top_level_ops", "orphans"]] == [
        4,
        2,
        1,
        1,
    ]
    assert "1 orphan" in done.stderr


def chain(length, first_parent):
    trace = ExecutionTrace()
    for _ in range(length):
        first_parent = trace.add("label", parent=first_parent)
    return trace.text()


SOUND = gpu_nodes().text()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (chain(3, first_parent=5), "cycle"),
        (chain(1, first_parent=3), "cycle"),
        (chain(1200, first_parent=2), "more than 1000 deep"),
        (json.dumps([span("cpu_op", "a::b", i, 5000 - 2 * i) for i in range(1200)]), "more than 1000 deep"),
        (SOUND.replace('"id": 5', '"id": 6'), "two nodes have the id 6"),
        (SOUND.replace('"ctrl_deps": 4,', '"ctrl_deps": 4'), "t.json:3:46: expected ','"),
        (SOUND.replace('"ctrl_deps": 4,', ""), "lacks an id, a name or a parent"),
        (SOUND + SOUND, "expected the end of the file"),
        ('{"traceEvents": [{"ph": "X"}', "t.json:1:29: the file ends in the middle"),
        (gzip.compress(SOUND.encode())[:-30], "the archive is damaged"),
        (tar_of({"notes.txt": b"hello"}), "holds no traces"),
        ("", "it is empty"),
        ("version https://git-lfs.github.com/spec/v1", "Git LFS pointer"),
        (b"\x05\n\x030.4\x12-chakra.0.0.4", "Chakra's protobuf"),
        ('{"workload_graph": {}}', "workload_graph"),
        ('{"torch.add": {"config": []}}', "a config"),
        ('{"run_options": {}}\n{"op_name": "x"}', "a result file"),
        ("[1, 2]", "of an unknown kind"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 30 else "",
)
def test_bad_input_is_named(opbench, content, message):
    (opbench.folder / "t.json").write_bytes(content if isinstance(content, bytes) else content.encode())
    assert message in opbench("trace", "info", "t.json", status=2).stderr


def test_kineto_damage_is_repaired(opbench):
    (opbench.folder / "t.json").write_bytes(
        rb"""{"INFO": ["said "no", twice"], "traceName": "C:\data\x.json", "traceEvents": [
        {"ph": "X", "cat": "cpu_op", "name": "my::f("x")", "pid": 1, "tid": 1, "ts": 1, "dur": 2,
         "args": {"memory bandwidth (GB/s)": N/A, "Process Group Description": , "x": 1}}]}"""
    )
    done = opbench("trace", "summary", "t.json", "--format", "json")
    assert by_name(json.loads(done.stdout), "total_us") == {'my::f("x")': 2}
    assert done.stderr.count("repaired") == 3


def test_an_unknown_schema_is_tried(opbench):
    (opbench.folder / "t.json").write_text(gpu_nodes().text(schema="2.0.0"))
    done = opbench("trace", "info", "t.json", "--format", "json")
    assert json.loads(done.stdout)["ops"] == 3
    assert '"2.0.0" is unknown' in done.stderr


def test_an_operator_inside_itself_is_timed_once(opbench):
    events = [
        span("cpu_op", "aten::linear", 1000, 50, External_id=1),
        span("cpu_op", "aten::to", 1001, 5, External_id=2),
        span("cpu_op", "aten::linear", 1010, 30, External_id=3),
        *launch("gemm", 1021, 1030, 35, correlation=4),
    ]
    path = kineto(opbench.folder, events)
    rows = opbench.json("trace", "summary", path, "--filter", "linear")
    assert rows == opbench.json("trace", "summary", path, "--filter", "total>=0.05ms")
    fields = ["count", "nested", "total_us", "mean_us", "min_us", "self_us", "gpu_us"]
    assert by_name(rows, *fields) == {"aten::linear": (2, 1, 50, 50, 50, 45, 35)}
