"""Python code as operators. A hosted worker takes seconds to start, so many tests share one run."""

import json
import shutil

import pytest
from cases import QUICK, calls, tensor
from conftest import ROOT, Opbench
from trace_files import ExecutionTrace, Tensor

TRITON = ROOT / ".deps/triton"
X = tensor(4, 8)

KERNELS = '''
import ctypes, dataclasses, json, time
import torch
import helper

torch.set_num_threads(3)

def note(name, value):
    with open(name + ".log", "a") as file:
        print(json.dumps(value), file=file)

def norm(x, w):
    wide = x.float()
    return (wide * wide.pow(2).mean(-1, keepdim=True).rsqrt()).to(x.dtype) @ w.T

def arguments(*args, **kwargs):
    note("threads", torch.get_num_threads())
    note("arguments", [repr(each) for each in (*args, kwargs)])

def writes_unseen(x):
    """Through memory, as a Triton kernel does, which raises no version."""
    if x.dtype == torch.float32:
        note("writes_unseen", sum(x.tolist()[0]))
    x.detach().numpy()[:] += 1

def fills_unseen(x):
    out = torch.zeros(x.shape)
    ctypes.memmove(out.data_ptr(), x.data_ptr(), x.nbytes)
    return out

def writes_leaf(x):
    return x.mul_(2)

@dataclasses.dataclass
class Pair:
    left: object
    right: object

def nested(x):
    return {"b": Pair(x * 2, [None, (x.sin(), "text")]), "a": 3}

class Cache:
    def __init__(self, keys):
        self.layers, self.kind = [keys], Cache

def cached(x):
    return x.sin(), Cache(x * 2), x.detach().numpy() + 1

def sets_threads(x):
    torch.set_num_threads(2)

class SetsSwitches:
    def __init__(self):
        torch.backends.mkldnn.enabled = False
        torch.backends.cuda.enable_flash_sdp(False)

    def __call__(self, x):
        note("switches", [torch.backends.mkldnn.enabled, torch.backends.cuda.flash_sdp_enabled()])

class Block(torch.nn.Module):
    def __init__(self, width):
        super().__init__()
        self.linear, self.norm = torch.nn.Linear(width, width), torch.nn.BatchNorm1d(width)
        self.unregistered = torch.eye(width)

    def forward(self, x):
        if x.dtype == torch.bfloat16:
            note("Block", [str(self.linear.weight.dtype), int(self.norm.num_batches_tracked)])
        return self.norm(self.linear(x @ self.unregistered))

def optimizer(weight):
    weight.grad = torch.ones_like(weight)
    adam = torch.optim.Adam([weight])
    def step():
        if weight.dtype == torch.float32:
            note("optimizer", weight.sum().item())
        adam.step()
    return step

class Square(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x):
        ctx.save_for_backward(x)
        return x * x
    @staticmethod
    def backward(ctx, gradient):
        return 2 * ctx.saved_tensors[0] * gradient

class BrokenBackward(Square):
    @staticmethod
    def backward(ctx, gradient):
        raise KeyError("in backward")

def slow_start(x, state=[]):
    if not state:
        state.append(time.sleep(0.5))
    return x + 1

def from_helper(x):
    return helper.scale(x)

def raises(x):
    raise ValueError("no good")

def exits(x):
    raise SystemExit(3)

@torch.library.custom_op("demo::twice", mutates_args=())
def twice(x: torch.Tensor) -> torch.Tensor:
    return x * 2

twice.register_autograd(lambda ctx, gradient: gradient * 2)
'''


def built(name, build, *args):
    return {name: {"config": [{"build": [{"args": list(build)}], "input": [{"args": list(args)}]}]}}


def topics(row):
    return {warning.split(":")[0] for warning in row.get("warnings", [])}


class Run:
    """One run's rows, by operator, and what its functions noted."""

    def __init__(self, folder, files, config, *flags, **options):
        self.opbench = Opbench(folder)
        for name, text in files.items():
            (folder / name).parent.mkdir(exist_ok=True)
            (folder / name).write_text(text)
        self.done = self.opbench("-c", self.opbench.config(config), "--output", "out.json", *flags, **options)

    def all(self, name):
        return [row for row in self.opbench.rows() if row["op_name"] == name]

    def __getitem__(self, name):
        return self.all(name)[-1]

    def noted(self, name):
        return self.opbench.lines(f"{name}.log")


