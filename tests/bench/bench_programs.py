"""Runs linalg-bench and its scripts."""

import subprocess
import sys
from pathlib import Path

SCRIPTS = Path(__file__).parents[2] / "core/bench"
DTYPES = ["float32", "float64", "complex64", "complex128"]


def run(*command):
    return subprocess.run(command, capture_output=True, text=True, check=False)


def run_script(name, *arguments):
    return run(sys.executable, "-B", SCRIPTS / name, *arguments)


def table_of(rows):
    """A GPU's CSV in which we took 1 ms. Each row gives the operation, n, the vendor's time and the check."""
    header = "operation,n,vendor_ms,check,ms,floor_share,dtype,device,threads,rhs,variant,vendor_call\n"
    return header + "".join(f"{row},1,0.625,float64,gpu,,,,call\n" for row in rows)
