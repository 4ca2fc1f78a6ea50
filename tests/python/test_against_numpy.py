"""NumPy and SciPy are the reference, over shapes, types, strides, byte orders, chunk sizes and residence."""

import contextlib

import linalgd
import numpy as np
import pytest
import scipy.linalg

from python_helpers import assert_close, invertible, normal, one_triangle, positive_definite

hypothesis = pytest.importorskip("hypothesis")
from hypothesis import strategies as st  # noqa: E402
from hypothesis.extra.numpy import basic_indices, mutually_broadcastable_shapes  # noqa: E402

DTYPES = st.sampled_from(["f4", "f8", "c8", "c16", "i4", "i8"])
SIZES = st.sampled_from([0, 1, 1, 2, 3, 5, 8, 17, 33])
TRANS = st.sampled_from("NTC")
LAYOUTS = {
    "dense": lambda a: a,
    "fortran": lambda a: np.array(a, order="F"),
    "transposed": lambda a: a.swapaxes(-1, -2).copy().swapaxes(-1, -2) if a.ndim > 1 else a,
    "reversed": lambda a: np.flip(np.flip(a).copy()),
    "padded": lambda a: np.repeat(a, 2, -1)[..., ::2] if a.ndim else a,
    "big-endian": lambda a: a.astype(a.dtype.newbyteorder(">")),
    "unaligned": lambda a: np.frombuffer(b"x" + a.tobytes(), a.dtype, offset=1).reshape(a.shape) if a.size else a,
}


def examples(test, count=120):
    relaxed = hypothesis.settings(
        max_examples=count, deadline=None, derandomize=True, suppress_health_check=list(hypothesis.HealthCheck)
    )
    return relaxed(hypothesis.given(data=st.data())(test))


def some_examples(test):
    """For operations whose operands take the same path as those of `solve`."""
    return examples(test, 40)


@pytest.fixture
def clients(daemon, device):
    with contextlib.ExitStack() as stack:
        yield [
            stack.enter_context(linalgd.connect(daemon.address, device=device, chunk_bytes=size))
            for size in (4 << 20, 4096, 400)
        ]


class Case:
    def __init__(self, data, clients):
        self.draw = data.draw
        self.la = self.draw(st.sampled_from(clients))
        self.random = np.random.default_rng(self.draw(st.integers(0, 999)))

    def batches(self, count):
        return self.draw(mutually_broadcastable_shapes(num_shapes=count, max_dims=3, min_side=0, max_side=3))[0]

    def array(self, shape, make=normal):
        return make(self.random, shape, self.draw(DTYPES))

    def system(self, shape, make):
        """Matrices of that shape, and right-hand sides."""
        first, second = self.batches(2)
        b_shape = self.draw(st.sampled_from([(*second, shape[0], self.draw(SIZES)), shape[:1]]))
        return self.array((*first, *shape), make), self.array(b_shape)

    def given(self, array):
        """The same elements, as a caller might hold them."""
        laid_out = LAYOUTS[self.draw(st.sampled_from(list(LAYOUTS)))](array)
        return self.la.put(laid_out) if self.draw(st.integers(0, 3)) == 3 else laid_out

    def call(self, operation, *arrays, **arguments):
        keep = self.draw(st.booleans())
        result = getattr(self.la, operation)(*map(self.given, arrays), **arguments, keep=keep)
        return tuple(map(np.asarray, result)) if isinstance(result, tuple) else np.asarray(result)


def promoted(*arrays):
    dtype = np.result_type(*(np.float64 if array.dtype.kind == "i" else array.dtype for array in arrays))
    return [array.astype(dtype) for array in arrays]


def op(matrix, trans):
    return {"N": matrix, "T": matrix.swapaxes(-1, -2), "C": matrix.conj().swapaxes(-1, -2)}[trans]