@pytest.fixture(scope="module")
def eager(tmp_path_factory):
    typed = [{"type": "dtype", "value": "half"}, {"type": "tuple", "value": [1, [2.5]]}]
    typed += [{"type": "float", "value": "-inf"}, {"type": "device", "value": "cpu"}, "torch.int8", "int8"]
    keywords = {"dtype": "int32", "flag": True, "nothing": None}
    stated = {"args": [tensor("$N")], "flops": "3 * $N", "bytes": "$N ** 3"}
    config = (
        calls("k.py:norm", [X, tensor(3, 8)])
        | calls("k.py:sets_threads", [X])
        | {"k.py:arguments": {"config": [{"input": [{"args": [*typed, 2**62], "kwargs": keywords}]}]}}
        | {"lambda x: F.relu(x)[::2]": {"config": [{"axes": {"N": [6]}, "input": [stated]}]}}
        | built("k.py:Block", [8], tensor(4, 8, dtype="bfloat16"))
        | built("k.py:optimizer", [tensor(8)])
        | calls("torch.masked:amax", [X, 1])
    )
    one_tensor = "writes_unseen fills_unseen writes_leaf nested Square BrokenBackward slow_start from_helper"
    one_tensor += " raises exits cached SetsSwitches"
    for name in [*(f"k.py:{name}" for name in one_tensor.split()), "other/k.py:from_helper", "demo::twice"]:
        config |= calls(name, [X])
    files = {
        "k.py": KERNELS,
        "helper.py": "def scale(x): return x * 2",
        "other/k.py": "import helper\ndef from_helper(x): return helper.scale(x)",
        "other/helper.py": "def scale(x): raise RuntimeError('the other helper')",
    }
    flags = ["--load", "k.py", "-b", "--check", "--same-values", "-w", 0, "-i", 4]
    return Run(tmp_path_factory.mktemp("eager"), files, config, *flags, status=1)


on_one_worker = pytest.mark.xdist_group("python-eager")


@on_one_worker
@pytest.mark.parametrize(
    "name",
    ["k.py:norm", "k.py:Block", "k.py:nested", "k.py:Square", "lambda x: F.relu(x)[::2]", "demo::twice"]
    + ["torch.masked:amax", "k.py:from_helper"],
)
def test_each_kind_of_name_is_timed_forward_and_backward_and_checked(eager, name):
    row = eager[name]
    assert row["status"] == "ok" and row["check"]["verdict"] == "passed", row
    assert row["stats"]["forward"]["count"] == row["stats"]["backward"]["count"] == 4
    assert row["first_call_ms"] > 0


@on_one_worker
def test_arguments_arrive_as_pythons_own(eager):
    assert eager.noted("arguments")[0] == [
        *["torch.float16", "(1, [2.5])", "-inf", "device(type='cpu')", "torch.int8", "'int8'", str(2**62)],
        "{'dtype': torch.int32, 'flag': True, 'nothing': None}",
    ]


@on_one_worker
def test_code_cannot_change_the_settings_that_the_results_state(eager):
    assert set(eager.noted("threads")) == {1} and "as it loads is undone. Give --threads" in eager.done.stderr
    assert eager.noted("switches")[0] == [True, True]
    assert "as it is built is undone. Give --set mkldnn and --set sdpa" in eager.done.stderr
    row = eager["k.py:sets_threads"]
    assert row["status"] == "failed" and "give --threads instead" in row["error"]


@on_one_worker
def test_tensors_in_an_object_and_numpy_arrays_are_checked_too(eager):
    check = eager["k.py:cached"]["check"]
    assert [each["name"] for each in check["tensors"]] == ["output_0", "output_1", "output_2", "grad_input_0"]
    assert check["verdict"] == "passed"


@on_one_worker
def test_what_a_call_writes_is_restored_for_the_next(eager):
    for name in ("writes_unseen", "optimizer"):
        sums = eager.noted(name)[:5]
        assert len(sums) == 5 and len(set(sums)) == 1
    assert eager.noted("Block")[:5] == [["torch.bfloat16", 0]] * 5


