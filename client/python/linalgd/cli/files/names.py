"""Chooses among the arrays of a file that holds several."""

from collections.abc import Collection
from pathlib import Path

from ..problems import BadInput

_MOST_LISTED = 20


def choose(path: Path, names: Collection[str], name: str | None) -> str:
    if name is not None and name in names:
        return name
    if not names:
        raise BadInput("it holds no arrays of numbers")
    first = next(iter(names))
    if name is None and len(names) == 1:
        return first
    listed = ", ".join(map(repr, list(names)[:_MOST_LISTED])) + (" and more" if len(names) > _MOST_LISTED else "")
    lacks = "" if name is None else f", but no {name!r}"
    raise BadInput(f"it holds {listed}{lacks}; choose one, as in {path}:{first}")


def choose_variable(path: Path, names: Collection[str], name: str | None) -> str:
    """The SuiteSparse collection keeps its matrix in the field A of the struct Problem."""
    if "Problem.A" in names and (name == "Problem" or (not name and all(n.startswith("Problem.") for n in names))):
        return "Problem.A"
    return choose(path, names, name)
