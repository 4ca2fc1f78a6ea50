"""The flags, the connection and the timing that the examples share."""

import argparse
import sys
import time
from collections.abc import Callable
from typing import Any, TypeVar

import linalgd

Result = TypeVar("Result")


def read_flags(description: str, **sizes: int) -> argparse.Namespace:
    """Each of `sizes` is a flag, with its default."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--server", metavar="ADDRESS")
    parser.add_argument("--device", choices=("auto", "cpu", "gpu"), default="auto")
    for name, default in sizes.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    flags = parser.parse_args()
    if any(getattr(flags, name) < 1 for name in sizes):
        parser.error(f"--{' and --'.join(sizes)} must be at least 1")
    return flags


def run(flags: argparse.Namespace, job: Callable[..., Result], *inputs: Any) -> tuple[Result, float]:
    """The result of job(client, *inputs), and the seconds that it took."""
    try:
        with linalgd.connect(flags.server, device=flags.device) as la:
            start = time.perf_counter()
            return job(la, *inputs), time.perf_counter() - start
    except linalgd.Error as error:
        sys.exit(str(error))
