"""How to connect, and how to call."""

import math
import numbers
import os
import sys
from collections.abc import Callable, Mapping
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any, Literal, TypedDict, TypeVar

from . import _native
from ._credentials import NAMES, Credentials, read_credentials
from ._errors import ArgumentError

T = TypeVar("T")

Device = Literal["auto", "cpu", "gpu"]
_DEVICES = dict(_native.Device.__members__)
YEAR = 365 * 86400
_CHOICES: dict[str, dict[Any, Any]] = {"device": _DEVICES, "shared_memory": {True: True, False: False}}
_RANGES: dict[str, tuple[Any, ...]] = {
    "connections": (1, 256, numbers.Integral),
    "chunk_bytes": (1, 1 << 30, numbers.Integral),
    "connect_timeout": (0.001, YEAR),
    "retry_for": (0, math.inf),
    "timeout": (0, YEAR),
    "idle_expiry": (0, YEAR),
}

# Called now and then during a call, which ends if it raises.
check_cancelled: ContextVar[Callable[[], None] | None] = ContextVar("check_cancelled", default=None)


class CallOptions(TypedDict, total=False):
    device: Device
    timeout: float | None
    progress: bool
    idle_expiry: float | None


class ClientOptions(CallOptions, total=False):
    connections: int
    chunk_bytes: int
    connect_timeout: float
    retry_for: float
    shared_memory: bool
    token: str | None
    tls: bool | None
    ca: str | os.PathLike[str] | None
    cert: str | os.PathLike[str] | None
    key: str | os.PathLike[str] | None


@dataclass
class Settings:
    """`connect` describes them. Calls share them, so `updated` makes a copy."""

    device: Device = "auto"
    timeout: float | None = None
    progress: bool = False
    idle_expiry: float | None = None
    connections: int = 8
    chunk_bytes: int = 4 << 20
    connect_timeout: float = 5
    retry_for: float = 10
    shared_memory: bool = True
    credentials: Credentials = field(default_factory=Credentials, repr=False)

    def updated(self, options: CallOptions, known: frozenset[str] = CallOptions.__optional_keys__) -> "Settings":
        if not options:
            return self
        if unknown := sorted(options.keys() - known):
            raise TypeError(
                f"got an unexpected keyword argument {unknown[0]!r}; the choices are the parameters that help() shows, "
                f"and {', '.join(sorted(known))}"
            )
        for name, value in options.items():
            _check(name, value)
        return Settings(**{**vars(self), **options})

    def arguments(self, show: Callable[[int, int], None] | None = None) -> Any:
        """What a native connection takes for a call."""
        return _DEVICES[self.device], self.timeout, self.idle_expiry, show, check_cancelled.get()

    def call(self, method: Callable[..., T], *arguments: Any, unit: str = "items") -> T:
        """Calls a method of a native connection, with a bar that counts `unit` if one is wanted."""
        if not self.progress:
            return method(*arguments, self.arguments())
        from tqdm.auto import tqdm  # Here, since it is slow to import.

        def show(done: int, total: int) -> None:
            bar.total, bar.unit_scale = total, total > 9999
            bar.update(done - bar.n)

        with tqdm(unit=f" {unit}", leave=None) as bar:
            return method(*arguments, self.arguments(show))


def _check(name: str, value: Any) -> None:
    if name in _CHOICES:
        choose(name, value, _CHOICES[name])
    elif name in _RANGES and (value is not None or name not in ("timeout", "idle_expiry")):
        require_between(name, value, *_RANGES[name])


def client_settings(options: Mapping[str, Any]) -> Settings:
    rest: Any = {name: value for name, value in options.items() if name not in NAMES}
    return Settings(credentials=read_credentials(options)).updated(rest, ClientOptions.__optional_keys__)


def require_between(name: str, value: Any, least: float, most: float, kind: type = numbers.Real) -> None:
    if not (isinstance(value, kind) and least <= value <= most):  # type: ignore[operator]
        noun = "a whole number" if kind is numbers.Integral else "a number"
        span = f"from {least} up, and finite" if most == sys.float_info.max else f"from {least} to {most}"
        raise ArgumentError(f"{name} must be {noun} {span}, but is {value!r}", "INVALID_PARAMETER")


def threshold(name: str, value: float | None) -> float | None:
    if value is None:
        return None
    require_between(name, value, 0, sys.float_info.max)
    return float(value)


def choose(name: str, value: Any, choices: Mapping[Any, T]) -> T:
    try:
        return choices[value]
    except (KeyError, TypeError):
        listed = ", ".join(map(repr, choices))
        raise ArgumentError(f"{name} must be one of {listed}, but is {value!r}", "INVALID_PARAMETER") from None
