"""libtorch's real CUDA backend on a stand-in runtime with a virtual clock, so durations are exact."""

import json
import subprocess

import pytest
from conftest import ROOT
from stand_in_gpu import (
    ENVIRONMENT,
    EVENTS_ADD,
    HOST_ADDS,
    LAUNCH,
    Gpu,
    by_records,
    exactly,
    gemm_us,
    needs_stand_in,
    topics,
)

pytestmark = needs_stand_in
MM = "torch.mm float32[1024,1024] float32[1024,1024]"
MM_US = gemm_us(1024, 1024, 1024)


@pytest.fixture
def gpu(tmp_path):
    return Gpu(tmp_path)


def series(row, name, which="forward"):
    return row["metric"][which].get(f"measure.{name}")


def metric(row, which="forward"):
    return row["stats"][which]["metric"]


def known_config(*calls):
    tensor = {"type": "tensor", "dtype": "float32", "shape": [1]}
    return {"known::run": {"config": [{"input": [{"args": [tensor], "kwargs": call} for call in calls]}]}}


def test_the_headline_command(gpu):
    gpu("-c", ROOT / "configs/matmul.json", "-i", 100, "--output", "out.json")
    rows = gpu.rows()
    assert len(rows) == 11
    for row in rows:
        left, right = row["inputs"]
        *batch, m, k = left["shape"]
        length = gemm_us(m * (batch or [1])[0], right["shape"][-1], k, left["dtype"])
        assert (left["dtype"] in ("bfloat16", "float16"), left["device"]) == (True, "cuda:0")
        assert series(row, "time") == exactly(length + HOST_ADDS, 100)
        assert series(row, "device_time") == exactly(length + EVENTS_ADD, 100)
        assert metric(row) == "device"
        # The stand-in's products read no memory, so its thinnest are far quicker than any card's.
        assert topics(row) == set() or m <= 16
    assert max(row["stats"]["forward"]["flops"] for row in rows) == 2 * 8192**3


def test_the_header_describes_the_card(gpu):
    gpu.known("us=100", card={"NAME": "Stand-in GPU MIG 1g.5gb"}, env={"NVIDIA_TF32_OVERRIDE": "0"})
    header = gpu.lines()[0]
    wanted = {
        "driver_release": "580.0.1",
        "uuid": "GPU-stand-in-1",
        "compute_mode": "default",
        "mig_profile": "1g.5gb",
        "power_limit_w": 300,
        "event_pair_ms": pytest.approx(EVENTS_ADD / 1000),
        "flush_bytes": 256 << 20,
    }
    assert {name: header["sys_info"]["device_facts"][name] for name in wanted} == wanted
    assert header["run_options"]["flush"] == "read"
    assert "NVIDIA_TF32_OVERRIDE" in json.dumps(header)


# A kernel that reads takes twice as long from a cold cache, and three times from a dirty one.
@pytest.mark.parametrize(
    ("flags", "length"),
    [([], 200), (["--flush=write"], 300), (["--cache=warm"], 100), (["--flush-size=64"], 200)],
)
def test_the_flush_evicts_leaves_the_cache_clean_and_is_in_no_sample(gpu, flags, length):
    row = gpu.known("us=100 reads=true", *flags)
    assert series(row, "time") == exactly(length + HOST_ADDS)
    assert series(row, "device_time") == exactly(length + EVENTS_ADD)


def test_a_block_spreads_the_overheads_over_its_calls(gpu):
    row = gpu.known("us=100", "--exec-mode=continuous")
    assert row["stats"]["forward"]["calls_per_sample"] == 10
    assert series(row, "time") == exactly(100 + HOST_ADDS / 10)
    assert series(row, "device_time") == exactly(100 + EVENTS_ADD / 10)


