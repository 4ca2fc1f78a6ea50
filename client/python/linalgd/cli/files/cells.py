"""A table's cells, and what the way that they are written shows."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from .options import Options
from .text import with_e_exponents

# Either is a value that went wrong, and so no heading. Spreadsheets' errors are in capitals, in every language.
BEGINS_AS_A_NUMBER = re.compile(r"[-+(\N{MINUS SIGN}$€£]*[.,]?\d")
_STANDS_FOR_A_VALUE = re.compile(r"#(?!#*$)[^a-z ]+|(?i:N/?A|NULL|NONE|TRUE|FALSE|[-+]?(NAN|INF|INFINITY))|[-?.]|\*+")
_NOT_WHOLE = re.compile(r"[.,]|\d[Eej]|(?i:nan|inf)")
_THOUSANDS = re.compile(r"[-+\N{MINUS SIGN}]?[1-9]\d{0,2}(,\d{3})+(\.\d*)?")


class Row(NamedTuple):
    line: int
    cells: list[str]
    only_first_is_quoted: bool = False
    delimiter: str | None = None  # A sheet has none.

    def cell(self, column: int) -> str:
        return self.cells[column] if column < len(self.cells) else ""

    @property
    def filled(self) -> list[int]:
        return [column for column, cell in enumerate(self.cells) if cell]


def used_columns(rows: list[Row]) -> list[int]:
    return sorted({column for row in rows for column in row.filled})


def is_text(cell: str) -> bool:
    return not (BEGINS_AS_A_NUMBER.match(cell) or _STANDS_FOR_A_VALUE.fullmatch(cell))


def is_decimal(cell: str) -> bool:
    """Whether it is written as programs write a floating-point number, and not an integer."""
    return _NOT_WHOLE.search(cell) is not None


def are_decimals(rows: list[Row], columns: Iterable[int]) -> bool:
    return all(is_decimal(row.cell(column)) for column in columns for row in rows)


def may_be_floats(rows: list[Row], columns: Iterable[int]) -> bool:
    """Whether they look like a program's floating-point numbers. A sheet keeps 2.0 as 2, so one decimal is enough."""
    enough = all if rows[0].delimiter else any
    return enough(is_decimal(row.cell(column)) for column in columns for row in rows)


def counts(cells: list[str], *starts: int) -> bool:
    return any(cells == [str(start + place) for place in range(len(cells))] for start in starts)


def number(cell: str, options: Options) -> float | complex:
    if options.decimal_comma:
        if "." in cell:
            raise ValueError
        cell = cell.replace(",", ".")
    elif options.thousands_comma and _THOUSANDS.fullmatch(cell):
        cell = cell.replace(",", "")
    text = with_e_exponents(cell.replace("\N{MINUS SIGN}", "-"))
    # Python would take "j" for a number, and an accountant's (2.5) for a positive one.
    if re.search(r"(\d\.?|nan|inf)[ij]\)?$", text):
        return complex(re.sub(r"i(\)?)$", r"j\1", text))
    return float(text)


def why_not_a_number(cell: str, options: Options) -> str:
    problem = f"{cell[:40]!r} is not a number"
    if options.decimal_comma:
        return problem + (", since --decimal-comma allows no point" if "." in cell else "")
    if _THOUSANDS.fullmatch(cell):
        problem += f"; if it means {cell[:40].replace(',', '')}, pass --thousands-comma"
    if re.fullmatch(r"[-+\N{MINUS SIGN}]?\d+,\d+([Ee][-+]?\d+)?", cell):
        problem += f"; if it means {cell[:40].replace(',', '.')}, pass --decimal-comma"
    elif re.fullmatch(r"[-+]?\d+ +-?\d+([Ee][-+]?\d+)?", cell):
        problem += "; if the file's commas are decimal marks, pass --decimal-comma"
    return problem
