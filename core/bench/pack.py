#!/usr/bin/env python3
"""Writes sparse systems as the raw arrays that linalg-bench --pattern file:FOLDER reads. Needs SciPy."""

import argparse
from pathlib import Path
from typing import Any

import numpy as np
import scipy.io
import scipy.sparse
from numpy.typing import NDArray

Array = NDArray[Any]
SYMMETRIES = ("general", "symmetric", "skew-symmetric", "hermitian")


def read_file(path: Path) -> Array | scipy.sparse.coo_matrix:
    """SciPy fills in the triangle that a symmetric file leaves out, but takes a misspelt symmetry for none."""
    try:
        if path.suffix == ".npy":
            return np.load(path)
        if (symmetry := scipy.io.mminfo(str(path))[5]) not in SYMMETRIES:
            raise ValueError(f"its symmetry must be one of {', '.join(SYMMETRIES)}, but is {symmetry}")
        return scipy.io.mmread(str(path))
    except (EOFError, IndexError, OverflowError, ValueError) as error:
        raise ValueError(f"{path} cannot be read: {error}") from None


def read_matrices(path: Path) -> tuple[scipy.sparse.csr_matrix, Array]:
    """Gives a sorted CSR pattern, and its (items, entries) values. A file that has only a pattern gives no items."""
    matrices = read_file(path)
    shape = matrices.shape
    if len(shape) < 2 or shape[-1] != shape[-2] or 0 in shape:
        raise ValueError(f"{path} must hold square matrices, but has shape {shape}")
    if not isinstance(matrices, np.ndarray):
        pattern = matrices.tocsr()
        pattern.sum_duplicates()
        has_values = scipy.io.mminfo(str(path))[4] != "pattern"
        return pattern, np.tile(pattern.data, (int(has_values), 1))
    stack = matrices.reshape(-1, *shape[-2:])
    filled = stack.any(axis=0)
    return scipy.sparse.csr_matrix(filled), stack[:, filled]


def read_right_hand_sides(path: Path, items: int, n: int) -> Array:
    given = read_file(path)
    b: Array = given if isinstance(given, np.ndarray) else given.toarray()
    if b.size != items * n or not (b.shape[-1:] == (n,) or b.shape[-2:] == (n, 1)):
        raise ValueError(f"{path} must have shape ({items}, {n}) or ({items}, {n}, 1), but has {b.shape}")
    return b


def pack(folder: Path, a: Path, b: Path | None = None) -> None:
    pattern, values = read_matrices(a)
    arrays = {
        "offsets.int32": pattern.indptr,
        "indices.int32": pattern.indices,
        "values.complex128": values,
        "b.complex128": read_right_hand_sides(b, len(values), pattern.shape[0]) if b else np.empty(0),
    }
    folder.mkdir(parents=True, exist_ok=True)
    for name, array in arrays.items():
        array.astype(name.partition(".")[2]).tofile(folder / name)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="where to write")
    parser.add_argument(
        "a", type=Path, help="a Matrix Market file, or an .npy of (..., n, n) with zeros off the pattern"
    )
    parser.add_argument("b", type=Path, nargs="?", help="one right-hand side for each item; random if absent")
    options = parser.parse_args()
    try:
        pack(options.folder, options.a, options.b)
    except (OSError, ValueError) as error:
        parser.error(str(error))


if __name__ == "__main__":
    main()
