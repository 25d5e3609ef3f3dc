import resource

import h5py
import numpy as np
import pytest
import torch
from cases import MISBEHAVING
from conftest import BUILD, ROOT

PLANTED = ("--load", BUILD / "lib" / "libplanted.so")


def tensor(*shape, dtype="float32", **fields):
    return {"type": "tensor", "dtype": dtype, "shape": list(shape), **fields}


def calls(*argument_lists, **more):
    return {"config": [{"input": [{"args": list(args)} for args in argument_lists], **more}]}


def checks(opbench, config, *flags, **options):
    rows = opbench.measure(config, "--check", *flags, **options)
    assert [row["status"] for row in rows] == ["ok"] * len(rows)
    return [row["check"] for row in rows]


def verdicts(found):
    return [check["verdict"] for check in found]


@pytest.mark.parametrize("config", sorted((ROOT / "configs").glob("*.json")), ids=lambda path: path.stem)
def test_shipped_configs_pass(opbench, config):
    found = checks(opbench, config, "-b")
    assert [check for check in found if check["verdict"] != "passed"] == []


def test_planted_faults_fail_and_their_twins_pass(opbench):
    a, b, row = tensor(8, 4096), tensor(4096, 8), tensor(100_000)
    low = [tensor(8, 64, dtype="bfloat16"), tensor(64, 8, dtype="bfloat16")]
    config = {
        "planted::wrong_product": calls([a, b, 0.0], [a, b, 0.01], [a, b, 1e-4], [*low, 0.0], [*low, 0.1]),
        "planted::wrong_element": calls([row, 2.0], [row, {"type": "float", "value": "nan"}]),
        "planted::wrong_gradient": calls([row, 0.01]),
    }
    found = checks(opbench, config, *PLANTED, status=1)
    good, bad = "passed", "mismatch"
    assert verdicts(found) == [good, bad, bad, good, bad, bad, bad, good]
    assert found[1]["relative_error"] == pytest.approx(0.01, rel=1e-3)
    assert found[1]["cosine"] == pytest.approx(1)
    assert 1 < found[5]["max_abs_error"] <= 2
    assert (found[6]["nan"], found[6]["inf"]) == (1, 0)


def test_backward_checks_gradients_and_a_resumed_mismatch_still_fails(opbench):
    config = {"planted::wrong_gradient": calls([tensor(64), 0.01])}
    (check,) = checks(opbench, config, "-b", *PLANTED, status=1)
    assert check["reason"].startswith("grad_input_0: relative error 0.01 ")
    opbench(
        "-c", "config.json", "-w", 1, "-i", 2, "-b", "--check", *PLANTED, "--resume", "out.json", status=1
    )


def test_tolerances_can_be_set(opbench):
    config = {"planted::wrong_product": calls([tensor(4, 4), tensor(4, 4), 0.01])}
    assert verdicts(checks(opbench, config, *PLANTED, "--rtol", 0.02)) == ["passed"]
    assert verdicts(checks(opbench, config, *PLANTED, "--atol", 0.1)) == ["passed"]
    assert "need --check" in opbench("-c", "config.json", "--rtol", 1, status=2).stderr


def test_what_cannot_be_checked_never_passes(opbench):
    config = {
        "torch.nn.functional.dropout": calls([tensor(64), 0.5]),
        "planted::secretly_random": calls([tensor(64)]),
        "planted::only_float32": calls([tensor(64)]),
        "torch.exp": calls([tensor(64, dtype="float64")]),
        "torch.linalg.eigvals": calls([tensor(4, 4)]),
        "torch.log": calls([tensor(64, fill=-1)]),
    }
    found = checks(opbench, config, *PLANTED)
    assert verdicts(found) == ["not_checked"] * 6
    reasons = ["random", "random", "not implemented for Double", "very computation", "defined", "no finite"]
    for check, reason in zip(found, reasons, strict=True):
        assert reason in check["reason"]


