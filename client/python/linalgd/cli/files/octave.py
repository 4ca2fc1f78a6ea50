"""Reads the text that Octave's `save` writes by default."""

import math
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse

from ..arrays import Array, Shape
from ..problems import BadInput
from .matlab import choose_variable, not_numeric, with_batch_first
from .options import Options
from .source import Source

_VARIABLE = re.compile(r"^[#%] name: (\S+)\s*\n[#%] type: (?:global )?(.*\S)", re.MULTILINE)
_NUMERIC = re.compile(r"(.* )?(scalar|matrix|bool)|(double_)?range")


class _Variable(NamedTuple):
    kind: str
    keys: dict[str, str]  # From lines such as "# rows: 2".
    data: str

    @property
    def shape(self) -> Shape:
        if "ndims" in self.keys:
            return tuple(map(int, self.data.split(None, int(self.keys["ndims"]))[: int(self.keys["ndims"])]))
        return int(self.keys.get("rows", 1)), int(self.keys.get("columns", 1))


def is_octave(text: str) -> bool:
    return "type: " in text and _VARIABLE.search(text) is not None


def read_octave(source: Source, text: str) -> Any:
    _, *parts = _VARIABLE.split(text)
    blocks = zip(parts[::3], parts[1::3], parts[2::3], strict=True)
    variables = dict(item for block in blocks for item in _variables(block, blocks))
    return with_batch_first(_array(variables[choose_variable(source, variables)], source.options), source)


def _variables(block: tuple[str, ...], rest: Iterator[tuple[str, ...]]) -> list[tuple[str, _Variable]]:
    """Leaves out text. The members of a struct or a cell array follow it in `rest`, as if they were variables."""
    name, kind, body = block
    keys = dict(re.findall(r"^[#%] (\w+): *(.*\S)", body, re.MULTILINE))
    variable = _Variable(kind, keys, re.sub(r"(?m)^[#%].*", "", body))
    if "string" in kind:
        return []
    count = math.prod(variable.shape) if kind == "cell" else int(keys.get("length", 0))
    members = [item for _ in range(count) for item in _variables(next(rest), rest)]
    return [(f"{name}.{field}", member) for field, member in members] if kind == "scalar struct" else [(name, variable)]


def _array(variable: _Variable, options: Options) -> Any:
    kind, keys, data = variable
    if not _NUMERIC.fullmatch(kind):
        raise not_numeric(kind)
    shape, words = variable.shape, data.split()
    if kind.endswith("range"):
        first, last, step = map(float, words[:3])
        # The margin keeps the last element of a range such as 0:0.1:0.3.
        count = max(math.floor((last - first) / step * (1 + 3 * np.finfo(float).eps)) + 1, 0)
        options.check_dense((1, count), 8)
        return np.clip(first + step * np.arange(count), min(first, last), max(first, last))[None]
    if kind.startswith("sparse"):
        _check_count(words, 3 * int(keys["nnz"]))
        rows, columns = (np.array(words[place::3], np.int64) - 1 for place in (0, 1))
        return scipy.sparse.coo_matrix((_numbers(words[2::3], kind), (rows, columns)), shape)
    if kind == "permutation matrix":
        _check_count(words, order := int(keys["size"]))
        places = np.arange(order), np.array(words, np.int64) - 1
        matrix = scipy.sparse.coo_matrix((np.ones(order), places), (order, order))
        return matrix.T if keys["orient"] == "c" else matrix
    if "diagonal" in kind:
        _check_count(words, min(shape))
        return scipy.sparse.coo_matrix((_numbers(words, kind), (range(len(words)),) * 2), shape)
    words = words[int(keys.get("ndims", 0)) :]
    _check_count(words, math.prod(shape))
    return _numbers(words, kind).reshape(shape, order="F" if "ndims" in keys else "C")


def _check_count(words: list[str], count: int) -> None:
    if len(words) != count:
        raise BadInput(f"it has {len(words)} numbers where its header calls for {count}")


def _numbers(words: list[str], kind: str) -> Array:
    """A complex number is written (real,imaginary), and a missing one NA."""
    parts = [part.replace("NA", "nan") for word in words for part in word.strip("()").split(",")]
    return np.array(parts, np.float64).view(np.complex128 if "complex" in kind else np.float64)
