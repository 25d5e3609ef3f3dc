"""The promises to users: what a released version wrote still opens, resumes and runs, and its flags and
interfaces still work. tests/released/README.md says how the files were made."""

import inspect
import json
import re
import shutil
import subprocess

import opbench as package
import pytest
from conftest import BUILD, ROOT

AS_RECORDED = ("-c", "config.json", "-w", 1, "-i", 5)
OWN = sorted(folder for folder in (ROOT / "tests/released").iterdir() if folder.is_dir())


@pytest.fixture(params=[*OWN, "shared"], ids=lambda source: getattr(source, "name", source))
def released(request, opbench):
    """The program, in a folder with a copy of one release's files."""
    source = request.param
    if source == "shared":
        source = request.getfixturevalue("shared") / "released/76f44e3"
    for file in filter(lambda path: path.is_file(), source.rglob("*")):
        copy = opbench.folder / file.relative_to(source)
        copy.parent.mkdir(exist_ok=True)
        shutil.copyfile(file, copy)
    return opbench


def as_if_written_here(opbench, name):
    """Resuming refuses another CPU or libtorch, so the file is given this machine's."""
    opbench("--op", "torch.neg", "float32[1]", "-w", 0, "-i", 1, "--output", "here.json", "--force")
    here = opbench.lines("here.json")[0]["sys_info"]
    header, rest = (opbench.folder / name).read_text().split("\n", 1)
    header = json.loads(header)
    for fact in ["cpu", "device_name", "libtorch_version", "libtorch_build"]:
        header["sys_info"][fact] = here[fact]
    (opbench.folder / name).write_text(json.dumps(header, separators=(",", ":")) + "\n" + rest)


def keys(rows):
    return sorted(row["key"] for row in rows)


def fields(value, path=""):
    """Each path to a value, and what type of JSON stands there."""
    if isinstance(value, dict):
        return set().union(*(fields(item, f"{path}/{name}") for name, item in value.items()))
    if isinstance(value, list):
        return set().union(*(fields(item, f"{path}[]") for item in value))
    return {(path, "number" if type(value) in (int, float) else type(value).__name__)}


def test_a_config_gives_the_same_cases_fields_and_values(released):
    released(*AS_RECORDED, "-b", "--check", "--dump", "new.h5f", "--output", "new.json")
    for old, new in zip(released.rows("whole.json"), released.rows("new.json"), strict=True):
        for name in ["op_name", "id", "key", "status", "config", "axes", "count", "inputs"]:
            assert new.get(name) == old.get(name), name
        assert new["check"]["verdict"] == old["check"]["verdict"]
        assert fields({**old, "warnings": []}) <= fields(new)
        assert all(isinstance(warning, str) for warning in new["warnings"])
    old, new = released.lines("whole.json"), released.lines("new.json")
    # Which caches and instructions there are depends on the machine.
    old[0]["sys_info"] |= {"cache_bytes": {}, "device_facts": {}}
    assert fields(old[0]) <= fields(new[0]) and fields(old[-1]) <= fields(new[-1])
    assert released.json("diff", "tensors.h5f", "new.h5f")


def test_results_open_whole(released):
    rows = released.rows("whole.json")
    shown = released.json("report", "whole.json", "--columns", "key,pass,median")
    medians = {(row["key"], name): stats["median"] for row in rows for name, stats in row["stats"].items()}
    assert {(row["key"], row["pass"]): row["median_ms"] for row in shown} == pytest.approx(medians)
    assert len(released.json("compare", "whole.json", "whole.json")) == len(medians)
    released("report", "whole.json", "--html", "page.html")
    assert rows[-1]["op_name"] in (released.folder / "page.html").read_text()


def test_merging_keeps_what_a_row_held(released):
    released("merge", "whole.json", "-c", "config.json", "-o", "merged.json")
    for old, new in zip(released.rows("whole.json"), released.rows("merged.json"), strict=True):
        assert fields(old) <= fields(new)
        for name, series in old["metric"].items():
            assert series.items() <= new["metric"][name].items()


def test_an_unfinished_sweep_resumes(released):
    as_if_written_here(released, "unfinished.json")
    before = (released.folder / "unfinished.json").read_text()
    released(*AS_RECORDED, "--resume", "unfinished.json")
    assert (released.folder / "unfinished.json").read_text().startswith(before)
    assert keys(released.rows("unfinished.json")) == keys(released.rows("whole.json"))


def test_a_finished_sweep_with_a_check_and_a_dump_needs_nothing_more(released):
    as_if_written_here(released, "whole.json")
    shutil.copy(released.folder / "tensors.h5f", released.folder / "before.h5f")
    before = released.rows("whole.json")
    released(*AS_RECORDED, "-b", "--check", "--dump", "tensors.h5f", "--resume", "whole.json")
    assert released.rows("whole.json") == before
    assert released.json("diff", "before.h5f", "tensors.h5f")


def test_an_old_shard_and_a_new_one_make_a_whole(released):
    released(*AS_RECORDED, "--shard", "1/2", "--output", "shard1.json")
    merged = released("merge", "shard0.json", "shard1.json", "-o", "merged.json")
    assert "repeated" not in merged.stderr and "different sets" not in merged.stderr
    assert keys(released.rows("merged.json")) == keys(released.rows("whole.json"))


def test_a_batch_file_runs(released):
    done = subprocess.run([released.worker, "cases.batch"], cwd=released.folder, capture_output=True)
    assert done.returncode == 0, done.stderr
    # Its cases are really built and called.
    batch = released.folder / "cases.batch"
    batch.write_text(batch.read_text().replace('"op_name":"torch.nn.', '"op_name":"torch.nn.No'))
    assert subprocess.run([released.worker, batch], cwd=released.folder, capture_output=True).returncode != 0


def test_a_replay_plan_runs(released):
    [row] = released.measure(released.folder / "plan/replay.json")
    assert row["status"] == "ok" and len(row["metric"]["forward"]["measure.time"]) == 2


def test_every_flag_is_still_taken(released):
    commands = {}
    for line in (released.folder / "flags.txt").read_text().splitlines():
        command, _, flags = line.partition(" -")
        commands.setdefault(command, set()).update(f"-{flags}".split())
    assert len(commands) == 16
    for command, flags in commands.items():
        shown = set(re.findall(r"--?[\w-]+", released(*command.split(), "--help").stdout))
        assert flags <= shown, command


def test_a_library_written_against_the_public_headers_works(opbench):
    load = ("--load", BUILD / "lib/libreleased_interfaces.so")
    flags = ("--seed", 5, "-b", "--check", "-w", 1, "-i", 2, "--output", "out.json")
    opbench(*load, *flags, "--op", "released.Scale(4)", "float32[4]")
    [row] = opbench.rows()
    assert (row["implementation"], row["check"]["verdict"]) == ("scale by a weight", "passed")
    assert "mine: a warning of the operator's own" in row["warnings"]
    assert "size is too small" in opbench(*load, "--op", "released.Scale(0)", "float32[4]", status=2).stderr
    assert '"args": [4]' in opbench("ops", *load, "released.Scale", "--template").stdout


def test_the_python_package_takes_the_same_arguments():
    inspect.signature(package.record_traces).bind("f", steps=1, ranks=0, modules=True, index_ranges=False)
    inspect.signature(package.record_tensors).bind(model=None, path="p", steps=[0], ranks=[0])
    inspect.signature(package.TraceRecorder.step).bind(None)
    assert package.TracePair(execution_trace="a", kineto_trace="b") == package.TracePair("a", "b")
