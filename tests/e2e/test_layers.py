"""scripts/layers.py, on small trees that each break one rule. scripts/lint runs it on the project."""

import subprocess
import sys

import pytest
from conftest import ROOT

PAGE = """
| Layer | In `opbench` | In the worker |
|---|---|---|
| top | `src/cli` | `ops` |
| middle | `src/report`, `src/sweep` | |
| bottom | `src/text` | `src/text` |

| Another | table |
"""
SOUND = {
    "src/cli/a.h": '"sweep/a.h"',
    "src/sweep/a.h": '"report/a.h"',
    "src/report/a.h": "<fmt/format.h>",
    "src/text/a.h": "<string>",
    "ops/a.h": '"ops/bind/a.h"',
    "ops/bind/a.h": '"text/a.h"',
}


@pytest.mark.parametrize(
    ("changed", "fault"),
    [
        ({}, ""),
        ({"src/report/b.cpp": '"cli/a.h"'}, "src/report/b.cpp includes cli/a.h, but top stands above middle"),
        ({"ops/b.cpp": "<sweep/a.h>"}, "which is not in the worker"),
        ({"src/report/b.cpp": '"sweep/a.h"'}, "a cycle: "),
        ({"ops/bind/b.cpp": '"ops/a.h"'}, "ops/bind/b.cpp includes ops/a.h"),
        ({"src/text/b.cpp": "<fmt/format.h>"}, "which the worker must do without"),
        ({"src/cli/b.cpp": "<ATen/ATen.h>"}, "which opbench must do without"),
        ({"src/text/b.cpp": '"../cli/a.h"'}, "by a path from its own folder"),
        ({"src/new/a.h": "<string>"}, "its folder is not in the table"),
        ({"src/cli/a.h": None}, "src/cli, which is no folder"),
    ],
)
def test_a_broken_rule_is_named(tmp_path, changed, fault):
    files = {name: f"#include {header}\n" for name, header in (SOUND | changed).items() if header}
    for name, text in (files | {"docs/architecture.md": PAGE}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    done = subprocess.run(
        [sys.executable, ROOT / "scripts/layers.py", tmp_path], capture_output=True, text=True
    )
    assert done.returncode == bool(fault) and fault in done.stderr
