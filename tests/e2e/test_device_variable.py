"""$DEVICE in a config. No test here needs a GPU, since cases are expanded with no worker."""

import json

import pytest
from cases import tensor


def item(*args, **beside_input):
    return {**beside_input, "input": [{"args": list(args)}]}


ON_GPU = "$DEVICE == 'cuda'"
CPU_ONLY = {"torch.neg": {"config": [item(tensor("$N"), axes={"N": [2, 4]}), item(tensor(6))]}}
BOTH = {
    "torch.exp": {"config": [item(tensor(512), where=ON_GPU)]},
    "torch.neg": {
        "config": [
            item(tensor("$N", dtype="bfloat16"), axes={"N": [1024]}, where=ON_GPU),
            item(tensor("$N"), axes={"N": [2, 4]}, where="$DEVICE == 'cpu'"),
            item(tensor("2048 if $DEVICE == 'cuda' else 6")),
        ]
    },
}


def listed(opbench, config, *flags):
    cases = opbench.json("-c", opbench.config(config), "--list", "--worker", "absent", *flags)
    return [(case["full_id"], case["arguments"]) for case in cases]


def test_cases_for_a_gpu_leave_those_of_a_cpu_as_they_were(opbench):
    before, after = (opbench.measure(config) for config in (CPU_ONLY, BOTH))
    fields = ["id", "key", "config", "axes"]
    assert [[row.get(name) for name in fields] for row in after] == [
        [row.get(name) for name in fields] for row in before
    ]
    assert opbench("-c", opbench.config(BOTH), "--list").stderr == ""


@pytest.mark.parametrize(
    "flag", ["-dcuda", "-dcuda:3", "-dhip", "-dROCm:0", "--devices=all", "--devices=hip:0,hip:1"]
)
def test_every_name_of_a_gpu_is_cuda(opbench, flag):
    assert listed(opbench, BOTH, flag) == [
        ("torch.exp|0|0|0", "float32[512]"),
        ("torch.neg|0|0|0", "bfloat16[1024]"),
        ("torch.neg|1|0|0", "float32[2048]"),
    ]


def test_it_stands_wherever_an_expression_does(opbench):
    typed = item({"type": "str", "value": "$DEVICE"}, {"type": "device", "value": "${DEVICE}:0"})
    in_axis = item("$N", axes={"N": ["8 if $DEVICE == 'cuda' else 1"]})
    cases = listed(opbench, {"op": {"config": [typed, in_axis]}}, "-d", "hip")
    assert [arguments for _, arguments in cases] == ['"cuda", device("cuda:0")', "8"]
    assert opbench.json("--list", "-d", "cuda", "--op", "op", "$DEVICE")[0]["arguments"] == '"cuda"'


def test_an_axis_of_that_name_hides_it(opbench):
    config = {"op": {"config": [item("$DEVICE", axes={"DEVICE": ["mine"]})]}}
    assert listed(opbench, config, "-d", "cuda") == [("op|0|0|0", '"mine"')]


@pytest.mark.parametrize(
    ("config", "flags", "error"),
    [
        (item(1, where="$DEVICE == 'gpu'"), [], "no combination of the axes meets"),
        (item(1, where=ON_GPU), [], "nothing to run on cpu"),
        (item("$DEVCE"), [], 'Did you mean "DEVICE"'),
        (item(1, axes={"A": "$DEVICE", "DEVICE": [1]}), [], "which this one would hide"),
        (item("$DEVICE"), ["-d", "cdua"], 'Did you mean "cuda"'),
        (item("$DEVICE"), ["--axis", "DEVICE=cuda"], 'no config has the axis "DEVICE"'),
    ],
)
def test_mistakes_are_named(opbench, config, flags, error):
    path = opbench.config({"op": {"config": [config]}})
    assert error in opbench("-c", path, "--list", *flags, status=2).stderr


@pytest.mark.parametrize("command", [["submit", "--print"], ["ab"], ["ab", "-c", "matmul", "--b-config"]])
def test_other_commands_expand_for_their_device(opbench, command):
    config = opbench.config({"torch.neg": {"config": [item(tensor("-1 if $DEVICE == 'cuda' else 1"))]}})
    source = [config] if command[-1] == "--b-config" else ["-c", config]
    assert "expected 0 or more" in opbench(*command, *source, "-d", "rocm", status=2).stderr


def test_merge_expects_the_cases_of_the_device_in_the_files(opbench):
    opbench.measure(BOTH)
    opbench("merge", "out.json", "-c", "config.json", "-o", "cpu.json")
    header, *rest = opbench.lines()
    header["run_options"]["device"] = "cuda:0"
    (opbench.folder / "out.json").write_text("".join(json.dumps(line) + "\n" for line in [header, *rest]))
    merged = opbench("merge", "out.json", "-c", "config.json", "-o", "gpu.json", status=1)
    assert "torch.exp|0|0|0" in merged.stderr
