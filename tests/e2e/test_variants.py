"""Variants and settings in `run` and `report`. tests/spec has their syntax."""

import itertools
import json
import re
import sys

import pytest
from cases import MISBEHAVING, QUICK, tensor
from made_results import header, row, save
from pytest import approx

SDPA = "torch.nn.functional.scaled_dot_product_attention"
MM = ("--op", "torch.mm", "float32[8,8]", "float32[8,8]")
PLAIN = "1 Float mkldnn=1 flash=1 flushed=0"


def entry(*args, variants=None, **beside_input):
    return {"variants": variants, "config": [{**beside_input, "input": [{"args": list(args)}]}]}


def states(opbench):
    """What log_switches ran under, with repeats folded."""
    return [line for line, _ in itertools.groupby((opbench.folder / "switches.log").read_text().splitlines())]


def test_each_setting_holds_for_its_case_alone(opbench):
    expected = [
        ({"threads": 2}, "2 Float mkldnn=1 flash=1 flushed=0"),
        ({"autocast": True}, "1 BFloat16 mkldnn=1 flash=1 flushed=0"),
        ({"autocast": "float16"}, "1 Half mkldnn=1 flash=1 flushed=0"),
        ({"mkldnn": False}, "1 Float mkldnn=0 flash=1 flushed=0"),
        ({"sdpa": "math"}, "1 Float mkldnn=1 flash=0 flushed=0"),
        ({"threads": 3, "flush_denormal": True}, "3 Float mkldnn=1 flash=1 flushed=1"),
        ({"threads": 2, "flush_denormal": True}, "2 Float mkldnn=1 flash=1 flushed=1"),
        ({"threads": 3}, "3 Float mkldnn=1 flash=1 flushed=0"),
        ({}, PLAIN),
    ]
    variants = {str(place): {"settings": settings} for place, (settings, _) in enumerate(expected)}
    rows = opbench.measure({"log_switches": entry(tensor(4, 4), variants=variants)}, *MISBEHAVING, "--pin", 0)
    assert states(opbench) == [PLAIN] + [state for _, state in expected]
    assert [each.get("settings", {}) for each in rows] == [{}] + [settings for settings, _ in expected]
    warned = {each.get("variant"): " ".join(each["warnings"]) for each in rows}
    assert "oversubscribed: 2 threads share the 1 CPU" in warned["0"] and "oversubscribed" not in warned["8"]
    assert "no attention" in warned["4"]


def test_a_profiled_call_runs_under_its_settings_and_its_own_label(opbench):
    call = ("--op", "log_switches", "float32[4,4]", "--variant", "amp={autocast=on}", *MISBEHAVING, *QUICK)
    opbench(*call, "--filter", "variant=amp", "--profile", "--output", "out.json")
    assert states(opbench) == ["1 BFloat16 mkldnn=1 flash=1 flushed=0"]
    (trace,) = opbench.folder.glob("out*trace*.json")
    assert "[param|log_switches|0|0|0@amp|measure|forward]" in trace.read_text()


def test_autocast_casts_the_weights_in_every_call(opbench):
    call = ("--op", "torch.nn.Linear(8, 8)", "float32[4,8]", "--set", "autocast=bfloat16", "-w", 2, "-i", 2)
    forward = opbench(*call, "--explain", "--output", "out.json").stdout
    assert len(re.findall(r"aten::_to_copy\b", forward)) == 3  # The input, the weight and the bias.
    assert opbench.rows()[0]["stats"]["forward"]["matrix_dtype"] == "bfloat16"


@pytest.mark.parametrize("warmup", [0, 1])
def test_a_row_names_the_attention_backend_that_ran(opbench, warmup):
    direct = {"op": "aten::_scaled_dot_product_flash_attention_for_cpu"}
    config = {
        SDPA: entry(*[tensor(1, 2, 16, 8)] * 3, variants={"direct": direct}),
        "torch.relu": entry(tensor(4)),
    }
    rows = opbench.measure(config, "--set", "sdpa=auto,math", "-w", warmup, status=1)
    assert [each.get("attention_backend") for each in rows] == ["flash", "flash", "math", None, None, None]
    assert "sdpa=math cannot take effect" in rows[3]["error"]


@pytest.mark.parametrize("setting", ["tf32=false,true", "cudnn=false", "sdpa=efficient"])
def test_a_setting_for_a_gpu_is_refused_on_a_cpu(opbench, setting):
    assert (
        "cannot take effect on a CPU"
        in opbench(*MM, "--set", setting, "--output", "out.json", status=2).stderr
    )
    assert not (opbench.folder / "out.json").exists()


