"""The ways to call a decomposition, and its errors."""

import asyncio
import pickle
from types import SimpleNamespace

import linalgd
import numpy as np
import pytest
from linalgd._program.failures import _failure_of
from numpy.testing import assert_array_equal

from python_helpers import assert_close, positive_definite

EYE, UPPER, WIDE = np.eye(2), np.array([[2.0, 1], [0, 2]]), np.ones((2, 3))
# Each takes a client or a program, and a batch of positive definite matrices.
CALLS = {
    "eigh": lambda la, a, **more: la.eigh(a, **more),
    "eigvalsh": lambda la, a, **more: la.eigvalsh(a, b=np.diag([1.0, 2, 3]), **more),
    "eig": lambda la, a, **more: la.eig(a, **more),
    "eigvals": lambda la, a, **more: la.eigvals(a, **more),
    "svd": lambda la, a, **more: la.svd(a, **more),
    "svd without vectors": lambda la, a, **more: la.svd(a, compute_uv=False, **more),
    "svdvals": lambda la, a, **more: la.svdvals(a, **more),
    "qr": lambda la, a, **more: la.qr(a, **more),
    "qr r": lambda la, a, **more: la.qr(a, "r", **more),
    "qr raw": lambda la, a, **more: la.qr(a, "raw", **more),
    "pinv": lambda la, a, **more: la.pinv(a, **more),
    "matrix_rank": lambda la, a, **more: la.matrix_rank(a, **more),
    "cond": lambda la, a, **more: la.cond(a, 1, **more),
    "expm": lambda la, a, **more: la.expm(a, **more),
    "solve_banded": lambda la, a, **more: la.solve_banded((1, 1), a, np.ones(3), **more),
    "matrix_power": lambda la, a, **more: la.matrix_power(a, -2, **more),
    "lstsq": lambda la, a, **more: la.lstsq(a, np.ones(3), min_norm=True, **more),
}


@pytest.fixture
def a(random):
    return positive_definite(random, (4, 25, 3, 3), "c16") / 64


def parts(result):
    return list(result) if isinstance(result, tuple) else [result]


def assert_same(result, expected):
    assert type(result) is type(expected) or not isinstance(expected, tuple)
    for part, wanted in zip(parts(result), parts(expected), strict=True):
        assert_close(np.asarray(part, float if wanted.dtype.kind == "i" else None), wanted + 0.0)


@pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)
def test_every_way_of_calling_gives_the_same(la, chunked, a, call):
    expected = call(la, a)
    assert_same(call(chunked, a), expected)
    for client in (la, chunked):
        kept = call(client, client.put(a), keep=True)
        assert all(isinstance(part, linalgd.Resident) for part in parts(kept))
        assert_same(kept, expected)
    with chunked.program() as p:
        values = call(p, p.add(a, 0))
        fetched, kept = p.fetch(values), p.keep(values)
    assert_same(fetched, expected)
    assert_same(kept, expected)

    outs = [np.zeros_like(part, order="F") for part in parts(expected)]
    *results, info = call(chunked, a, out=tuple(outs) if len(outs) > 1 else outs[0], return_info=True)
    assert all(result is out for result, out in zip(results, outs, strict=True))
    assert_same(tuple(outs), tuple(parts(expected)))
    assert_array_equal(info, np.zeros((4, 25), np.int32))


def test_an_item_larger_than_a_chunk(la, chunked, random):
    a = random.standard_normal((2, 60, 40))
    for name in ("svd", "qr r", "qr raw"):
        assert_same(CALLS[name](chunked, a), CALLS[name](la, a))


def test_a_batch_spreads_over_daemons(la, start_daemon, a):
    with linalgd.connect([start_daemon().address for _ in range(2)], chunk_bytes=512) as pool, pool.program() as p:
        factors, r = p.fetch(p.svd(a)), p.fetch(p.qr(a, "r"))
    assert len(p.report.chunks) == 2
    assert_same(factors, la.svd(a))
    assert_same(r, la.qr(a, "r"))


def test_later_steps_take_the_results(la, a):
    with la.program() as p:
        factors = p.svd(a)
        back = p.fetch(p.matmul(p.dgmm(factors.U, p.astype(factors.S, a.dtype)), factors.Vh))
    assert_close(back, a)


def test_asyncio(la, daemon, device, a):
    async def main():
        async with linalgd.aio.connect(daemon.address, device=device) as client:
            return await asyncio.gather(*(call(client, a) for call in CALLS.values()))

    for result, call in zip(asyncio.run(main()), CALLS.values(), strict=True):
        assert_same(result, call(la, a))


