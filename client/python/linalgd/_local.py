"""A daemon that lives only as long as its owner."""

import os
import re
import selectors
import shutil
import subprocess
import tempfile
import weakref
from collections.abc import Sequence
from pathlib import Path

from ._errors import UnavailableError

_CARRIED = str(Path(__file__).parent / "_daemon/bin/linalgd")  # Absent if the package was built with the client alone.
_START_SECONDS = 120  # CUDA's libraries can be slow to load.
# Variables that are meant for a shared daemon, and would lock this one's owner out or take that one's ports.
_NOT_INHERITED = re.compile(r"LINALGD_(TLS.*|TOKEN.*|CA|CERT|KEY|.*LISTEN|CONFIG)")


def _find_binary() -> str:
    named = os.environ.get("LINALGD_BINARY")
    # The PATH's daemon comes before the carried one, which may lack the CUDA back end.
    if found := shutil.which(named) if named else shutil.which("linalgd") or shutil.which(_CARRIED):
        return found
    if named:
        raise UnavailableError(f"LINALGD_BINARY is {named!r}, which is not a program", "NO_BINARY")
    raise UnavailableError(
        "this package was built without the daemon, and linalgd is not on the PATH; "
        "put it there, or set LINALGD_BINARY to it",
        "NO_BINARY",
    )


def _stop(process: "subprocess.Popen[bytes]", folder: Path, owner: int) -> None:
    if os.getpid() == owner:  # A forked child must leave its parent's daemon alone.
        with process:
            process.kill()
        shutil.rmtree(folder, ignore_errors=True)


class LocalDaemon:
    """It listens on a socket that only this user can reach. It ends with `stop`, collection, or this process."""

    def __init__(self, flags: Sequence[str]) -> None:
        binary = _find_binary()
        folder = Path(tempfile.mkdtemp(prefix="linalgd-"))
        self.address = f"unix:{folder}/socket"
        with open(folder / "log", "wb") as log:
            try:
                process = subprocess.Popen(
                    [binary, f"--listen={self.address}", "--stop-on-eof", *flags],
                    env={name: value for name, value in os.environ.items() if not _NOT_INHERITED.fullmatch(name)},
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    stderr=log,
                    start_new_session=True,  # Ctrl-C should cancel a call, not end the daemon.
                )
            except OSError as error:
                shutil.rmtree(folder)
                raise UnavailableError(f"cannot run {binary}: {error.strerror}", "NO_BINARY") from None
        self.stop = weakref.finalize(self, _stop, process, folder, os.getpid())
        assert process.stdout
        with selectors.DefaultSelector() as selector:
            selector.register(process.stdout, selectors.EVENT_READ)
            ready = selector.select(_START_SECONDS)
        if not (ready and process.stdout.readline().startswith(b"listening on ")):
            said = (folder / "log").read_text(errors="replace").strip()
            self.stop()
            raise UnavailableError(f"{binary} did not start: {said or 'it said nothing'}", "DID_NOT_START")