def test_a_variant_gets_its_baselines_values_and_weights(opbench):
    h5py = pytest.importorskip("h5py")
    scalar = {"type": "float", "value_range": [1, 100]}
    config = {
        "torch.mul": entry(tensor(16), scalar, variants={"other": "torch.multiply"}),
        "torch.take": entry(
            tensor(5, 1), tensor(40, 1, dtype="int64"), variants={"other": "torch.take_along_dim"}
        ),
        "torch.nn.Linear": entry(
            tensor(2, 4), variants={"other": {"settings": {"mkldnn": False}}}, build=[{"args": [4, 3]}]
        ),
    }
    opbench.measure(config, "--dump", "t.h5f")
    with h5py.File(opbench.folder / "t.h5f") as dump:
        for name in config:
            baseline, variant = dump[f"{name}|0|0|0"], dump[f"{name}|0|0|0@other"]
            assert len(baseline) > 0 and list(baseline) == list(variant)
            for key in baseline:
                assert baseline[key][()].ravel() == approx(variant[key][()].ravel()), (name, key)


def test_a_failing_variant_costs_only_its_row_and_a_resume_adds_the_new_ones(opbench):
    opbench(*MM, *QUICK, "--output", "out.json")
    flags = ("--variant", "torch.matmul", "--variant", "typo=torch.matmull", "--variant", "gpu={tf32=on}")
    table = opbench(*MM, *QUICK, *flags, "--resume", "out.json", status=1).stdout
    baseline, *variants = opbench.rows()
    assert [(each["variant"], each["status"]) for each in variants] == [
        ("torch.matmul", "ok"),
        ("typo", "failed"),
        ("gpu", "failed"),
    ]
    assert all(each["baseline"] == {"op_name": "torch.mm", "key": baseline["key"]} for each in variants)
    assert (
        "Did you mean" in variants[1]["error"]
        and "cannot take effect" in variants[2]["error"]
        and "variant" in table
    )
    report = opbench.json("report", "out.json", "--baseline", "variant=baseline")
    assert [each["speedup"] for each in report] == [
        1,
        approx(report[0]["median_ms"] / report[1]["median_ms"]),
        None,
        None,
    ]


def test_shards_keep_a_variant_with_its_baseline_and_merge_knows_what_is_missing(opbench):
    config = opbench.config({"torch.relu": entry(tensor("$N"), axes={"N": [1, 2, 3, 4]})})
    flags = ("-c", config, "--variant", "abs=torch.abs", "--set", "mkldnn=on,off")
    for index in range(2):
        opbench(*flags, *QUICK, "--shard", f"{index}/2", "--output", f"{index}.json")
        rows = opbench.rows(f"{index}.json")
        assert [each["key"] for each in rows[::2]] == [each["baseline"]["key"] for each in rows[1::2]] != []
    opbench("merge", "0.json", "1.json", *flags, "-o", "all.json")
    assert {each["key"] for each in opbench.rows("all.json")} == {
        each["key"] for each in opbench.json(*flags, "--list")
    }
    assert len(opbench.json("compare", "all.json", "all.json")) == 16
    assert "@abs" in opbench("merge", "0.json", *flags, "-o", "half.json", status=1).stderr


def test_a_job_asks_for_the_most_threads_of_any_case(opbench):
    assert "--cpus-per-task=3" in opbench("submit", *MM, "--set", "threads=1,3", "--print").stdout


def made(size, time, variant=None, op_name="torch.mm", settings=None, **fields):
    key = f"{size}{json.dumps(settings)}"
    if variant:
        fields |= {"variant": variant, "baseline": {"op_name": "torch.mm", "key": key}}
    return row(
        op_name, size, time, settings=settings, key=key + (variant or ""), **{"id": f"{size}|0|0", **fields}
    )


def speedups(opbench, baseline, *files):
    return [each["speedup"] for each in opbench.json("report", *files, "--baseline", baseline)]


def test_speedups_pair_rows_that_differ_in_one_field(opbench):
    rows = []
    for size, threads in itertools.product((8, 16), (1, 2)):
        common = {"settings": {"threads": threads}, "axes": {"N": size, "TH": threads, "K": 4 * size}}
        rows += [
            made(size, size / threads, **common),
            made(size, size / threads / 3, "fused", "k.py:f", **common),
        ]
    file = save(opbench, "r.json", header(), *rows)
    assert speedups(opbench, "variant=baseline", file) == approx([1, 3] * 4)
    assert speedups(opbench, "op_name=k.py:f", file) == approx([1 / 3, 1] * 4)
    assert speedups(opbench, "threads=1", file) == speedups(opbench, "TH=1", file) == approx([1, 1, 2, 2] * 2)
    assert speedups(opbench, "N=16", file) == approx([2] * 4 + [1] * 4)
    groups = opbench.json(
        "report", file, "--baseline", "variant=baseline", "--filter", "threads=2", "--group", "variant"
    )
    assert [(each["variant"], each["rows"], each["speedup"]) for each in groups] == [
        ("baseline", 2, 1),
        ("fused", 2, approx(3)),
    ]
    assert (
        "The rows have: baseline, fused"
        in opbench("report", file, "--baseline", "variant=eager", status=2).stderr
    )