@pytest.mark.parametrize("name", sorted(CALLS.keys() - {"matrix_power", "lstsq"}))
def test_nan_raises_an_error_that_names_the_item(la, chunked, a, name):
    expected = CALLS[name](la, a)
    a[2, 17, 1, 1] = np.nan
    message = rf"^{name.split()[0]}: NaN or Inf in 1 of 100 items \(\[2, 17\]\)$"
    with pytest.raises(linalgd.NotFiniteError, match=message) as caught:
        CALLS[name](chunked, a)
    error = pickle.loads(pickle.dumps(caught.value))
    assert isinstance(error, np.linalg.LinAlgError)
    assert (error.reason, error.info[2, 17], np.count_nonzero(error.info)) == ("NOT_FINITE", -1, 1)
    assert_same(*(tuple(part[:2] for part in parts(result)) for result in (error.result, expected)))
    with pytest.raises(linalgd.NotFiniteError, match=message), la.program() as p:
        CALLS[name](p, a)


def test_as_in_numpy_a_power_of_nan_is_no_error(la):
    assert np.isnan([la.matrix_power([[np.nan]], power) for power in (-1, 2)]).all()


FAILURES = {
    r"eigh: 1 of 2 items \(1\) .* the leading 2 x 2 block of b is not positive definite": (
        lambda la: la.eigh(EYE, b=[EYE, np.diag([1, -1])]),
        "NOT_POSITIVE_DEFINITE",
    ),
    r"expm: 1 of 2 items \(1\) .* overflows": (lambda la: la.expm([EYE, 1000 * EYE]), "OVERFLOW"),
    r"matrix_power: the matrix is singular": (lambda la: la.matrix_power(np.ones((2, 2)), -1), "SINGULAR"),
    r"solve_banded: 1 of 2 items \(0\) is singular; NaN or Inf in 1 of 2 items \(1\)": (
        lambda la: la.solve_banded((0, 0), [[[1, 0]], [[1, np.inf]]], [1, 1]),
        "SINGULAR",
    ),
    "lstsq: the matrix .* the rows up to row 1 are": (lambda la: la.lstsq(WIDE, [1, 1]), "RANK_DEFICIENT"),
}


@pytest.mark.parametrize("text", FAILURES)
def test_a_failed_item_is_explained(la, text):
    call, reason = FAILURES[text]
    with pytest.raises(linalgd.SingularError, match=text) as caught:
        call(la)
    assert caught.value.reason == reason


@pytest.mark.parametrize("operation", ["eig", "least_squares"])
def test_an_iteration_that_gives_up_raises(operation):
    """No matrix is known to make one do so."""
    step = SimpleNamespace(label="f", operation=operation, order=3)
    error = _failure_of(step, [np.int32([0, -2])])
    assert isinstance(error, linalgd.ConvergenceError)
    assert (str(error), error.info.tolist()) == ("f: no convergence for 1 of 2 items (1)", [0, -2])


REFUSALS = {
    'eigh: .* a holds a matrix that is upper triangular; .* UPLO="L" or UPLO="U"$': lambda la: la.eigh([EYE, UPPER]),
    "eigvalsh: .* b holds a matrix that is upper triangular; .* UPLO": lambda la: la.eigvalsh(EYE, b=UPPER),
    "pinv: with hermitian, the lower triangle is read": lambda la: la.pinv(UPPER, hermitian=True),
    "matrix_rank: with hermitian": lambda la: la.matrix_rank(UPPER, hermitian=True),
    "UPLO must be one of": lambda la: la.eigh(EYE, "lower"),
    "pass a second matrix as b=b": lambda la: la.eigh(EYE, EYE),
    "mode must be one of": lambda la: la.qr(EYE, "economic"),
    "p must be one of": lambda la: la.cond(EYE, "nuc"),
    "`rtol` and `rcond` can't": lambda la: la.pinv(EYE, 0.1, rtol=0.1),
    "`tol` and `rtol` can't": lambda la: la.matrix_rank(EYE, 0.1, rtol=0.1),
    "rcond must be one number for the whole batch": lambda la: la.pinv([EYE, EYE], [0.1, 0.2]),
    "tol must be a number from 0": lambda la: la.matrix_rank(EYE, -1),
    "n must be an integer": lambda la: la.matrix_power(EYE, 1.5),
    r"the pair of integers \(l, u\)": lambda la: la.solve_banded(1, EYE, [1, 1]),
    r"ab needs lower \+ upper \+ 1 rows": lambda la: la.solve_banded((1, 1), EYE, [1, 1]),
    "cannot hold a result of type complex128": lambda la: la.eigvals(EYE, out=np.empty(2)),
}


@pytest.mark.parametrize("text", REFUSALS)
def test_a_bad_argument_names_the_cause(la, text):
    with pytest.raises(linalgd.ArgumentError, match=text):
        REFUSALS[text](la)


def test_a_named_triangle_is_taken_at_its_word(la):
    assert la.eigvalsh(UPPER, "L").tolist() == [2, 2]


def test_shapes_raise_numpys_error(la):
    cases = [(call, np.ones(3)) for name, call in CALLS.items() if name not in ("matrix_rank", "solve_banded")]
    cases += [(CALLS[name], WIDE) for name in ("eigh", "eig", "expm", "matrix_power", "cond")]
    cases += [(CALLS["cond"], np.ones((0, 0))), (lambda la, a: la.svd(a, hermitian=True), WIDE)]
    for call, a in cases:
        with pytest.raises(linalgd.MatrixShapeError):
            call(la, a)
