"""Runs the opbench program, with keyword options for its flags."""

import codecs
import os
import re
import selectors
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias

from . import _native

Value: TypeAlias = str | int | float | os.PathLike[str]
Option: TypeAlias = Value | bool | None | Sequence[Value] | Mapping[str, Value | Sequence[object]]


class OpbenchError(RuntimeError):
    """opbench refused its input, or could not go on. A case that fails is a row, and raises nothing."""


def _text(value: object) -> str:
    if isinstance(value, list | tuple | range):
        return ",".join(
            f"[{_text(item)}]" if isinstance(item, list | tuple) else _text(item) for item in value
        )
    return str(value).lower() if isinstance(value, bool) else str(value)


def flags_for(options: Mapping[str, Option]) -> list[str]:
    """True gives the bare flag, a list repeats it, and a dict repeats it with NAME=VALUE."""
    words = []
    for name, value in options.items():
        flag = "--" + name.replace("_", "-")
        if isinstance(value, bool) or value is None:
            words += [flag] if value else []
        elif isinstance(value, Mapping):
            words += [f"{flag}={key}={_text(item)}" for key, item in value.items()]
        elif isinstance(value, list | tuple | range) and name not in ("pin", "devices"):
            words += [f"{flag}={_text(item)}" for item in value]
        else:
            words.append(f"{flag}={_text(value)}")
    return words


def with_options(advice: str) -> str:
    """Spells its flags as keyword options, in as many characters. A line with a command stays as it is."""

    def spelled(found: re.Match[str]) -> str:
        if not found["flag"]:
            return found[0]
        name, _, value = found["flag"].partition(" ")
        name = name.replace("-", "_")
        return f"{name}={value!r}" if value else f"`{name}`"

    with_value = r"(?:malloc|metric|cache|exec-mode) [a-z_]+"
    return re.sub(rf"opbench (?:\w+ )?-.*|(?<!\S)--(?P<flag>{with_value}|[a-z][a-z-]+)", spelled, advice)


def _table_width() -> dict[str, str]:
    """The program prints to a file, so it cannot see our terminal."""
    is_terminal = sys.stdout is not None and sys.stdout.isatty()
    return {"OPBENCH_WIDTH": str(shutil.get_terminal_size().columns)} if is_terminal else {}


@dataclass(frozen=True)
class Finished:
    ok: bool
    output: str
    log: str

    def error(self) -> OpbenchError:
        errors = self.log[max(self.log.find("error: "), 0) :]
        return OpbenchError(errors.removeprefix("error: ").strip() or "opbench ended without a word")


def _program() -> Path:
    program = _native.own_prefix() / "bin/opbench"
    if not program.exists():
        raise OpbenchError(f"{program} is missing. In a checkout, run scripts/build")
    return program


def call(words: Sequence[str], config: str = "", selector: selectors.BaseSelector | None = None) -> Finished:
    """Runs the program to its end, with `config` as its standard input. Raises unless it exits 0 or 1.

    Its log goes through sys.stderr, which is what a notebook shows. Meanwhile, each file of `selector` that
    becomes readable has its `data` called.
    """
    log: list[str] = []
    decoder = codecs.getincrementaldecoder("utf-8")("replace")
    with (
        selector or selectors.DefaultSelector() as waiting,
        tempfile.TemporaryFile("w+", encoding="utf-8") as given,
        tempfile.TemporaryFile("w+", encoding="utf-8", errors="replace") as output,
    ):
        given.write(config)
        given.seek(0)
        # In a session of its own it gets one signal for a Ctrl-C, from here. A second would end it untidily.
        with subprocess.Popen(
            [_program(), *words],
            stdin=given,
            stdout=output,
            stderr=subprocess.PIPE,
            env={"OPBENCH_PYTHON": sys.executable, **_table_width(), **os.environ},
            start_new_session=True,
        ) as program:
            assert program.stderr
            waiting.register(program.stderr, selectors.EVENT_READ)
            try:
                while program.stderr in waiting.get_map():
                    for key, _ in waiting.select():
                        if key.data:
                            key.data()
                        elif chunk := os.read(key.fd, 1 << 16):
                            log.append(decoder.decode(chunk))
                            sys.stderr.write(log[-1])
                        else:
                            waiting.unregister(program.stderr)
            except BaseException:
                program.terminate()
                program.communicate()
                raise
        output.seek(0)
        finished = Finished(program.returncode == 0, output.read(), "".join(log))
    if program.returncode not in (0, 1):
        raise finished.error()
    return finished
