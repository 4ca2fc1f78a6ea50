"""The base of arrays whose elements are not at hand."""

from typing import NoReturn


class Opaque:
    """Refuses comparisons and truth, which Python would answer by identity. It still serves as a key."""

    _remedy: str  # How to get the elements.

    def _refuse(self, *_: object) -> NoReturn:
        raise TypeError(f"a {type(self).__name__} cannot be compared or tested for truth; {self._remedy}")

    __eq__ = __ne__ = __lt__ = __le__ = __gt__ = __ge__ = __contains__ = __bool__ = _refuse
    __hash__ = object.__hash__
