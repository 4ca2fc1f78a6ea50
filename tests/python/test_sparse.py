"""Sparse matrices: making them, their formats and their products."""

import pickle

import linalgd
import numpy as np
import pytest
import scipy.sparse

from python_helpers import assert_close, finish, normal, start_python
from sparse_helpers import LAYOUTS, adjoint, holed, sparse_of

EYE = scipy.sparse.csr_array(np.eye(3))
ONES = np.ones(3)


@pytest.mark.parametrize("kind", ["array", "matrix"])
@pytest.mark.parametrize("form", ["csr", "csc", "coo", "bsr", "dia", "lil", "dok"])
def test_each_of_scipys_types(la, random, form, kind):
    dense, x = holed(random, (6, 9)), normal(random, 9)
    matrix = getattr(scipy.sparse, f"{form}_{kind}")(dense, **({"blocksize": (2, 3)} if form == "bsr" else {}))
    s = la.sparse(matrix)
    assert (s.shape, s.ndim, s.dtype, s.nnz) == ((6, 9), 2, np.float64, matrix.nnz)
    assert_close(la.matmul(s, x), dense @ x)
    assert_close(la.matmul(matrix, x), dense @ x)
    assert_close(s.T.toarray(), dense.T)
    back = s.to_scipy()
    assert type(back).__name__ == f"{form if form in ('csr', 'csc', 'bsr') else 'coo'}_{kind}"
    assert_close(back.toarray(), dense)


@pytest.mark.parametrize(
    "pattern",
    [
        scipy.sparse.csr_array((np.ones(4), [2, 0, 2, 1], [0, 3, 4]), shape=(2, 3)),
        scipy.sparse.csc_array((np.ones(4), [1, 0, 1, 1], [0, 2, 2, 4]), shape=(2, 3)),
        scipy.sparse.coo_array((np.zeros(4), ([1, 0, 1, 0], [2, 1, 2, 0])), shape=(2, 3)),
        scipy.sparse.bsr_array((np.ones((2, 1, 2)), [1, 0], [0, 2, 2]), shape=(2, 4)),
    ],
    ids=lambda pattern: pattern.format,
)
def test_values_are_in_the_patterns_own_order_however_unsorted_or_repeated(la, random, pattern):
    values = normal(random, (2, 3, 4))
    s = la.sparse(pattern, values)
    dense, matrices = s.toarray(), s.to_scipy()
    for i, j in np.ndindex(2, 3):
        item = pattern.copy()
        item.data[...] = values[i, j].reshape(item.data.shape)
        assert_close(dense[i, j], item.toarray())
        assert_close(matrices[i][j].toarray(), item.toarray())


def test_diagonals_are_in_the_order_of_their_data(la):
    pattern = scipy.sparse.dia_array((np.zeros((2, 3)), [1, -1]), shape=(3, 3))
    assert la.sparse(pattern, [1, 2, 3, 4]).toarray().tolist() == [[0, 1, 0], [3, 0, 2], [0, 4, 0]]


def test_entries_sorted_by_column(la):
    s = la.sparse(scipy.sparse.coo_array(([1, 2, 3, 4], ([0, 1, 0, 1], [0, 0, 1, 1]))))
    assert la.matmul(s, [1, 10]).tolist() == [31, 42]


def test_scipy_may_sort_its_matrices_in_place(la):
    matrix = scipy.sparse.csr_array(([1.0, 2.0], [1, 0], [0, 2]))
    made = [la.sparse(matrix), la.sparse(matrix, matrix.data)]
    matrix.sort_indices()
    made[0].to_scipy().sort_indices()
    assert [s.toarray().tolist() for s in made] == [[[2, 1]]] * 2


@pytest.mark.parametrize("dtype", ["f4", "f8", "c8", "c16"])
def test_products(la, random, dtype):
    a = holed(random, (4, 1, 5, 7), dtype)
    s, b, c = sparse_of(la, a), normal(random, (3, 7, 2), dtype), normal(random, (5, 2), dtype)
    assert_close(s @ b, a @ b)
    assert_close(s @ b[0, :, 0], a @ b[0, :, 0])
    assert_close(c.T @ s, c.T @ a)
    assert_close(c[:, 0] @ s, c[:, 0] @ a)
    assert_close(s.mT @ c, a.swapaxes(-1, -2) @ c)
    assert_close(la.matmul(c.T, s, keep=True, precision="tf32"), c.T @ a)
    assert_close(la.gemm(s, adjoint(b), c, 2, -3, trans_b="C"), 2 * a @ b - 3 * c)
    assert_close(la.gemm(s, c, trans_a="C"), adjoint(a) @ c)
    x = b[..., 0]
    assert_close(la.gemv(s, x, c[:, 0], 2, -3), 2 * (a @ x[..., None])[..., 0] - 3 * c[:, 0])
    assert_close(la.gemv(s, c[:, 0], trans="T"), c[:, 0] @ a)


