"""Reads Matrix Market files with SciPy, once those that it would misread without a word are refused."""

import io
import re
from pathlib import Path
from typing import IO, Any, NamedTuple

import numpy as np
import scipy.io

from ..problems import BadInput
from .options import Options
from .text import check_unpacking, open_text, with_e_exponents

_LONGEST_LINE = 1 << 16
_BYTES_PER_ENTRY = 128  # More than any program writes.
_SYMMETRIES = ("general", "symmetric", "skew-symmetric", "hermitian")


class Header(NamedTuple):
    rows: int
    columns: int
    entries: int
    layout: str
    field: str
    symmetry: str


def read_matrix_market(path: Path, options: Options, keep_sparse: bool) -> Any:
    with open_text(path, "utf-8", errors="replace") as file:  # Comments come in any encoding.
        preamble = _preamble(file, options)
        header = _header(preamble)
        if header.layout == "array" or not keep_sparse:
            options.check_dense((header.rows, header.columns), 16 if header.field == "complex" else 8)
        check_unpacking(path, options, header.entries * _BYTES_PER_ENTRY)
        body = file.read()
    # Releases of SciPy differ on comments among the entries and on a leading plus, and none knows Fortran's exponents.
    entries = re.sub(r"%.*|\+(?<!\S\+)(?=\w|\.)", "", with_e_exponents(body)).encode()
    _check_entries(entries, header)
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


def _header(preamble: bytes) -> Header:
    """Older releases of SciPy take a misspelt symmetry for general."""
    try:
        header = Header(*scipy.io.mminfo(io.BytesIO(preamble)))
    except ValueError as error:
        rule = "a line such as '%%MatrixMarket matrix coordinate real general', any comments, and a line of sizes"
        raise BadInput(f"it must start with {rule} ({error})") from None
    if header.symmetry not in _SYMMETRIES:
        raise BadInput(f"its symmetry is {header.symmetry!r}, not one of {', '.join(_SYMMETRIES)}")
    if header.symmetry != "general" and header.rows != header.columns:
        raise BadInput(f"it is {header.symmetry}, but has {header.rows} rows and {header.columns} columns")
    return header


def _check_entries(text: bytes, header: Header) -> None:
    """SciPy takes 1,5 for 1, drops spare fields, pads a short triangle, and doubles one that is given twice."""
    rows, _, count, layout, field, symmetry = header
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
