"""Refuses the Matrix Market files that SciPy would misread without a word."""

import gzip
from pathlib import Path

import numpy as np

from .problems import BadInput


def check_entries(path: Path, rows: int, layout: str, field: str, symmetry: str) -> None:
    """SciPy takes 1.5D+03 for 1.5, drops spare fields, pads a short triangle, and doubles one that is given twice."""
    with gzip.open(path, "rt", encoding="latin-1") if path.suffix == ".gz" else path.open(encoding="latin-1") as file:
        next(line for line in file if line.strip() and not line.lstrip().startswith("%"))  # The sizes.
        try:
            entries = np.loadtxt(file, comments="%", ndmin=2)
        except ValueError as error:
            raise BadInput(f"among its entries, {str(error).partition(';')[0]}") from None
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