def numpy_solve(a, b):
    """NumPy 2's reading of b, in any release."""
    columns = b[:, None] if b.ndim == 1 else b
    batch = np.broadcast_shapes(a.shape[:-2], columns.shape[:-2])
    x = np.linalg.solve(*(np.broadcast_to(m, batch + m.shape[-2:]) for m in (a, columns)))
    return x[..., 0] if b.ndim == 1 else x


@examples
def test_matmul(clients, data):
    case = Case(data, clients)
    m, k, n = (case.draw(SIZES) for _ in range(3))
    first, second = case.batches(2)
    a = case.array(case.draw(st.sampled_from([(*first, m, k), (k,)])))
    b = case.array(case.draw(st.sampled_from([(*second, k, n), (k,)])))
    assert_close(case.call("matmul", a, b), np.matmul(*promoted(a, b)))


@examples
def test_gemm(clients, data):
    case = Case(data, clients)
    m, k, n = (case.draw(SIZES) for _ in range(3))
    a, b, c = (case.array(batch + core) for batch, core in zip(case.batches(3), [(m, k), (k, n), (m, n)], strict=True))
    alpha, beta = (case.draw(st.sampled_from([0, 1, -2.5, 1 + 2j])) for _ in range(2))
    trans_a, trans_b = case.draw(TRANS), case.draw(TRANS)
    actual = case.call(
        "gemm", op(a, trans_a), op(b, trans_b), c, alpha=alpha, beta=beta, trans_a=trans_a, trans_b=trans_b
    )
    a, b, c = promoted(a, b, c)
    assert_close(actual, alpha * (a @ b) + beta * c)


@examples
def test_gemv(clients, data):
    case = Case(data, clients)
    m, k, trans = case.draw(SIZES), case.draw(SIZES), case.draw(TRANS)
    a, x, y = (case.array(batch + core) for batch, core in zip(case.batches(3), [(m, k), (k,), (m,)], strict=True))
    actual = case.call("gemv", op(a, trans), x, y, alpha=2, beta=-1, trans=trans)
    a, x, y = promoted(a, x, y)
    assert_close(actual, 2 * (a @ x[..., None])[..., 0] - y)


@examples
def test_dgmm(clients, data):
    case = Case(data, clients)
    m, n, side = case.draw(SIZES), case.draw(SIZES), case.draw(st.sampled_from(["left", "right"]))
    first, second = case.batches(2)
    a, d = case.array((*first, m, n)), case.array((*second, m if side == "left" else n))
    assert_close(
        case.call("dgmm", a, d, side=side),
        np.multiply(*promoted(a, d[..., None] if side == "left" else d[..., None, :])),
    )


@examples
def test_add(clients, data):
    case = Case(data, clients)
    shapes = case.draw(mutually_broadcastable_shapes(num_shapes=4, max_dims=4, min_side=0, max_side=7))[0]
    arrays = list(map(case.array, shapes))
    a, b, alpha, beta = promoted(*arrays)
    assert_close(case.call("add", *arrays), alpha * a + beta * b)


@examples
def test_solve(clients, data):
    case = Case(data, clients)
    n, k, trans = case.draw(SIZES), case.draw(SIZES), case.draw(TRANS)
    first, second = case.batches(2)
    a, b = case.array((*first, n, n), invertible), case.array(case.draw(st.sampled_from([(*second, n, k), (n,)])))
    assert_close(case.call("solve", op(a, trans), b, trans=trans), numpy_solve(*promoted(a, b)))


@some_examples
def test_positive_solve(clients, data):
    case = Case(data, clients)
    n, trans, lower = case.draw(SIZES), case.draw(TRANS), case.draw(st.booleans())
    a, b = case.system((n, n), positive_definite)
    actual = case.call("solve", one_triangle(a, lower), b, trans=trans, assume_a="pos", lower=lower)
    assert_close(actual, numpy_solve(*promoted(op(a, trans), b)))


