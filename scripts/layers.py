"""Checks every #include against the table of layers in docs/architecture.md.

A folder may include what stands in its own row or a lower one, in each program that it is part of. Folders
may not include each other in a cycle, and each program keeps to its own libraries.
"""

import graphlib
import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

# The table's columns, with the libraries that each program must do without.
FORBIDDEN = {
    "opbench": ("ATen/", "c10/", "caffe2/", "torch/"),
    "the worker": ("fmt/", "spdlog/", "CLI/", "rapidjson/", "hdf5.h", "archive.h"),
}
SOURCE_FOLDERS = ("src", "ops", "include")
INCLUDE_PATH = ("src", "include", ".")


@dataclass
class Place:
    layer: str
    height: int
    programs: set[str] = field(default_factory=set)


def read_table(page: Path) -> dict[Path, Place]:
    table = page.read_text().partition("\n| Layer |")[2].partition("\n\n")[0]
    places: dict[Path, Place] = {}
    for height, row in enumerate(reversed(table.splitlines()[2:])):
        layer, *cells = (cell.strip() for cell in row.strip("|").split("|"))
        for program, cell in zip(FORBIDDEN, cells, strict=True):
            for folder in re.findall(r"`(.+?)`", cell):
                places.setdefault(Path(folder), Place(layer, height)).programs.add(program)
    return places


def faults(root: Path) -> Iterator[str]:
    places = read_table(root / "docs/architecture.md")
    yield from (
        f"the table names {name}, which is no folder" for name in places if not (root / name).is_dir()
    )

    def place_of(file: Path) -> Place | None:
        return next((places[folder] for folder in file.parents if folder in places), None)

    files = {
        file.relative_to(root)
        for folder in SOURCE_FOLDERS
        for file in (root / folder).rglob("*")
        if file.suffix in (".h", ".cpp")
    }
    uses: dict[Path, dict[Path, str]] = {}
    for file in sorted(files):
        if (place := place_of(file)) is None:
            yield f"{file}: its folder is not in the table"
            continue
        for quote, name in re.findall(r'^\s*#\s*include\s*(["<])(.+?)[">]', (root / file).read_text(), re.M):
            said = f"{file} includes {name}"
            yield from (
                f"{said}, which {p} must do without" for p in place.programs if name.startswith(FORBIDDEN[p])
            )
            header = next((Path(base, name) for base in INCLUDE_PATH if Path(base, name) in files), None)
            if header is None and quote == '"' and (root / file).parent.joinpath(name).exists():
                yield f"{said}, by a path from its own folder. Give it from src/ or the top"
            if header is None or header.parent == file.parent or (other := place_of(header)) is None:
                continue
            uses.setdefault(file.parent, {})[header.parent] = said
            if other.height > place.height:
                yield f"{said}, but {other.layer} stands above {place.layer}"
            yield from (f"{said}, which is not in {program}" for program in place.programs - other.programs)
    try:
        graphlib.TopologicalSorter(uses).prepare()
    except graphlib.CycleError as error:
        cycle = error.args[1]
        yield "a cycle: " + "; ".join(uses[user][used] for used, user in zip(cycle, cycle[1:], strict=False))


if __name__ == "__main__":
    found = list(faults(Path(sys.argv[1]) if sys.argv[1:] else Path(__file__).resolve().parents[1]))
    sys.exit("\n".join(found) or None)
