"""Finds the numbers in a table's cells, below its headings and beside its row labels."""

import math

import numpy as np

from ..arrays import Array
from ..problems import BadInput
from .cells import Row, is_decimal, is_text, may_be_floats, number, used_columns, why_not_a_number
from .labels import index_width, numbered_heading
from .options import Options
from .source import Source

_EITHER = "To leave it out, pass --empty skip; if its values are missing, pass --empty nan"


def read_table(all_rows: list[Row], source: Source) -> Array:
    """Has two axes. Empty margins, headings and row labels are left out."""
    skipped = [row for row in all_rows if row.line <= source.options.skip_rows]
    rows = all_rows[len(skipped) :]
    first = next((place for place, row in enumerate(rows) if not all(map(is_text, row.cells))), None)
    if first is None:
        raise BadInput("it holds no numbers" + (" below the lines that --skip-rows skips" if skipped else ""))
    headings, body = ([row for row in part if any(row.cells)] for part in (rows[:first], rows[first:]))
    used = used_columns(body)
    headed = skipped or (headings and len(headings[-1].filled) == len(used))
    if not headed and (numbered := numbered_heading(body, used, source)):
        headings.append(numbered)
        del body[0]
        used = used_columns(body)
    for row in headings:
        source.note(f"line {row.line} is taken for a heading")
    if headings:
        used = sorted(used + _named_but_empty(headings[-1], used, source.options))
    heading = next(reversed(skipped + headings), None)

    width = index_width(heading, body, used, source)
    for column in used[:width]:
        source.note(f"column {column + 1} is taken for row labels")
    if not width and len(used) > 1 and all(row.cell(used[0]) and is_text(row.cell(used[0])) for row in body):
        raise BadInput(f"column {used[0] + 1} holds text, not numbers; if it labels the rows, pass --index")
    gaps = _empty_rows(rows, heading, body, used)
    body, columns = _with_gaps(body, used[width:], gaps, source)
    rows_of_numbers = ([_number_at(row, column, body, columns, source.options) for column in columns] for row in body)
    return np.array([np.array(numbers) for numbers in rows_of_numbers])


def _named_but_empty(heading: Row, used: list[int], options: Options) -> list[int]:
    """Refuses a heading which shows that the columns are not what they were taken for."""
    if options.decimal_comma and len(used) == 1 and any("," in cell for cell in heading.cells):
        raise BadInput(f"line {heading.line} has commas between names, but --decimal-comma makes each row one number")
    named = set(heading.filled)
    if heading.delimiter == " " or not named >= set(used[1:] or used) or options.empty == "skip":
        return []
    if (empty := sorted(named - set(used))) and options.empty is None:
        raise BadInput(f"line {heading.line} names column {empty[0] + 1}, which is empty. {_EITHER}")
    return empty


def _empty_rows(rows: list[Row], heading: Row | None, body: list[Row], used: list[int]) -> list[Row]:
    """Those that may be rows of NaN, as pandas writes them."""
    empty = [row for row in rows if not any(row.cells)]
    top, bottom = body[0].line, body[-1].line
    within = [row for row in empty if top < row.line < bottom or (row.only_first_is_quoted and row.cells == [""])]
    # Spreadsheets often leave some around a table. But pandas has no margins, and writes no integers beside NaN.
    if not empty or used[0] > 0 or not may_be_floats(body, used):
        return within
    if heading is None or len(heading.filled) == len(used):
        top = heading.line if heading else 0
    lines = {row.line for row in within}
    return [row for row in empty if row.line in lines or (row.line > top and len(row.cells) == len(used))]


def _with_gaps(
    body: list[Row], columns: list[int], empty_rows: list[Row], source: Source
) -> tuple[list[Row], list[int]]:
    """An empty row or column either spaces the table out, or stands for missing values."""
    span = list(range(columns[0], columns[-1] + 1))
    if source.options.empty == "nan":
        return sorted(body + [row._replace(cells=[""] * (span[-1] + 1)) for row in empty_rows]), span
    shape = (len(body), len(columns))
    gaps = {f"line {row.line}": (len(body) + len(empty_rows), len(columns)) for row in empty_rows}
    gaps |= {f"column {column + 1}": (len(body), len(span)) for column in sorted(set(span) - set(columns))}
    quoted = any(row.only_first_is_quoted for row in empty_rows)  # Nobody spaces a table with "".
    for gap, other in gaps.items():
        if source.options.empty is None and (quoted or not source.settles(shape, other)):
            raise BadInput(f"{gap} is empty. {_EITHER}")
        source.note(f"{gap} is empty, and left out")
    return body, columns


def _number_at(row: Row, column: int, body: list[Row], columns: list[int], options: Options) -> float | complex:
    cell = row.cell(column)
    try:
        return number(cell, options)
    except ValueError:
        pass
    if cell:
        problem = why_not_a_number(cell, options)
    else:
        problem = "the cell is empty or missing, though other rows have one there"
        if column < len(row.cells) or row.delimiter is None:  # A short line does not show which cell it lacks.
            if options.empty == "nan":
                return math.nan
            problem += "; if it stands for NaN, pass --empty nan"
    is_corner = len(columns) > 1 and (is_text(cell) if column == columns[0] else column >= len(row.cells))
    may_be_a_heading = row is body[0] and (row.line == 1 or not any(map(is_decimal, row.cells[1:])))
    if may_be_a_heading and is_corner and (full := next((low for low in body[1:] if low.cell(columns[-1])), None)):
        problem += f"; if the line is a heading above an index, pass --skip-rows {full.line - 1} --index"
    raise BadInput(f"line {row.line}, column {column + 1}: {problem}")
