"""Reads an array from a file, by its extension. Nothing is ever unpickled."""

import math
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import scipy.io
import scipy.sparse

from .._dtypes import Array, as_array
from .._errors import Error
from .matrix_market import check_entries, read_header
from .problems import BadInput
from .tables import TableFormat, read_table

EXTENSIONS = (".npy", ".npz", ".mtx", ".mtx.gz", ".mat", ".csv", ".tsv", ".txt")
# These cannot tell a vector from a matrix of one row or column.
MATRIX_FORMATS = (".mtx", ".mtx.gz", ".mat", ".csv", ".tsv", ".txt")


def extension_of(path: Path) -> str:
    for extension in EXTENSIONS:
        if path.name.lower().endswith(extension):
            return extension
    raise BadInput(f"{path}: the name must end in one of {', '.join(EXTENSIONS)}")


def split_name(argument: str) -> tuple[Path, str | None]:
    """FILE:NAME chooses one array of a file that holds several."""
    path, _, name = argument.rpartition(":")
    if path.lower().endswith((".npz", ".mat")) and not Path(argument).exists():
        return Path(path), name
    return Path(argument), None


@dataclass(frozen=True)
class Reader:
    table_format: TableFormat
    max_dense_mib: int
    note: Callable[[str], None]

    def read(self, argument: str, *, keep_sparse: bool = False) -> Any:
        """An array, or with `keep_sparse` perhaps one of SciPy's sparse matrices."""
        path, name = split_name(argument)
        extension = extension_of(path)
        try:
            with path.open("rb") as file:
                if not file.read(1):
                    raise BadInput("it is empty")
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")  # They speak to programmers.
                matrix = self._read(path, extension, name, keep_sparse)
                if hasattr(matrix, "check_format"):
                    matrix.check_format()  # toarray() trusts the indices.
                return matrix if keep_sparse and scipy.sparse.issparse(matrix) else self._dense(matrix)
        except OSError as error:
            raise BadInput(f"{path}: {error.strerror or error}") from None
        except Exception as error:  # The libraries raise every kind for a damaged file.
            known = isinstance(error, BadInput | Error)
            cause = str(error) if known else f"it cannot be read as {extension}: {str(error) or type(error).__name__}"
            raise BadInput(f"{path}: {cause}") from None

    def _read(self, path: Path, extension: str, name: str | None, keep_sparse: bool) -> Any:
        if extension == ".npy":
            return np.lib.format.open_memmap(path, mode="r")
        if extension == ".npz":
            with path.open("rb") as file, np.lib.npyio.NpzFile(file, allow_pickle=False) as archive:
                if name is None and {"format", "shape", "data"} <= set(archive.files):
                    return scipy.sparse.load_npz(path)
                return archive[_choose(path, archive.files, name)]
        if extension == ".mat":
            if scipy.io.matlab.matfile_version(str(path))[0] >= 2:
                raise BadInput("it is in MATLAB's 7.3 format; save it with -v7")
            name = _choose(path, [variable for variable, *_ in scipy.io.whosmat(str(path))], name)
            return scipy.io.loadmat(str(path), variable_names=[name])[name]
        if extension in (".mtx", ".mtx.gz"):
            header = read_header(path)
            if header.layout == "array" or not keep_sparse:
                self._check_size((header.rows, header.columns), 16 if header.field == "complex" else 8)
            matrix = scipy.io.mmread(str(path))
            check_entries(path, header)
            return matrix
        return read_table(path, self.table_format, lambda text: self.note(f"{path}: {text}"))

    def _dense(self, matrix: Any) -> Array:
        if scipy.sparse.issparse(matrix):
            self._check_size(matrix.shape, matrix.dtype.itemsize)
            matrix = matrix.toarray()
        return as_array(matrix, "it")

    def _check_size(self, shape: tuple[int, ...], element_bytes: int) -> None:
        if (mib := math.prod(shape) * element_bytes / 2**20) > self.max_dense_mib:
            raise BadInput(
                f"a dense matrix of shape {shape} takes {math.ceil(mib):,} MiB, "
                f"and --max-dense allows {self.max_dense_mib:,}; `solve --method cg` and `bicgstab` keep A sparse"
            )


def _choose(path: Path, names: Sequence[str], name: str | None) -> str:
    if name in names or (name is None and len(names) == 1):
        return name or names[0]
    if not names:
        raise BadInput("it holds no arrays")
    lacks = "" if name is None else f", but no {name!r}"
    raise BadInput(f"it holds {', '.join(map(repr, names))}{lacks}; choose one, as in {path}:{names[0]}")
