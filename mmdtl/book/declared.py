"""The parameters that a notebook declares, and command-line text read as their values."""

import ast
from collections.abc import Collection
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path
from typing import Any

import nbformat

from mmdtl import resources
from mmdtl.book.errors import BookError

_KINDS = {int: "a whole number", float: "a number"}


@dataclass(frozen=True)
class Parameter:
    name: str
    kind: type
    default: Any
    help: str

    def parse(self, text: str) -> Any:
        try:
            return self.kind(text)
        except ValueError:
            raise ValueError(f"{self.name} must be {_KINDS[self.kind]}; got {text!r}.") from None


def chapter_paths(root: Path = resources.ROOT) -> list[Path]:
    """The notebooks, in reading order."""
    return sorted((root / "chapters").glob("*.ipynb"))


def find_chapter(name: str, root: Path = resources.ROOT) -> Path:
    """The chapter called ``07_results``, ``07`` or ``results``, with or without ``.ipynb``."""
    paths = chapter_paths(root)
    for path in paths:
        if name.removesuffix(".ipynb").zfill(2) in (path.stem, *path.stem.split("_", 1)):
            return path
    raise BookError(
        f"There is no chapter {name!r}. The chapters: {', '.join(p.stem for p in paths)}."
    )


def declared_parameters(path: Path) -> dict[str, Parameter]:
    """From the cell tagged ``parameters``, whose lines read ``name: type = default  # help``."""
    cells = nbformat.read(path, as_version=4).cells
    (cell,) = (cell for cell in cells if "parameters" in cell.metadata.get("tags", []))
    declared = {}
    for line in cell.source.splitlines():
        code, _, text = line.partition("  # ")
        name, kind, default = code.replace(" = ", ": ", 1).split(": ", 2)
        kinds = {"int": int, "float": float, "str": str}
        declared[name] = Parameter(name, kinds[kind], ast.literal_eval(default), text)
    return declared


def check_name(name: str, known: Collection[str]) -> None:
    """Refuse a parameter that the chapter does not have."""
    if name not in known:
        hint = "".join(f" Did you mean {near!r}?" for near in get_close_matches(name, known, 1))
        raise ValueError(
            f"Unknown parameter {name!r}.{hint} This chapter takes {', '.join(known)}."
        )
