"""Tensors that come from files: .npy arrays, and the lookups of PARAM's embedding tables."""

import json

import h5py
import jsonschema
import numpy as np
import pytest
import torch
from cases import calls, tensor


def write_npy(path, header, data):
    header = header.encode() + b"\n"
    path.write_bytes(b"\x93NUMPY\x01\x00" + len(header).to_bytes(2, "little") + header + data)


def dumped(opbench, row, name):
    with h5py.File(opbench.folder / "dump.h5f") as file:
        return file[f"{row['op_name']}|{row['id']}"][name][()]


def test_any_header_that_numpy_reads_is_read_alike(opbench):
    headers = [
        '{"descr": "<i2", "fortran_order": False, "shape": (2, 3)}',
        "{'shape': (2, 3), 'descr': '>i2', 'fortran_order': True}",
        "{ 'descr' :'i2','fortran_order' : True ,\n 'shape' : ( 2,3, ) , }",
    ]
    for i, header in enumerate(headers):
        write_npy(opbench.folder / f"{i}.npy", header, bytes(range(12)))
    inputs = [[tensor(2, 3, dtype="int16", file=f"{i}.npy")] for i in range(len(headers))]
    rows = opbench.measure(calls("torch.clone", *inputs), "--dump", "dump.h5f")
    assert len(rows) == len(headers)
    for i, row in enumerate(rows):
        np.testing.assert_array_equal(dumped(opbench, row, "output_0"), np.load(opbench.folder / f"{i}.npy"))


@pytest.mark.parametrize(
    ("header", "error"),
    [
        ("{'descr': '<i2', 'fortran_order': 1, 'shape': (6,)}", "damaged"),
        ("{'descr': '<i2', 'fortran_order': False, 'shape': (6,", "damaged"),
        ("{'descr': [('i2', '<i2')], 'fortran_order': False, 'shape': (6,)}", "plain numbers"),
    ],
)
def test_other_headers_are_refused(opbench, header, error):
    write_npy(opbench.folder / "a.npy", header, bytes(12))
    assert error in opbench("--op", "torch.clone", "int16[6]{file=a.npy}", status=2).stderr


# Two tables with three bags each, one of them empty.
LOOKUPS = {
    "indices": torch.tensor([4, 0, 0, 2, 6, 1, 6], dtype=torch.int32),
    "offsets": torch.tensor([0, 1, 1, 4, 5, 6, 7], dtype=torch.int32),
    "weights": torch.arange(14.0)[::2],
}


def tables(folder, **changed):
    """A config in PARAM's own spelling, and the files that it names. None leaves a file out."""
    factors = {"type": "genericlist", "value": [{"type": "int", "value": 1}] * 2}
    for name, saved in (LOOKUPS | changed).items():
        if saved is not None:
            torch.save(saved, folder / f"{name}.pt")
            factors[f"{name}_tensor"] = f"{name}.pt"
    options = {
        "optimizer": {"type": "str", "value": "exact_row_wise_adagrad"},
        "weight_decay": {"type": "float", "value": 0.1},
        "weight_decay_mode": {"type": "int", "value": 1},
    }
    build = {"args": [2, [5, 7], [4, 8], 0, True, "fp32"], "kwargs": options}
    item = {"build": [build], "input": [{"args": [{"type": "int", "value": 3}, factors]}]}
    return {"SplitTableBatchedEmbeddingBagsCodegen": {"config": [item]}}


def test_embedding_tables_look_up_what_the_files_say(opbench):
    config = tables(opbench.folder)
    jsonschema.validate(config, json.loads((opbench.root / "schema/config.schema.json").read_text()))
    [row] = opbench.measure(config, "--dump", "dump.h5f", "--check")
    a, b = (dumped(opbench, row, f"state_{i}") for i in (0, 2))
    bags = [[0 * a[4], 8 * b[6]], [0 * a[0], 10 * b[1]], [6 * a[0] + 6 * a[2], 12 * b[6]]]
    np.testing.assert_allclose(dumped(opbench, row, "output_0"), list(map(np.concatenate, bags)), atol=1e-7)
    assert row["check"]["verdict"] == "passed" and "a batch of 3 from files" in row["implementation"]
    assert row["files"].keys() == {"indices.pt", "offsets.pt", "weights.pt"}


@pytest.mark.parametrize("place", [".", "configs"])
def test_lookup_files_lie_in_the_current_folder_or_the_configs(opbench, place):
    (opbench.folder / "configs").mkdir()
    [row] = opbench.measure(opbench.config(tables(opbench.folder / place), "configs/tables.json"), "-b")
    assert len(row["files"]) == 3 and "backward" in row["stats"]


@pytest.mark.parametrize(
    ("changed", "error"),
    [
        ({"offsets": None}, "give both"),
        ({"offsets": torch.tensor([0, 1, 4, 7])}, "as many for each of the 2 tables"),
        ({"offsets": torch.tensor([0, 9, 7])}, "must rise from 0"),
        ({"indices": torch.full([7], 5)}, "table 0 lies outside its 5 rows"),
        ({"indices": torch.zeros(7)}, "must be integers"),
        ({"indices": (LOOKUPS["indices"], LOOKUPS["offsets"])}, "does not hold one tensor"),
        ({"indices": np.zeros(7)}, "does not hold one tensor"),
        ({"weights": torch.ones(3)}, "one weight for each index"),
    ],
)
def test_lookups_that_do_not_fit_the_tables_are_refused(opbench, changed, error):
    assert error in opbench("-c", opbench.config(tables(opbench.folder, **changed)), status=2).stderr
