"""Runs the wire benchmark on small sizes. Whether its targets are met is no concern here."""

import json
import math
import os
import re
import subprocess
import sys
from pathlib import Path

COMPARE = Path(__file__).parents[2] / "client/bench/compare.py"


def test_it_measures_and_its_status_follows_its_targets(binary, tmp_path):
    measures = ["solve", "python", "transfer", "put_and_get", "small_calls", "one_thread", "growth", "examples"]
    flags = ["--no-peers", "--mib=8", "--repeats=1", f"--build={binary.parents[1]}", f"--json={tmp_path}/report.json"]
    run = subprocess.run(
        [sys.executable, "-B", COMPARE, *flags, "--measures", *measures], capture_output=True, text=True, check=False
    )
    assert run.returncode == (3 if "MISSED" in run.stdout else 0), run.stderr
    report = json.loads((tmp_path / "report.json").read_text())
    assert list(report) == ["machine", *measures]
    assert all(0 < figure < math.inf for name in measures for figure in report[name]["figures"].values())


def test_the_decompositions_are_timed_and_checked(binary):
    env = os.environ | {"LINALGD_BINARY": str(binary), "PYTHONPATH": str(binary.parents[1] / "site")}
    command = [sys.executable, "-B", COMPARE.with_name("decompositions.py"), "--sizes", "3", "17", "--seconds=0.001"]
    printed = subprocess.check_output([*command, "--repeats=1"], env=env, text=True)
    assert re.search(r"^svd_wide +complex128( +[\d.]+){3} at n = ", printed, re.MULTILINE)
