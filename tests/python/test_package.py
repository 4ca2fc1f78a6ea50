"""What the package carries, and what the documentation says of it."""

import os
import re
import subprocess
import sys
from pathlib import Path

import linalgd
import pytest
from google.protobuf import descriptor_pb2

from linalgd_process import PATIENCE_SECONDS
from python_helpers import finish, start_python

ROOT = Path(__file__).parents[2]


def test_its_descriptors_are_those_of_the_protos(tmp_path):
    """If not, run the command in docs/architecture.md."""
    flags = [f"--proto_path={ROOT}/proto", "--include_imports", f"--descriptor_set_out={tmp_path}/fresh"]
    subprocess.run(["protoc", *flags, "linalg/v1/service.proto"], check=True)
    carried, fresh = Path(linalgd.__file__).with_name("messages.binpb"), tmp_path / "fresh"
    parse = descriptor_pb2.FileDescriptorSet.FromString
    assert parse(carried.read_bytes()) == parse(fresh.read_bytes())


def examples(page, language, address):
    blocks = re.findall(rf"^```{language}\n(.*?)^```", (ROOT / page).read_text(), re.MULTILINE | re.DOTALL)
    assert blocks
    return [re.sub(r"(127\.0\.0\.1|gpu\d):50051", address, block) for block in blocks]


@pytest.mark.parametrize("page", ["README.md", "docs/python-client.md"])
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