@some_examples
def test_cholesky_and_cho_solve(clients, data):
    case = Case(data, clients)
    n, lower = case.draw(SIZES), case.draw(st.booleans())
    a, b = promoted(*case.system((n, n), positive_definite))
    c = case.call("cholesky", one_triangle(a, lower), lower=lower)
    assert_close(c, op(np.linalg.cholesky(a), "N" if lower else "C"))
    assert_close(case.la.cho_solve((case.given(one_triangle(c, lower)), lower), case.given(b)), numpy_solve(a, b))


@some_examples
def test_solve_triangular(clients, data):
    case = Case(data, clients)
    n, trans, lower, unit = case.draw(SIZES), case.draw(TRANS), case.draw(st.booleans()), case.draw(st.booleans())
    a, b = promoted(*case.system((n, n), positive_definite))
    a = a / np.abs(a).max(initial=1)
    t = np.tril(a) if lower else np.triu(a)
    t = np.where(np.eye(n, dtype=bool), a.dtype.type(1), t) if unit else t
    actual = case.call("solve_triangular", one_triangle(a, lower), b, lower=lower, trans=trans, unit_diagonal=unit)
    assert_close(actual, numpy_solve(op(t, trans), b))


@some_examples
def test_lstsq(clients, data):
    def tall(random, shape, dtype):
        *batch, m, n = shape
        return np.concatenate(
            [normal(random, (*batch, m - n, n), dtype), invertible(random, (*batch, n, n), dtype)], -2
        )

    case = Case(data, clients)
    n = case.draw(SIZES.filter(bool))
    a, b = case.system((n + case.draw(st.sampled_from([0, 1, 2, 30])), n), tall)
    actual = case.call("lstsq", a, b)
    a, b = promoted(a, b)
    assert_close(actual, (np.linalg.pinv(a.astype(np.result_type(a, "f8"))) @ b).astype(a.dtype))


@some_examples
def test_inv_det_and_slogdet(clients, data):
    case = Case(data, clients)
    n = case.draw(SIZES)
    (a,) = promoted(case.array((*case.batches(1)[0], n, n), invertible))
    a = a / np.abs(a).max((-2, -1), keepdims=True, initial=1) * a.dtype.type(2)  # So that det stays in range.
    assert_close(case.call("inv", a), np.linalg.inv(a))
    assert_close(case.call("det", a), np.linalg.det(a))
    for actual, expected in zip(case.call("slogdet", a), np.linalg.slogdet(a), strict=True):
        assert_close(actual, expected)


@some_examples
def test_astype(clients, data):
    case = Case(data, clients)
    a = case.array((*case.batches(1)[0], *case.draw(st.lists(SIZES, max_size=2))))
    wanted = case.draw(st.sampled_from(["f2", "f4", "f8", "c8", "c16", "i8"]))
    if not np.can_cast(a.dtype, wanted, "same_kind"):
        with pytest.raises(linalgd.DTypeError, match="cannot become"):
            case.call("astype", a, dtype=wanted)
        return
    actual = case.call("astype", a, dtype=wanted)
    assert (actual.shape, actual.dtype) == (a.shape, wanted)
    np.testing.assert_array_equal(actual, a.astype(wanted))


@examples
def test_lu_factor(clients, data):
    case = Case(data, clients)
    m, n = case.draw(SIZES.filter(bool)), case.draw(SIZES.filter(bool))
    a = case.array((*case.batches(1)[0], max(m, n), max(m, n)), invertible)[..., :n]
    if m < n:  # Rows that were dropped would leave pivots to chance.
        a = np.concatenate([case.array((*a.shape[:-2], m, m), invertible), a[..., :m, m:]], -1)
    lu, piv = case.call("lu_factor", a)
    assert (lu.shape, piv.shape, piv.dtype) == (a.shape, (*a.shape[:-2], min(a.shape[-2:])), np.int32)
    for item in np.ndindex(a.shape[:-2]):
        (matrix,) = promoted(a[item])
        expected_lu, expected_piv, _ = scipy.linalg.get_lapack_funcs("getrf", (matrix,))(matrix)
        assert_close(lu[item], expected_lu)
        assert piv[item].tolist() == expected_piv.tolist()