@on_one_worker
def test_a_write_to_an_input_turns_autograd_off(eager):
    row = eager["k.py:writes_leaf"]
    assert row["status"] == "ok" and {"autograd off", "no backward"} <= topics(row)


@on_one_worker
def test_the_first_call_is_in_no_sample(eager):
    row = eager["k.py:slow_start"]
    assert row["first_call_ms"] >= 500 > row["stats"]["forward"]["median"]


@on_one_worker
def test_work_is_counted_or_stated_and_never_invented(eager):
    assert eager["k.py:norm"]["stats"]["forward"]["flops"] == 2 * 4 * 8 * 3
    stated = eager["lambda x: F.relu(x)[::2]"]["stats"]["forward"]
    assert (stated["flops"], stated["bytes"]) == (18, 216)
    assert not any(
        "bytes" in eager[f"k.py:{name}_unseen"]["stats"]["forward"] for name in ("writes", "fills")
    )


@on_one_worker
@pytest.mark.parametrize(
    "name, first_line, frame",
    [
        ("k.py:raises", "ValueError: no good", "in raises"),
        ("k.py:exits", "SystemExit: 3", "in exits"),
        ("k.py:BrokenBackward", "KeyError: 'in backward'", "in backward"),
        ("other/k.py:from_helper", "RuntimeError: the other helper", "other/helper.py"),
    ],
)
def test_an_exception_is_a_failed_row_with_its_traceback(eager, name, first_line, frame):
    row = eager[name]
    assert row["status"] == "failed" and row["error"].startswith(first_line + "\nTraceback")
    assert frame in row["error"] and "_host" not in row["error"]


def test_a_crash_or_a_hang_costs_one_case_and_an_edited_file_is_run_again(tmp_path):
    files = {
        "crashes.py": "import ctypes\ndef f(x):\n    ctypes.string_at(0)\n",
        "hangs.py": "import time\ntime.sleep(600)\ndef f(x): pass\n",
        "edited.py": "def f(x): return x + 1\n",
        "kept.py": "def f(x): return x + 1\n",
    }
    config = {key: value for name in files for key, value in calls(f"{name}:f", [X]).items()}
    run = Run(tmp_path, files, config, *QUICK, "--timeout", 3, status=1)
    assert [row["status"] for row in run.opbench.rows()] == ["crashed", "timeout", "ok", "ok"]
    assert 'crashes.py", line 3 in f' in run["crashes.py:f"]["error"]

    (tmp_path / "edited.py").write_text("def f(x): return x + y\n")
    run.opbench("-c", "config.json", "--resume", "out.json", *QUICK, "--timeout", 3, status=1)
    assert run["edited.py:f"]["error"].startswith("NameError") and len(run.all("kept.py:f")) == 1


def test_a_wrong_name_is_refused_before_any_code_runs(opbench):
    (opbench.folder / "k.py").write_text("open('ran', 'w')\ndef rms_norm(x): pass\n")
    (opbench.folder / "broken.py").write_text("x = 1\ndef f(:\n")
    said = {
        "k.py:rms_nrom": 'k.py has no "rms_nrom". Did you mean "rms_norm"?',
        "absent.py:f": "absent.py: No such file",
        "broken.py:f": "broken.py:2: ",
        "aten:relu": "two colons",
        "lambda x: x +": "invalid syntax",
        "k.py": "Name a function as k.py:NAME",
        "torch.masked.amax": 'write "torch.masked:amax"',
    }
    config = {key: value for name in said for key, value in calls(name, [X]).items()}
    errors = opbench("-c", opbench.config(config), status=2).stderr
    assert [words for words in said.values() if words not in errors] == [], errors
    assert not (opbench.folder / "ran").exists()


@pytest.mark.parametrize(
    "name", ["evil.py:f", "aten::x/../evil.py:f", "evil.py", "lambda: open('ran.x','w')"]
)
def test_no_name_in_a_log_or_a_trace_becomes_python(opbench, name):
    (opbench.folder / "log.txt").write_text(f"Operator: {name}\ncnt: 1, ((T([4], f32),), {{}})\n")
    assert "expected a name such as" in opbench("-c", "log.txt", "--list", status=2).stderr

    trace = ExecutionTrace()
    trace.add("aten::relu(Tensor self)", [Tensor(1, (4,))], [Tensor(2, (4,))])
    trace.add(name, [Tensor(1, (4,))], [Tensor(3, (4,))], op_schema="aten::relu(Tensor self) -> Tensor")
    opbench("trace", "extract", trace.write(opbench.folder), "--custom-ops", "--output", "config.json")
    assert list(json.loads((opbench.folder / "config.json").read_text())) == ["aten::relu"]


