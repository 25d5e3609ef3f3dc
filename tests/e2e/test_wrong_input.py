"""A file of the wrong kind, an odd --filter, and a config with many mistakes."""

import gzip
import json

import pytest
from cases import calls, tensor

KINDS = {
    "a batch file of PARAM's": '{"op_name": "a", "build_id": "0:0", "op_info": {}, "run_options": {}}',
    "rocprofv3's own JSON": '{"rocprofiler-sdk-tool": [{"metadata": {"config": {}}}]}',
    "a batch file, which": '{"kind":"hello","request":{}}\n{"kind":"profile","request":{"config":{}}}\n',
    "a replay plan": '{"tensors":[{"dtype":"float32","owner":0}]}',
    "a Git LFS pointer": "version https://git-lfs.github.com/spec/v1\n",
    "a NumPy array": b"\x93NUMPY\x01\x00",
    "of an unknown kind": b"\x7fELF\x02\x01\x01\x00\x00",
}
CONFIG, REPORT, TRACE = ["--list", "-c"], ["report"], ["trace", "info"]


def error_for(opbench, command, content):
    (opbench.folder / "given").write_bytes(content if isinstance(content, bytes) else content.encode())
    return opbench(*command, "given", status=2).stderr


@pytest.mark.parametrize("kind", KINDS)
def test_every_command_names_a_file_alike(opbench, kind):
    for command, wanted in [(CONFIG, "a config"), (REPORT, "a result file"), (TRACE, "a trace")]:
        assert f"given: not {wanted}: it is {kind}" in error_for(opbench, command, KINDS[kind])


@pytest.mark.parametrize(
    ("command", "content", "kind"),
    [
        (REPORT, json.dumps({"schemaVersion": 1, "traceEvents": []}, indent=1), "a Kineto trace"),
        (REPORT, json.dumps({"schema": "1.1.1", "nodes": []}), "an execution trace"),
        (REPORT, json.dumps(calls("op", [1]), indent=1), "a config"),
        (REPORT, gzip.compress(b"{}", mtime=0), "a compressed file"),
        (REPORT, '{"run_options": {}}'.encode("utf-16"), "UTF-16"),
        (REPORT, '{"mine": 1}', "of an unknown kind"),
        (TRACE, '{"settings": {"config": 1}}', "of an unknown kind"),
        (CONFIG, '{"run_options": {}}'.encode("utf-16"), "a result file"),
    ],
)
def test_one_command_names_the_file_of_another(opbench, command, content, kind):
    assert f"it is {kind}" in error_for(opbench, command, content)


def test_a_config_with_a_mistake_is_not_taken_for_a_trace(opbench):
    config = {"op": {"config": [{"input": [{"kwargs": {"nodes": [1], "ph": 2}, "agrs": []}]}]}}
    assert 'Did you mean "args"' in error_for(opbench, CONFIG, json.dumps(config))


def filtered(opbench, pattern, **options):
    return opbench("--list", "--op", "op", "$M", "--axis", "M=64,d,a_1", "--filter", pattern, **options)


@pytest.mark.parametrize(
    ("pattern", "values"),
    [
        (r"M=[\d]+$", ["64"]),
        (r"M=[^\d]+$", ['"d"']),
        (r"M=[]\w]{3}$", ['"a_1"']),
        (r"M=[[:alpha:]\d]+$", ["64", '"d"']),
        (r"M=\[?\d{1,1000}$", ["64"]),
    ],
)
def test_classes_work_in_brackets(opbench, pattern, values):
    assert [
        line.split()[-1] for line in filtered(opbench, pattern).stdout.splitlines() if "op|" in line
    ] == values


@pytest.mark.parametrize(
    ("pattern", "error"),
    [
        ("(a{1,32767}){1,32767}", "limit of 2000"),
        ("a{99}{99}{99}{99}", "limit of 2000"),
        ("(" * 40 + "a" + ")+" * 40, "limit of 2000"),
        (r"[\D]", "cannot stand in brackets"),
        ("[[:a", "not a regular expression"),
        ("a{", "not a regular expression"),
    ],
)
def test_a_filter_that_cannot_be_used_is_refused(opbench, pattern, error):
    assert error in filtered(opbench, pattern, status=2).stderr


def test_errors_that_are_not_shown_are_counted(opbench):
    config = {name: entry for n in range(25) for name, entry in calls(f"aten::nope{n}", [tensor(1)]).items()}
    errors = opbench("-c", opbench.config(config), status=2).stderr
    assert errors.count("unknown operator") == 10 and "and 15 more" in errors
