"""Finds the numbers in a table's cells, below its headings and beside its row labels."""

import re
from typing import NamedTuple

import numpy as np

from ..._dtypes import Array
from ..problems import BadInput
from .options import Options, Use
from .text import with_e_exponents

# Either is a value that went wrong, and so no heading. Spreadsheets' errors are in capitals, in every language.
BEGINS_AS_A_NUMBER = re.compile(r"[-+(\N{MINUS SIGN}$€£]*[.,]?\d")
_STANDS_FOR_A_VALUE = re.compile(r"#(?!#*$)[^a-z ]+|(?i:N/?A|NULL|NONE|TRUE|FALSE|[-+]?(NAN|INF|INFINITY))|[-?.]|\*+")


class Row(NamedTuple):
    line: int
    cells: list[str]
    only_first_is_quoted: bool = False
    delimiter: str = ","

    def cell(self, column: int) -> str:
        return self.cells[column] if column < len(self.cells) else ""

    @property
    def filled(self) -> list[int]:
        return [column for column, cell in enumerate(self.cells) if cell]


def read_table(all_rows: list[Row], options: Options, use: Use) -> Array:
    """Has two axes. Empty rows and columns, headings and row labels are left out."""
    skipped = [row for row in all_rows if row.line <= options.skip_rows]
    rows = all_rows[len(skipped) :]
    first = next((place for place, row in enumerate(rows) if not all(map(_is_text, row.cells))), None)
    if first is None:
        raise BadInput("it holds no numbers" + (" below the lines that --skip-rows skips" if skipped else ""))
    for row in rows[max(first - 1, 0) :]:
        if row.only_first_is_quoted and row.cells == [""]:  # As pandas writes NaN in a single column.
            raise BadInput(f"line {row.line}: the cell is empty")
    headings, body = ([row for row in part if any(row.cells)] for part in (rows[:first], rows[first:]))
    used = _used_columns(body)
    headed = skipped or (headings and len(headings[-1].filled) == len(used))
    if not headed and _is_numbered_heading(body, used, options, use):
        headings.append(body.pop(0))
        used = _used_columns(body)
    for row in headings:
        use.note(f"line {row.line} is taken for a heading")
    for row in rows[first:]:
        if not any(row.cells) and body[0].line < row.line < body[-1].line:
            use.note(f"line {row.line} is empty, and left out")
    for column in sorted(set(range(used[0], used[-1])) - set(used)):
        use.note(f"column {column + 1} is empty, and left out")

    if headings:
        _check_heading(headings[-1], used, options)
    if _has_index(next(reversed(skipped + headings), None), body, used, options, use):
        use.note(f"column {used.pop(0) + 1} is taken for row labels")
    elif len(used) > 1 and all(row.cell(used[0]) and _is_text(row.cell(used[0])) for row in body):
        raise BadInput(f"column {used[0] + 1} holds text, not numbers; if it labels the rows, pass --index")
    return np.array([np.array([_number_at(row, column, options) for column in used]) for row in body])


def _used_columns(body: list[Row]) -> list[int]:
    return sorted({column for row in body for column in row.filled})


def _is_text(cell: str) -> bool:
    return not (BEGINS_AS_A_NUMBER.match(cell) or _STANDS_FOR_A_VALUE.fullmatch(cell))


def _counts(cells: list[str], *starts: int) -> bool:
    return any(cells == [str(start + place) for place in range(len(cells))] for start in starts)


def _check_heading(heading: Row, used: list[int], options: Options) -> None:
    """Refuses one which shows that the columns are not what they were taken for."""
    named = set(heading.filled)
    if heading.delimiter != " " and named >= set(used[1:] or used) and (empty := named - set(used)):
        raise BadInput(f"line {heading.line} names column {min(empty) + 1}, which is empty")
    if options.decimal_comma and len(used) == 1 and any("," in cell for cell in heading.cells):
        raise BadInput(f"line {heading.line} has commas between names, but --decimal-comma makes each row one number")


