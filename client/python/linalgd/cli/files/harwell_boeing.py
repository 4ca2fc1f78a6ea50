"""Reads Harwell-Boeing and Rutherford-Boeing files.

SciPy's hb_read refuses most published ones: it takes no symmetry, right-hand side, D format or fields that touch.
"""

import itertools
import re
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse

from ..problems import BadInput
from .text import open_text, with_e_exponents


def read_harwell_boeing(path: Path) -> Any:
    with open_text(path, "latin-1") as file:
        _title, line_counts, description, formats = (file.readline() for _ in range(4))
        if not (match := re.match(r"([RCIP])([URSHZ])A\s+(\d+)\s+(\d+)\s+(\d+)", description.upper())):
            raise BadInput("line 3 must give the type of an assembled matrix, such as RUA, and then its sizes")
        field, symmetry = match[1], match[2]
        rows, columns, count = map(int, match.groups()[2:])
        _total, *lengths = map(int, line_counts.split())
        if any(lengths[3:]):
            file.readline()  # It describes the right-hand sides, which follow the matrix.
        forms = [*re.findall(r"\(.*?\)", formats.upper()), ""]
        sections = ["".join(itertools.islice(file, length)) for length in lengths[:3]]

    pointers = np.array(_fields(sections[0], forms[0], columns + 1), np.int64)
    indices = np.array(_fields(sections[1], forms[1], count), np.int64)
    if field == "P":
        values = np.ones(count)
    else:
        texts = [with_e_exponents(text) for text in _fields(sections[2], forms[2], count * (2 if field == "C" else 1))]
        if re.search(r"[1-9]P", forms[2]) and not all("e" in text.lower() for text in texts):
            raise BadInput(f"its format {forms[2]} has a scale factor, so each value needs an exponent")
        values = np.array(texts, np.float64).view(np.complex128 if field == "C" else np.float64)
    if pointers[-1] != count + 1:
        raise BadInput(f"its columns hold {pointers[-1] - 1} entries, but its header says {count}")
    matrix = scipy.sparse.csc_matrix((values, indices - 1, pointers - 1), (rows, columns))
    matrix.check_format()
    return matrix if symmetry in "UR" else _mirrored(matrix, symmetry)


def _fields(section: str, form: str, count: int) -> list[str]:
    """Fields that touch are cut from the right. Cutting at fixed columns would spoil SciPy's, which are too narrow."""
    if not (match := re.search(r"[IEDFG](\d+)", form)):
        raise BadInput("line 4 must give the Fortran formats, such as (16I5) (16I5) (5E16.8)")
    width = int(match[1])
    fields = [
        word[max(end - width, 0) : end] for word in section.split() for end in reversed(range(len(word), 0, -width))
    ]
    if len(fields) != count:
        raise BadInput(f"it has {len(fields)} numbers in the format {form}, but its header calls for {count}")
    return fields


def _mirrored(triangle: Any, symmetry: str) -> Any:
    below, above = scipy.sparse.tril(triangle, -1), scipy.sparse.triu(triangle, 1)
    if below.nnz and above.nnz:
        raise BadInput("its type says that it holds one triangle, but it has entries on both sides of the diagonal")
    other = (below + above).T
    return triangle + {"S": other, "H": other.conj(), "Z": -other}[symmetry]
