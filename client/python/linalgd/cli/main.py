"""Turns whatever ends the command into a line of text and an exit status."""

import os
import signal
import sys

from .. import ArgumentError, Client, Error, LimitError
from .flags import read_flags
from .problems import BadInput

_BAD_INPUT, _NO_SERVER, _SIGNALLED = 2, 3, 128


def _run(arguments: list[str] | None) -> int:
    flags = read_flags(arguments)
    from . import commands  # Only now, since SciPy is slow to import.

    try:
        return commands.info(flags) if flags.command == "info" else commands.compute(flags)
    except (BadInput, Error) as error:
        # The client's errors name its method, which the user has not called.
        method, _, cause = str(error).partition(": ")
        is_of_method = isinstance(error, Error) and hasattr(Client, method)
        commands.say(f"linalg: {flags.command}: {cause}" if is_of_method else f"linalg: {error}")
        return _BAD_INPUT if isinstance(error, BadInput | ArgumentError | LimitError) else _NO_SERVER
    except MemoryError as error:
        advice = ".npy files need none, as input or with -o"
        if flags.command == "svd" and flags.full_matrices is not False:
            advice = "--no-full-matrices keeps u and vh no larger than A"
        commands.say(f"linalg: out of memory ({error}); {advice}")
        return _BAD_INPUT
    except OSError as error:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # Python would flush it again as it exits.
        if isinstance(error, BrokenPipeError):
            return _SIGNALLED + signal.SIGPIPE
        commands.say(f"linalg: {error}")
        return _BAD_INPUT


def main(arguments: list[str] | None = None) -> int:
    # So that the work is cancelled, and a half-written file removed.
    for stop in (signal.SIGTERM, getattr(signal, "SIGHUP", signal.SIGTERM)):
        if signal.getsignal(stop) != signal.SIG_IGN:
            signal.signal(stop, lambda number, _: sys.exit(_SIGNALLED + number))
    try:
        return _run(arguments)
    except KeyboardInterrupt:
        return _SIGNALLED + signal.SIGINT
