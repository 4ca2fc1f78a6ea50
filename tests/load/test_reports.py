"""The table, JSON, CSV and HTML tell the same story."""

import csv
import html
import json
import re
from xml.etree import ElementTree

import grpc
import pytest
from load_process import BRIEFLY

MIX = "--mix op=gemm --mix op=solve --concurrency 1,2,4 --count 20 --warmup 0"


def test_csv_has_the_figures_of_json(load, tmp_path):
    report = load.report(f"{MIX} --csv out.csv")
    rows = list(csv.DictReader((tmp_path / "out.csv").read_text().splitlines()))
    assert [row.pop("workload") for row in rows] == 3 * ["mix", *(w["name"] for w in report["workloads"])]
    expected = [step | part for step in report["steps"] for part in [{}, *step["workloads"]]]
    for row, figures in zip(rows, expected, strict=True):
        numbers = {name: value for name, value in figures.items() if name not in ("workloads", "errors_by_code")}
        assert {name: float(cell) if cell else None for name, cell in row.items()} == numbers


def test_the_daemons_times_are_means_for_a_call(load, proxy, tmp_path):
    def set_times(_, reply, __):
        reply.execution.queue_seconds, reply.execution.copy_seconds, reply.execution.compute_seconds = 2e-6, 3e-3, 4

    table = load.run(f"{BRIEFLY} --json out.json", proxy(set_times)).stdout
    (step,) = json.loads((tmp_path / "out.json").read_text())["steps"]
    assert [step[f"{part}_seconds"] for part in ("queue", "copy", "compute")] == pytest.approx([2e-6, 3e-3, 4])
    assert re.search(r"queue +copy +compute +errors\n2 callers .* 2 us +3 ms +4 s +0\n", table)
    quantiles = [step[f"{name}_seconds"] for name in ("p50", "p90", "p99", "p999", "max")]
    assert quantiles == sorted(quantiles)


def test_the_page_is_self_contained_and_plots_every_step(load):
    done = load.run(f"{MIX} --html -")
    page = done.stdout
    assert "Passed." in page
    assert not re.search(r"<script|<link|src=|href=|url\(|@import", page)
    rows = re.findall(r"<tr.*</tr>", page)
    assert len(rows) == 1 + 3 * 3
    for row in rows:
        assert " ".join(html.unescape(re.sub("<.*?>", " ", row)).split()) in " ".join(done.stderr.split())

    charts = [ElementTree.fromstring(svg) for svg in re.findall(r"<svg.*?</svg>", page, re.DOTALL)]
    assert charts
    for chart in charts:
        width, height = map(float, chart.get("viewBox").split()[2:])
        dots = list(chart.iter("circle"))
        assert len(dots) == 3 * 3
        assert all(0 < float(dot.get("cx")) < width and 0 < float(dot.get("cy")) < height for dot in dots)


def test_a_daemons_text_is_neither_markup_nor_a_terminal_command(load, proxy, tmp_path):
    def fail(number, _, context):
        if number > 0:
            context.abort(grpc.StatusCode.DATA_LOSS, "<b>\x1b[2J")

    done = load.run(f"{BRIEFLY} --html out.html", proxy(fail), status=3)
    assert re.search(r"10 x DATA_LOSS, such as: .*<b>\?\[2J", done.stdout)
    page = (tmp_path / "out.html").read_text()
    assert "&lt;b&gt;" in page
    assert "<b>" not in page
    assert "Passed." not in page


def test_a_path_that_cannot_be_written_stops_it_before_any_call(load, proxy):
    seen = []
    done = load.run("--csv missing/out.csv", proxy(lambda number, *_: seen.append(number)), status=1)
    assert "missing/out.csv" in done.stderr
    assert seen == []