@examples
def test_lu_solve_with_scipys_factors(clients, data):
    case = Case(data, clients)
    n, k, trans = case.draw(SIZES.filter(bool)), case.draw(SIZES.filter(bool)), case.draw(st.integers(0, 2))
    a, b = promoted(case.array((n, n), invertible), case.array(case.draw(st.sampled_from([(n, k), (n,)]))))
    lu, piv = scipy.linalg.lu_factor(a)
    factors = case.given(lu), case.given(piv.astype(case.draw(st.sampled_from(["i4", "i8", "u1"]))))
    assert_close(case.la.lu_solve(factors, case.given(b), trans), scipy.linalg.lu_solve((lu, piv), b, trans))


@examples
def test_swap_rows(clients, data):
    case = Case(data, clients)
    m, n, reverse = case.draw(SIZES.filter(bool)), case.draw(SIZES), case.draw(st.booleans())
    first, second = case.batches(2)
    start, stop = sorted(case.draw(st.integers(0, m)) for _ in range(2))
    a, piv = case.array((*first, m, n)), case.random.integers(m, size=(*second, m))
    batch = np.broadcast_shapes(first, second)
    expected = np.broadcast_to(*promoted(a), (*batch, m, n)).copy()
    for item in np.ndindex(batch):
        for row in range(start, stop)[:: -1 if reverse else 1]:
            pair = [row, np.broadcast_to(piv, (*batch, m))[item][row]]
            expected[item][pair] = expected[item][pair[::-1]]
    assert_close(case.call("swap_rows", a, piv, start=start, stop=stop, reverse=reverse), expected)


@examples
def test_views_of_resident_tensors(clients, data):
    case = Case(data, clients)
    array = case.array(tuple(case.draw(st.lists(st.integers(0, 9), max_size=4))))
    resident = case.la.put(array)
    for _ in range(2):
        index = case.draw(basic_indices(array.shape, allow_newaxis=True))
        array, resident = np.asarray(array[index]), resident[index]
        if array.ndim > 1 and case.draw(st.booleans()):
            array, resident = array.swapaxes(-1, -2), resident.mT
        assert (resident.shape, resident.dtype) == (array.shape, array.dtype)
        np.testing.assert_array_equal(resident.get(), array)
        assert_close(case.la.add(resident, resident), np.add(*promoted(array, array)))


@examples
def test_chains_of_steps(clients, data):
    """Whatever the steps need whole, cutting the program must not change its results."""
    case = Case(data, clients)
    n = case.draw(st.sampled_from([2, 3, 6]))
    shapes = st.lists(st.sampled_from([1, n, n]), max_size=2).map(lambda batch: (*batch, n, n))
    with case.la.program() as p:
        arrays = [normal(case.random, case.draw(shapes)) for _ in range(3)]
        pairs = [(p.add(case.given(array), 0), array) for array in arrays]
        for _ in range(case.draw(st.integers(1, 4))):
            (v, a), (w, b) = (pairs[case.draw(st.integers(0, len(pairs) - 1))] for _ in range(2))
            kind = case.draw(st.sampled_from(["matmul", "transposed", "add", "vectors", "columns"]))
            if kind == "matmul":
                pairs.append((p.matmul(v, w), a @ b))
            elif kind == "transposed":
                pairs.append((p.matmul(v.mT, w).mT, b.swapaxes(-1, -2) @ a))
            elif kind == "add":
                pairs.append((p.add(v.mT, w), a.swapaxes(-1, -2) + b))
            elif kind == "vectors":  # The rows of b become part of the batch.
                pairs.append((p.gemv(v, w), (a @ b[..., None])[..., 0]))
            else:
                pairs.append((p.matmul(v, w[..., None])[..., 0], (a @ b[..., None])[..., 0]))
        results = [((p.keep if case.draw(st.booleans()) else p.fetch)(value), array) for value, array in pairs[2:]]
    for result, expected in results:
        assert_close(result.get(), expected)
