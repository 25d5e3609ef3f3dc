import os
import subprocess

import h5py
import numpy as np
import pytest

VALUES = np.random.default_rng(0).normal(size=1000).astype("float32")


def write(path, datasets, track_order=False, **options):
    with h5py.File(path, "w", track_order=track_order) as file:
        for name, values in datasets.items():
            file.create_dataset(name, data=values, **options)


@pytest.fixture
def diff(opbench):
    def run(a, b, *flags, status=0):
        write(opbench.folder / "a.h5f", a)
        write(opbench.folder / "b.h5f", b)
        return {row["name"]: row for row in opbench.json("diff", "a.h5f", "b.h5f", *flags, status=status)}

    return run


def with_one(value):
    changed = VALUES.copy()
    changed[500] = value
    return changed


def test_judges_what_a_cosine_gets_wrong(diff):
    zeros = np.zeros(8, "float32")
    pairs = {
        "same": (VALUES, VALUES, "ok"),
        "rounded": (VALUES, np.nextafter(VALUES, 9), "ok"),
        "zeros": (zeros, zeros, "ok"),
        "masked": (with_one(-np.inf), with_one(-np.inf), "ok"),
        "negated": (VALUES, -VALUES, "mismatch"),
        "rescaled": (VALUES, VALUES * 1.001, "mismatch"),
        "tiny": (VALUES * 1e-30, VALUES * 2e-30, "mismatch"),
        "nan": (VALUES, with_one(np.nan), "mismatch"),
        "both_nan": (with_one(np.nan), with_one(np.nan), "mismatch"),
        "inf": (VALUES, with_one(np.inf), "mismatch"),
        "not_zeros": (zeros, zeros + 1e-9, "mismatch"),
        "index": (np.array([10**9]), np.array([10**9 + 1]), "mismatch"),
        "reshaped": (VALUES, VALUES.reshape(10, 100), "shape"),
        "complex": (VALUES, VALUES.astype("complex64"), "shape"),
    }
    a = {name: pair[0] for name, pair in pairs.items()} | {"only_a": zeros}
    b = {name: pair[1] for name, pair in pairs.items()} | {"only_b": zeros}
    expected = {name: pair[2] for name, pair in pairs.items()} | {"only_a": "missing", "only_b": "missing"}
    assert {name: row["status"] for name, row in diff(a, b, status=1).items()} == expected


@pytest.mark.parametrize(
    ("layout_a", "layout_b"),
    [({}, {}), ({"chunks": (3, 50, 64), "compression": "gzip"}, {"chunks": (7, 1, 301)})],
)
def test_measures_match_numpy_across_blocks(opbench, layout_a, layout_b):
    random = np.random.default_rng(1)
    a = random.normal(size=(7, 131, 301)).astype("float32")
    b = (a + random.normal(scale=0.1, size=a.shape)).astype("float16")
    write(opbench.folder / "a.h5f", {"group/x": a}, **layout_a)
    write(opbench.folder / "b.h5f", {"group/x": b}, **layout_b)
    (row,) = opbench.json("diff", "a.h5f", "b.h5f", status=1)
    a, b = a.astype("float64").ravel(), b.astype("float64").ravel()
    expected = {
        "cosine": a @ b / np.linalg.norm(a) / np.linalg.norm(b),
        "relative_error": np.linalg.norm(a - b) / np.linalg.norm(a),
        "rmse": np.sqrt(np.mean((a - b) ** 2)),
        "mean_relative_error": np.mean(np.abs((a - b) / a)),
        "max_abs_error": np.abs(a - b).max(),
        "max_a": a.max(),
        "max_b": b.max(),
        "mean_a": a.mean(),
        "mean_b": b.mean(),
    }
    assert {name: row[name] for name in expected} == pytest.approx(expected, rel=1e-9)
    assert (row["name"], row["type_b"]) == ("group/x", "float16[7,131,301]")


