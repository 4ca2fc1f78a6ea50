"""Reads the CSV that linalg-bench and sweep.py write."""

import csv
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeVar

Parsed = TypeVar("Parsed")

PEER_OPERATIONS = ("eigh", "eigvalsh", "eig", "eigvals", "svd", "svdvals", "qr", "expm")
KEY_COLUMNS = ("device", "operation", "dtype", "n", "variant", "batch")
# `ms` is scaled from `items` to the batch. Both are empty if every try failed.
PEER_COLUMNS = (*KEY_COLUMNS, "peer", "items", "ms", "failures")


@dataclass(frozen=True)
class Row:
    device: str
    threads: int
    operation: str
    dtype: str
    n: int
    rhs: int
    variant: str
    ms: float
    floor_ms: float
    vendor_ms: float | None
    vendor_call: str
    right: bool
    batch: int
    pattern: str  # Empty unless the operation is sparse.
    peers: int = 0  # How many have been timed. The baseline is the fastest of them and the vendor.

    @property
    def key(self) -> tuple[str, ...]:
        return tuple(str(getattr(self, column)) for column in KEY_COLUMNS)

    def speedup(self) -> float | None:
        return None if self.vendor_ms is None else self.vendor_ms / self.ms

    def over_baseline(self) -> float | None:
        return None if self.vendor_ms is None else self.ms / self.vendor_ms

    def over_floor(self) -> float:
        return self.ms / self.floor_ms

    @property
    def plain(self) -> bool:
        """Row-major, dense, untransposed, at full precision and with one right-hand side."""
        return self.rhs == 1 and not self.variant

    def __str__(self) -> str:
        rhs = f"rhs={self.rhs}" if self.rhs > 1 else ""
        return " ".join(filter(None, [self.operation, self.dtype, self.pattern, f"n={self.n}", rhs, self.variant]))


def parse_row(cells: dict[str, str]) -> Row:
    return Row(
        device=cells["device"],
        threads=0 if cells["device"] == "gpu" else int(cells["threads"]),
        operation=cells["operation"],
        dtype=cells["dtype"],
        n=int(cells["n"]),
        rhs=int(cells["rhs"] or 1),
        variant=cells["variant"],
        ms=float(cells["ms"]),
        floor_ms=float(cells["ms"]) * float(cells["floor_share"]),
        vendor_ms=float(cells["vendor_ms"]) if cells["vendor_ms"] else None,
        vendor_call=cells["vendor_call"],
        right=cells["check"] == "ok",
        batch=int(cells.get("batch", 1)),
        pattern=cells.get("pattern", ""),
    )


def peers_path(path: Path) -> Path:
    return path.with_name(f"{path.stem}-peers.csv")


def parse_peer(cells: dict[str, str]) -> tuple[tuple[str, ...], str, float | None]:
    name = f"{cells['peer']} (first {cells['items']})"
    return tuple(cells[column] for column in KEY_COLUMNS), name, float(cells["ms"]) if cells["ms"] else None


def read_rows(path: Path, with_peers: bool = True) -> list[Row]:
    """Raises ValueError if the file is something else."""
    rows = read_table(path, parse_row)
    if not with_peers or not peers_path(path).exists():
        return rows
    timed = defaultdict(list)
    for key, name, ms in read_table(peers_path(path), parse_peer):
        if ms is not None:
            timed[key].append((ms, name))

    def against_peers(row: Row) -> Row:
        ms, name = min(timed[row.key] + ([] if row.vendor_ms is None else [(row.vendor_ms, row.vendor_call)]))
        return replace(row, vendor_ms=ms, vendor_call=name, peers=len(timed[row.key]))

    return [against_peers(row) if row.key in timed else row for row in rows]


def read_table(path: Path, parse: Callable[[dict[str, str]], Parsed]) -> list[Parsed]:
    """Skips empty rows and repeated headers."""
    with path.open(newline="", encoding="utf-8-sig") as file:
        table = csv.DictReader(file, restval="")
        try:
            return [parse(cells) for cells in table if any(cells.values()) and cells["n"] != "n"]
        except UnicodeDecodeError:
            raise ValueError(f"{path} is not UTF-8 text") from None
        except KeyError as column:
            raise ValueError(f"{path} has no column {column}; columns must be separated by commas") from None
        except (ValueError, csv.Error) as error:
            raise ValueError(f"line {table.line_num} of {path} is cut short or damaged: {error}") from None
