"""Real traces against the reference answers in their README, which plain Python computed."""

import gzip
import json
import re

import pytest
from trace_files import by_name


@pytest.fixture(scope="module")
def traces(shared):
    return shared / "traces"


def sample(traces, name):
    return traces / f"{name.strip('`')}.json.gz"


def reference(traces, header):
    """The rows of the README's table whose heading begins so."""
    table = (traces / "README.md").read_text().split(header)[1].split("\n\n")[0]
    rows = [[cell.strip() for cell in line.split("|")[1:-1]] for line in table.splitlines()[2:]]
    assert rows
    return rows


def collectives(opbench, file, *fields):
    """By name, the sums of some fields over all sizes."""
    rows = opbench.json("trace", "summary", file, "--by", "collective")
    return {
        name: tuple(sum(row[field] or 0 for row in rows if row["name"] == name) for field in fields)
        for name in sorted({row["name"] for row in rows})
    }


def test_execution_traces(opbench, traces):
    for name, schema, nodes, ops, top, orphans, _, top_five in reference(traces, "| File | Schema |"):
        info = opbench.json("trace", "info", sample(traces, name))
        assert info["schema"].split("-")[0] == schema
        counts = [info[field] for field in ["nodes", "ops", "top_level_ops", "orphans"]]
        assert counts == [int(nodes), int(ops), int(top), int(orphans)], name
        rows = opbench.json("trace", "summary", sample(traces, name), "--top", 5)
        assert ", ".join(f"{row['name'].removeprefix('aten::')} {row['count']}" for row in rows) == top_five


def test_collectives_of_execution_traces(opbench, traces):
    for name, expected in reference(traces, "| File | Collectives |"):
        sums = collectives(opbench, sample(traces, name), "count", "bytes")
        found = [f"{call} ×{count}" + (f", {size} B" if size else "") for call, (count, size) in sums.items()]
        assert "; ".join(found) == expected


def test_kineto_traces(opbench, traces):
    top_kernels, file = {}, None
    for name, calls, total, kernel in reference(traces, "| File | Calls |"):
        file = name or file
        top_kernels.setdefault(file, []).append((int(calls), float(total), kernel.strip("`…")))
    for name, events, kernel_us, categories in reference(traces, "| File | Events |"):
        info = opbench.json("trace", "info", sample(traces, name))
        assert info["events"] == int(events)
        assert sorted(info["categories"].split(", ")) == sorted(categories.split(", "))
        tables = opbench.json("trace", "summary", sample(traces, name), "--all")
        assert (tables["total"][0]["kernel_us"] or 0) == float(kernel_us)
        for i, (calls, total, kernel) in enumerate(top_kernels.get(name, [])):
            row = tables["kernel"][i]
            assert (row["count"], row["total_us"], row["name"][: len(kernel)]) == (calls, total, kernel)
        # Every piece of GPU work is under one operator, or in the row for the rest.
        gpu_us = sum(row["total_us"] for row in tables["kernel"] + tables["copy"])
        assert sum(row["self_gpu_us"] or 0 for row in tables["op"]) == pytest.approx(gpu_us)


def test_nccl_bandwidth(opbench, traces):
    file = sample(traces, "kineto/nccl_resnet")
    assert collectives(opbench, file, "count", "bytes", "total_us") == {
        name: pytest.approx((int(count), int(size), float(total)), abs=6e-4)
        for name, count, size, total, _ in reference(traces, "| Collective | Kernels |")
    }
    for row in opbench.json("trace", "summary", file, "--by", "collective"):
        assert row["bus_gb_per_s"] == pytest.approx(row["size_bytes"] / row["mean_us"] / 1000, rel=1e-3)


def test_collectives_with_no_arguments_keep_their_time(opbench, traces):
    rows = opbench.json(
        "trace", "summary", sample(traces, "kineto/nccl_128rank_sampled"), "--by", "collective"
    )
    assert sum(row["total_us"] for row in rows) == 396199
    assert {row["bytes"] for row in rows} == {None}


def test_gloo(opbench, traces):
    expected = {"allreduce": (2, 4240), "broadcast": (1, 64), "all_gather": (1, 32), "barrier": (1, 0)}
    assert collectives(opbench, sample(traces, "recorded/gloo_ddp_kineto"), "count", "bytes") == expected


