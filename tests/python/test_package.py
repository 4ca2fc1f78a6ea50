"""What the package carries, and what the documentation says of it."""

import ast
import os
import re
import subprocess
import sys
from pathlib import Path

import linalgd
import pytest

from linalgd_process import PATIENCE_SECONDS
from python_helpers import finish, start_python

ROOT = Path(__file__).parents[2]


def test_its_stubs_are_up_to_date(tmp_path):
    """If not, build the target `generate`."""
    finish(start_python(ROOT / "client/python/write_stubs.py", tmp_path / "signatures.pyi"))
    carried = Path(linalgd.__file__).parent / "_program/signatures.pyi"
    assert ast.dump(ast.parse(carried.read_text())) == ast.dump(ast.parse((tmp_path / "signatures.pyi").read_text()))


def test_the_array_reference_is_up_to_date(tmp_path):
    """If not, build the target `generate`."""
    finish(start_python(ROOT / "client/python/write_reference.py", tmp_path / "reference.md"))
    assert (ROOT / "docs/array-reference.md").read_text() == (tmp_path / "reference.md").read_text()


def test_it_needs_neither_grpcio_nor_protobuf(daemon):
    script = "import sys, linalgd; linalgd.connect(sys.argv[1]).add(1, 2); print(*sys.modules)"
    assert not {"grpc", "google.protobuf"} & set(finish(start_python("-c", script, daemon.address))[0].split())


def examples(page, language, address):
    blocks = re.findall(rf"^```{language}\n(.*?)^```", (ROOT / page).read_text(), re.MULTILINE | re.DOTALL)
    assert blocks
    return [re.sub(r"(127\.0\.0\.1|gpu\d):50051", address, block) for block in blocks]


@pytest.mark.parametrize(
    "page", ["README.md", "docs/python-client.md", "docs/arrays.md", "docs/fusion.md", "docs/decompositions.md"]
)
def test_the_python_examples_run(daemon, tmp_path, page):
    blocks = examples(page, "python", daemon.address)
    if any("dask" in block for block in blocks):
        pytest.importorskip("dask.array")
    finish(start_python("-W", "error::RuntimeWarning", "-c", "\n".join(blocks), cwd=tmp_path))


def test_the_commands_examples_run(daemon, tmp_path):
    script = "\n".join(examples("docs/command.md", "sh", daemon.address))
    prelude = f'linalg() {{ "{sys.executable}" -B -m linalgd "$@"; }}; python3() {{ "{sys.executable}" "$@"; }}\n'
    paths = os.pathsep.join(map(os.path.abspath, sys.path))
    env = os.environ | {"LINALGD_SERVER": daemon.address, "PYTHONPATH": paths}
    subprocess.run(["bash", "-ec", prelude + script], cwd=tmp_path, env=env, check=True, timeout=PATIENCE_SECONDS)
