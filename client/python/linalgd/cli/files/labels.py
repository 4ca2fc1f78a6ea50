"""Tells a heading of numbers, and an index, from a table's data."""

import re

from ..problems import BadInput
from .cells import Row, are_decimals, counts, is_text, may_be_floats
from .source import Source

_NO_NAME = re.compile(r"(Unnamed: \d+(\.\d+)?)?")  # pandas makes one up as it reads an empty cell, and saves that.
_NAME_OF_AN_INDEX = re.compile(rf"(?i:id|index)|level_\d+|{_NO_NAME.pattern}")


def _aligned(heading: Row, used: list[int]) -> Row:
    """Spaces cannot show the empty cell with which pandas begins a heading."""
    is_short = heading.delimiter == " " and 0 < len(heading.cells) == len(used) - 1
    if is_short and (counts(heading.cells, 0) or _NAME_OF_AN_INDEX.fullmatch(heading.cells[0])):
        return heading._replace(cells=["", *heading.cells])
    return heading


def numbered_heading(body: list[Row], used: list[int], source: Source) -> Row | None:
    """The first row, if it numbers the columns, as pandas does for those that have no names."""
    first, *rest = body
    if not rest or source.options.no_header:
        return None
    first = _aligned(first, used)
    corner = next((place for place, column in enumerate(used) if not is_text(first.cell(column))), 0)
    columns = used[corner:]
    names = [first.cell(column) for column in columns]
    if not all(map(str.isdecimal, names)) or len(set(names)) < len(names):
        return None
    if corner:
        labels = [row.cell(used[0]) for row in rest]
        worded = all(label and is_text(label) for label in labels)
        if _NO_NAME.fullmatch(first.cell(used[0])):
            return first if (source.options.index or worded or counts(labels, 0, 1)) and counts(names, 0, 1) else None
        if not worded:
            return first if counts(labels, 0, 1) and counts(names, 0, 1) else None
    if not _stands_apart(names, rest, columns):
        return None
    doubt = f"line {first.line} may be a heading that numbers the columns"
    # A program that writes 2.0 would not have written 0 for a number.
    padded = counts(names, 0) and any(cell.endswith((".0", ",0")) for row in rest for cell in row.cells)
    if padded or not source.settles((len(body), len(columns)), (len(rest), len(columns))):
        raise BadInput(f"{doubt}. If it is, pass --skip-rows {first.line}; if it holds numbers, pass --no-header")
    source.note(f"{doubt}, but is kept, since the shape would not fit without it")
    return None


def _stands_apart(names: list[str], rest: list[Row], columns: list[int]) -> bool:
    """Whether a row of different whole numbers is unlike the rows below it."""
    if counts(names, 0) or (len(rest) > 1 and are_decimals(rest, columns)):
        return True
    if len(names) == 1 or not counts(names, int(names[0])):
        return False
    return any(may_be_floats(rest, [column]) for column in columns)


def index_width(heading: Row | None, body: list[Row], used: list[int], source: Source) -> int:
    """How many of the first columns hold row labels, as pandas and R write by default."""
    if len(used) == 1 or source.options.index is False:
        return 0
    marked = _marked_as_index(heading and _aligned(heading, used), used)
    width = max(len(marked), 1)
    if source.options.index:
        return width
    columns = [[row.cell(column) for row in body] for column in used[:width]]
    nameless = bool(marked) and all(map(_NO_NAME.fullmatch, marked))
    if (nameless and all(counts(labels, 0, 1) for labels in columns)) or (
        width == 1 and _are_labels(columns[0], heading, body, used)
    ):
        return width

    if marked and heading and heading.line > source.options.skip_rows:
        sign = "has no name" if nameless else f"is named {next(filter(None, marked))!r}"
    elif len(body) > 1 and counts(columns[0], 0, *([1] if heading and len(body) > 2 else [])):
        sign = "counts the rows"
    elif heading and len(heading.filled) == len(used) - 1 and counts(columns[0], 0, 1):
        sign = "has no name"
    else:
        return 0
    if not nameless and source.settles((len(body), len(used)), (len(body), len(used) - width)):
        return 0
    where = f"column {used[0] + 1} {sign}, and" if width == 1 else f"by the heading, the first {width} columns"
    raise BadInput(f"{where} may be an index. To leave that out, pass --index; if it holds data, pass --no-index")


def _marked_as_index(heading: Row | None, used: list[int]) -> list[str]:
    """The first cells of a heading, as far as they are empty or name an index."""
    if heading is None or not heading.cell(used[-1]):  # A title names no columns.
        return []
    names = [heading.cell(column) for column in used]
    return names[: next((place for place, name in enumerate(names) if not _NAME_OF_AN_INDEX.fullmatch(name)), 0)]


def _are_labels(labels: list[str], heading: Row | None, body: list[Row], used: list[int]) -> bool:
    """Whether a first column is certainly not data."""
    named = len(heading.filled) if heading else 0
    counted = counts(labels, 0, 1)
    if not all(labels) or len(set(labels)) < len(labels):
        return False
    if all(map(is_text, labels)) and named >= len(used) - 1:
        return True
    # R's write.table leaves no cell above its labels.
    if all(row.only_first_is_quoted for row in body) and (named == len(used) - 1 or (counted and len(body) > 1)):
        return True
    return counted and heading is not None and heading.cells == [f"V{place}" for place in range(1, len(used))]
