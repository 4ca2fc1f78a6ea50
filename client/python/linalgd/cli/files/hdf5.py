"""Reads HDF5 files, among them MATLAB's from -v7.3."""

import re
from typing import Any

import h5py
import numpy as np
import scipy.sparse

from ..arrays import Array
from ..problems import BadInput
from .matlab import choose_variable, not_numeric, with_batch_first
from .options import Options
from .source import Source

_MATLAB_NUMBERS = re.compile(r"double|single|logical|u?int\d+")


def read_hdf5(source: Source) -> Any:
    with h5py.File(source.path, "r") as file:
        nodes: dict[str, Any] = {}
        file.visititems(nodes.__setitem__)  # It follows no link to another file.
        if any("OCTAVE_NEW_FORMAT" in node.attrs for node in nodes.values()):
            raise BadInput("it is from Octave's `save -hdf5`; use `save -v7` and a name that ends in .mat")
        if any("MATLAB_class" in node.attrs for node in nodes.values()):
            variables = {key.replace("/", "."): node for key, node in nodes.items() if _is_variable(node)}
            variable = variables[choose_variable(source, variables)]
            return with_batch_first(_matlab_array(variable, source.options), source)
        names = [key for key, node in nodes.items() if isinstance(node, h5py.Dataset) and node.dtype.kind not in "OS"]
        is_named = source.name is not None and isinstance(file.get(source.name), h5py.Dataset)  # By any of its paths.
        return _values(file[source.name if is_named else source.choose(names)], source.options)


def _values(dataset: Any, options: Options) -> Array:
    # A few bytes can declare any size, and a chunk is unpacked whole.
    for shape in filter(None, (dataset.shape, dataset.chunks)):
        options.check_dense(shape, dataset.dtype.itemsize)
    if dataset.is_virtual:
        raise BadInput(f"{dataset.name} is virtual, and HDF5 would fill in for a missing source; copy it into the file")
    values = np.asarray(dataset[()])
    if values.dtype.names != ("real", "imag"):
        return values
    numbers = values["real"].astype(np.result_type(values["real"].dtype, np.complex64))
    numbers.imag = values["imag"]
    return numbers


def _matlab_class(node: Any) -> str:
    return str(np.asarray(node.attrs.get("MATLAB_class", ""), "U").item())


def _is_variable(node: Any) -> bool:
    """Leaves out text, and groups such as #refs#, which hold the contents of cells and objects."""
    return _matlab_class(node) not in ("", "char", "struct") and not node.name.startswith("/#")


def _matlab_array(node: Any, options: Options) -> Any:
    if not _MATLAB_NUMBERS.fullmatch(kind := _matlab_class(node)):
        raise not_numeric(kind)
    if "MATLAB_sparse" in node.attrs:
        pointers = _values(node["jc"], options)
        values, rows = (_values(node[key], options) if key in node else np.zeros(0) for key in ("data", "ir"))
        shape = (int(node.attrs["MATLAB_sparse"]), len(pointers) - 1)
        return scipy.sparse.csc_matrix((values, rows.astype(np.int64), pointers.astype(np.int64)), shape)
    if node.attrs.get("MATLAB_empty"):  # The dataset then holds the shape.
        return np.zeros(0).reshape(_values(node, options).ravel().tolist())
    return _values(node, options).T  # MATLAB stores by columns, so HDF5 sees the axes reversed.