def _is_numbered_heading(body: list[Row], used: list[int], options: Options, use: Use) -> bool:
    """pandas heads columns that have no names with 0, 1, 2, after an empty cell if it writes the index."""
    first, *rest = body
    names = [first.cell(column) for column in used]
    if not rest or options.no_header:
        return False
    if not names[0]:
        labels = [row.cell(used[0]) for row in rest]
        labelled = options.index or _counts(labels, 0, 1) or all(label and _is_text(label) for label in labels)
        return bool(labelled and _counts(names[1:], 0, 1))
    if not _counts(names, 0):
        return False
    doubt = f"line {first.line} may be a heading that numbers the columns"
    # A program that writes 2.0 would not have written 0 for a number.
    padded = any(cell.endswith((".0", ",0")) for row in rest for cell in row.cells)
    if padded or not use.settles((len(body), len(used)), (len(rest), len(used))):
        raise BadInput(f"{doubt}. If it is, pass --skip-rows {first.line}; if it holds numbers, pass --no-header")
    use.note(f"{doubt}, but is kept, since the shape would not fit without it")
    return False


def _has_index(heading: Row | None, body: list[Row], used: list[int], options: Options, use: Use) -> bool:
    """Whether the first column holds row labels, as pandas and R write by default."""
    if len(used) == 1 or options.index is not None:
        return len(used) > 1 and bool(options.index)
    labels = [row.cell(used[0]) for row in body]
    counted = _counts(labels, 0, 1)
    named = heading.filled if heading else []
    distinct = all(labels) and len(set(labels)) == len(labels)
    # pandas and R's write.csv leave an empty cell above the labels, and write.table leaves none.
    empty_corner, one_short = named == used[1:], len(named) == len(used) - 1
    if distinct and all(map(_is_text, labels)) and len(named) >= len(used) - 1:
        return True
    if distinct and all(row.only_first_is_quoted for row in body) and (one_short or (counted and len(body) > 1)):
        return True
    if counted and heading and (empty_corner or heading.cells == [f"V{place}" for place in range(1, len(used))]):
        return True
    read_heading = heading is not None and heading.line > options.skip_rows
    if read_heading and len(named) < len(used) - 1 and named == used[-len(named) :]:  # As above a MultiIndex.
        raise BadInput(
            "its heading names only the last columns, so the others may be an index. If they are, save the table "
            "without it; if they hold numbers, pass --no-index"
        )
    fractions = (re.search(r"[.,e]", row.cell(column)) for row in body for column in used[1:])
    suspect = (counted and one_short) if heading else (len(body) > 1 and _counts(labels, 0) and all(fractions))
    needed = use.settles((len(body), len(used)), (len(body), len(used) - 1))
    if (read_heading and empty_corner) or (suspect and not needed):
        raise BadInput(
            f"column {used[0] + 1} has no name, and may be an index that labels the rows. If it is, pass --index; "
            "if it holds numbers, pass --no-index"
        )
    return False


def _number(cell: str, decimal_comma: bool | None) -> float | complex:
    if decimal_comma and "." in cell:
        raise ValueError
    text = with_e_exponents((cell.replace(",", ".") if decimal_comma else cell).replace("\N{MINUS SIGN}", "-"))
    # Python would take "j" for a number, and an accountant's (2.5) for a positive one.
    if re.search(r"(\d\.?|nan|inf)[ij]\)?$", text):
        return complex(re.sub(r"i(\)?)$", r"j\1", text))
    return float(text)


def _number_at(row: Row, column: int, options: Options) -> float | complex:
    cell = row.cell(column)
    try:
        return _number(cell, options.decimal_comma)
    except ValueError:
        problem = f"{cell[:40]!r} is not a number"
    if not cell:
        problem = "the cell is empty or missing, though other rows have one there"
        if (row.line, column) == (1, 0):
            problem += "; if the line is a heading above an index, pass --skip-rows 1 --index"
    elif options.decimal_comma and "." in cell:
        problem += ", since --decimal-comma allows no point"
    elif not options.decimal_comma and re.fullmatch(r"[-+]?\d+( +-?|,)\d+([Ee][-+]?\d+)?", cell):
        problem += "; if the file's commas are decimal marks, pass --decimal-comma"
    raise BadInput(f"line {row.line}, column {column + 1}: {problem}")