def test_right_kernels_pass_where_numerics_are_awkward(opbench):
    normal = {"fill": "normal"}
    config = {
        "torch.sum": calls([tensor(1 << 20, **normal)], [tensor(1 << 16, dtype="bfloat16", **normal)]),
        "torch.var": calls([tensor(4096, value_range=[1000, 1001])]),
        "torch.max": calls([tensor(16, 4096, dtype="bfloat16"), 1]),
        "torch.linalg.inv": calls([tensor(64, 64)]),
        "torch.linalg.svd": calls([tensor(32, 32, requires_grad=False)]),
        "torch.fft.rfft": calls([tensor(1000)]),
        "torch.exp": calls([tensor(64, dtype="float16", value_range=[-17, -15])]),
        "torch.add_": calls([tensor(8, 8, stride=[1, 8]), tensor(8, 8, stride=[0, 1])]),
        "torch.mm": calls([tensor(32, 32, layout="sparse_csr", requires_grad=False), tensor(32, 8)]),
        "aten::item": calls([tensor()]),
        "torch.nn.BatchNorm2d": calls([tensor(4, 3, 8, 8)], build=[{"args": [3]}]),
    }
    found = checks(opbench, config, "-b")
    assert [check for check in found if check["verdict"] != "passed"] == []
    assert "updated_input_3" in [each["name"] for each in found[-1]["tensors"]]


def test_h5py_reads_a_dump_and_torch_agrees_with_it(opbench):
    config = {"torch.mm": calls([tensor(300, 301, stride=[1, 300]), tensor(301, 3)])}
    (row,) = opbench.measure(config, "-b", "--dump", "dump.h5f")
    with h5py.File(opbench.folder / "dump.h5f") as file:
        case = file["torch.mm|0|0|0"]
        assert case.attrs["key"] == row["key"]
        assert list(case) == [
            "input_0",
            "input_1",
            "output_0",
            "grad_output_0",
            "grad_input_0",
            "grad_input_1",
        ]
        a, b, product, given, grad_a, _ = (dataset[()] for dataset in case.values())
    np.testing.assert_allclose(product, a @ b, rtol=1e-5)
    np.testing.assert_allclose(grad_a, given @ b.T, atol=1e-5)


def test_dumps_are_lossless_in_every_dtype(opbench):
    dtypes = ["float64", "float16", "bfloat16", "float8_e4m3fn", "float8_e5m2", "complex64", "bool", "uint8"]
    values = dict.fromkeys(dtypes, (0.0, 0.013, 1 / 3, 255.0)) | {"int64": (2**62 + 1, -1)}
    values |= {"bool": (True, False), "uint8": (0, 255)}
    inputs = [[tensor(len(v), dtype=dtype, values=v, requires_grad=False)] for dtype, v in values.items()]
    opbench.measure({"torch.clone": calls(*inputs, [tensor()], [tensor(0, 3)])}, "--dump", "dump.h5f")
    with h5py.File(opbench.folder / "dump.h5f") as file:
        *datasets, scalar, empty = (case["output_0"] for case in file.values())
        assert (scalar.shape, empty.shape) == ((), (0, 3))
        for dataset, (dtype, given) in zip(datasets, values.items(), strict=True):
            assert dataset.attrs["dtype"] == dtype
            assert dataset[()].tolist() == torch.tensor(given, dtype=getattr(torch, dtype)).tolist()


def test_diff_of_two_dumps_and_care_for_an_existing_one(opbench):
    config = {"torch.exp": calls([tensor(8)], [tensor(9)])}
    opbench.measure(config, "--dump", "a.h5f")
    quick = ("-c", "config.json", "-w", 1, "-i", 2)
    before = (opbench.folder / "a.h5f").read_bytes()
    assert "--force" in opbench(*quick, "--dump", "a.h5f", status=2).stderr
    assert "No such file" in opbench(*quick, "--dump", "absent/a.h5f", status=2).stderr
    assert (opbench.folder / "a.h5f").read_bytes() == before

    opbench(*quick, "--output", "b.json", "--dump", "b.h5f", "-s", "0|0|1")
    rows = opbench.json("diff", "a.h5f", "b.h5f", status=1)
    assert [row["status"] for row in rows] == ["ok", "ok", "missing", "missing"]
    opbench(*quick, "--resume", "b.json", "--dump", "b.h5f")
    assert [row["name"] for row in opbench.json("diff", "b.h5f", "a.h5f")] == [row["name"] for row in rows]