def test_continuous_events_gives_device_times_even_where_the_host_is_slower(gpu):
    row = gpu.known("us=1", "--exec-mode=continuous_events", "-i", 100)
    assert series(row, "time") == series(row, "device_time") == exactly(1 + EVENTS_ADD, 100)
    assert len(series(row, "gpu.memory")) == 100
    assert (metric(row), topics(row)) == ("device", {"launch-bound", "event overhead"})
    assert any("reads 2.00 µs, 67% of a sample" in warning for warning in row["warnings"])
    assert gpu.json("report", "out.json", "--metric=device")[0]["median_ms"] == pytest.approx(0.003)
    assert "no host times" in gpu("report", "out.json", "--metric=host", status=2).stderr


@pytest.mark.parametrize("flags", [[], ["--cuda-graph"], ["--exec-mode=continuous_events"]])
def test_backward_is_its_two_products(gpu, flags):
    row = gpu.call(MM, "-b", *flags)
    assert series(row, "device_time") == exactly(MM_US + EVENTS_ADD)
    assert series(row, "device_time", "backward") == exactly(2 * MM_US + EVENTS_ADD)


def test_a_graph_launches_its_kernels_as_one(gpu):
    assert series(gpu.known("us=1 kernels=10"), "time") == exactly(9 * LAUNCH + 1 + HOST_ADDS)
    row = gpu.known("us=1 kernels=10", "--cuda-graph")
    assert series(row, "time") == exactly(10 + HOST_ADDS)
    assert series(row, "device_time") == exactly(10 + EVENTS_ADD)


def test_no_sample_is_a_graphs_first_launch(gpu):
    row = gpu.known("us=30", "--cuda-graph", "--rotate=20", "--exec-mode=continuous_events")
    assert (series(row, "time"), row["input_sets"]) == (exactly(30 + EVENTS_ADD), 20)


@pytest.mark.parametrize("flags", [[], ["--cuda-graph"]])
def test_a_block_of_calls_that_launch_nothing_stops_growing(gpu, flags):
    row = gpu.call("torch.Tensor.t float32[4,4]", "--exec-mode=continuous", *flags)
    assert row["stats"]["forward"]["calls_per_sample"] < 100_000
    assert metric(row) == "host" and "no kernel" in topics(row)


def test_a_graph_of_a_random_operator_says_what_it_adds_and_is_not_advised_a_graph(gpu):
    row = gpu.call("torch.nn.functional.dropout float32[64]", "--cuda-graph", "--no-grad")
    assert {"graph seeds", "launch-bound"} <= topics(row)
    assert not any("--cuda-graph" in warning for warning in row["warnings"])
    assert "graph seeds" not in topics(gpu.call(MM, "--cuda-graph"))


@pytest.mark.parametrize(
    "bad", [{"us": 100, "waits": True}, {"us": 500, "stream": "other"}, {"us": 2, "stream": "default"}]
)
def test_what_a_graph_would_lose_or_refuse_is_a_failed_row_and_costs_no_other(gpu, bad):
    failed, after = gpu.measure(known_config(bad, {"us": 50}), "--cuda-graph", "--no-grad", status=1)
    assert "cannot be captured in a graph" in failed["error"]
    assert series(after, "device_time") == exactly(50 + EVENTS_ADD, 2)


@pytest.mark.parametrize(
    "flags", [[], ["--cuda-graph"], ["--rotate=4", "--exec-mode=continuous"], ["--flush=write"]]
)
def test_peak_memory_is_the_operands_and_the_workspace_stands_apart(gpu, flags):
    row = gpu.call(MM, "--no-grad", *flags)
    assert series(row, "gpu.memory") == [12] * 5
    assert row["stats"]["forward"]["workspace_mib"] > 1


@pytest.mark.parametrize("flags", [["--cuda-graph"], ["--rotate=2"]])
def test_new_values_are_in_no_sample_and_in_no_peak(gpu, flags):
    new, same = (gpu.call(MM, "-b", *flags, *values) for values in ([], ["--same-values"]))
    for which in ("forward", "backward"):
        for name in ("time", "device_time", "gpu.memory"):
            assert series(new, name, which) == pytest.approx(series(same, name, which), rel=1e-6)