def test_speedups_across_files_go_by_their_flags_and_tags(opbench):
    one = save(opbench, "a.json", header(tags={"commit": "old"}), made(8, 4), made(16, 8))
    two = save(opbench, "b.json", header(tags={"commit": "new"}, threads=4), made(8, 1), made(32, 1))
    warm = save(opbench, "c.json", header(tags={"commit": "warm"}, cache="warm"), made(8, 1))
    for baseline in ("threads=1", "commit=old", "file=a.json"):
        assert speedups(opbench, baseline, one, two) == [1, 1, approx(4), None]
    assert "1 of 3 rows have no speedup" in opbench("report", one, warm, "--baseline", "commit=old").stderr


def test_a_variant_under_another_setting_pairs_with_the_default(opbench):
    amp = made(8, 1, "amp") | {"settings": {"autocast": "bfloat16"}}
    assert speedups(opbench, "autocast=false", save(opbench, "r.json", header(), made(8, 2), amp)) == [
        1,
        approx(2),
    ]


def test_a_mismatch_has_no_speedup_and_no_sum_pools_variants(opbench):
    wrong = {"check": {"verdict": "mismatch", "reason": "output 0 is zeros"}}
    rows = [
        made(8, 2, count=3),
        made(8, 1, "idle", count=3, **wrong),
        made(16, 2, **wrong),
        made(16, 1, "idle"),
    ]
    file = save(opbench, "r.json", header(), *rows)
    assert speedups(opbench, "variant=baseline", file) == [1, None, None, None]
    table = opbench("report", file).stdout
    assert "torch.mm|8|0|0@idle: mismatch: output 0 is zeros" in table
    assert (
        "variant=baseline: 8.00 ms in 4 calls. 1 of its cases mismatch" in table
        and "variant=idle: 4.00 ms" in table
    )
    assert [each["mismatched"] for each in opbench.json("report", file, "--group", "variant")] == [1, 1]


MODULES = """
import torch

class Affine(torch.nn.Module):
    def __init__(self, features, outputs):
        super().__init__()
        self.weight = torch.nn.Parameter(torch.randn(outputs, features))
        self.bias = torch.nn.Parameter(torch.randn(outputs))

    def forward(self, x):
        return x @ self.weight.T + self.bias
"""


def test_python_variants_pass_the_check_against_their_baselines(opbench):
    (opbench.folder / "mine.py").write_text(MODULES)
    build = [{"args": [4, 3]}]
    config = {
        "torch.nn.Linear": entry(tensor(2, 4), variants={"v": "mine.py:Affine"}, build=build),
        "mine.py:Affine": entry(tensor(2, 4), variants={"v": "torch.nn.Linear"}, build=build),
        # The baseline takes these in the other order, and keeps the indices in range.
        "torch.nn.functional.embedding": entry(
            tensor(50, dtype="int64"), tensor(7, 3), variants={"v": "lambda i, w: w[i]"}
        ),
        "torch.linalg.cholesky": entry(tensor(6, 6), variants={"v": "lambda a: torch.linalg.cholesky(a)"}),
    }
    rows = opbench.measure(config, "--check", "-b")
    assert [each["check"]["verdict"] for each in rows] == ["passed"] * 8


def test_a_compiled_case_gets_no_code_that_was_cached_under_another_backend(opbench):
    flash, math = opbench.measure(
        {SDPA: entry(*[tensor(1, 1, 4, 8)] * 3)}, "--no-grad", "--compile", "--set", "sdpa=flash,math"
    )
    assert (flash["attention_backend"], math["status"], math.get("attention_backend")) == (
        "flash",
        "ok",
        None,
    )


# Every call moves a megabyte, which one thread does in a millisecond.
WORKER = """
import json, socket

channel = socket.socket(fileno=3).makefile("rw")
for line in channel:
    kind, request = json.loads(line).values()
    reply = {"hello": {"protocol": %d, "device": "cpu"}, "resolve": []}.get(kind)
    if kind == "measure":
        time = 1 / request["subject"]["settings"].get("threads", 1)
        reply = {"forward": {"measure": {"time": [time]}, "bytes": 1e6, "bytes_read": 1e6}}
    print(json.dumps({"reply": reply}), file=channel, flush=True)
"""


def test_each_number_of_threads_has_its_own_roofline(opbench):
    version = int(
        re.search(r"int version = (\d+)", (opbench.root / "src/protocol/requests.h").read_text())[1]
    )
    worker = opbench.folder / "worker.py"
    worker.write_text(f"#!{sys.executable}" + WORKER % version)
    worker.chmod(0o755)
    opbench(*MM, "--set", "threads=1,4", "--roofline", "--worker", worker, "--output", "out.json")
    assert [each["roofline"]["forward"]["bytes_per_second"] for each in opbench.rows()] == approx([1e9, 4e9])
