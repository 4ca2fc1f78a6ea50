"""Notices when SciPy has sorted the matrix that a pattern came from, as it does in place even to solve with it."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ._errors import ArgumentError


@dataclass(frozen=True, eq=False)
class Origin:
    """A SciPy matrix that is unsorted or has duplicates, and by attribute the indices that it had at first."""

    matrix: Any
    indices: dict[str, Any]

    def check(self, values: Any, *, are_new: bool) -> None:
        """Raises for values that may be in the matrix's new order: its own, and any that are given after the sort."""
        if not (are_new or (isinstance(values, np.ndarray) and np.may_share_memory(values, self.matrix.data))):
            return
        for name, before in self.indices.items():
            now = getattr(self.matrix, name)
            # With another number of entries, new values of the matrix would not fit the pattern.
            if (now.size == before.size or not are_new) and not np.array_equal(now, before):
                raise ArgumentError(
                    "sparse: SciPy has reordered the matrix that the pattern came from, so the order of the values is "
                    "in doubt; call the matrix's sum_duplicates() before sparse()",
                    "INVALID_PARAMETER",
                )
