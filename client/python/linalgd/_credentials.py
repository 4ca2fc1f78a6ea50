"""Reads and checks what a client shows a daemon, and whom it trusts. gRPC would report mistakes obscurely or not."""

import contextlib
import os
import re
import ssl
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import grpc

from ._errors import ArgumentError

_FILES = ("ca", "cert", "key")
NAMES = ("token", "tls", *_FILES)
_MOST_BYTES = 4 << 20
_SWITCH = {"1": True, "true": True, "yes": True, "on": True, "0": False, "false": False, "no": False, "off": False}


@dataclass(frozen=True, repr=False)  # A repr would show the secrets.
class Credentials:
    """It holds the files' contents, so that a pickled client works on a machine that lacks them."""

    token: str | None = None
    tls: bool = False
    ca: bytes | None = None
    cert: bytes | None = None
    key: bytes | None = None

    def for_grpc(self) -> grpc.ChannelCredentials:
        return grpc.ssl_channel_credentials(self.ca or _system_roots(), self.key, self.cert)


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
    token, tls = options.get("token"), options.get("tls")
    if token is not None and not (isinstance(token, str) and re.fullmatch("[!-~]*", token)):
        raise _bad("a token must be a string of printable ASCII, with no space or newline")
    if tls is not None and not isinstance(tls, bool):
        raise _bad(f"tls must be True or False, but is of type {type(tls).__name__}")
    paths = {name: _path(name, options[name]) for name in _FILES if options.get(name) not in (None, "")}
    if paths and tls is False:
        raise _bad(f"{next(iter(paths))} needs TLS, but tls is False")
    if ("cert" in paths) != ("key" in paths):
        raise _bad(f"cert and key go together, but only {'cert' if 'cert' in paths else 'key'} is given")
    contents = {name: _read(name, path) for name, path in paths.items()}
    for name in ("ca", "cert"):
        if name in paths:
            _check_certificates(name, paths[name], contents[name])
    if "key" in paths:
        _check_key(paths["cert"], paths["key"])
    return Credentials(token or None, bool(tls or paths), **contents)


def _bad(text: str) -> ArgumentError:
    return ArgumentError(text, "INVALID_PARAMETER")


def _path(name: str, value: Any) -> str:
    # The value is not quoted, since it may be a key.
    if not isinstance(value, str | os.PathLike) or "-----BEGIN" in os.fsdecode(value):
        raise _bad(f"{name} must be the path of a file, not its contents")
    return os.fsdecode(value)


def _read(name: str, path: str) -> bytes:
    try:
        with open(path, "rb") as file:
            contents = file.read(_MOST_BYTES)
    except (OSError, ValueError) as error:
        raise _bad(f"the {name} file {path!r} cannot be read: {getattr(error, 'strerror', error)}") from None
    if len(contents) == _MOST_BYTES:
        raise _bad(f"the {name} file {path!r} is too large to be PEM")
    return contents


def _check_certificates(name: str, path: str, contents: bytes) -> None:
    try:
        ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).load_verify_locations(cadata=contents.decode("ascii", "ignore"))
    except (ssl.SSLError, ValueError):
        raise _bad(f"the {name} file {path!r} holds no PEM certificate") from None


def _check_key(cert: str, key: str) -> None:
    try:
        # Without a password, OpenSSL would ask for one on the terminal.
        ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).load_cert_chain(cert, key, password="")
    except OSError as error:
        reason = getattr(error, "reason", None)
        if reason in ("KEY_VALUES_MISMATCH", "KEY_TYPE_MISMATCH", "NO_CERTIFICATE_ASSIGNED"):
            raise _bad(f"the key file {key!r} does not belong to the certificate in {cert!r}") from None
        if reason in ("EE_KEY_TOO_SMALL", "CA_KEY_TOO_SMALL", "CA_MD_TOO_WEAK"):
            raise _bad(f"the cert file {cert!r} is too weak for OpenSSL: {reason}") from None
        raise _bad(f"the key file {key!r} holds no PEM private key without a passphrase") from None


def _system_roots() -> bytes | None:
    """gRPC's wheels bring roots of their own, which serve only where the system has no such file."""
    if path := ssl.get_default_verify_paths().cafile:
        with contextlib.suppress(OSError):
            return Path(path).read_bytes() or None
    return None


def likely_cause(text: str, credentials: Credentials, name: str) -> str | None:
    """What about TLS may lie behind gRPC's `text`, which reports a failure to connect to `name`."""
    text = text.lower().replace("_", " ")
    if not text.startswith("failed to connect"):
        return None
    if "certificate verify failed" in text:
        trusted = "the ca given" if credentials.ca else "an authority that the system trusts; give its own as ca"
        return f"its TLS certificate has expired, or is not signed by {trusted}"
    if "not in peer certificate" in text or "hostname verification" in text:
        return f"its TLS certificate is not for the host of {name}"
    if "wrong version number" in text:
        return "it does not use TLS; give no ca, cert or tls"
    # A daemon that does not like a handshake just hangs up.
    if not re.search("socket closed|reset by peer|broken pipe|handshake failed", text):
        return None
    if not credentials.tls:
        return "it expects TLS; give ca or tls; or else it is at its --max-connections"
    if credentials.cert:
        return "it does not trust this client's TLS certificate"
    return "it expects a TLS client certificate; give cert and key"
