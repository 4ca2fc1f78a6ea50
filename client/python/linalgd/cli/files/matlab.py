"""Reads .mat files up to version 7, and turns MATLAB's pages into a batch and back."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import scipy.io

from ..arrays import Array
from ..problems import BadInput
from .names import choose_variable
from .options import Options, Use


def read_mat(path: Path, name: str | None, options: Options, use: Use) -> Any:
    def load(variable: str) -> Any:
        return scipy.io.loadmat(str(path), variable_names=[variable])[variable]

    arrays: dict[str, Any] = {}  # None until loaded; only a struct must be loaded to be listed.
    for variable, _, kind in scipy.io.whosmat(str(path)):
        if kind == "struct" and name not in arrays:
            arrays.update(_fields(variable, load(variable)))
        elif kind != "char" and not variable.startswith("__"):
            arrays[variable] = None
    name = choose_variable(path, arrays, name)
    array = load(name) if arrays[name] is None else arrays[name]
    if array.dtype.kind not in "biufc":
        raise not_numeric("cell array, struct array or object")
    return with_batch_first(array, options, use)


def _fields(name: str, value: Any) -> Iterator[tuple[str, Any]]:
    """Leaves out text."""
    if type(value) is np.ndarray and value.dtype.names and value.size == 1:
        for field in value.dtype.names:
            yield from _fields(f"{name}.{field}", value[field].item())
    elif value.dtype.kind != "U":
        yield name, value


def not_numeric(kind: str) -> BadInput:
    return BadInput(f"the variable is a {kind}, not an array of numbers")


def with_batch_first(array: Any, options: Options, use: Use) -> Any:
    if array.ndim <= 2 or options.batch_axis == "first":
        return array
    pages = np.moveaxis(array, (0, 1), (-2, -1))
    if options.batch_axis == "last":
        return pages
    if use.settles(array.shape, pages.shape):
        return array
    raise BadInput(
        f"it is {' x '.join(map(str, array.shape))}, and does not say where its batch is. Pass --batch-axis last if "
        "the matrices are MATLAB's pages, A(:,:,k), or --batch-axis first if they are A(k,:,:)"
    )


def as_pages(result: Array, item_rank: int) -> Array:
    """Vectors become columns, as they are without a batch."""
    if item_rank == 0 or result.ndim <= item_rank:
        return result
    return np.moveaxis(result if item_rank == 2 else result[..., None], (-2, -1), (0, 1))
