"""The JSON Schema, and the keys as docs/configs.md defines them. tests/spec has the reader's own tests."""

import json

import jsonschema
import pytest
from conftest import ROOT

SCHEMA = json.loads((ROOT / "schema" / "config.schema.json").read_text())
VALIDATOR = jsonschema.Draft202012Validator(SCHEMA)
TENSOR = {"type": "tensor", "dtype": "float32", "shape": [4, 4]}


def config_of(argument, **beside_input):
    return {"torch.neg": {"config": [{**beside_input, "input": [{"args": [argument]}]}]}}


def with_variants(variants):
    return {"torch.neg": {"variants": variants, **config_of(1)["torch.neg"]}}


def validate_all(folder):
    paths = sorted(folder.glob("*.json"))
    assert paths
    for path in paths:
        VALIDATOR.validate(json.loads(path.read_text()))


def test_the_shipped_configs_fit_the_schema():
    VALIDATOR.check_schema(SCHEMA)
    validate_all(ROOT / "configs")


def test_params_configs_fit_the_schema(shared):
    validate_all(shared / "param" / "configs")


@pytest.mark.parametrize(
    ("config", "valid"),
    [
        (
            config_of(
                {**TENSOR, "shape": ["$N", "64"], "fill": {"type": "normal", "std": 2}, "_why": 1},
                axes={"N": {"pow2": [1, 4]}},
            ),
            True,
        ),
        (config_of([TENSOR, None, {"type": "complex", "value": [1, "inf"]}], comment="a list"), True),
        (config_of({**TENSOR, "strides": [1, 4]}), False),
        (config_of({**TENSOR, "dtype": "flaot32"}), False),
        (config_of([{"type": "tensor", "dtype": "bool"}]), False),
        (config_of({"type": "integer", "value": 1}), False),
        (config_of(1, axes={"N": {"pow": [1, 4]}}), False),
        ({"torch.neg": {"input": []}}, False),
        (
            config_of(
                1, axes={"T": [1, 2]}, settings={"threads": "$T", "autocast": "bfloat16", "cudnn": None}
            ),
            True,
        ),
        (config_of(1, settings={"thread": 1}), False),
        (config_of(1, settings={"sdpa": "fast"}), False),
        (with_variants({"a": "torch.abs", "b": {"settings": {"compile": "max-autotune"}}}), True),
        (with_variants({"baseline": "torch.abs"}), False),
        (with_variants({"a": {"operator": "torch.abs"}}), False),
    ],
)
def test_the_schema_and_the_reader_agree(opbench, config, valid):
    assert VALIDATOR.is_valid(config) == valid
    opbench("-c", "-", "--list", input=json.dumps(config), status=0 if valid else 2)


def test_a_key_can_be_worked_out_from_the_docs(opbench):
    text = 'torch.nn.X(3)(float16[2,4]{stride=[1,2],normal(0.0,1.0)}, a="µ", b=[%.17g,none])' % 0.1  # noqa: UP031
    value, mask = 0xCBF29CE484222325, 2**64 - 1
    for byte in text.encode():
        value = (value ^ byte) * 0x100000001B3 & mask
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB), (31, 1)):
        value = (value ^ value >> shift) * factor & mask
    call = ["torch.nn.X(3)", "half[2,4]{fill=normal,stride=[1,2]}", "b=[0.1,None]", "a=µ"]
    assert opbench.json("--list", "--op", *call)[0]["key"] == f"{value:016x}-0"


def test_an_override_is_never_passed_over(opbench):
    config = opbench.config(
        {"torch.ones": {"config": [{"axes": {"M": [2], "K": [3]}, "input": [{"args": [["$M", "$K"]]}]}]}}
    )
    assert "its own --axis" in opbench("-c", config, "--list", "--axis", "M,K=[4,5]", status=2).stderr
    flags = ["--axis", "M=1,2", "--axis", "MN=4", "--op", "torch.neg", "float32[$MN]"]
    assert 'no config has the axis "M"' in opbench("--list", *flags, status=2).stderr


def test_one_latin_1_byte_leaves_the_rest_of_a_utf_8_file_alone(opbench):
    clean = opbench.config({"torch.neg": {"config": [{"input": [{"args": ["µ and é"]}]}]}})
    text = json.dumps(json.loads(clean.read_text()), ensure_ascii=False)
    (opbench.folder / "mixed.json").write_bytes(text.encode("utf-8-sig").replace("é".encode(), b"\xe9"))
    assert opbench.json("--list", "-c", "mixed.json") == opbench.json("--list", "-c", clean)
