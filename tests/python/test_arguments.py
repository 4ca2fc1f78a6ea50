"""What operations take, and how they refuse the rest."""

import pickle
from fractions import Fraction

import linalgd
import numpy as np
import pytest
import scipy.sparse

from python_helpers import assert_close, invertible, normal

EYE = np.eye(3)


class Foreign:
    """As another library's tensor."""

    def __array__(self, dtype=None, copy=None):
        return 2 * np.eye(2, dtype=np.float32)


def test_array_likes(la):
    assert la.solve([[0, 2], [4, 0]], (2, 8)).tolist() == [2, 1]
    assert_close(la.matmul(Foreign(), Foreign()), 4 * np.eye(2, dtype=np.float32))
    assert_close(la.matmul(np.eye(2, dtype=bool), range(2)), [0.0, 1.0])
    assert_close(la.matmul(np.broadcast_to(EYE, (5, 3, 3)), np.broadcast_to(2.0, (3,))), np.full((5, 3), 2.0))
    product = la.matmul([1, 2], [3, 4])
    assert (type(product), product) == (np.float64, 11)


def test_an_object_with_only_dlpack(la):
    class Exported:
        def __dlpack__(self, **keywords):
            return EYE.__dlpack__(**keywords)

        def __dlpack_device__(self):
            return EYE.__dlpack_device__()

    assert_close(la.add(Exported(), 1), EYE + 1)


@pytest.mark.parametrize("dtype", [">f2", ">f8", ">c16", "i2", ">i8", "u8", "?"])
def test_a_large_operand_of_another_type_streams_as_it_is(chunked, random, dtype):
    a = normal(random, (70_000, 2), dtype)
    assert_close(chunked.add(a[:, ::-1], np.zeros(1)), a[:, ::-1] + np.zeros(1))


def test_fields_of_a_structured_array(la):
    table = np.array([(1, 2.0, 0.0), (3, 4.0, 0.0)], "u1,f8,f8")
    la.add(table["f1"], table["f0"], out=table["f2"])
    assert table.tolist() == [(1, 2, 3), (3, 4, 7)]


@pytest.mark.parametrize(
    "shapes", [[(1, 3, 3), (3, 3)], [(40, 1, 3), (1, 1, 3)], [(), (40, 3, 1)], [(1, 3, 1), (1, 1, 1)]]
)
def test_operands_that_numpy_has_broadcast(chunked, random, shapes):
    a, b = (np.broadcast_to(normal(random, shape), (40, 3, 3)) for shape in shapes)
    assert_close(chunked.matmul(a, b), a @ b)
    assert_close(chunked.add(a, b, keep=True), a + b)
    assert_close(chunked.put(a), a)


def test_an_operation_of_the_table_needs_no_python_of_its_own(chunked, random):
    a, b = normal(random, (30, 2, 3)), np.arange(4).reshape(2, 2)
    assert_close(chunked.trace(a), np.trace(a, axis1=1, axis2=2))
    with chunked.program() as p:
        c = p.fetch(p.kron(a, b=b))
    assert_close(c.get(), np.kron(a, b[None]))
    with pytest.raises(linalgd.ArgumentError, match="trace: a needs at least 2 axes"):
        chunked.trace([1])


@pytest.mark.parametrize("dtype", ["<f8", ">f8"])
def test_fortran_order_survives(la, dtype):
    a = np.asfortranarray(np.arange(6.0).reshape(2, 3), dtype)
    assert la.matmul(a, EYE).tolist() == [[0, 1, 2], [3, 4, 5]]


def test_python_scalars_do_not_widen(la):
    single = np.ones(2, np.float32)
    assert la.add(single, 1.5, alpha=2).dtype == np.float32
    assert la.add(single, 1j).dtype == np.complex64
    assert la.add(single, np.ones(2, np.int8)).dtype == np.float64


@pytest.mark.parametrize("name", ["float16", "bfloat16"])
def test_half_precision(la, name):
    half = np.float16 if name == "float16" else pytest.importorskip("ml_dtypes").bfloat16
    ones = np.ones((2, 2049), half)
    assert (la.matmul(ones, ones.T).dtype, la.matmul(ones, ones.T)[0, 0]) == (half, 2048)
    assert_close(la.matmul(la.put(ones), ones.T, dtype=np.float32), np.full((2, 2), 2049, np.float32))
    assert_close(la.gemm(ones, ones.T, np.ones((2, 2), "f4"), beta=1, dtype="f4"), np.full((2, 2), 2050, np.float32))
    assert la.dgmm(ones, ones[0]).dtype == la.put(ones).get().dtype == half
    assert la.matmul(ones, ones.T.astype(np.float32)).dtype == np.float32
    assert_close(la.solve(np.eye(2).astype(half), ones[:, 0]), np.ones(2, np.float32))


def test_a_zero_coefficient_drops_nan(la):
    assert la.gemm(EYE, EYE, np.full((3, 3), np.nan), beta=0).tolist() == EYE.tolist()
    assert la.add([np.nan], [1], alpha=0).tolist() == [1]


def test_out_takes_any_strides_and_type_and_is_returned(chunked, random):
    a, b = invertible(random, (50, 4, 4)), normal(random, (50, 4, 2))
    room = np.full((2, 8, 50), 7, ">c8")
    out = room[:, ::2].T
    assert chunked.solve(a, b, out=out) is out
    np.testing.assert_allclose(out, np.linalg.solve(a, b), atol=1e-6)
    assert (room[:, 1::2] == 7).all()
    lu, piv = np.empty_like(a), np.empty((50, 4), np.int64)
    chunked.lu_factor(a, out=(lu, piv))
    assert_close(chunked.lu_solve((lu, piv), b), np.linalg.solve(a, b))


