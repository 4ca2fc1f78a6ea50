"""Reads an array from a file, by its extension. Nothing is ever unpickled."""

import re
import warnings
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import scipy.io
import scipy.sparse

from ..arrays import Array, Shape
from ..problems import BadInput
from .delimited import Splitter
from .harwell_boeing import read_harwell_boeing
from .matlab import read_mat
from .matrix_market import read_matrix_market
from .octave import is_octave, read_octave
from .options import Options
from .source import Source
from .tables import read_table
from .text import read_text

_TABLES = tuple(table + packing for table in (".csv", ".tsv", ".txt", ".dat") for packing in ("", ".gz"))
_HARWELL_BOEING = (".rua", ".rsa", ".rra", ".rza", ".cua", ".csa", ".cha", ".pua", ".psa", ".rb", ".hb")
_WITH_VECTORS = (".npy", ".npz", ".h5", ".hdf5", ".safetensors")
_EXTENSIONS = (*_WITH_VECTORS, ".mat", ".mtx", ".mtx.gz", ".xlsx", *_TABLES, *_HARWELL_BOEING)
_NAMED = re.compile(rf"(.*(?:{'|'.join(map(re.escape, _EXTENSIONS))})):(.*)", re.IGNORECASE)


def extension_of(path: Path, extensions: Sequence[str] = _EXTENSIONS) -> str:
    for extension in extensions:
        if path.name.lower().endswith(extension):
            return extension
    raise BadInput(f"{path}: the name must end in one of {', '.join(extensions)}")


def _split_name(argument: str) -> tuple[Path, str | None]:
    """FILE:NAME chooses one array of a file that holds several."""
    if (match := _NAMED.fullmatch(argument)) and not Path(argument).exists():
        return Path(match[1]), match[2]
    return Path(argument), None


def has_vectors(argument: str) -> bool:
    """Whether the file's format can tell a vector from a matrix of one row or column."""
    return extension_of(_split_name(argument)[0]) in _WITH_VECTORS


def is_table(argument: str) -> bool:
    return _split_name(argument)[0].name.lower().endswith((".xlsx", *_TABLES))


class Reader:
    """Reads the files of one command."""

    def __init__(self, options: Options, note: Callable[[str], None]) -> None:
        self._options, self._note, self._splitter = options, note, Splitter()

    def read(
        self,
        argument: str,
        fits: Callable[[Shape], bool] = lambda _: True,
        *,
        keep_sparse: bool = False,
        is_usually_a_vector: bool = False,
    ) -> Any:
        """An array, or with `keep_sparse` perhaps one of SciPy's sparse matrices. The rest is as in a `Source`."""
        path, name = _split_name(argument)
        extension = extension_of(path)
        options = self._options.of_file(argument)
        source = Source(
            path, name, options, fits, lambda text: self._note(f"{path}: {text}"), keep_sparse, is_usually_a_vector
        )
        try:
            with path.open("rb") as file:
                if not file.read(1):
                    raise BadInput("it is empty")
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")  # They speak to programmers.
                matrix = self._read(source, extension)
                if not scipy.sparse.issparse(matrix):
                    return _numbers(matrix)
                if hasattr(matrix, "check_format"):
                    matrix.check_format()  # toarray() trusts the indices.
                if keep_sparse:
                    return matrix
                options.check_dense(matrix.shape, matrix.dtype.itemsize)
                return _numbers(matrix.toarray())
        except ModuleNotFoundError as error:
            raise BadInput(f"{path}: reading it needs {error.name}; run pip install 'linalgd[files]'") from None
        except Exception as error:  # The libraries raise every kind for a damaged file.
            if isinstance(error, BadInput):
                raise BadInput(f"{path}: {error}") from None
            cause = f"it cannot be read as {extension}: {str(error) or type(error).__name__}"
            raise BadInput(f"{path}: {getattr(error, 'strerror', None) or cause}") from None

    def _read(self, source: Source, extension: str) -> Any:
        path, name = source.path, source.name
        if extension == ".npz":
            return _read_npz(source)
        if extension == ".safetensors":
            return _read_safetensors(source)
        if extension == ".xlsx":
            from .workbooks import read_workbook

            return read_workbook(source)
        if extension == ".mat" and _is_binary(path) and scipy.io.matlab.matfile_version(str(path))[0] < 2:
            return read_mat(source)
        if extension in (".h5", ".hdf5") or (extension == ".mat" and _is_binary(path)):
            from .hdf5 import read_hdf5

            return read_hdf5(source)
        text = read_text(path, source.options) if extension in (".mat", *_TABLES) else ""
        if is_octave(text):
            return read_octave(source, text)
        if name is not None:
            raise BadInput(f"it holds one array, which has no name; leave out :{name}")
        if extension == ".npy":
            return np.lib.format.open_memmap(path, mode="r")
        if extension in (".mtx", ".mtx.gz"):
            return read_matrix_market(source)
        if extension in _HARWELL_BOEING:
            return read_harwell_boeing(path)
        return read_table(self._splitter.split(source, extension, text), source)


def _numbers(values: Any) -> Array:
    array = np.asarray(values)
    if array.dtype.kind not in "biu" and array.dtype.char not in "efdFD":
        rule = "integers, or floating-point numbers of up to double precision"
        raise BadInput(f"it must hold {rule}, but its type is {array.dtype}")
    return array


def _is_binary(path: Path) -> bool:
    """Octave's `save` and MATLAB's `save -ascii` write text, whatever the name. Every binary header has a zero."""
    with path.open("rb") as file:
        header = file.read(128)
    if header.startswith((b"Octave-1-", b"\x1f\x8b", b"\x89HDF")):
        raise BadInput("it is from Octave's `save -binary`, `-zip` or `-hdf5`; use `save -v7`")
    return b"\0" in header


def _read_npz(source: Source) -> Any:
    with source.path.open("rb") as file, np.lib.npyio.NpzFile(file, allow_pickle=False) as archive:
        if source.name is None and {"format", "shape", "data"} <= set(archive.files):
            return scipy.sparse.load_npz(source.path)
        return archive[source.choose(archive.files)]


def _read_safetensors(source: Source) -> Any:
    import ml_dtypes  # NumPy knows bfloat16 only once it is imported.
    import safetensors

    with safetensors.safe_open(source.path, framework="numpy") as file:
        tensor = file.get_tensor(source.choose(file.keys()))
    return tensor.astype(np.float32) if tensor.dtype == ml_dtypes.bfloat16 else tensor  # No output format has it.