def test_modules(opbench, traces):
    line = (traces / "README.md").read_text().split("inclusive µs):")[1].splitlines()[0]
    rows = opbench.json("trace", "summary", sample(traces, "recorded/mlp_kineto"), "--by", "module")
    assert by_name(rows, "count", "total_us") == {
        n: (2, float(t)) for n, t in re.findall(r"(\w+) (\d+\.\d+)", line)
    }
    backward = by_name(rows, "backward_us")
    assert backward.pop("Sequential_0") == pytest.approx(sum(backward.values()))
    assert by_name(rows, "forward_ops", "backward_ops")["ReLU_0"] == (
        "aten::relu ×2",
        "aten::threshold_backward ×2",
    )


def test_pairs(opbench, traces):
    for et, kineto, rule, rate, _ in reference(traces, "| ET | Kineto |"):
        command = ["trace", "link", sample(traces, et), sample(traces, kineto)]
        if "not a pair" in rule:
            assert "unrelated" in opbench(*command, "-o", "unrelated.json", status=2).stderr
            assert not (opbench.folder / "unrelated.json").exists()
            link = opbench.json(*command, "--force")
        else:
            link = opbench.json(*command, "-o", "linked.json")
            assert opbench.json("trace", "info", "linked.json")["ops"] == link["ops"]
        assert f"{link['matched']} / {link['ops']}" == rate
        if "linear" in et:
            assert link["occurrences"] == 39


@pytest.mark.parametrize("name", ["mlp", "values", "stopped_mid_step", "gloo_ddp"])
def test_names_find_the_events_that_ids_find(opbench, traces, name):
    et, kineto = sample(traces, f"recorded/{name}_et"), sample(traces, f"recorded/{name}_kineto")
    text = gzip.decompress(kineto.read_bytes()).decode()
    (opbench.folder / "old.json").write_text(
        re.sub(r'"Record function id": \d+', '"Record function id": 0', text)
    )
    starts = []
    for file, method in [(kineto, "record function id"), ("old.json", "name sequence")]:
        assert opbench.json("trace", "link", et, file, "-o", "linked.json")["method"] == method
        nodes = json.loads((opbench.folder / "linked.json").read_text())["nodes"]
        starts.append({node["id"]: node["ts"] for node in nodes if node["name"].startswith("aten::")})
    assert starts[0] == starts[1]


@pytest.mark.parametrize(
    ("name", "field", "count", "warning"),
    [
        ("killed_et", "nodes", 134, "missing footer"),
        ("quoted_label_et", "nodes", 8, "not escaped (2 in all)"),
        ("no_ops_et", "nodes", 1, ""),
        ("bare_array_chrome", "ops", 4, ""),
    ],
)
def test_awkward_files(opbench, traces, name, field, count, warning):
    done = opbench("trace", "info", sample(traces, f"recorded/{name}"), "--format", "json")
    assert json.loads(done.stdout)[field] == count
    assert warning in done.stderr and bool(warning) == bool(done.stderr)


@pytest.mark.parametrize(
    ("name", "not_aten"),
    [
        ("recorded/conv_et", 0),
        ("recorded/transformer_et", 0),
        ("recorded/gloo_ddp_et", 5),
    ],
)
def test_training_traces_replay_and_extract_whole(opbench, traces, name, not_aten):
    """The traces from GPUs take minutes on a CPU, so bench/replay.py has them."""
    replay = opbench.json(
        "replay", sample(traces, name), "--step", "all", "-w", 0, "-i", 1, "--output", "replay.json"
    )
    assert replay["skipped"] == not_aten, replay["skips"]
    extract = opbench.json("trace", "extract", sample(traces, name), "-o", "config.json")
    assert extract["covered"] == replay["replayed"]
    rows = opbench.measure(opbench.folder / "config.json", "--cache", "warm")
    assert sum(row["count"] for row in rows) == extract["covered"]


@pytest.mark.parametrize(
    ("name", "reasons"),
    [
        ("recorded/values_et", {"Storage"}),
        ("recorded/sparse_csr_et", {"sparse"}),
        ("et/triton_1.1.1", {"Triton"}),
        ("et/allgather_1.0.2", {"collective"}),
    ],
)
def test_what_cannot_run_is_listed_and_the_rest_runs(opbench, traces, name, reasons):
    replay = opbench.json(
        "replay", sample(traces, name), "--step", "all", "-w", 0, "-i", 1, "--output", "replay.json"
    )
    assert replay["skips"] and all(any(r in skip["reason"] for r in reasons) for skip in replay["skips"])
    opbench("trace", "extract", sample(traces, name), "-o", "config.json")
    assert {row["status"] for row in opbench.measure(opbench.folder / "config.json")} == {"ok"}
