"""Starts the programs that a comparison needs, and reads what they measured."""

import json
import re
import statistics
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

# Seconds, by what was timed.
Samples = dict[str, list[float]]


def medians(samples: Samples) -> dict[str, float]:
    return {name: statistics.median(seconds) for name, seconds in samples.items()}


def example_sizes(batch_bytes: int) -> tuple[int, int]:
    """The Kalman filters and the frequencies of the worked examples, which have their full size at 1 GiB."""
    return max(100_000 * batch_bytes >> 30, 1), max(10_000 * batch_bytes >> 30, 1)


def _json_from(*command: object) -> Any:
    return json.loads(subprocess.run(list(map(str, command)), check=True, stdout=subprocess.PIPE).stdout)


@dataclass(frozen=True)
class Server:
    address: str
    pid: int

    def peak_memory_bytes(self) -> int:
        status = Path(f"/proc/{self.pid}/status").read_text()
        return int(re.findall(r"VmHWM:\s*(\d+)", status)[0]) * 1024


@contextmanager
def _running(*command: object) -> Iterator[tuple[str, int]]:
    """Gives the first line that a program prints, and its process id."""
    with subprocess.Popen(list(map(str, command)), stdout=subprocess.PIPE, text=True) as process:
        try:
            assert process.stdout is not None
            announced = process.stdout.readline()
            if not announced:
                raise RuntimeError(f"{command[0]} did not start")
            yield announced, process.pid
            if process.poll() is not None:
                raise RuntimeError(f"{command[0]} ended too soon")
        finally:
            process.kill()


@contextmanager
def _serving(*command: object) -> Iterator[Server]:
    with _running(*command) as (announced, pid):
        yield Server(announced.removeprefix("listening on ").strip(), pid)


@dataclass(frozen=True)
class Rig:
    """Every server and every client is a process of its own."""

    programs: Path
    batch_bytes: int
    repeats: int
    largest_order: int
    connections: int = 8

    @contextmanager
    def daemon(self) -> Iterator[Server]:
        with _serving(self.programs / "linalgd", "--listen=127.0.0.1:0", "--log-level=error") as server:
            yield server

    def probe(self, daemon: Server, name: str, size: int | None = None) -> Samples:
        flags = self._flags(daemon.address, size)
        samples: Samples = _json_from(
            self.programs / "linalg-probe", name, *flags, f"--largest-order={self.largest_order}"
        )
        return samples

    @contextmanager
    def flood(self, daemon: Server) -> Iterator[None]:
        with _running(self.programs / "linalg-probe", "flood", *self._flags(daemon.address, None)):
            yield

    def load(self, daemon: Server, *flags: str) -> Any:
        command = [self.programs / "linalg-load", f"--server={daemon.address}", "--json=-", *flags]
        return _json_from(*command)

    @contextmanager
    def peer_server(self, peer: str) -> Iterator[Server]:
        with _serving(sys.executable, Path(__file__).with_name(peer), "serve") as server:
            yield server

    def peer(self, peer: str, role: str, server: Server | None = None, size: int | None = None) -> Samples:
        flags = self._flags(server.address if server else "", size)
        samples: Samples = _json_from(sys.executable, Path(__file__).with_name(peer), role, *flags)
        return samples

    def _flags(self, address: str, size: int | None) -> list[str]:
        return [
            f"--server={address}",
            f"--bytes={size or self.batch_bytes}",
            f"--repeats={self.repeats}",
            f"--connections={self.connections}",
        ]
