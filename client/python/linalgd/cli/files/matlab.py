"""Reads .mat files up to version 7, and turns MATLAB's pages into a batch and back."""

from collections.abc import Collection, Iterator
from typing import Any

import numpy as np
import scipy.io

from ..arrays import Array
from ..problems import BadInput
from .source import Source


def read_mat(source: Source) -> Any:
    def load(variable: str) -> Any:
        return scipy.io.loadmat(str(source.path), variable_names=[variable])[variable]

    arrays: dict[str, Any] = {}  # None until loaded; only a struct must be loaded to be listed.
    for variable, _, kind in scipy.io.whosmat(str(source.path)):
        if kind == "struct" and source.name not in arrays:
            arrays.update(_fields(variable, load(variable)))
        elif kind != "char" and not variable.startswith("__"):
            arrays[variable] = None
    name = choose_variable(source, arrays)
    array = load(name) if arrays[name] is None else arrays[name]
    if array.dtype.kind not in "biufc":
        raise not_numeric("cell array, struct array or object")
    return with_batch_first(array, source)


def _fields(name: str, value: Any) -> Iterator[tuple[str, Any]]:
    """Leaves out text."""
    if type(value) is np.ndarray and value.dtype.names and value.size == 1:
        for field in value.dtype.names:
            yield from _fields(f"{name}.{field}", value[field].item())
    elif value.dtype.kind != "U":
        yield name, value


def choose_variable(source: Source, names: Collection[str]) -> str:
    """The SuiteSparse collection keeps its matrix in the field A of the struct Problem."""
    is_problem = source.name == "Problem" or (not source.name and all(name.startswith("Problem.") for name in names))
    return "Problem.A" if is_problem and "Problem.A" in names else source.choose(names)


def not_numeric(kind: str) -> BadInput:
    return BadInput(f"the variable is a {kind}, not an array of numbers")


def with_batch_first(array: Any, source: Source) -> Any:
    if array.ndim <= 2 or source.options.batch_axis == "first":
        return array
    pages = np.moveaxis(array, (0, 1), (-2, -1))
    if source.options.batch_axis == "last":
        return pages
    if source.settles(array.shape, pages.shape):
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
