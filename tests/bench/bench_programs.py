"""Runs linalg-bench and its scripts."""

import subprocess
import sys
from pathlib import Path

SCRIPTS = Path(__file__).parents[2] / "core/bench"


def run(*command):
    return subprocess.run(command, capture_output=True, text=True, check=False)


def run_script(name, *arguments):
    return run(sys.executable, "-B", SCRIPTS / name, *arguments)
