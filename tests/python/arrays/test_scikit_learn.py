"""scikit-learn's own check of an array library, in a process that has SCIPY_ARRAY_API from its start."""

import importlib.util

import pytest

from python_helpers import finish, start_python

CHECK = """
import inspect
import sys
import types

import linalgd
from sklearn import preprocessing
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.utils.estimator_checks import check_array_api_input

estimators = [PCA(n_components=2), Ridge(solver="svd"), LinearDiscriminantAnalysis(), LogisticRegression()]
estimators += [getattr(preprocessing, f"{kind}Scaler")() for kind in ("Standard", "MinMax", "MaxAbs")]
namespace = "linalgd.array_api"
if "X_ns_and_device" in inspect.signature(check_array_api_input).parameters:  # From release 1.10.
    namespace = types.SimpleNamespace(xp=namespace, device=None)


def check(estimator, dtype):
    name = type(estimator).__name__
    print(name, dtype, file=sys.stderr)
    compares = dtype == "float64" and name != "LinearDiscriminantAnalysis"  # It keeps singular vectors, of any sign.
    check_array_api_input(name, estimator, namespace, dtype_name=dtype, check_values=compares)
    print(name)


check(estimators[0], "float64")  # On the default device, which LINALGD_SERVER names.
with linalgd.connect(device=sys.argv[1]):
    for estimator in estimators:
        for dtype in ("float32", "float64"):
            check(estimator, dtype)
"""


def test_estimators_pass_the_check_of_array_api_input(daemon, device, monkeypatch):
    if not importlib.util.find_spec("sklearn"):  # Importing it here as well would take a second.
        pytest.skip("scikit-learn is not installed")
    monkeypatch.setenv("SCIPY_ARRAY_API", "1")
    monkeypatch.setenv("LINALGD_SERVER", daemon.address)
    output, _ = finish(start_python("-c", CHECK, device))
    assert len(output.split()) == 15
