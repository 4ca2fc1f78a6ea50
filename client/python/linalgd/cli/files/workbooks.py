"""Reads a sheet of an Excel workbook as a table."""

import zipfile
from collections.abc import Iterator
from typing import Any

import openpyxl

from ..arrays import Array
from ..problems import BadInput
from .cells import BEGINS_AS_A_NUMBER, Row
from .options import Options
from .source import Source
from .tables import read_table


def read_workbook(source: Source) -> Array:
    options = source.options
    with source.path.open("rb") as file:
        options.check_unpacked(sum(member.file_size for member in zipfile.ZipFile(file).infolist()))
        # openpyxl gives either a formula or its stored value, and a formula that has none must not pass for a gap.
        formulas, values = (openpyxl.load_workbook(file, read_only=True, data_only=only) for only in (False, True))
        filled = [
            sheet.title
            for sheet in formulas.worksheets
            if any(_may_be_a_number(cell) for row in _rows(sheet, options) for cell in row)
        ]
        name = source.choose(filled)
        pairs = zip(_rows(formulas[name], options), _rows(values[name], options), strict=True)
        rows = [
            Row(number, [_text(*cells, options) for cells in zip(*pair, strict=True)])
            for number, pair in enumerate(pairs, 1)
        ]
    return read_table(rows, source)


def _rows(sheet: Any, options: Options) -> Iterator[Any]:
    sheet.reset_dimensions()  # Some programs record too few.
    size = 0
    for row in sheet.iter_rows():
        options.check_unpacked(size := size + 64 * (len(row) + 1))  # The gaps before a far cell take memory too.
        yield row


def _may_be_a_number(cell: Any) -> bool:
    return cell.data_type == "f" or BEGINS_AS_A_NUMBER.match(str(cell.value).strip()) is not None


def _text(formula: Any, stored: Any, options: Options) -> str:
    if stored.value is None:
        if formula.data_type == "f" and stored.data_type == "n":
            raise BadInput(f"the formula in {formula.coordinate} has no stored value; save the file from a spreadsheet")
        return ""
    text = str(stored.value).strip()
    return text.replace(".", ",") if options.decimal_comma and stored.data_type == "n" else text
