"""The RPCs of solvers.proto, and Astype, with each of their fields. The conformance suite covers their kernels."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import residuals
from stock_client import COLUMN_MAJOR, TRANSPOSES, array, every_dtype, random, tensor

ITEMS = 3
every_order = pytest.mark.parametrize("n", [5, 70])
every_triangle = pytest.mark.parametrize("triangle", [None, "TRIANGLE_LOWER", "TRIANGLE_UPPER"])
adjoint = TRANSPOSES["TRANSPOSE_CONJUGATE_TRANSPOSE"]

# The matrix operand, whether there is a b, and the results before `info`.
METHODS = {
    "Cholesky": ("a", False, ["c"]),
    "CholeskySolve": ("c", True, ["x"]),
    "PositiveSolve": ("a", True, ["x"]),
    "TriangularSolve": ("a", True, ["x"]),
    "Inverse": ("a", False, ["x"]),
    "Slogdet": ("a", False, ["sign", "logabsdet"]),
    "Det": ("a", False, ["det"]),
    "LeastSquares": ("a", True, ["x"]),
    "SolveWithReport": ("a", True, ["x"]),
    "PositiveSolveWithReport": ("a", True, ["x"]),
}
every_method = pytest.mark.parametrize("method", METHODS)


def call(la, method, a, b, **options):
    name, has_b, _ = METHODS[method]
    return la.call(method, **{name: a}, **({"b": b} if has_b else {}), options=options)


def dominant(n, dtype):
    return random((ITEMS, n, n), dtype) + 2 * n * np.eye(n, dtype=dtype)


def positive(n, dtype):
    a = dominant(n, dtype)
    return a + adjoint(a)


def masked(a, triangle, rest):
    lower = np.tri(a.shape[-1], dtype=bool)
    return np.where(lower.T if triangle == "TRIANGLE_UPPER" else lower, a, a.dtype.type(rest))


def assert_solves(reply, a, b):
    assert_array_equal(array(reply.info), [0] * ITEMS)
    assert array(reply.x).dtype == a.dtype
    assert residuals.solve_ratio(a, array(reply.x), b) < residuals.limit(a.shape[-1])


def assert_near(message, expected, dtype, epsilons):
    actual = array(message)
    assert (actual.dtype, actual.shape) == (dtype, expected.shape)
    assert_allclose(actual, expected, rtol=0, atol=epsilons * np.finfo(dtype).eps * np.abs(expected).max())


@every_dtype
@every_order
@every_triangle
def test_cholesky_and_its_solves(la, dtype, n, triangle):
    a, b = positive(n, dtype), random((ITEMS, n, 2), dtype)
    stored = masked(a, triangle, np.nan)
    lower = np.linalg.cholesky(a)
    c = la.call("Cholesky", a=stored, triangle=triangle).c
    assert_near(c, adjoint(lower) if triangle == "TRIANGLE_UPPER" else lower, dtype, 32)
    assert_solves(la.call("CholeskySolve", c=masked(array(c), triangle, np.nan), b=b, triangle=triangle), a, b)
    for method in ("PositiveSolve", "PositiveSolveWithReport"):
        assert_solves(la.call(method, a=stored, b=b, triangle=triangle), a, b)


@every_dtype
@every_triangle
def test_triangular_solve(la, dtype, triangle):
    a, b = dominant(5, dtype), random((ITEMS, 5, 2), dtype)
    fields = {"a": masked(a, triangle, np.nan), "b": b, "triangle": triangle}
    t = masked(a, triangle, 0)
    unit = np.where(np.eye(5), t.dtype.type(1), t)
    for trans, op in TRANSPOSES.items():
        assert_solves(la.call("TriangularSolve", **fields, trans=trans), op(t), b)
        assert_solves(la.call("TriangularSolve", **fields, trans=trans, unit_diagonal=True), op(unit), b)


@every_dtype
@every_order
def test_inverse_and_determinants(la, dtype, n):
    a = (dominant(n, dtype) / (2 * n))[:, ::-1]
    wide = a.astype(np.result_type(a, np.float64))
    assert_near(la.call("Inverse", a=a).x, np.linalg.inv(wide), dtype, 32)
    assert_near(la.call("Det", a=a).det, np.linalg.det(wide), dtype, 8 * n)
    reply = la.call("Slogdet", a=16 * a)
    sign, logabsdet = np.linalg.slogdet(16 * wide)
    assert_near(reply.sign, sign, dtype, 8 * n)
    assert_near(reply.logabsdet, logabsdet, a.real.dtype, 32)


@every_dtype
@pytest.mark.parametrize(("m", "n"), [(12, 4), (150, 40), (4, 12)])
def test_least_squares(la, dtype, m, n):
    a, b = random((ITEMS, m, n), dtype), random((ITEMS, m, 2), dtype)
    reply = la.call("LeastSquares", a=a, b=b)
    assert_array_equal(array(reply.info), [0] * ITEMS)
    assert_near(reply.x, np.linalg.pinv(a.astype(np.result_type(a, np.float64))) @ b, dtype, 128)


def test_min_norm_solves_what_is_rank_deficient(la):
    system = {"a": np.array([[1.0, 2], [2, 4], [2, 4]]), "b": np.array([5.0, 10, 10])}
    assert array(la.call("LeastSquares", **system).info) == 2
    assert_near(la.call("LeastSquares", **system, min_norm=True).x, np.array([1.0, 2]), np.float64, 16)


def test_absent_tolerance_is_not_zero(la):
    a = np.array([[[1, 1], [0, angle]] for angle in (1e-20, 1e-6, 1)])

    def info(**fields):
        return array(la.call("LeastSquares", a=a, b=np.ones(2), **fields).info).tolist()

    assert [info(tolerance=0), info(), info(tolerance=1e-3)] == [[0, 0, 0], [2, 0, 0], [2, 2, 0]]


@every_dtype
@every_order
def test_reports(la, dtype, n):
    general, definite, b = random((ITEMS, n, n), dtype), positive(n, dtype), random((ITEMS, n, 2), dtype)
    cases = [(op(general), la.call("SolveWithReport", a=general, b=b, trans=t)) for t, op in TRANSPOSES.items()]
    for a, reply in [*cases, (definite, la.call("PositiveSolveWithReport", a=definite, b=b))]:
        assert_solves(reply, a, b)
        error, rcond = array(reply.backward_error), array(reply.rcond)
        assert error.dtype == rcond.dtype == np.float64
        assert ((error >= 0) & (error < 16 * np.finfo(dtype).eps)).all()
        ratio = rcond * np.linalg.cond(a.astype(complex), 1).real
        assert ((ratio > 0.9) & (ratio < 10)).all()
        exact = np.linalg.solve(a.astype(complex), b.astype(complex))
        worst = (abs(array(reply.x) - exact).max(-2) / abs(exact).max(-2)).max(-1)
        assert (worst <= array(reply.error_bound)).all()


@every_method
def test_bad_items_are_flagged_and_the_call_succeeds(la, method):
    a = np.array([np.diag([1, corner]) for corner in (1, 0, np.nan, -1)], float)
    indefinite = 2 if method == "Cholesky" or method.startswith("Positive") else 0
    reply = call(la, method, a, np.ones(2))
    assert_array_equal(array(reply.info), [0, 2, -1, indefinite])
    for name in METHODS[method][2]:
        good, singular, not_finite, _ = array(getattr(reply, name))
        assert np.isfinite(good).all()
        assert_array_equal(singular, {"det": 0, "sign": 0, "logabsdet": -np.inf}.get(name, np.nan))
        assert_array_equal(not_finite, np.nan)
    if method.endswith("Report"):
        assert_array_equal(array(reply.backward_error)[:3], [0, np.nan, np.nan])
        assert_allclose(array(reply.rcond)[:2], [1, 0])
        assert_allclose(array(reply.error_bound)[:3], [0, np.inf, np.nan], atol=1e-15)
    assert not call(la, method, a, np.ones(2), omit_info=True).HasField("info")


@every_method
def test_results_are_kept_in_either_layout_but_reports_come_back(la, method):
    a, b = positive(4, "complex64"), random((ITEMS, 4, 2), "complex64")
    plain = call(la, method, a, b)
    operands = la.put(a), la.put(b)
    for layout in ({}, COLUMN_MAJOR):
        kept = call(la, method, *operands, keep=True, **layout)
        for field, message in kept.ListFields():
            if field.name != "execution":
                expected = array(getattr(plain, field.name))
                actual = la.get(message) if field.name in METHODS[method][2] else array(message)
                assert actual.dtype == expected.dtype
                assert_allclose(actual, expected, rtol=1e-5, atol=1e-6)
    assert len(la.handles()) == 2 + 2 * len(METHODS[method][2])


def test_results_of_other_types_come_back_as_values(la):
    a = {"dtype": "DTYPE_COMPLEX64", "shape": [2, 2], "values": [0, 0, 0, 2, 1, 0, 0, 0]}
    b = {"dtype": "DTYPE_COMPLEX64", "shape": [2], "values": [0, 2, 3, 0]}
    solved, logged = la.call("SolveWithReport", a=a, b=b), la.call("Slogdet", a=a)
    for message, dtype, values in [
        (solved.x, "complex64", [3, 0, 1, 0]),
        (solved.info, "int32", [0]),
        (solved.backward_error, "float64", [0]),
        (solved.rcond, "float64", [0.5]),
        (logged.sign, "complex64", [0, -1]),
        (logged.logabsdet, "float32", [np.log(2)]),
        (la.call("Astype", a={"values": [0.1]}, dtype="DTYPE_FLOAT16").a, "float16", [np.float16(0.1)]),
        (la.call("Astype", a={"values": [3]}, dtype="DTYPE_COMPLEX64").a, "complex64", [3, 0]),
    ]:
        assert message.dtype == tensor(np.zeros((), dtype)).dtype
        assert_allclose(list(message.values), values, rtol=1e-6)


@pytest.mark.parametrize(
    ("source", "target"),
    [
        ("float64", "float16"),
        ("float16", "float32"),
        ("float32", "complex128"),
        ("complex128", "complex64"),
        ("int32", "int64"),
        ("int64", "float32"),
        ("float64", "float64"),
    ],
)
def test_astype(la, source, target):
    for shape in [(), (7,), (2, 3, 4, 5)]:
        a = np.asarray(1000 * random(shape, np.result_type(source, "float64")), source)
        assert la.call("Astype", a=a, dtype=f"DTYPE_{target.upper()}").a == tensor(a.astype(target))


def test_a_converted_result_is_stored_and_counted_in_its_own_type(la):
    a = np.arange(1200, dtype="float16").reshape(30, 40)
    wide = a.astype("complex128")

    def run(*outputs, **fields):
        step = {"name": "s", "astype": {"a": a, "dtype": "DTYPE_COMPLEX128"}}
        return la.call("Run", program={"steps": [step], "outputs": [{"ref": "s.a"} | o for o in outputs]}, **fields)

    keep = {"keep": {"idle_expiry_seconds": 0}, **COLUMN_MAJOR}
    cost = run({}, keep, dry_run=True).cost
    assert (cost.reply_bytes, cost.resident_bytes) == (wide.nbytes, wide.nbytes)
    narrow_target, target = (la.call("Allocate", dtype=tensor(x).dtype, shape=a.shape).tensor for x in (a, wide))
    with la.refusal("INVALID_ARGUMENT", "UNSUPPORTED_DTYPE", "must be complex128, but is float16"):
        run({"write": {"handle": narrow_target.handle}})
    kept = run(keep, {"write": {"handle": target.handle}}).outputs[0].tensor
    for resident in (kept, target):
        assert tensor(la.get(resident)) == tensor(wide)


def test_a_program_may_change_its_precision_and_keep_a_report(la):
    a = positive(4, "float64")
    program = {
        "steps": [
            {"name": "low", "astype": {"a": a, "dtype": "DTYPE_FLOAT32"}},
            {"name": "s", "positive_solve_with_report": {"a": {"ref": "low.a"}, "b": np.ones(4, "float32")}},
            {"name": "high", "astype": {"a": {"ref": "s.x"}, "dtype": "DTYPE_FLOAT64"}},
        ],
        "outputs": [{"ref": "high.a"}, {"ref": "s.rcond", "keep": {"idle_expiry_seconds": 0}}],
    }
    reply = la.call("Run", program=program)
    x, rcond = (output.tensor for output in reply.outputs)
    assert_allclose(array(x), np.linalg.inv(a).sum(axis=-1), rtol=1e-5)
    assert_allclose(la.get(rcond), 1 / np.linalg.cond(a, 1), rtol=0.5)
    assert [info.name for info in reply.infos] == ["s.info"]
