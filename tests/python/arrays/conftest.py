import traceback

import numpy as np
import pytest

pytest.register_assert_rewrite("array_helpers")


@pytest.fixture(autouse=True)
def quiet_numpy():
    """The expected values overflow and divide by zero on purpose."""
    with np.errstate(all="ignore"):
        yield


def pytest_exception_interact(node, call):
    """Drops a failed test's arrays once it is reported. Otherwise `la` would wait in vain for them to go."""
    if not node.config.getoption("usepdb"):
        traceback.clear_frames(call.excinfo.tb)
        for frame, _ in traceback.walk_tb(call.excinfo.tb):
            _ = frame.f_locals  # Before Python 3.13 this is a copy, which reading brings up to date.
