"""The `opbench_timer` fixture, which times a callable and records it in a result file."""

import re
import shutil
import tempfile
from collections import Counter
from collections.abc import Callable, Mapping
from pathlib import Path

import pytest

from ._program import Option
from ._results import Results, load, results_of

_FILE = pytest.StashKey[Path]()


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("opbench")
    group.addoption("--opbench-output", metavar="FILE", help="keep opbench_timer's results in this file")
    group.addoption("--opbench-force", action="store_true", help="replace that file if it exists")


def pytest_configure(config: pytest.Config) -> None:
    if not (name := config.getoption("opbench_output")):
        return
    file = config.invocation_params.dir / name
    if file.exists() and not config.getoption("opbench_force"):
        raise pytest.UsageError(f"{name} exists. Name another file, or replace it with --opbench-force")
    if not file.parent.is_dir() or file.is_dir():
        raise pytest.UsageError(f"--opbench-output {name} must be a file in a folder that exists")
    if config.getoption("numprocesses", None):
        raise pytest.UsageError("tests that run side by side slow each other. Use --opbench-output with -n 0")


def _record(config: pytest.Config, results: Path) -> None:
    """Result files are joined by concatenation. An older file is replaced only once there is a new row."""
    is_first = _FILE not in config.stash
    if is_first and (name := config.getoption("opbench_output")):
        config.stash[_FILE] = config.invocation_params.dir / name
    elif is_first:
        folder = tempfile.mkdtemp(prefix="opbench-")
        config.add_cleanup(lambda: shutil.rmtree(folder))
        config.stash[_FILE] = Path(folder, "results.json")
    with config.stash[_FILE].open("wb" if is_first else "ab") as file:
        file.write(results.read_bytes())


class Timer:
    """What the `opbench_timer` fixture gives."""

    def __init__(self, request: pytest.FixtureRequest) -> None:
        self._config = request.config
        # With its ending, the name would read as Python code to opbench.
        self._name = re.sub(r"\.py(?=::)", "", request.node.nodeid, count=1)
        self._calls = Counter[str]()

    def __call__(
        self,
        fn: Callable[..., object],
        *args: object,
        kwargs: Mapping[str, object] | None = None,
        name: str = "",
        **options: Option,
    ) -> Results:
        """Times `fn(*args, **kwargs)` in this process. The options are the flags of `opbench run`.

        The row is called by the test, and by `name` where a test times several things.
        """
        from ._serving import serve

        __tracebackhide__ = True
        self._calls[name] += 1
        count = f"#{self._calls[name]}" if self._calls[name] > 1 else ""
        label = " ".join(filter(None, [self._name, name, count]))
        with tempfile.TemporaryDirectory(prefix="opbench-") as folder:
            file = Path(folder, "results.json")
            finished = serve("run", {label: fn}, args, kwargs, {**options, "output": file})
            results = results_of(finished, file)
            _record(self._config, file)
        if not finished.ok:
            pytest.fail(
                "\n".join([repr(results), *{row["error"] or "" for row in results.rows}]), pytrace=False
            )
        return results


@pytest.fixture
def opbench_timer(request: pytest.FixtureRequest) -> Timer:
    """Times a callable, as in `opbench_timer(fn, x, backward=True)`, and records it for --opbench-output."""
    return Timer(request)


def pytest_terminal_summary(terminalreporter: "pytest.TerminalReporter", config: pytest.Config) -> None:
    if _FILE in config.stash:
        terminalreporter.section("opbench")
        terminalreporter.write_line(repr(load(config.stash[_FILE])))
    elif name := config.getoption("opbench_output"):
        terminalreporter.section("opbench")
        terminalreporter.write_line(f"No test recorded a timing, so {name} was not written.", red=True)
