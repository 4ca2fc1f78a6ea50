import csv

import pytest

from bench_programs import run


@pytest.fixture
def bench(binary):
    return binary.with_name("linalg-bench")


@pytest.fixture
def measure(bench):
    """Gives measure(flags), the rows of a run that must succeed with every routine of the vendor's that it tries."""

    def rows(flags):
        result = run(bench, "--csv", "--repeats=2", "--seed=1", *flags.split())
        assert result.returncode == 0, result.stdout + result.stderr
        assert "left out" not in result.stderr
        return list(csv.DictReader(result.stdout.splitlines()))

    return rows
