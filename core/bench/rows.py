"""Reads the CSV that linalg-bench and sweep.py write."""

import csv
from dataclasses import dataclass
from pathlib import Path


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


def read_rows(path: Path) -> list[Row]:
    """Skips empty rows and repeated headers. Raises ValueError if the file is something else."""
    with path.open(newline="", encoding="utf-8-sig") as file:
        table = csv.DictReader(file, restval="")
        try:
            return [parse_row(cells) for cells in table if any(cells.values()) and cells["n"] != "n"]
        except UnicodeDecodeError:
            raise ValueError(f"{path} is not UTF-8 text") from None
        except KeyError as column:
            raise ValueError(f"{path} has no column {column}; columns must be separated by commas") from None
        except (ValueError, csv.Error) as error:
            raise ValueError(f"line {table.line_num} of {path} is cut short or damaged: {error}") from None