@on_one_worker
def test_listing_and_reporting_import_nothing(eager, opbench):
    for name in ("config.json", "out.json"):
        shutil.copy(eager.opbench.folder / name, opbench.folder)
    (opbench.folder / "k.py").write_text("open('ran', 'w')\n")
    for command in (["-c", "config.json", "--list"], ["report", "out.json"], ["compare", *["out.json"] * 2]):
        assert "k.py:norm" in opbench(*command, status=None).stdout
    assert not (opbench.folder / "ran").exists()


DYNAMO = """
import json, torch

def counting(graph, inputs):
    with open("graphs.log", "a") as file:
        print(json.dumps([str(list(each.shape)) for each in inputs if torch.is_tensor(each)]), file=file)
    return graph

@torch.compile(backend=counting)
def shapes(x):
    return x.sin()

@torch.compile(backend="eager")
def breaks(x):
    y = x.sin()
    return y.cos() if y.sum() > 0 else y

def by_call(period):
    inner, calls = torch.compile(lambda x, n: x + n, backend="eager", dynamic=False), iter(range(10**6))
    return lambda x: inner(x, next(calls) // period)

def no_graph(x):
    return x

def fused(x, y):
    return (x.sin() * y).sum(-1)
"""


def test_each_case_is_compiled_for_its_own_shapes_and_says_what_became_of_it(tmp_path):
    sizes = range(2, 13)
    config = (
        calls("k.py:shapes", *([tensor(size)] for size in sizes))
        | calls("k.py:breaks", [X])
        | {"k.py:by_call": {"config": [{"build": [{"args": [5]}, {"args": [1]}], "input": [{"args": [X]}]}]}}
    )
    run = Run(tmp_path, {"k.py": DYNAMO}, config, "-w", 0, "-i", 16, "--rotate", 2, "--no-grad")
    assert run.noted("graphs") == [[f"[{size}]"] for size in sizes]
    assert not any(topics(row) & {"recompiled", "not compiled"} for row in run.all("k.py:shapes"))
    assert "graph break" in topics(run["k.py:breaks"])
    sometimes, always = map(topics, run.all("k.py:by_call"))
    assert sometimes & {"recompiled", "not compiled"} == {"recompiled"} and "not compiled" in always


def test_inductor_compiles_functions_and_native_operators_forward_and_backward(tmp_path):
    config = (
        calls("k.py:fused", [X, X])
        | built("torch.nn.Linear", [8, 3, False], X)
        | calls("k.py:no_graph", [X])
        | calls("torch.equal", [X, X])
    )
    flags = ["--pt2-model", "-b", "--check", "--exec-mode", "continuous", "-w", 0, "-i", 2]
    run = Run(tmp_path, {"k.py": DYNAMO}, config, *flags)
    for name in ("k.py:fused", "torch.nn.Linear"):
        row = run[name]
        assert row["implementation"].startswith("torch.compile of") and row["settings"] == {"compile": True}
        assert row["check"]["verdict"] == "passed" and row["stats"]["backward"]["count"] == 2
        assert not topics(row) & {"graph break", "recompiled", "not compiled"}
        assert row["first_call_ms"] > row["stats"]["forward"]["median"]
    assert run["torch.nn.Linear"]["stats"]["forward"]["flops"] == 2 * 4 * 8 * 3
    assert run["k.py:fused"]["stats"]["forward"]["bytes"] == 4 * (32 + 32 + 4)
    assert all("not compiled" in topics(run[name]) for name in ("k.py:no_graph", "torch.equal"))

    call = ["--op", "k.py:fused", "float32[4,8]", "float32[4,8]"]
    assert "cpp_fused_mul_sin_sum" in run.opbench(*call, *QUICK, "--explain", "--compile").stdout


