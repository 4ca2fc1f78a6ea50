"""What the text formats share."""

import gzip
import re
from pathlib import Path
from typing import IO

from ..problems import BadInput
from .options import Options

# Fortran writes D for a double's exponent, and leaves the letter out before three digits.
_D_EXPONENT = re.compile(r"[Dd](?<=[\d.].)(?=[-+]?\d)")
_BARE_EXPONENT = re.compile(r"\.\d+(?=[-+]\d{3}(?!\S))")
_SIGNED_HUNDREDS = re.compile(r"[-+]\d{3}(?!\S)")


def with_e_exponents(text: str) -> str:
    text = _D_EXPONENT.sub("e", text)
    return _BARE_EXPONENT.sub(r"\g<0>e", text) if _SIGNED_HUNDREDS.search(text) else text  # The search is far faster.


def open_text(path: Path, encoding: str, errors: str = "strict") -> IO[str]:
    opener = gzip.open if path.suffix.lower() == ".gz" else open
    return opener(path, "rt", encoding=encoding, errors=errors)


def check_unpacking(path: Path, options: Options, spare_bytes: int = 0) -> None:
    """Counts without keeping anything, since the size that gzip records wraps at 4 GiB."""
    if path.suffix.lower() == ".gz":
        with gzip.open(path) as file:
            while file.read(1 << 20):
                options.check_unpacked(file.tell() - spare_bytes)


def read_text(path: Path, options: Options) -> str:
    check_unpacking(path, options)
    try:
        with open_text(path, options.encoding) as file:
            return file.read().removeprefix("\N{BYTE ORDER MARK}")
    except UnicodeError:
        raise BadInput(
            f"it is not {options.encoding.upper()} text; name the tables' encoding with --encoding"
        ) from None
