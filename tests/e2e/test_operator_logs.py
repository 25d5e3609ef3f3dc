"""PyTorch's operator logs as configs."""

import re

import pytest

LOG = """\
Operator: aten.addmm.default
cnt: 12, ((T([3], f32), T([2, 4], f32), T([4, 3], f32, stride=(1, 4))), {})
cnt: 1, ((T([3], f32), T([2, 4], f32), T([4, 3], f32, [0, 1])), {'alpha': -1e-05})
cnt: 3, ((T([3], f32),  T([2, 4], f32), T([4, 3], f32, stride=(1, 4))), {})

Operator: aten.long_gone.default
cnt: 2, ((T([], f32),), {})
Operator: aten.sum.SymInt
cnt: 1, ((T([2, 4], bf16), [0], True), {})
Operator: aten._to_copy.default
cnt: 1, ((T([4], b8),), {'dtype': torch.uint8, 'layout': torch.strided, 'device': 'cuda'})
cnt: 1, ((T([4], i64),), {'dtype': f16, 'device': torch.device(type='cuda', index=0)})
Operator: aten.masked_fill_.Scalar
cnt: 1, ((T([4], f32), T([4], b8), -inf), {})
Operator: aten.cat.default
cnt: 1, (([T([1], f64), T([2], f64)],), {})
Operator: aten.slice_backward.default
cnt: 1, ((T([4], f32), [4], 0, 0, 9223372036854775807, 1), {})
Operator: aten.index.Tensor
cnt: 1, ((T([2, 3], f32), [None, T([500], i64)]), {})
Operator: aten.div.Tensor
cnt: 1, ((T([4], f32), 8.0), {})
"""


def write(opbench, text):
    (opbench.folder / "model.txt").write_bytes(text if isinstance(text, bytes) else text.encode())
    return opbench.folder / "model.txt"


def test_a_log_runs_weighted_by_its_counts(opbench):
    rows = opbench.measure(write(opbench, LOG), "--check")
    assert [(row["op_name"], row["count"], row["status"]) for row in rows[:4]] == [
        ("aten.addmm.default", 15, "ok"),
        ("aten.addmm.default", 1, "ok"),
        ("aten.long_gone.default", 2, "skipped"),
        ("aten.sum.dim_IntList", 1, "ok"),
    ]
    assert {row["status"] for row in rows[4:]} == {"ok"} and len(rows) == 11
    assert "model.txt:7" in rows[2]["error"] and "unknown operator" in rows[2]["error"]
    assert [row["config"]["input"]["args"][2]["stride"] for row in rows[:2]] == [[1, 4], [0, 1]]
    assert "in 24 calls" in opbench("report", "out.json").stdout
    opbench("-c", "model.txt", "-w", 1, "-i", 2, "--check", "--resume", "out.json")
    assert len(opbench.rows()) == 11


def test_a_log_saved_on_windows_gives_the_same_cases(opbench):
    clean = opbench("-c", write(opbench, LOG), "--list").stdout
    assert opbench("-c", write(opbench, LOG.replace("\n", "\r\n").encode("utf-16")), "--list").stdout == clean
    assert opbench("-c", write(opbench, LOG.replace("\n", "\r").encode()), "--list").stdout == clean


@pytest.mark.parametrize(
    ("call", "message"),
    [
        ("cnt: 1, ((__import__('os').mkdir('ran'),), {})", "column 11: expected a number, a tensor"),
        ("cnt: 1, ((T([2], f24),), {})", 'found "f24'),
        ("cnt: 1, ((T([2], f32, strides=[1]),), {})", "only shape, dtype, stride"),
        ("cnt: 1, ((T([2], f32, stride=[1, 1]),), {})", "stride"),
        ("cnt: 1, ((T([2], f32),), {}) + 1", "expected the end of the line"),
        ("cnt: 1, ((T([2], f32", "found the end of the line"),
        ("cnt: 0, ((), {})", "a count from 1 up"),
        ("cnt: 1, ((" + "[" * 1000, "nested so deeply"),
        ("count: 1", 'expected "Operator: NAME" or "cnt:'),
    ],
    ids=range(9),
)
def test_a_bad_line_is_named(opbench, call, message):
    log = opbench("-c", write(opbench, f"Operator: aten.relu.default\n{call}\n"), "--list", status=2).stderr
    assert "model.txt:2:" in log and message in log
    assert not (opbench.folder / "ran").exists()


def test_real_logs_bind_whole(opbench, shared):
    logs = sorted((shared / "operator-logs").glob("*_training.txt"))
    assert logs
    for log in logs:
        opbench("-c", log, "-w", 0, "-i", 0, "--output", "out.json", "--force")
        rows = opbench.rows()
        assert [row["error"] for row in rows if "error" in row] == []
        assert sum(row["count"] for row in rows) == sum(map(int, re.findall(r"cnt: (\d+)", log.read_text())))