@pytest.mark.parametrize(
    ("values", "x", "result"), [("i4", "i4", "f8"), ("f2", "f2", "f4"), ("f4", "c16", "c16"), (">f4", "f4", "f4")]
)
def test_types_promote(la, values, x, result):
    s = la.sparse(EYE, np.array([1, 2, 3], values))
    assert_close(s @ np.ones(3, x), np.array([1, 2, 3], result))
    assert_close(la.put(s) @ np.ones(3, x), np.array([1, 2, 3], result))


def test_values_of_any_strides(la, random):
    values = normal(random, (6, 8))
    for view in (values[::-2].T, values[:, 1:7:2], np.broadcast_to(values[0, :3], (2, 3))):
        assert_close(la.sparse(EYE, view) @ ONES, view)
    assert_close(la.sparse(EYE, la.put(values)[::-2].mT) @ ONES, values[::-2].T)


@pytest.mark.parametrize("shape", [(3, 4), (0, 4), (3, 0), (0, 3, 4)])
def test_nothing_stored(la, shape):
    s = sparse_of(la, np.zeros(shape))
    assert_close(s @ np.ones(shape[-1]), np.zeros(shape[:-1]))
    assert_close(la.convert(s, "ell").toarray(), np.zeros(shape))


@pytest.mark.parametrize("layout", LAYOUTS, ids=lambda layout: layout["format"])
def test_conversion(la, random, layout):
    a = holed(random, (2, 7, 8))
    s = la.convert(sparse_of(la, a), **layout)
    assert {name: getattr(s.pattern, name) for name in layout} == layout
    assert_close(s.toarray(), a)
    assert_close(s.T.toarray(), a.swapaxes(-1, -2))
    assert_close(s.to_scipy()[1].toarray(), a[1])
    assert_close(pickle.loads(pickle.dumps(s)).toarray(), a)


def test_conversion_sorts_and_sums_as_scipy_does(la, random):
    matrix = scipy.sparse.coo_array((normal(random, 40), random.integers(0, 6, (2, 40))), shape=(6, 6))
    s, expected = la.convert(matrix, "csc", keep=True), matrix.tocsc()
    assert isinstance(s.values, linalgd.Resident)
    assert (s.pattern.offsets.tolist(), s.pattern.indices.tolist()) == (list(expected.indptr), list(expected.indices))
    assert_close(s.values, expected.data)


_ = np.nan  # Padding, which is never read.
BY_HAND = [
    ({"format": "coo_interleaved", "indices": [[1, 1], [0, 2], [0, 0]]}, [3, 2, 1]),
    ({"format": "csr", "indices": np.uint64([1, 3, 2]), "offsets": np.int8([1, 3, 4]), "index_base": 1}, [1, 2, 3]),
    ({"format": "ell", "indices": [[0, 1], [2, -1]]}, [1, 3, 2, _]),
    ({"format": "sliced_ell", "indices": [0, 2, 1], "offsets": [0, 2, 3], "block_size": 1}, [1, 2, 3]),
    ({"format": "blocked_ell", "indices": [0, 1], "block_size": 2}, [1, 0, 2, _, 0, 3, 0, _]),
    (
        {"format": "bsr", "indices": [0], "offsets": [0, 1], "block_size": (2, 3), "block_order": "F"},
        [1, 0, 0, 3, 2, 0],
    ),
]


@pytest.mark.parametrize(("fields", "values"), BY_HAND, ids=[fields["format"] for fields, _ in BY_HAND])
def test_formats_that_scipy_lacks(la, fields, values):
    s = la.sparse(linalgd.Pattern(shape=(2, 3), **fields), values)
    assert s.toarray().tolist() == s.to_scipy().toarray().tolist() == [[1, 0, 2], [0, 3, 0]]


@pytest.mark.parametrize("index", [2, -1])
def test_an_index_out_of_range_is_named_and_the_next_call_succeeds(la, index):
    matrix = scipy.sparse.csr_array((np.ones(2), [0, index], [0, 1, 2]), shape=(2, 2))
    with pytest.raises(linalgd.ArgumentError, match=rf"indices\[1\] is {index}") as caught:
        la.matmul(la.sparse(matrix), [1, 1])
    assert caught.value.reason == "INDEX_OUT_OF_RANGE"
    with pytest.raises(linalgd.ArgumentError, match="to_scipy"):
        la.sparse(matrix).to_scipy()
    assert_close(la.matmul(EYE, ONES), ONES)


def by_hand(la, form, indices, **fields):
    return la.sparse(linalgd.Pattern(form, (2, 2), indices, **fields), np.ones(len(indices))).toarray()


