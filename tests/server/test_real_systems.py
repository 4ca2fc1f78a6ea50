"""Systems from combustion chemistry (Ginkgo's examples) and from the SuiteSparse Matrix Collection."""

import numpy as np
import pytest
import scipy.io
from numpy.testing import assert_array_equal

import residuals
from stock_client import array, random

REGULAR = [
    *("1138_bus", "LFAT5", "bcsstk01", "bcsstk03", "bfwa62", "cage5", "fs_183_1", "impcol_a", "mhd1280b", "olm500"),
    *("orsirr_1", "rajat19", "tumorAntiAngiogenesis_2", "west0067", "west0479", "young1c"),
]
SINGULAR = ["Ragusa16", "gent113"]
RECTANGULAR = ["ash219", "lp_afiro"]


def read_matrix(folder, name):
    a = scipy.io.mmread(str(folder / "matrices" / f"{name}.mtx")).toarray()
    return a.astype(np.result_type(a, np.float64))


@pytest.mark.parametrize("name", ["lidryer", "drm19", "gri30", "isooctane"])
def test_combustion(real_data, la, device, name, record_property):
    a, b = (np.load(real_data / "combustion" / f"{name}_{part}.npy") for part in "Ab")
    reply = la.call("Solve", a=a, b=b)
    assert_array_equal(array(reply.info), np.zeros(len(a)))
    worst = float(np.max(np.linalg.norm(b - a @ array(reply.x), axis=1) / np.linalg.norm(b, axis=1)))
    record_property(f"|b - Ax| / |b| on the {device}", worst)
    assert worst < 1e-13


@pytest.mark.parametrize("name", REGULAR)
def test_regular_matrix_is_solved(real_data, la, device, name, record_property):
    a = read_matrix(real_data, name)
    b = a @ random((len(a), 2), a.dtype)
    factors = la.call("LuFactor", a=a, options={"keep": True})
    for reply in (la.call("Solve", a=a, b=b), la.call("LuSolve", lu=factors.lu, pivots=factors.pivots, b=b)):
        assert array(reply.info) == 0
        ratio = residuals.solve_ratio(a, array(reply.x), b)
        record_property(f"residual ratio of a solve on the {device}", ratio)
        assert ratio < residuals.limit(len(a))


@pytest.mark.parametrize("name", SINGULAR)
def test_singular_matrix_is_flagged(real_data, la, name):
    a = read_matrix(real_data, name)
    reply = la.call("Solve", a=a, b=np.ones(len(a)))
    assert 0 < array(reply.info) <= len(a)
    assert np.isnan(array(reply.x)).all()


@pytest.mark.parametrize("name", REGULAR + SINGULAR + RECTANGULAR)
def test_matrix_is_factored(real_data, la, device, name, record_property):
    a = read_matrix(real_data, name)
    reply = la.call("LuFactor", a=a)
    zeros = np.flatnonzero(np.diag(array(reply.lu)) == 0)
    assert array(reply.info) == (zeros[0] + 1 if len(zeros) else 0)
    ratio = residuals.factor_ratio(a, array(reply.lu), array(reply.pivots))
    record_property(f"residual ratio of factors on the {device}", ratio)
    assert ratio < residuals.limit(max(a.shape))
