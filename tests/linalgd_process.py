"""Runs the linalgd binary for a test. It knows nothing of gRPC, so that any client can be tested against it."""

import os
import select
import signal
import subprocess
import tempfile
import time

# How long to wait for what should take a moment. It only keeps a broken test from hanging.
PATIENCE_SECONDS = 60


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not condition():
        assert time.monotonic() < deadline, f"still false after {PATIENCE_SECONDS} s"
        time.sleep(0.01)


class Daemon:
    """A linalgd process, which sees no LINALGD_* variable but those in `env`. As a context, it ends the process."""

    def __init__(self, binary, flags, env=None):
        inherited = {name: value for name, value in os.environ.items() if not name.startswith("LINALGD_")}
        self._log = tempfile.TemporaryFile("a+b")  # noqa: SIM115
        self.process = subprocess.Popen(
            [binary, *flags],
            env=inherited | (env or {}),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=self._log,
            bufsize=0,
        )
        self.addresses = []

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()
        self.process.stdout.close()
        self._log.close()

    @property
    def address(self):
        return self.addresses[0]

    @property
    def log(self):
        """Its standard error so far."""
        file = self._log.fileno()
        return os.pread(file, os.fstat(file).st_size, 0).decode(errors="replace")

    def wait_until_listening(self, count=1):
        while len(self.addresses) < count:
            ready, _, _ = select.select([self.process.stdout], [], [], PATIENCE_SECONDS)
            line = self.process.stdout.readline().decode() if ready else ""
            assert line.startswith("listening on "), f"linalgd printed {line!r} and logged:\n{self.log}"
            self.addresses.append(line.removeprefix("listening on ").rstrip("\n"))
        return self

    def pause(self):
        """Waits until it has stopped, since its threads run on for a moment after the signal is sent."""
        self.process.send_signal(signal.SIGSTOP)
        os.waitpid(self.process.pid, os.WUNTRACED)

    def next_announced(self, kind):
        """The address of its health or metrics, which it prints in that order."""
        line = self.process.stdout.readline().decode()
        assert line.startswith(f"{kind} on "), line
        return line.split()[-1]

    def wait(self):
        """Its exit status."""
        return self.process.wait(PATIENCE_SECONDS)