REFUSALS = {
    r"values must have shape \(..., 3\)": lambda la: la.sparse(EYE, np.ones((3, 2))),
    "pattern must be sparse, but is a ndarray": lambda la: la.sparse(np.eye(3)),
    "has no values": lambda la: la.sparse(la.sparse(EYE).pattern),
    "type is <U1": lambda la: la.sparse(EYE, ["1"] * 3),
    r"offsets\[2\] is 1 after 2": lambda la: by_hand(la, "csr", [0, 1], offsets=[0, 2, 1]),
    "row_indices needs 2 entries": lambda la: by_hand(la, "coo", [0, 1], row_indices=[0]),
    r"indices\[0\] is 4294967296": lambda la: by_hand(la, "coo", [2**32], row_indices=[0]),
    "needs offsets": lambda la: by_hand(la, "csr", [0, 1]),
    "indices must hold integers": lambda la: by_hand(la, "ell", [0.5, 1]),
    r"shape must be \(rows, columns\)": lambda la: linalgd.Pattern("ell", 2, [0, 1]),
    "format must be one of": lambda la: la.convert(EYE, "dia"),
    "bsr needs a block_size": lambda la: la.convert(EYE, "bsr"),
    "csr has no block_size": lambda la: la.convert(EYE, "csr", block_size=2),
    "block_size must be a whole number from 1": lambda la: la.convert(EYE, "bsr", block_size=0),
    "inner sizes": lambda la: la.sparse(EYE) @ [1, 2],
    "both sparse": lambda la: la.sparse(EYE) @ EYE,
    "only for solve": lambda la: la.matmul(EYE, np.eye(3), precision="refined"),
    "gemm: b is sparse": lambda la: la.gemm(np.eye(3), la.sparse(EYE)),
    "add: a is sparse": lambda la: la.add(la.sparse(EYE), 1),
    "or use solve_iterative": lambda la: la.solve(la.sparse(EYE), ONES),
    "is not an array": lambda la: np.asarray(la.sparse(EYE)),
    "ilu0: a must be sparse": lambda la: la.ilu0(np.eye(3)),
    "a must be square": lambda la: la.ilu0(scipy.sparse.eye(2, 3)),
    "tolerance must be a number": lambda la: la.ic0(EYE, tolerance=-1),
    "lower must be one of": lambda la: la.solve_triangular(EYE, ONES, lower="U"),
    r"pass b\[..., None\]": lambda la: la.solve_iterative(la.sparse(EYE, np.ones((5, 3))), np.ones((5, 3))),
    "x0 of shape": lambda la: la.solve_iterative(EYE, ONES, [1, 2]),
    "method must be one of": lambda la: la.solve_iterative(EYE, ONES, method="gmres"),
    "preconditioner must be one of": lambda la: la.solve_iterative(EYE, ONES, preconditioner=EYE),
    "rtol must be a number": lambda la: la.solve_iterative(EYE, ONES, rtol=np.nan),
    "maxiter must be a whole number": lambda la: la.solve_iterative(EYE, ONES, maxiter=2**70),
}


@pytest.mark.parametrize("text", REFUSALS)
def test_a_bad_argument_names_the_cause(la, text):
    with pytest.raises(linalgd.ArgumentError, match=text):
        REFUSALS[text](la)


def test_importing_the_package_does_not_import_scipy():
    assert finish(start_python("-c", "import linalgd, sys; print('scipy' in sys.modules)"))[0] == "False\n"


def test_a_list_of_matrices_is_a_batch_however_each_is_stored(la):
    dense = np.array([[1.0, 0, 2], [0, 3, 4]])
    backwards = scipy.sparse.csr_matrix(([4.0, 2, 8, 6], [2, 0, 2, 1], [0, 2, 4]), shape=(2, 3))
    batch = [scipy.sparse.csc_matrix(dense), backwards]
    assert la.sparse(batch).toarray().tolist() == [dense.tolist(), (2 * dense).tolist()]
    assert la.matmul(batch, np.ones(3)).tolist() == [[3, 7], [6, 14]]
    assert backwards.indices.tolist() == [2, 0, 2, 1]
    with pytest.raises(linalgd.ArgumentError, match="matrices 0 and 2 differ"):
        la.sparse([*batch, scipy.sparse.csr_matrix(dense[::-1])])
    with pytest.raises(linalgd.Error, match="give the matrices themselves"):
        la.sparse(backwards, batch)


def test_a_step_that_cannot_be_transposed_says_what_to_do(la):
    with pytest.raises(linalgd.ArgumentError, match="trans="), la.program() as p:
        p.fetch(p.to_dense(p.convert(EYE, "ell").T))
