"""Tensors that come from files: .npy arrays, and the lookups of PARAM's embedding tables."""

import h5py
import numpy as np
import pytest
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
