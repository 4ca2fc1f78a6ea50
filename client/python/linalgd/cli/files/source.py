"""The file of one operand, with all that a reader needs to know of it."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from pathlib import Path

from ..arrays import Shape
from ..problems import BadInput
from .options import Options

_MOST_LISTED = 20


@dataclass(frozen=True)
class Source:
    path: Path
    name: str | None  # From FILE:NAME.
    options: Options
    fits: Callable[[Shape], bool]  # Whether the command could use an operand of some shape.
    note: Callable[[str], None]
    keep_sparse: bool
    is_usually_a_vector: bool

    def settles(self, shape: Shape, other: Shape) -> bool:
        """The shapes that an operand may have settle many a file that has two readings."""
        return self.fits(shape) and not self.fits(other)

    def choose(self, names: Collection[str]) -> str:
        """Among the arrays of a file that may hold several."""
        if self.name is not None and self.name in names:
            return self.name
        if not names:
            raise BadInput("it holds no arrays of numbers")
        first = next(iter(names))
        if self.name is None and len(names) == 1:
            return first
        listed = ", ".join(map(repr, list(names)[:_MOST_LISTED])) + (" and more" if len(names) > _MOST_LISTED else "")
        lacks = "" if self.name is None else f", but no {self.name!r}"
        raise BadInput(f"it holds {listed}{lacks}; choose one, as in {self.path}:{first}")
