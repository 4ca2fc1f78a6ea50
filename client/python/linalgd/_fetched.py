"""Results that come back from a program."""

from typing import Any

import numpy as np

from ._dtypes import Array
from ._resident import not_run_error


class Fetched:
    """A result that is in this process once its program has run. It compares, and is true or false, as its array."""

    def __init__(self, array: Array) -> None:
        self._array = array
        self._ready = False

    def get(self) -> Array:
        if not self._ready:
            raise not_run_error()
        return self._array

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.array(self.get(), dtype) if copy else np.asarray(self.get(), dtype)

    def __eq__(self, other: Any) -> Any:
        return self.get() == other

    def __ne__(self, other: Any) -> Any:
        return self.get() != other

    def __lt__(self, other: Any) -> Any:
        return self.get() < other

    def __le__(self, other: Any) -> Any:
        return self.get() <= other

    def __gt__(self, other: Any) -> Any:
        return self.get() > other

    def __ge__(self, other: Any) -> Any:
        return self.get() >= other

    def __contains__(self, element: Any) -> bool:
        return element in self.get()

    def __bool__(self) -> bool:
        return bool(self.get())

    def __repr__(self) -> str:
        return f"Fetched({self._array!r})" if self._ready else "Fetched(its program has not run)"
