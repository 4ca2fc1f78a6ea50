"""Reads a table of numbers as people and spreadsheets save it."""

import csv
import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from .._dtypes import Array
from .problems import BadInput

# Either is a value that went wrong, and so no heading. Spreadsheets' errors are in capitals, in every language.
_BEGINS_AS_A_NUMBER = re.compile(r"[-+(\N{MINUS SIGN}$€£]*[.,]?\d")
_STANDS_FOR_A_VALUE = re.compile(r"#(?!#*$)[^a-z ]+|(?i:N/?A|NULL|NONE|TRUE|FALSE|[-+]?(NAN|INF|INFINITY))|[-?.]")
_COMMENT = re.compile(r"\s*(%|#+(\s+[^\d\s]|\s*[A-Z]?[a-z])|#(\s|$))")
_IN_THOUSANDS = re.compile(r"-?\d{1,3}( \d{3})+([.,]\d+)?")

Line = tuple[int, str]  # With its number.
Row = tuple[int, list[str]]


@dataclass(frozen=True)
class TableFormat:
    decimal_comma: bool = False
    skip_rows: int = 0
    encoding: str = "utf-8"


def read_table(path: Path, form: TableFormat, note: Callable[[str], None]) -> Array:
    """Has two axes. Empty rows and columns, comments, and headings above the numbers are left out."""
    try:
        text = path.read_text(form.encoding).removeprefix("\N{BYTE ORDER MARK}")
    except UnicodeError:
        raise BadInput(f"it is not {form.encoding.upper()} text; name the tables' encoding with --encoding") from None
    lines = list(enumerate(text.split("\n"), 1))[form.skip_rows :]
    lines = [(number, line) for number, line in lines if line.strip() and not _COMMENT.match(line)]
    delimiter = _delimiter(lines, path.suffix.lower(), form)
    rows = [(number, _cells(line, delimiter)) for number, line in lines]
    first = next((place for place, (_, cells) in enumerate(rows) if not _is_heading(cells)), None)
    if first is None:
        raise BadInput("it holds no numbers" + (" below the lines that --skip-rows skips" if form.skip_rows else ""))
    headings, body = ([row for row in part if any(row[1])] for part in (rows[:first], rows[first:]))
    for number, _ in headings:
        note(f"line {number} is taken for a heading")
    for number, line in lines[max(first - 1, 0) :]:
        if line.strip() == '""':  # As pandas writes NaN in a single column.
            raise BadInput(f"line {number}: the cell is empty")
    for number, cells in rows[first:]:
        if not any(cells) and number < body[-1][0]:
            note(f"line {number} is empty, and left out")

    used = sorted({column for _, cells in body for column, cell in enumerate(cells) if cell})
    for column in sorted(set(range(used[0], used[-1])) - set(used)):
        note(f"column {column + 1} is empty, and left out")
    table = np.array([_numbers(row, used, form) for row in body])
    if headings:
        _check_heading(headings[-1], body, used, delimiter, form)
    else:
        _check_first_row(body, note)
    return table


def _delimiter(lines: list[Line], extension: str, form: TableFormat) -> str:
    if extension == ".tsv":
        return "\t"
    # The rows of numbers tell, since a title may hold anything.
    texts = [line.strip(" ") for _, line in lines[-100:]]
    texts = [text for text in texts if _BEGINS_AS_A_NUMBER.match(text.lstrip('\t;,"'))] or texts[-1:]
    sample = "\n".join(texts)
    commas_separate = not form.decimal_comma or '",' in sample or ',"' in sample
    if delimiter := next((mark for mark in (";\t," if commas_separate else ";\t") if mark in sample), None):
        return delimiter
    spaced = [text for text in texts if " " in text]
    if extension == ".csv" and spaced and all(map(_IN_THOUSANDS.fullmatch, spaced)):
        raise BadInput(
            f"{spaced[0][:40]!r} may be one number or several. If it is one, save it without spaces; "
            "if not, name the file .txt"
        )
    return " "


def _cells(line: str, delimiter: str) -> list[str]:
    return [cell.strip() for cell in next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))]


def _is_heading(cells: list[str]) -> bool:
    return not any(_BEGINS_AS_A_NUMBER.match(cell) or _STANDS_FOR_A_VALUE.fullmatch(cell) for cell in cells)


def _number(cell: str, form: TableFormat) -> float | complex:
    if form.decimal_comma and "." in cell:
        raise ValueError
    text = (cell.replace(",", ".") if form.decimal_comma else cell).replace("\N{MINUS SIGN}", "-")
    # Python would take "j" for a number, and an accountant's (2.5) for a positive one.
    if re.search(r"(\d\.?|nan|inf)[ij]\)?$", text):
        return complex(re.sub(r"i(\)?)$", r"j\1", text))
    return float(text)


def _numbers(row: Row, columns: list[int], form: TableFormat) -> Array:
    line, cells = row
    numbers = []
    for column in columns:
        cell = cells[column] if column < len(cells) else ""
        try:
            numbers.append(_number(cell, form))
        except ValueError:
            raise BadInput(f"line {line}, column {column + 1}: {_why_not(cell, form)}") from None
    return np.array(numbers)


def _why_not(cell: str, form: TableFormat) -> str:
    if not cell:
        return "the cell is empty or missing, though other rows have one there; a table has no index or labels"
    problem = f"{cell[:40]!r} is not a number"
    if form.decimal_comma and "." in cell:
        return f"{problem}, since --decimal-comma allows no point"
    if not form.decimal_comma and re.fullmatch(r"-?\d+( -?|,)\d+", cell):
        return f"{problem}; if the file's commas are decimal marks, pass --decimal-comma"
    return problem


def _check_heading(heading: Row, body: list[Row], used: list[int], delimiter: str, form: TableFormat) -> None:
    """Refuses one which shows that the columns are not what they were taken for."""
    line, cells = heading
    named = [column for column, cell in enumerate(cells) if cell]
    if delimiter != " " and named == used[1:]:
        raise BadInput(
            f"line {line} names every column but the first, which may be an index. If it is, save the table without "
            "it; if not, name it"
        )
    if delimiter != " " and set(used) < set(named):
        raise BadInput(f"line {line} names column {min(set(named) - set(used)) + 1}, which holds no numbers")
    if form.decimal_comma and len(used) == 1 and any("," in cell for cell in cells):
        raise BadInput(f"line {line} has commas between its names, but --decimal-comma makes each row one number")
    halves = all(re.fullmatch(r"-?\d+,\d+", ",".join(cells)) for _, cells in body)
    if delimiter == "," and len(cells) == 1 and len(used) == 2 and halves:
        raise BadInput(
            f"line {line} names one column, but there seem to be two. If the commas are decimal marks, pass "
            f"--decimal-comma; if not, pass --skip-rows {line}"
        )


def _check_first_row(body: list[Row], note: Callable[[str], None]) -> None:
    """pandas heads columns that have no names with 0, 1, 2, and writes a point in every other number."""
    (line, first), *rest = body
    numbered = first == [str(column) for column in range(len(first))]
    if not (numbered and rest and all("." in cell or "e" in cell for _, cells in rest for cell in cells)):
        return
    doubt = f"line {line} may be a heading that numbers the columns. If it is, remove it or pass --skip-rows {line}"
    # Many a vector begins with 0, and one with an entry too many will hardly fit its matrix.
    if len(first) == 1 and not any(cells[0].endswith(".0") for _, cells in rest):
        note(doubt)
    else:
        raise BadInput(f"{doubt}; if not, write its 0 as 0.0")
