"""`opbench ab` for callables of this process."""

import json
import tempfile
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ._program import Option
from ._results import Results


@dataclass(frozen=True, repr=False)
class Comparison(Results):
    """A row for each variant and pass, with the fields of `opbench ab --format json`."""

    def assert_faster(self, name: str | None = None, by: float = 1) -> None:
        """Fails unless that variant, or each, is shown to be faster, and at least `by` times as fast."""
        __tracebackhide__ = True
        for row in self._sound_rows(name):
            if row["verdict"] != "faster" or (row["speedup_low"] or 0) < by:
                raise self._failure(
                    row, "is not shown to be " + ("faster" if by == 1 else f"{by:g} times as fast")
                )

    def assert_not_slower(self, name: str | None = None, strict: bool = False) -> None:
        """Fails if that variant, or any, is shown to be slower. With `strict`, also if time ran out first."""
        __tracebackhide__ = True
        for row in self._sound_rows(name):
            if row["verdict"] == "slower":
                raise self._failure(row, "is slower")
            if row["verdict"] not in ("faster", "same") and strict:
                raise self._failure(row, "may be slower")

    def _sound_rows(self, name: str | None) -> list[dict[str, Any]]:
        """A variant that failed, is wrong or could not be checked passes no assertion."""
        __tracebackhide__ = True
        rows = [row for row in self.rows if name in (None, row["variant"])]
        if not rows:
            raise KeyError(
                f"{name!r} is none of the variants: {sorted({row['variant'] for row in self.rows})}"
            )
        for row in rows:
            if row["check"] in ("mismatch", "failed"):
                raise self._failure(row, f"does not give the baseline's results: {row['note']}")
            if row["status"] != "ok" or row["speedup"] is None:
                raise self._failure(row, f"could not be compared: {row['note'] or row['status']}")
            if row["check"] == "not_checked":
                raise self._failure(row, f"could not be checked: {row['note']}. check=False accepts that")
        return rows

    def _failure(self, row: Mapping[str, Any], what: str) -> AssertionError:
        return AssertionError(f"the {row['pass']} pass of {row['variant']} {what}\n\n{self}")


def compare(
    callables: Mapping[str, Callable[..., object]],
    *args: object,
    kwargs: Mapping[str, object] | None = None,
    **options: Option,
) -> Comparison:
    """Has the callables take turns on the arguments in this process, and checks them against the first.

    The first is the baseline. The options are the flags of `opbench ab`, and `check=False` is --no-check.
    """
    from ._serving import serve

    if not isinstance(callables, Mapping) or not all(isinstance(name, str) for name in callables):
        raise TypeError('compare takes a dict of callables by name, as {"eager": f, "fused": g}')
    if len(callables) < 2:
        raise ValueError("compare needs a baseline and at least one variant")
    if options.pop("check", True) is False:
        options["no_check"] = True
    if "output" in options:
        raise TypeError("compare takes no output. Save its rows, or write a page with html=FILE")
    with tempfile.TemporaryDirectory(prefix="opbench-") as folder:
        rows = Path(folder, "rows.json")
        finished = serve("ab", callables, args, kwargs, {**options, "output": rows})
        if not rows.exists():
            raise finished.error()
        return Comparison(json.loads(rows.read_bytes()), finished.output)
