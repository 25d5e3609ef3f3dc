"""Runs configs and reads result files. The opbench program does both, and this holds what it prints."""

import html
import importlib.util
import json
import os
import sys
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ._program import Finished, Option, call, flags_for, with_options


@dataclass(frozen=True, repr=False)
class Results:
    """A table. It prints as the command line prints it, but its advice names options in place of flags."""

    rows: list[dict[str, Any]]
    """The fields of --format json, for each case and pass. Times are milliseconds."""
    text: str

    def to_pandas(self) -> Any:
        """A pandas.DataFrame with a column for each field."""
        return importlib.import_module("pandas").DataFrame(self.rows)

    def __repr__(self) -> str:
        return with_options(self.text.rstrip())

    def _repr_html_(self) -> str:
        return f'<pre style="white-space: pre; overflow-x: auto">{html.escape(repr(self))}</pre>'


def load(path: str | os.PathLike[str], *more: str | os.PathLike[str], **options: Option) -> Results:
    """Reads result files, opbench's or PARAM's. The options are the flags of `opbench report`."""
    shown_as = flags_for({"format": options.pop("format", None)})
    page = flags_for({"html": options.pop("html", None)})
    # A name that begins with a dash stays a name.
    words = [*flags_for(options), "--", *(os.fspath(file) for file in (path, *more))]
    rows = call(["report", "--format=json", *words])
    if not rows.ok:
        raise rows.error()
    if page and not (drawn := call(["report", "--log-level=error", *page, *words])).ok:
        raise drawn.error()
    text = call(["report", "--log-level=error", *shown_as, *words]).output
    return Results(json.loads(rows.output), text)


def results_of(run: Finished, file: str | os.PathLike[str], **options: Option) -> Results:
    """What a run left in `file`. One that was stopped, as by a full disk, raises."""
    if not os.path.exists(file) or "\ncritical: " in "\n" + run.log:
        raise run.error()
    return load(file, **options)


def run(config: str | os.PathLike[str] | Mapping[str, Any], **options: Option) -> Results:
    """Times a config in worker processes. The options are the flags of `opbench run`.

    `config` is a file, the name of a shipped config, or a config's content. The results are kept in a file
    only if `output` or `resume` names one. The PyTorch is this interpreter's, if it has one.
    """
    if options.get("list"):
        raise TypeError("run returns timings. `opbench --list` lists a config's cases")
    if not (options.get("python") or options.get("worker")) and importlib.util.find_spec("torch"):
        options["python"] = sys.executable
    shown_as = options.pop("format", None)
    source, content = ("-", json.dumps(config)) if isinstance(config, Mapping) else (os.fspath(config), "")
    with tempfile.TemporaryDirectory(prefix="opbench-") as folder:
        if not (options.get("resume") or options.get("output")):
            options["output"] = Path(folder, "results.json")
        finished = call(["run", f"--config={source}", *flags_for(options)], content)
        return results_of(finished, str(options.get("resume") or options["output"]), format=shown_as)