def test_a_rate_beyond_the_cards_memory_is_impossible(gpu):
    # The stand-in's products take no time to read their operands.
    row = gpu.call("torch.mm bfloat16[1,8192] bfloat16[8192,8192]", "--no-grad")
    assert any(
        "from memory is more than this GPU can reach, which is at most 2.56 TB/s" in w
        for w in row["warnings"]
    )


def test_rotation_fills_the_cache_twice(gpu):
    row = gpu.call(MM, "--rotate", "--exec-mode=continuous")
    calls = row["stats"]["forward"]["calls_per_sample"]
    assert (row["input_sets"], topics(row)) == (2 * 40 // 8, set())
    assert series(row, "device_time") == exactly(MM_US + EVENTS_ADD / calls)


def test_the_prefill_grows_to_cover_a_slow_host(gpu):
    row = gpu.known("us=30 host_us=3000")
    assert (series(row, "device_time"), topics(row)) == (exactly(30 + EVENTS_ADD), {"launch-bound"})


@pytest.mark.parametrize("mode", ["discrete", "continuous_events"])
def test_a_slow_first_call_costs_no_samples_and_no_long_prefill(gpu, mode):
    def samples(arguments):
        gpu(
            "--op",
            "known::run",
            "float32[1]",
            *arguments,
            f"--exec-mode={mode}",
            "--output=out.json",
            "--force",
        )
        return series(gpu.rows()[0], "device_time")

    assert samples(["us=1000", "first_call_us=3000000"]) == samples(["us=1000"])


@pytest.mark.parametrize("stream", ["default", "joined"])
def test_work_that_the_timed_stream_covers_is_device_time(gpu, stream):
    row = gpu.known(f"us=500 stream={stream}")
    joins = 2 * EVENTS_ADD - 2 if stream == "joined" else 0
    assert (series(row, "device_time"), topics(row)) == (exactly(500 + EVENTS_ADD + joins), set())


OBSTACLES = [
    ("us=500 stream=other", "other stream", 500 + HOST_ADDS),
    ("us=3 kernels=100 stream=other", "no kernel", 99 * LAUNCH + 3 + HOST_ADDS),
    ("us=100 waits=true", "synchronises", 100 + HOST_ADDS),
    ("us=1.6 kernels=1500", "synchronises", 1499 * LAUNCH + 1.6 + HOST_ADDS),
    ("us=10 host_us=60000", "synchronises", 60000 + 10 + HOST_ADDS),
]


@pytest.mark.parametrize("mode", ["discrete", "continuous_events"])
@pytest.mark.parametrize(("arguments", "topic", "host_us"), OBSTACLES)
def test_what_events_cannot_time_has_no_device_time(gpu, mode, arguments, topic, host_us):
    row = gpu.known(arguments, f"--exec-mode={mode}")
    assert (series(row, "time"), series(row, "device_time")) == (exactly(host_us), None)
    assert (metric(row), topics(row)) == ("host", {topic})
    assert gpu.json("report", "out.json")[0]["metric"] == "host"


def test_device_time_that_is_demanded_and_cannot_be_had_is_a_failure(gpu):
    row = gpu.known("us=500 stream=other", "--metric=device", status=1)
    assert "--metric device cannot time this case: the call leaves work on a stream" in row["error"]


def test_a_graph_times_more_kernels_than_the_queue_holds(gpu):
    row = gpu.known("us=1.6 kernels=1500", "--cuda-graph")
    assert (series(row, "device_time"), topics(row)) == (exactly(2400 + EVENTS_ADD), set())


@pytest.mark.parametrize(
    ("arguments", "flags", "length"),
    [
        ("us=2.5 reads=true", [], 5),
        ("us=1 kernels=10", [], 10),
        ("us=1 kernels=10", ["--cuda-graph"], 10),
        ("us=2.5", ["--exec-mode=continuous"], 2.5),
        ("us=2.5", ["--exec-mode=continuous_events"], 2.5),
        ("us=20 stream=joined", [], 20),
        ("us=500 stream=other", [], 500),
    ],
)
def test_kernel_time_is_the_span_of_the_kernels_on_all_streams(gpu, arguments, flags, length):
    row = gpu.known(arguments, "--metric=kernel", *flags)
    assert (series(row, "kernel_time"), metric(row)) == (by_records(length), "kernel")
    assert not topics(row) & {"clocks disagree", "event overhead"}


def test_kernel_time_of_both_passes_leaves_the_other_clocks_as_they_were(gpu):
    row = gpu.call(MM, "-b", "--metric=kernel")
    assert series(row, "kernel_time", "backward") == by_records(2 * MM_US)
    assert series(row, "device_time", "backward") == exactly(2 * MM_US + EVENTS_ADD)
    assert [gpu.json("report", "out.json")[0]["median_ms"]] == by_records(MM_US, 1)


def test_a_little_work_on_another_stream_is_found_by_the_records(gpu):
    row = gpu.known("us=5 stream=other", "--metric=kernel")
    assert (series(row, "kernel_time"), series(row, "device_time")) == (by_records(5), None)
    assert "other stream" in topics(row)


@pytest.mark.parametrize("mode", ["discrete", "continuous_events"])
def test_a_check_finds_work_on_another_stream_and_leaves_times_alone(gpu, mode):
    # The stand-in computes nothing, so the values of both are wrong.
    left, joined = (
        gpu.known(f"us=500 stream={stream}", "--check", "--exec-mode", mode, status=1)
        for stream in ("other", "joined")
    )
    assert "leaves work on a stream" in left["check"]["reason"]
    assert "stream" not in joined["check"]["reason"]
    unchecked = gpu.known("us=500 stream=joined", "--exec-mode", mode)
    assert series(joined, "device_time") == pytest.approx(series(unchecked, "device_time"))


def test_a_call_with_no_kernel_says_so(gpu):
    row = gpu.call("torch.Tensor.t float32[4,4]", "--metric=kernel")
    assert series(row, "kernel_time") == [0] * 5 and "no kernel" in topics(row)


def test_missing_records_are_an_error_and_records_that_misread_a_warning(gpu):
    row = gpu.known("us=100", "--metric=kernel", card={"CUPTI_TAKEN": 1}, status=1)
    assert "needs the profiler's kernel records" in row["error"] and not row["stats"]
    row = gpu.known("us=100 kernels=3", "--metric=kernel", card={"LOST_RECORD": 9}, status=1)
    assert "3 records for one sample and 2 for another" in row["error"]
    assert topics(gpu.known("us=100", "--metric=kernel", card={"RECORDED_SHARE": 0.5})) == {"clocks disagree"}


def test_clocks_are_read_under_load(gpu):
    assert gpu.known("us=5")["clocks"] == {"core_mhz": 1000, "memory_mhz": 1500, "throttle": [], "retaken": 0}


def test_throttled_samples_are_retaken_within_the_budget(gpu):
    row = gpu.known("us=100", "--cache=warm", card={"THROTTLED_FOR_PAUSES": 2})
    assert series(row, "time") == exactly(100 + HOST_ADDS)
    assert (row["clocks"]["retaken"], row["clocks"]["core_mhz"], topics(row)) == (10, 1000, set())

    row = gpu.known("us=100", "--cache=warm", card={"THROTTLED_FOR_PAUSES": 1000})
    assert series(row, "time") == exactly(200 + HOST_ADDS)
    assert (row["clocks"]["core_mhz"], topics(row)) == (500, {"throttled"})
    # Each clock may spend half of its share of the 1 s: first 0.25 s, then 0.39 s. A retake costs 53 ms.
    assert row["clocks"]["retaken"] == (4 + 7) * 5

    # The host's samples cannot use up what the device's need.
    row = gpu.known("us=100", "--cache=warm", card={"THROTTLED_FOR_PAUSES": 10})
    assert series(row, "device_time") == exactly(100 + EVENTS_ADD)


def test_running_out_of_memory_and_a_sticky_error_each_cost_one_row(gpu):
    huge = {"torch.empty": {"config": [{"input": [{"args": [[1 << 33]]}]}]}}
    tensor = {"type": "tensor", "dtype": "float32", "shape": [1]}
    illegal = {"known::illegal_address": {"config": [{"input": [{"args": [tensor]}]}]}}
    rows = gpu.measure(huge | illegal | known_config({"us": 50}), "--no-grad", status=1)
    assert [row["status"] for row in rows] == ["failed", "failed", "ok"]
    assert "out of memory" in rows[0]["error"] and "illegal memory access" in rows[1]["error"]
    assert series(rows[2], "device_time") == exactly(50 + EVENTS_ADD, 2)


def test_devices_share_the_cases(gpu):
    lengths = range(30, 38)
    config = known_config(*({"us": us} for us in lengths))
    rows = gpu.measure(config, "--devices", "all", "--no-grad", card={"GPUS": 2})
    assert {row["device"] for row in rows} == {"cuda:0", "cuda:1"}
    assert all(row["inputs"][0]["device"] == row["device"] for row in rows)
    assert sorted(series(row, "device_time") for row in rows) == [
        exactly(us + EVENTS_ADD, 2) for us in lengths
    ]


def test_explain_names_the_kernel_under_its_operator(gpu):
    done = gpu("--op", *MM.split(), "-w0", "-i0", "--explain", "--output=out.json")
    assert any("gemm" in line and "134 µs" in line for line in done.stdout.splitlines()), done.stdout


def test_python_code_is_timed_as_an_operator_is(gpu):
    (gpu.folder / "k.py").write_text("import torch\nclass Net(torch.nn.Linear): pass\n")
    product = {"type": "tensor", "dtype": "float32", "shape": [1024, 1024]}
    config = {
        "lambda a, b: a @ b": {"config": [{"input": [{"args": [product, product]}]}]},
        "k.py:Net": {"config": [{"build": [{"args": [1024, 1024, False]}], "input": [{"args": [product]}]}]},
    }
    for row in gpu.measure(config, "-b"):
        assert series(row, "device_time") == exactly(MM_US + EVENTS_ADD, 2)
        assert series(row, "device_time", "backward")[0] > 2 * MM_US / 1000


def test_a_kernel_that_python_would_replace_is_named(gpu):
    assert "python override" in topics(gpu.call("torch.bmm float32[8,64,1] float32[8,1,64]"))
    assert "backward python override" in topics(gpu.call("torch.bmm float32[8,1,64] float32[8,64,64]", "-b"))
    assert "python override" not in topics(gpu.call("torch.bmm float32[8,64,2] float32[8,2,64]"))


def ab(gpu, a, b, *flags, **options):
    sides = ["-c", gpu.config(known_config(a)), "--b-config", gpu.config(known_config(b), "b.json")]
    (row,) = gpu.json("ab", *sides, "--no-grad", "--max-time=0.2", *flags, status=None, **options)
    return row


@pytest.mark.parametrize(("clock", "added"), [("device", EVENTS_ADD), ("host", HOST_ADDS), ("kernel", 0)])
def test_ab_goes_by_one_clock_and_says_which(gpu, clock, added):
    row = ab(gpu, {"us": 100}, {"us": 110}, f"--metric={clock}")
    assert (row["metric"], row["ratio"]) == (clock, pytest.approx((110 + added) / (100 + added), rel=2e-3))


def test_ab_sets_host_time_against_host_time_where_one_side_has_no_other(gpu):
    row = ab(gpu, {"us": 500}, {"us": 500, "stream": "other"})
    assert (row["metric"], row["ratio"]) == ("host", pytest.approx(1))
    assert "other stream" in str(row["warnings"])


def test_ab_keeps_the_throttle_warning_and_spends_no_budget_on_contexts(gpu):
    row = ab(gpu, {"us": 100}, {"us": 110}, card={"THROTTLED_FOR_PAUSES": 1, "CONTEXT_MS": 300})
    assert row["verdict"] == "slower" and "throttled" in str(row["warnings"])


def test_a_worker_holds_several_staged_cases_and_tells_what_their_first_calls_took(gpu):
    config = gpu.config(known_config({"us": 40, "first_call_us": 3e6}, {"us": 60}))
    gpu("-c", config, "--no-grad", "-w0", "-i0", "--output=out.json", "--emit-batch=cases.batch")
    hello, *cases = gpu.lines("cases.batch")
    requests = [("stage", {**case["request"]["calls"], "slot": slot}) for slot, case in enumerate(cases)]
    requests += [("turn", {"samples": 2, "slot": slot}) for slot in [0, 1, 0]]
    requests += [("collect", {"slot": slot}) for slot in [0, 1]]
    lines = [hello, *({"kind": kind, "request": request} for kind, request in requests)]
    (gpu.folder / "turns.batch").write_text("".join(json.dumps(line) + "\n" for line in lines))
    printed = subprocess.check_output([gpu.worker, gpu.folder / "turns.batch"], env=ENVIRONMENT)
    _, slow, quick, *_, first, second = (json.loads(line)["reply"] for line in printed.splitlines())
    assert 3000 < slow["loading"] < 3500 and quick["loading"] < 500
    assert first["forward"]["measure"]["device_time"] == exactly(40 + EVENTS_ADD, 4)
    assert second["forward"]["measure"]["device_time"] == exactly(60 + EVENTS_ADD, 2)


def test_an_exclusive_card_is_named_by_ab_and_serves_doctor(gpu):
    card = {"EXCLUSIVE_LOCK": gpu.folder / "lock", "OTHER_PROCESSES": 2}
    assert "compute mode is exclusive-process" in gpu("ab", "--op", *MM.split(), card=card, status=2).stderr
    found = {row["name"]: row for row in gpu.json("doctor", card=card)}
    assert found["cuda:0 compute mode"]["status"] == found["cuda:0 other processes"]["status"] == "note"


def test_runs_by_different_clocks_are_never_set_against_each_other(gpu):
    for clock in ["device", "kernel"]:
        gpu.known("us=10", f"--metric={clock}", "--repeat=2")
        (gpu.folder / "out.json").rename(gpu.folder / f"{clock}.json")
    (row,) = gpu.json("compare", "device.json", "kernel.json", status=None)
    assert row["ratio"] == pytest.approx(1)


def test_the_self_test_passes_but_for_the_values_that_no_kernel_computed(gpu):
    found = [
        row for row in gpu.json("doctor", "--self-test", status=1) if row["name"].startswith("self-test")
    ]
    assert len(found) == 10
    assert [row["detail"] for row in found if row["status"] != "ok"] == ["erf(erfinv(0.5)) is off by 0.5"]


@pytest.mark.parametrize("config", sorted((ROOT / "configs").glob("*.json")), ids=lambda path: path.stem)
def test_a_shipped_config_runs_in_16_gb(gpu, config):
    rows = gpu.measure(config, "-b", card={"GB": 16})
    assert rows and all(row["status"] == "ok" for row in rows)
    # More than twice the cache.
    assert max(max(series(row, "gpu.memory")) for row in rows) > 100


def test_settings_on_a_gpu(gpu):
    gpu.call(MM, "--set", "tf32=true", "--set", "cudnn=false", "--set", "autocast=off,on", "--no-grad")
    in_float32, in_float16 = (min(series(each, "device_time")) for each in gpu.rows())
    assert in_float32 >= MM_US / 1000 > in_float16
    refusal = gpu("--op", *MM.split(), "--set", "mkldnn=false", status=2).stderr
    assert "mkldnn=false cannot take effect on a GPU" in refusal
