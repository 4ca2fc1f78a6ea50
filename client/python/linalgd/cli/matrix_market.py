"""Refuses the Matrix Market files that SciPy would misread without a word."""

import gzip
from pathlib import Path
from typing import NamedTuple

import numpy as np
import scipy.io

from .problems import BadInput

_SYMMETRIES = ("general", "symmetric", "skew-symmetric", "hermitian")


class Header(NamedTuple):
    rows: int
    columns: int
    entries: int
    layout: str
    field: str
    symmetry: str


def read_header(path: Path) -> Header:
    """Older releases of SciPy take a misspelt symmetry for general."""
    try:
        header = Header(*scipy.io.mminfo(str(path)))
    except ValueError as error:
        rule = "a line such as '%%MatrixMarket matrix coordinate real general', any comments, and a line of sizes"
        raise BadInput(f"it must start with {rule}, each ending in LF or CRLF ({error})") from None
    if header.symmetry not in _SYMMETRIES:
        raise BadInput(f"its symmetry is {header.symmetry!r}, not one of {', '.join(_SYMMETRIES)}")
    if header.symmetry != "general" and header.rows != header.columns:
        raise BadInput(f"it is {header.symmetry}, but has {header.rows} rows and {header.columns} columns")
    return header


def check_entries(path: Path, header: Header) -> None:
    """SciPy takes 1.5D+03 for 1.5, drops spare fields, pads a short triangle, and doubles one that is given twice."""
    rows, _, count, layout, field, symmetry = header
    with gzip.open(path, "rt", encoding="latin-1") if path.suffix == ".gz" else path.open(encoding="latin-1") as file:
        next(line for line in file if line.strip() and not line.lstrip().startswith("%"))  # The sizes.
        try:
            entries = np.loadtxt(file, comments="%", ndmin=2)
        except ValueError as error:
            raise BadInput(f"among its entries, {str(error).partition(';')[0]}") from None
    if layout == "coordinate" and len(entries) != count:
        raise BadInput(f"it has {len(entries)} entries, but its header says {count}")
    if not entries.size:
        return
    indices = 2 if layout == "coordinate" else 0
    fields = indices + {"pattern": 0, "complex": 2}.get(field, 1)
    if entries.shape[1] != fields:
        raise BadInput(f"its entries have {entries.shape[1]} fields, but {layout} {field} calls for {fields}")
    whole = entries if "integer" in field else entries[:, :indices]
    if (whole != np.floor(whole)).any():
        raise BadInput(f"it has a fraction where {layout} {field} calls for an integer")
    if symmetry == "general":
        return
    if layout == "array":
        expected = rows * (rows - 1 if symmetry == "skew-symmetric" else rows + 1) // 2
        if len(entries) != expected:
            raise BadInput(f"it has {len(entries)} entries, but a {symmetry} array of order {rows} has {expected}")
        return
    row, column = entries[:, 0], entries[:, 1]
    if np.intersect1d((row + 1j * column)[row > column], (column + 1j * row)[row < column]).size:
        raise BadInput(
            f"it is {symmetry} but has entries on both sides of the diagonal; if it is whole, call it general"
        )