def test_the_reference_keeps_what_an_operator_takes_from_its_dtype(opbench):
    config = {
        "torch.nn.functional.rms_norm": calls([tensor(10, 64, value_range=[0, 0.001]), [64]]),
        "torch.nan_to_num": calls([tensor(2, dtype="float16", values=[1, "inf"])]),
        "torch.eq": calls([tensor(4, fill=0.1), 0.1]),
        "torch.gt": calls([tensor(4, dtype="bfloat16", fill=0.3), 0.3]),
        "torch.isin": calls([tensor(4, fill=0.1), 0.1]),
        "torch.Tensor.view": calls([tensor(4), "int32"]),
        "torch.nextafter": calls([tensor(4), tensor(4)]),
    }
    assert verdicts(checks(opbench, config)) == ["passed"] * 5 + ["not_checked"] * 2


def test_a_mask_hides_no_difference_between_sides(opbench):
    call = ["--op", "torch.add", "float32[4]{values=[0,0,0,-1e9]}", "float32[4]", "alpha=$S"]
    [row] = opbench.json(
        "ab", "--check", "--axis", "S=1", "--b-axis", "S=-1", "--max-time", 0.05, *call, status=1
    )
    assert row["check"] == "mismatch"


def test_resuming_an_edited_sweep_keeps_every_dumped_case(opbench):
    flags = ["-i", 1, "--resume", "out.json", "--op", "torch.relu", "float32[$N]"]
    opbench("--axis", "N=8,16", "--dump", "d.h5f", *flags)
    opbench("--axis", "N=4,8,16", "--dump", "d.h5f", *flags)
    with h5py.File(opbench.folder / "d.h5f") as file:
        assert [len(group["input_0"]) for group in file.values()] == [8, 16, 4]
    opbench("--axis", "N=4,8,16", "--dump", "other.h5f", *flags)
    with h5py.File(opbench.folder / "other.h5f") as file:
        assert [len(group["input_0"]) for group in file.values()] == [4, 8, 16]


def test_a_check_with_no_room_for_its_files_fails(opbench):
    def limit(kibibytes):
        return lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (kibibytes << 10,) * 2)

    call = ["--check", "--max-time", 0.05, "--op", "torch.exp", "float32[256,256]"]
    [row] = opbench.json("ab", *call, status=1, preexec_fn=limit(100))
    assert row["check"] == "failed"
    # Room for the output, and not for its reference.
    assert "TMPDIR" in opbench(*call, status=1, preexec_fn=limit(400)).stderr


def test_one_random_side_is_a_mismatch(opbench):
    call = ["--op", "torch.dropout", "float32[64]", "$P", "true", "--max-time", 0.05]
    [row] = opbench.json("ab", "--check", "--axis", "P=0", "--b-axis", "P=0.5", *call, status=1)
    assert (row["check"], row["note"]) == ("mismatch", "only B is random")


def test_the_same_call_must_keep_its_dtype(opbench):
    flags = [
        "ab",
        "--check",
        "--max-time",
        0.05,
        "--threshold",
        "1000000%",
        *MISBEHAVING,
        "--axis",
        "T=float32",
    ]
    call = ["--op", "narrowing_copy", "${T}[64]"]
    [row] = opbench.json(*flags, "--b-env", "NARROW=1", *call, status=1)
    assert (row["check"], row["note"]) == ("mismatch", "output_0: it is bfloat16 against float32")
    assert opbench.json(*flags, "--b-axis", "T=bfloat16", *call)[0]["check"] == "passed"


def test_a_stored_mismatch_fails_whatever_reads_it(opbench):
    call = ["-i", 2, "--op", "torch.exp", "float32[64]"]
    opbench(*call, "--check", "--output", "good.json")
    opbench(*call, "--check", "--rtol", 1e-12, "--output", "bad.json", status=1)
    loose = ["--threshold", "1000000%"]
    (row,) = opbench.json("compare", "good.json", "bad.json", *loose, status=1)
    assert row["note"].startswith("newly mismatches: output_0: relative error")
    opbench("compare", "bad.json", "bad.json", *loose)
    assert "mismatches" in opbench("merge", "bad.json", "-o", "merged.json", status=1).stderr
    assert "mismatched" in opbench(*call, "--resume", "bad.json", status=1).stderr
    opbench(*call, "--check", "--resume", "bad.json", "--retry-failed")
