#!/usr/bin/env python3
"""Draws time against n for linalgd, the vendor and the floor, with a panel for each operation and dtype."""

import argparse
from pathlib import Path

from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator

from rows import Row, read_rows

VENDORS = {"gpu": "cuBLAS or cuSOLVER", "cpu": "OpenBLAS"}


def draw_panel(axes: Axes, rows: list[Row]) -> None:
    rows = sorted(rows, key=lambda row: row.n)
    sizes = [row.n for row in rows]
    rivalled = {row.n: row.vendor_ms for row in rows if row.vendor_ms is not None}
    baseline = "the fastest library" if any(row.peers for row in rows) else VENDORS[rows[0].device]
    axes.plot(list(rivalled), list(rivalled.values()), color="#d1730a", label=baseline)
    axes.plot(sizes, [row.ms for row in rows], color="#0969da", label="linalgd")
    axes.plot(sizes, [row.floor_ms for row in rows], color="#6e7781", linestyle="--", label="memory floor")
    axes.set_title(f"{rows[0].operation}, {rows[0].dtype}", loc="left")
    axes.set_xscale("log", base=2)
    axes.set_yscale("log")
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter("{x:g}")
        axis.set_minor_locator(NullLocator())
    axes.grid(color="#e5e8eb")
    axes.spines[["top", "right"]].set_visible(False)


def draw(panels: list[list[list[Row]]], path: Path) -> None:
    figure = Figure(figsize=(3.8 * len(panels[0]), 2.6 * len(panels) + 0.4), layout="constrained")
    grid = figure.subplots(len(panels), len(panels[0]), squeeze=False, sharey="row")
    for line, axes_of_line in zip(panels, grid, strict=True):
        for rows, axes in zip(line, axes_of_line, strict=True):
            draw_panel(axes, rows)
        axes_of_line[0].set_ylabel("ms for the batch")
    for axes in grid[-1]:
        axes.set_xlabel("n")
    figure.legend(*grid[0, 0].get_legend_handles_labels(), loc="outside upper center", ncols=3, frameon=False)
    with rc_context({"svg.fonttype": "none"}):
        figure.savefig(path)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("csv", type=Path, help="written by sweep.py or linalg-bench --csv")
    parser.add_argument("picture", type=Path, help="such as solve.svg")
    parser.add_argument("--operation", default="solve", help="one or several, as solve,gemm; by default %(default)s")
    parser.add_argument("--dtype", default="float32,float64", help="one or several; by default %(default)s")
    parser.add_argument("--largest", type=int, default=256, help="the largest n to show; by default %(default)s")
    options = parser.parse_args()

    def panel(rows: list[Row], operation: str, dtype: str) -> list[Row]:
        chosen = [row for row in rows if (row.operation, row.dtype) == (operation, dtype)]
        subject = f"{operation} of {dtype}"
        if not chosen:
            raise ValueError(
                f"{options.csv} has no {subject} with n up to {options.largest}, one right-hand side and no variant; "
                "--operation, --dtype and --largest choose the rows"
            )
        if len({(row.device, row.threads) for row in chosen}) > 1:
            raise ValueError(f"{options.csv} has {subject} on several devices or numbers of threads")
        if not all(row.right for row in chosen):
            raise ValueError(f"{options.csv} has a wrong result in {subject}")
        return chosen

    try:
        rows = [row for row in read_rows(options.csv) if row.plain and row.n <= options.largest]
        dtypes = options.dtype.split(",")
        draw([[panel(rows, name, dtype) for dtype in dtypes] for name in options.operation.split(",")], options.picture)
    except (OSError, ValueError) as error:
        parser.error(str(error))


if __name__ == "__main__":
    main()
