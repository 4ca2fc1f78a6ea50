"""Reads a table of numbers as people and spreadsheets save it."""

import csv
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from .._dtypes import Array
from .problems import BadInput

# Either is a value that went wrong, and so no heading.
_BEGINS_AS_A_NUMBER = re.compile(r"[-+(\N{MINUS SIGN}$€£]*[.,]?\d")
_STANDS_FOR_A_VALUE = re.compile(r"#[A-Z/0]+[!?]?|N/?A|NULL|NONE|TRUE|FALSE|[-?.]", re.IGNORECASE)
_COMMENT = re.compile(r"\s*(%|#(?![A-Z/0]{3,}))")  # Not a spreadsheet's #N/A or #DIV/0!.

Row = tuple[int, list[str]]  # With its line's number.


@dataclass(frozen=True)
class TableFormat:
    decimal_comma: bool = False
    skip_rows: int = 0
    encoding: str = "utf-8-sig"


def read_table(path: Path, form: TableFormat, note: Callable[[str], None]) -> Array:
    """Has two axes. Empty rows and columns, comments, and headings above the numbers are left out."""
    try:
        lines = list(enumerate(path.read_text(form.encoding).split("\n"), 1))[form.skip_rows :]
    except UnicodeError:
        raise BadInput("it is not UTF-8 text; save it as UTF-8, or name its encoding with --encoding") from None
    rows = list(_split([(number, line) for number, line in lines if line.strip() and not _COMMENT.match(line)], form))
    headings = next((place for place, (_, cells) in enumerate(rows) if not _is_heading(cells)), len(rows))
    if headings == len(rows):
        raise BadInput("it holds no numbers")
    for number, _ in rows[:headings]:
        note(f"line {number} is taken for a heading")
    rows = rows[headings:]
    used = sorted({column for _, cells in rows for column, cell in enumerate(cells) if cell})
    table = np.array([_numbers(row, used, form) for row in rows])
    _refuse_numbered_columns(rows, table)
    return table


def _split(lines: list[tuple[int, str]], form: TableFormat) -> Iterator[Row]:
    # The rows of numbers tell, since a title may hold anything.
    texts = [line for _, line in lines]
    sample = "".join(text for text in texts[-100:] if _BEGINS_AS_A_NUMBER.match(text.lstrip(' \t;,"'))) or "".join(
        texts[-1:]
    )
    delimiter = next((mark for mark in (";\t" if form.decimal_comma else ";\t,") if mark in sample), None)
    for number, line in lines:
        cells = next(csv.reader([line], delimiter=delimiter or " ", skipinitialspace=True))
        if any(cells := [cell.strip() for cell in cells]):
            yield number, cells


def _number(cell: str, form: TableFormat) -> float | complex:
    if form.decimal_comma and "." in cell:
        raise ValueError
    text = cell.replace(",", ".") if form.decimal_comma else cell
    text = text.replace("\N{MINUS SIGN}", "-")
    try:
        return float(text)
    except ValueError:
        if not any(character.isdigit() for character in text) and "nan" not in text:
            raise  # Python would take a heading "j" for a number.
        return complex(re.sub(r"i(\)?)$", r"j\1", text))


def _is_heading(cells: list[str]) -> bool:
    values = ("nan", "inf", "infinity")
    return not any(
        _BEGINS_AS_A_NUMBER.match(cell) or _STANDS_FOR_A_VALUE.fullmatch(cell) or cell.lower().lstrip("+-(") in values
        for cell in cells
    )


def _numbers(row: Row, columns: list[int], form: TableFormat) -> Array:
    line, cells = row
    numbers = []
    for column in columns:
        cell = cells[column] if column < len(cells) else ""
        try:
            numbers.append(_number(cell, form))
        except ValueError:
            raise BadInput(f"line {line}, column {column + 1}: {_why_not(cell, column, form)}") from None
    return np.array(numbers)


def _why_not(cell: str, column: int, form: TableFormat) -> str:
    if not cell:
        corner = "; if the first column only names the rows, remove it" if column == 0 else ""
        return f"the cell is empty or missing, though other rows have one there{corner}"
    problem = f"{cell[:40]!r} is not a number"
    if form.decimal_comma and "." in cell:
        return f"{problem}, since --decimal-comma allows no point"
    if "," in cell and not form.decimal_comma:
        return f"{problem}; if its comma is a decimal mark, pass --decimal-comma, and if not, save it without one"
    if " " in cell and not form.decimal_comma and _BEGINS_AS_A_NUMBER.match(cell):
        return f"{problem}; if the file's commas are decimal marks, pass --decimal-comma"
    return problem + ("; if the first column only names the rows, remove it" if column == 0 else "")


def _refuse_numbered_columns(rows: list[Row], table: Array) -> None:
    """pandas heads columns that have no names with 0, 1, 2, and writes a point in every other number."""
    line, first = rows[0]
    numbered = len(first) > 1 and first == [str(column) for column in range(len(first))]
    if numbered and len(table) > 1 and all("." in cell or "e" in cell for _, cells in rows[1:] for cell in cells):
        raise BadInput(
            f"line {line} may be a heading that numbers the columns. If it is, remove it or pass --skip-rows {line}; "
            "if not, write its 0 as 0.0"
        )
