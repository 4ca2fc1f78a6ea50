import signal

import numpy as np
import pytest
from linalgd.cli.main import main

from python_helpers import A, B


@pytest.fixture
def linalg(daemon, tmp_path, monkeypatch, capsys):
    """Gives linalg(line, status), which runs in a folder that holds a.npy and b.npy, and gives what was printed."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("LINALGD_SERVER", daemon.address)
    monkeypatch.setattr(signal, "signal", lambda *_: None)
    np.save("a.npy", A)
    np.save("b.npy", B)

    def run(line, status=0):
        code = main(line.split())
        printed = capsys.readouterr()
        assert code == status, printed.err
        return printed

    return run
