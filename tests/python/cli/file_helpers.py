"""What the tests of the command's readers share."""

import warnings

import numpy as np
import pytest
import scipy.io
import scipy.sparse
from linalgd.cli.files.options import Options
from linalgd.cli.files.reader import Reader
from linalgd.cli.problems import BadInput

A = [[2, 7], [1, 8]]


def saved(path, contents):
    """In a str, " / " parts the lines."""
    path.write_bytes(contents if isinstance(contents, bytes) else (contents.replace(" / ", "\n") + "\n").encode())
    return path


def read(path, **options):
    return Reader(Options(**options), lambda _: None).read(str(path))


def refusal(path, **options):
    with pytest.raises(BadInput) as caught:
        read(path, **options)
    assert str(caught.value).startswith(str(path).partition(":")[0])
    return str(caught.value)


def read_by_library(path):
    """None if it cannot, or the file is invalid or holds no numbers."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            array = np.load(path) if path.suffix == ".npy" else scipy.io.mmread(str(path))
    except (ValueError, TypeError, IndexError):
        return None
    array = array.toarray() if scipy.sparse.issparse(array) else array
    return array if array.dtype.kind in "biufc" and not path.name.startswith("invalid") else None
