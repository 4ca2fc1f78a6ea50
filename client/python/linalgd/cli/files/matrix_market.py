"""Reads Matrix Market files with SciPy, once those that it would misread without a word are refused."""

import io
import re
from typing import IO, Any

import numpy as np
import scipy.io

from ..problems import BadInput
from .options import Options
from .source import Source
from .text import check_unpacking, open_text, with_e_exponents

_LONGEST_LINE = 1 << 16
_BYTES_PER_ENTRY = 128  # More than any program writes.
_SYMMETRIES = ("general", "symmetric", "skew-symmetric", "hermitian")


def read_matrix_market(source: Source) -> Any:
    path, options = source.path, source.options
    with open_text(path, "utf-8-sig", errors="replace") as file:  # Comments come in any encoding.
        preamble = _preamble(file, options)
        rows, columns, count, layout, field, symmetry = _header(preamble)
        if layout == "array" or not source.keep_sparse:
            options.check_dense((rows, columns), 16 if field == "complex" else 8)
        check_unpacking(path, options, count * _BYTES_PER_ENTRY)
        body = file.read()
    # Releases of SciPy differ on comments among the entries and on a leading plus, and none knows Fortran's exponents.
    entries = re.sub(r"%.*|\+(?<!\S\+)(?=\w|\.)", "", with_e_exponents(body)).encode()
    _check_entries(entries, rows, count, layout, field, symmetry)
    return scipy.io.mmread(io.BytesIO(preamble + entries + b"\n"))


def _preamble(file: IO[str], options: Options) -> bytes:
    """The banner and the line of sizes, with bare comments between, so that SciPy's line numbers hold."""
    banner = line = file.readline(_LONGEST_LINE)
    size, comments = 0, -1
    while line.isspace() or line.lstrip().startswith("%"):
        line = file.readline(_LONGEST_LINE)
        size, comments = size + len(line), comments + 1
        options.check_unpacked(size)
    if banner.lower().split()[1:2] == ["vector"]:
        raise BadInput("it is a vector, which SciPy does not read; save it as a matrix of one column")
    return (banner.strip() + "\n" + "%\n" * comments + line.strip() + "\n").encode()


def _header(preamble: bytes) -> tuple[int, int, int, str, str, str]:
    """Older releases of SciPy take a misspelt symmetry for general."""
    try:
        rows, columns, count, layout, field, symmetry = scipy.io.mminfo(io.BytesIO(preamble))
    except ValueError as error:
        rule = "a line such as '%%MatrixMarket matrix coordinate real general', any comments, and a line of sizes"
        raise BadInput(f"it must start with {rule} ({error})") from None
    if symmetry not in _SYMMETRIES:
        raise BadInput(f"its symmetry is {symmetry!r}, not one of {', '.join(_SYMMETRIES)}")
    if symmetry != "general" and rows != columns:
        raise BadInput(f"it is {symmetry}, but has {rows} rows and {columns} columns")
    return rows, columns, count, layout, field, symmetry


def _check_entries(text: bytes, rows: int, count: int, layout: str, field: str, symmetry: str) -> None:
    """SciPy takes 1,5 for 1, drops spare fields, pads a short triangle, and doubles one that is given twice."""
    try:
        entries = np.loadtxt(io.BytesIO(text), comments=None, ndmin=2)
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