def test_abs_later_rounds_begin_with_the_compiler_imported(opbench):
    source = "import sys\nprint('torch._dynamo' in sys.modules, file=open('loaded.log', 'a'))\n" + DYNAMO
    (opbench.folder / "k.py").write_text(source)
    call = ["--op", "torch.sin", "float32[8]", "--variant", "k.py:shapes", "--no-check", "--no-grad"]
    done = opbench("ab", *call, "--max-time", 0.2, "--threshold", "100000000%")
    first, *_, last = (opbench.folder / "loaded.log").read_text().split()
    assert (first, last) == ("False", "True") and "Traceback" not in done.stderr


IN_PLACE_TRITON = """
import torch, triton, triton.language as tl

@triton.jit
def add_one_kernel(x, N: tl.constexpr):
    tl.store(x + tl.arange(0, N), tl.load(x + tl.arange(0, N)) + 1)

def add_one(x):
    print(x.tolist()[0], file=open(f"{x.dtype}.log", "a"))
    add_one_kernel[(1,)](x, x.numel())
"""


@pytest.mark.skipif(not TRITON.exists(), reason="scripts/test --cuda has not fetched Triton")
def test_a_triton_kernel_is_checked_named_and_its_writes_restored(tmp_path):
    files = {"k.py": IN_PLACE_TRITON, "rms_norm.py": (ROOT / "examples/rms_norm.py").read_text()}
    config = json.loads((ROOT / "examples/rms_norm.json").read_text())
    config |= calls("k.py:add_one", [tensor(8)])
    flags = ["--axis", "M=2", "--axis", "N=50", "--no-grad", "--same-values", "--check", "--explain"]
    env = {"TRITON_INTERPRET": "1", "PYTHONPATH": str(TRITON)}
    run = Run(tmp_path, files, config, *flags, "-w", 0, "-i", 3, env=env)
    fused = run["rms_norm.py:fused"]
    assert fused["check"]["verdict"] == "passed" and fused["stats"]["forward"]["flops"] == 400
    assert "rms_norm_kernel" in run.done.stdout and "add_one_kernel" in run.done.stdout
    assert len(set(run.noted("torch.float32")[:4])) == 1
    assert "bytes" not in run["k.py:add_one"]["stats"]["forward"]


PROBLEM = """
import torch

class Model(torch.nn.Module):
    def __init__(self, width):
        super().__init__()
        self.scale = torch.nn.Parameter(torch.rand(width))

    def forward(self, x, rows, power):
        assert self.training and not torch.is_grad_enabled()
        return torch.relu(x[rows]) * self.scale**power

batch, half = 4096, 4096
width = 2 * half

def get_inputs():
    return [torch.rand(batch, width), torch.randperm(batch), 2]

def get_init_inputs():
    return [width]
"""


def test_kernelbench_problems_and_candidates_run_unchanged(opbench):
    right = PROBLEM.replace("class Model", "class ModelNew").replace("torch.relu(x[rows])", "x.relu()[rows]")
    files = {
        "problems/2_right.py": "\ufeffbatch = 1\r\n" + PROBLEM.replace("batch, half = 4096,", "half ="),
        "problems/10_only_for_positive.py": PROBLEM,
        "problems/11_absent.py": PROBLEM,
        "problems/12_misnamed.py": PROBLEM,
        "mine/12_misnamed.py": PROBLEM,
        "mine/level_1_problem_2_sample_0_kernel.py": right,
        "mine/10_only_for_positive.py": right.replace(".relu()", ""),
    }
    for name, text in files.items():
        (opbench.folder / name).parent.mkdir(exist_ok=True)
        (opbench.folder / name).write_text(text)
    flags = ["--variant", "mine=mine", "--axis", "batch=3", "--axis", "half=5", "--check", *QUICK]
    opbench("-c", "problems", *flags, "--output", "out.json", status=1)
    rows = opbench.rows()
    assert [row["op_name"] for row in rows[:6:2]] == ["2_right.py", "10_only_for_positive.py", "11_absent.py"]
    assert [each["shape"] for each in rows[0]["inputs"]] == [[3, 10], [3]]
    outcomes = [row.get("check", {}).get("verdict", row["status"]) for row in rows]
    assert outcomes == ["passed", "passed", "passed", "mismatch", "passed", "failed", "passed", "failed"]
    assert "12_misnamed.py has no ModelNew" in rows[-1]["error"]
    assert "no config has the axis" in opbench("-c", "problems", "--axis", "rows=3", status=2).stderr