def test_out_may_overlap_an_input(chunked, random):
    a = normal(random, (200, 3, 3))
    expected = a[::-1] @ a
    assert_close(chunked.matmul(a[::-1], a, out=a), expected)


def test_a_singular_item_raises_with_the_others_results(chunked):
    a = np.tile(2 * EYE, (4, 25, 1, 1))
    a[3, 20, 2, 2] = 0
    a[0, 1, 0, 0] = np.nan
    with pytest.raises(np.linalg.LinAlgError, match=r"solve: 1 of 100 items \(\[3, 20\]\) is singular") as caught:
        chunked.solve(a, np.ones(3))
    error = pickle.loads(pickle.dumps(caught.value))
    assert isinstance(error, linalgd.Error)
    assert (error.reason, error.info[3, 20], error.info[0, 1], np.count_nonzero(error.info)) == ("SINGULAR", 3, -1, 2)
    assert (error.result[error.info == 0] == 0.5).all()
    assert np.isnan(error.result[error.info != 0]).all()
    x, info = chunked.solve(a, np.ones(3), return_info=True)
    np.testing.assert_array_equal(x, error.result)
    np.testing.assert_array_equal(info, error.info)


def test_nan_does_not_raise(la):
    assert np.isnan(la.solve([[np.nan, 1], [1, 1]], [1, 1])).all()


def test_a_singular_matrix_is_factored_with_a_warning(la):
    with pytest.warns(linalgd.SingularWarning, match="the matrix is singular") as caught:
        factors = la.lu_factor(np.ones((3, 3)))
    assert caught[0].filename == __file__
    assert [factor.tolist() for factor in factors] == [[[1, 1, 1], [1, 0, 0], [1, 0, 0]], [0, 1, 2]]
    assert la.lu_factor(np.ones((3, 3)), return_info=True)[2] == 2
    with pytest.raises(linalgd.SingularError):
        la.lu_solve(factors, np.ones(3))


REFUSALS = {
    r"b of shape \(2,\) needs 3 entries to match a of shape \(3, 3\)": lambda la: la.solve(EYE, [1, 2]),
    r"pass b\[..., None\]": lambda la: la.solve(np.ones((5, 3, 3)), np.ones((5, 3))),
    "a must be square": lambda la: la.solve(np.ones((2, 3)), [1, 2]),
    "at least 2 axes": lambda la: la.lu_factor([1, 2]),
    "do not broadcast": lambda la: la.matmul(np.ones((2, 3, 3)), np.ones((4, 3, 3))),
    "inner sizes": lambda la: la.matmul(EYE, [1, 2]),
    "no axes": lambda la: la.matmul(EYE, 2),
    "cannot be made an array": lambda la: la.matmul([[1, 2], [3]], EYE),
    "type is <U1": lambda la: la.matmul([["1"]], [[1]]),
    "type is object": lambda la: la.add([Fraction(1, 3)], 1),
    "double precision": lambda la: la.add(np.ones(2, np.longdouble), 1),
    "toarray": lambda la: la.solve(scipy.sparse.eye(3), EYE),
    "masked": lambda la: la.add(np.ma.masked_equal([1, 2], 2), 1),
    "c is required": lambda la: la.gemm(EYE, EYE, beta=1),
    "one number": lambda la: la.gemm(EYE, EYE, alpha=[1, 2]),
    "trans_a must be one of": lambda la: la.gemm(EYE, EYE, trans_a="X"),
    "side must be one of": lambda la: la.dgmm(EYE, [1, 2, 3], side="up"),
    "device must be one of": lambda la: la.add(1, 2, device="cuda"),
    "timeout must be a number": lambda la: la.add(1, 2, timeout="1s"),
    "complex128 operands cannot give": lambda la: la.matmul(1j * EYE, EYE, dtype="f8"),
    "from 0 to 2, as in SciPy, but one is 3": lambda la: la.lu_solve((EYE, [1, 2, 3]), EYE),
    "but one is 4294967296": lambda la: la.swap_rows(EYE, [2**32]),
    "rows count from 0": lambda la: la.lu_solve((EYE, la.put([0, 1, 2**32])), EYE),
    "piv must hold integers": lambda la: la.lu_solve((EYE, [0.0, 1.0, 2.0]), EYE),
    r"the pair \(lu, piv\)": lambda la: la.lu_solve(EYE, EYE),
    "stop <= 2": lambda la: la.swap_rows(EYE, [0, 1], stop=3),
    "result's shape": lambda la: la.add(EYE, 1, out=np.empty(3)),
    "read-only": lambda la: la.add(EYE, 1, out=np.broadcast_to(EYE, (3, 3))),
    "cannot hold": lambda la: la.add(EYE, 1j, out=np.empty((3, 3))),
    "must be a NumPy array": lambda la: la.add([1], 1, out=[0]),
    "not both": lambda la: la.add(EYE, 1, out=np.empty((3, 3)), keep=True),
    "int64 cannot be kept as int32": lambda la: la.put([2**32], dtype="i4"),
    "out of range": lambda la: la.put(EYE)[3],
}


@pytest.mark.parametrize("text", REFUSALS)
def test_a_bad_argument_is_a_value_error_that_names_the_cause(la, text):
    with pytest.raises(ValueError, match=text) as caught:
        REFUSALS[text](la)
    assert isinstance(caught.value, linalgd.Error)
    assert la.add(1, 2) == 3


def test_a_misspelt_option_is_refused(la):
    with pytest.raises(TypeError, match="'progres'"):
        la.add(1, 2, progres=True)
