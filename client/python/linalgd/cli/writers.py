"""Writes results, to a file whole or not at all, or to standard output."""

import contextlib
import gzip
import math
import os
import secrets
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

import numpy as np
import scipy.io

from .. import Error
from .arrays import Array, Shape
from .files.reader import extension_of
from .problems import BadInput

_NAMED_FORMATS = (".npz", ".mat")
_DELIMITERS = {".csv": ",", ".tsv": "\t", ".txt": " "}
_EXTENSIONS = (".npy", *_NAMED_FORMATS, ".mtx", ".mtx.gz", *_DELIMITERS)
_LARGEST_MAT_BYTES = (1 << 31) - (1 << 10)


def _write_rows(file: IO[str], array: Array, delimiter: str) -> None:
    """A vector is a column. Each number has the fewest digits that give it back."""
    for row in array if array.ndim == 2 else array.reshape(-1, 1):
        file.write(delimiter.join(str(number).strip("()") for number in row) + "\n")


class Printer:
    def array_for(self, shape: Shape, dtype: np.dtype[Any]) -> Array | None:
        """Where a result should be put as it arrives, if not in memory. It raises for one that cannot be written."""
        return None

    def write(self, results: dict[str, Array]) -> None:
        for name, array in results.items():
            core_rank = {"piv": 1, "info": array.ndim}.get(name, 2)
            for item in np.ndindex(array.shape[: max(array.ndim - core_rank, 0)]):
                if item or len(results) > 1:
                    print(f"# {name}{list(item) or ''}")
                _write_rows(sys.stdout, array[item].reshape(1, -1) if name in ("piv", "info") else array[item], " ")
        sys.stdout.flush()


class FileWriter(Printer):
    def __init__(self, path: Path, draft: Path) -> None:
        self._path, self._draft, self._extension = path, draft, extension_of(path, _EXTENSIONS)
        self._mapped: np.memmap[Any, Any] | None = None

    def array_for(self, shape: Shape, dtype: np.dtype[Any]) -> Array | None:
        size = math.prod(shape) * dtype.itemsize
        if self._extension == ".mat" and size > _LARGEST_MAT_BYTES:
            raise BadInput(f"{self._path}: .mat holds less than 2 GiB in an array; use .npy or .npz")
        if self._extension not in (".npy", *_NAMED_FORMATS) and len(shape) > 2:
            raise BadInput(f"{self._path}: {self._extension} holds one matrix, not shape {shape}; use .npy or .npz")
        if self._extension != ".npy" or not size:
            return None
        if size > shutil.disk_usage(self._draft).free:
            raise BadInput(f"{self._path}: the result takes {size:,} bytes, more than the disk has free")
        self._mapped = np.lib.format.open_memmap(self._draft, "w+", dtype, shape)
        if sys.platform == "linux":  # A disk that fills under a map would end the process with a signal.
            with self._draft.open("r+b") as file:
                os.posix_fallocate(file.fileno(), 0, self._draft.stat().st_size)
        return self._mapped

    def write(self, results: dict[str, Array]) -> None:
        if self._mapped is not None:
            self._mapped.flush()
            return
        array, *_ = results.values()
        if self._extension in _DELIMITERS:
            with self._draft.open("w") as text:
                _write_rows(text, array, _DELIMITERS[self._extension])
            return
        with self._draft.open("wb") as file:
            if self._extension == ".npy":
                np.save(file, array)
            elif self._extension == ".npz":
                np.savez(file, **results)  # type: ignore[arg-type]
            elif self._extension == ".mat":
                scipy.io.savemat(file, results, oned_as="column")
            else:
                with gzip.open(file, "wb") if self._extension == ".mtx.gz" else contextlib.nullcontext(file) as target:
                    matrix = array if array.ndim == 2 else array.reshape(-1, 1)
                    scipy.io.mmwrite(
                        target, matrix.astype("f4") if matrix.dtype == "f2" else matrix, symmetry="general"
                    )


@contextlib.contextmanager
def writer_for(path: Path | None, *, several_results: bool) -> Iterator[Printer]:
    """The file takes its name only if the block succeeds."""
    if path is None:
        yield Printer()
        return
    if extension_of(path, _EXTENSIONS) not in _NAMED_FORMATS and several_results:
        raise BadInput(f"{path}: there are several results, so the name must end in .npz or .mat")
    target = Path(os.path.realpath(path))
    if target.exists() and not target.is_file():
        raise BadInput(f"{path}: it is not a regular file")
    draft = target.with_name(f".linalg-{secrets.token_hex(6)}.part")
    try:
        draft.touch(exist_ok=False)
        if target.exists():
            shutil.copymode(target, draft)
        yield FileWriter(path, draft)
        with draft.open("r+b") as file:
            os.fsync(file.fileno())
        draft.replace(target)
    except OSError as error:
        if isinstance(error, Error):  # The daemon's, not the disk's.
            raise
        raise BadInput(f"{path}: cannot write it: {error.strerror or error}") from None
    finally:
        with contextlib.suppress(OSError):
            draft.unlink()