def test_reads_every_numeric_type(diff):
    dtypes = ["?", "i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "f2", "f4", "f8", "g", "c8", "c16"]
    dtypes += [">f2", ">f8", ">i4", ">c8"]
    a = {dtype: np.array([0, 1, 1]).astype(dtype) for dtype in dtypes} | {"scalar": 1.0}
    b = {dtype: np.array([0, 1, 0]).astype(dtype) for dtype in dtypes} | {"scalar": 0.0}
    rows = diff(a, b, status=1)
    assert {name: (row["max_abs_error"], row["max_a"]) for name, row in rows.items()} == dict.fromkeys(
        a, (1, 1)
    )


def test_reads_bfloat16_as_hdf5_defines_it(opbench):
    kind = h5py.h5t.IEEE_F32BE.copy()
    kind.set_fields(15, 7, 8, 0, 7)
    kind.set_size(2)
    with h5py.File(opbench.folder / "b.h5f", "w") as file:
        h5py.h5d.create(file.id, b"x", kind, h5py.h5s.create_simple(VALUES.shape))
        file["x"][:] = VALUES
    write(opbench.folder / "a.h5f", {"x": VALUES})
    (row,) = opbench.json("diff", "a.h5f", "b.h5f")
    assert row["type_b"] == "bfloat16[1000]"
    assert 1e-3 < row["relative_error"] < 4e-3


@pytest.mark.parametrize("track_order", [False, True])
@pytest.mark.parametrize("size", [4, 1000])
def test_names_the_first_to_diverge_in_written_order(opbench, track_order, size):
    names = [f"step_0_layer{n}_forward_output_0" for n in np.random.default_rng(2).permutation(12)]
    write(opbench.folder / "a.h5f", dict.fromkeys(names, VALUES[:size]), track_order)
    write(opbench.folder / "b.h5f", {name: VALUES[:size] * (1 + (i >= 4)) for i, name in enumerate(names)})
    conclusion = opbench("diff", "a.h5f", "b.h5f", status=1).stdout.splitlines()[-1]
    assert "4 of 12 tensors agree" in conclusion
    assert f"is {names[4]}: relative error 1 " in conclusion
    assert ("records no order" in conclusion) != track_order
    rows = opbench.json("diff", "a.h5f", "b.h5f", status=1)
    assert [row["name"] for row in rows if row["first_divergent"]] == [names[4]]


def test_flags_change_what_counts(diff, opbench):
    a, b = {"x": VALUES, "y": with_one(np.nan)}, {"x": VALUES * 1.01, "y": with_one(np.nan)}
    assert list(diff(a, b, "--only", "x*", "--rtol", "0.02")) == ["x"]
    diff(a, b, "--only", "x*", "--rtol", "0.005", status=1)
    assert diff(a, b, "--atol", "0.1", "--equal-nan")["y"]["nan_b"] == 1
    for bad in ("-1", "nan"):
        assert "--rtol" in opbench("diff", "a.h5f", "b.h5f", "--rtol", bad, status=2).stderr


@pytest.mark.parametrize(
    ("a", "b"),
    [({}, {}), ({"x": VALUES}, {"y": VALUES}), ({"x": "text"}, {"x": "text"}), ({"x": []}, {"x": []})],
)
def test_comparing_nothing_is_an_error(opbench, a, b):
    write(opbench.folder / "a.h5f", a)
    write(opbench.folder / "b.h5f", b)
    assert "nothing to compare" in opbench("diff", "a.h5f", "b.h5f", status=2).stderr


def test_says_what_it_leaves_out(opbench):
    write(opbench.folder / "a.h5f", {"x": VALUES, "note": "text"})
    with h5py.File(opbench.folder / "a.h5f", "a") as file:
        file["nowhere"] = h5py.SoftLink("/absent")
    assert (
        '2 left out, being no numeric dataset; the first is "note"'
        in opbench("diff", "a.h5f", "a.h5f").stderr
    )


def test_names_the_file_that_cannot_be_read(opbench):
    write(opbench.folder / "a.h5f", {"x": VALUES})
    (opbench.folder / "text.h5f").write_text("{}")
    (opbench.folder / "cut.h5f").write_bytes((opbench.folder / "a.h5f").read_bytes()[:3000])
    reasons = {"absent.h5f": "No such file", "text.h5f": "signature", "cut.h5f": "truncated", ".": "folder"}
    (opbench.folder / "rows.h5f").write_text('{"run_options": {}}')
    reasons["rows.h5f"] = "a result file"
    for name, reason in reasons.items():
        (line,) = opbench("diff", "a.h5f", name, status=2).stderr.splitlines()
        assert name in line and reason in line


def test_memory_does_not_follow_the_size_of_a_dataset(opbench):
    with h5py.File(opbench.folder / "a.h5f", "w") as file:
        file.create_dataset("x", shape=(2, 2**23), dtype="float64", fillvalue=1)
    # A shell's limit, because a child's peak resident size starts at that of this process.
    limited = ["sh", "-c", 'ulimit -d 65536 && exec "$0" diff a.h5f a.h5f', os.fspath(opbench.program)]
    assert "1 of 1" in subprocess.run(limited, cwd=opbench.folder, capture_output=True, text=True).stdout


@pytest.mark.parametrize("mask", [-1e4, -1e9, np.finfo("float32").min])
def test_a_mask_hides_no_error_beside_it(diff, mask):
    values = np.tile(VALUES, 5)
    masked = np.arange(values.size) > 3000
    wrong = {"negated": -values, "rescaled": 1.01 * values, "rounded": values * (1 + 1e-6)}
    a = dict.fromkeys(wrong, np.where(masked, mask, values))
    rows = diff(a, {name: np.where(masked, mask, each) for name, each in wrong.items()}, status=1)
    assert [rows[name]["status"] for name in wrong] == ["mismatch", "mismatch", "ok"]
    assert "beside its mask values, relative error 0.01 " in rows["rescaled"]["reason"]


def test_large_values_with_no_gap_below_them_are_no_mask(diff):
    values = -np.linspace(0, 1e7, 5000, dtype="float32")
    assert diff({"x": values}, {"x": values + 100})["x"]["status"] == "ok"


def test_each_pattern_must_match(diff, opbench):
    diff({"x": VALUES}, {"x": VALUES})
    assert '"typo"' in opbench("diff", "a.h5f", "b.h5f", "--only", "x", "--only", "typo", status=2).stderr


def test_masks_that_are_added_or_lost(diff):
    masked = np.arange(VALUES.size) % 2
    added = (-1e4 * masked + 8 * VALUES).astype("float16")
    a = {"added": added, "lost": np.array([-1e9, -1e4, 1, 2], "float32")}
    b = {"added": np.where(masked, added, -added), "lost": np.array([-1e9, 0, 1, 2], "float32")}
    assert [row["status"] for row in diff(a, b, status=1).values()] == ["mismatch"] * 2
