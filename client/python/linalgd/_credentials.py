"""What a client shows a daemon, and whom it trusts, from keywords and the environment."""

import os
from collections.abc import Mapping
from typing import Any, NamedTuple

from . import _native
from ._errors import ArgumentError

_FILES = ("ca", "cert", "key")
NAMES = ("token", "tls", *_FILES)
_SWITCH = {"1": True, "true": True, "yes": True, "on": True, "0": False, "false": False, "no": False, "off": False}


class Credentials(NamedTuple):
    """It holds the files' contents, so that a pickled client works on a machine that lacks them."""

    token: str = ""
    tls: bool = False
    ca: bytes = b""
    cert: bytes = b""
    key: bytes = b""

    def __repr__(self) -> str:
        return "Credentials(...)"  # They are secrets.


def from_environment(given: Mapping[str, Any]) -> dict[str, Any]:
    """Defaults for the options that are not `given`. With `tls=False`, no variable turns TLS on."""
    names = ("token",) if given.get("tls") is False else NAMES
    found: dict[str, Any] = {name: os.environ.get(f"LINALGD_{name.upper()}") for name in names if name not in given}
    if switch := found.get("tls"):
        if switch.lower() not in _SWITCH:
            raise _bad(f"LINALGD_TLS must be 1 or 0, but is {switch!r}")
        found["tls"] = _SWITCH[switch.lower()]
    return {name: value for name, value in found.items() if value}


def read_credentials(options: Mapping[str, Any]) -> Credentials:
    token, tls = options.get("token") or "", options.get("tls")
    if not (isinstance(token, str) and token.isascii()):
        raise _bad("a token must be a string of printable ASCII, with no space or newline")
    if tls is not None and not isinstance(tls, bool):
        raise _bad(f"tls must be True or False, but is of type {type(tls).__name__}")
    paths = {name: options.get(name) or "" for name in _FILES}
    for name, path in paths.items():
        if not isinstance(path, str | os.PathLike):  # The value is not quoted, since it may be a key.
            raise _bad(f"{name} must be the path of a file, not its contents")
        if path and tls is False:
            raise _bad(f"{name} needs TLS, but tls is False")
    return Credentials(*_native.read_credentials(token, bool(tls), *map(os.fsencode, paths.values())))


def _bad(text: str) -> ArgumentError:
    return ArgumentError(text, "INVALID_PARAMETER")
