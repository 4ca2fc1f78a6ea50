"""What the rivals share: the flags and the output of linalg-probe."""

import argparse
import json
import time
from collections.abc import Callable, Mapping
from typing import TypeVar

from rig import Samples

Result = TypeVar("Result")


def timed(work: Callable[[], Result], check: Callable[[Result], None], repeats: int) -> list[float]:
    """The seconds of each repeat. Checking is not timed."""
    seconds = []
    for _ in range(repeats):
        start = time.perf_counter()
        result = work()
        seconds.append(time.perf_counter() - start)
        check(result)
        del result
    return seconds


def main(serve: Callable[[], None] | None, roles: Mapping[str, Callable[[argparse.Namespace], Samples]]) -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("role", choices=["serve", *roles] if serve else list(roles))
    parser.add_argument("--server")
    for name in ("--bytes", "--repeats", "--connections"):
        parser.add_argument(name, type=int)
    flags = parser.parse_args()
    if serve and flags.role == "serve":
        serve()
    else:
        print(json.dumps(roles[flags.role](flags)))
