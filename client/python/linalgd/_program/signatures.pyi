# Do not edit: the build's target `generate` writes this from the operations' own signatures.
from types import EllipsisType
from typing import Any, Literal, overload

from numpy.typing import DTypeLike
from typing_extensions import Unpack

from .._dtypes import Array
from .._native import Value
from .._options import CallOptions
from .._pattern import BlockOrder, BlockSize, Format
from .._resident import Resident
from .._results import EighResult, EigResult, QRResult, Slogdet, SVDResult
from .._sparse import Sparse
from .decompositions import Norm, QrMode, Uplo
from .products import ProductPrecision, Side, Trans
from .recorder import Input, Recorder, SparseInput
from .solvers import CholeskyFactor, Factors, SolvePrecision, Structure
from .sparse import Method, Preconditioner

Out = Array | tuple[Array | None, ...] | None

class ProgramMethods(Recorder):
    def add(self, a: Input, b: Input, alpha: Input = 1, beta: Input = 1) -> Value:
        'alpha a + beta b, with all four broadcast. A coefficient of 0 drops its term, even a NaN.'
    def astype(self, a: Input, dtype: DTypeLike) -> Value:
        'The same numbers in another type, rounded to nearest; one too large for it becomes Inf.\n\nComplex numbers become only complex, and an integer type is reached only from one that it can hold.'
    def dgmm(self, a: Input, d: Input, side: Side = 'right', *, dtype: DTypeLike | None = None) -> Value:
        'a diag(d), which scales columns; or on the left, diag(d) a, which scales rows.'
    def gemm(self, a: Input | SparseInput, b: Input, c: Input | None = None, alpha: complex = 1, beta: complex | None = None, trans_a: Trans = 'N', trans_b: Trans = 'N', *, dtype: DTypeLike | None = None, precision: ProductPrecision = 'full') -> Value:
        'alpha op(a) op(b) + beta c. A c needs a beta; with beta = 0, its elements are ignored, even NaN.\n\n`dtype` and `precision` are as in `matmul`. Only a may be sparse.'
    def gemv(self, a: Input | SparseInput, x: Input, y: Input | None = None, alpha: complex = 1, beta: complex | None = None, trans: Trans = 'N', *, dtype: DTypeLike | None = None) -> Value:
        'alpha op(a) x + beta y, for x of shape (..., k). A y needs a beta, and a may be sparse.'
    def matmul(self, a: Input | SparseInput, b: Input | SparseInput, *, dtype: DTypeLike | None = None, precision: ProductPrecision = 'full') -> Value:
        'As `numpy.matmul`. `dtype` is the result\'s type: float32 keeps the sums of float16 or bfloat16 operands.\n\nWith `precision="tf32"`, a GPU may round float32 or complex64 matrices to 10 bits after the point.\nEither operand may be sparse, and the result is dense.'
    @overload
    def cho_solve(self, factor: CholeskyFactor, b: Input) -> Value:
        'As `scipy.linalg.cho_solve`, from the pair (c, lower), with shapes and singular items as in `solve`.\n\nIf the triangle that `lower` names is zero but for its diagonal, and the other is not, that raises\n`ArgumentError`.'
    @overload
    def cho_solve(self, factor: CholeskyFactor, b: Input, *, return_info: bool = False) -> Any:
        'As `scipy.linalg.cho_solve`, from the pair (c, lower), with shapes and singular items as in `solve`.\n\nIf the triangle that `lower` names is zero but for its diagonal, and the other is not, that raises\n`ArgumentError`.'
    @overload
    def cholesky(self, a: Input, *, lower: bool | None = None) -> Value:
        'As `numpy.linalg.cholesky`: L, such that a = L L^H; or with `lower=False`, U, such that a = U^H U.\n\nGiven `lower`, only that triangle of a is read. Otherwise a is Hermitian, or only its lower triangle is filled;\nanything else raises `ArgumentError`. An item that is not positive definite raises `SingularError`, unless\n`return_info` asks for (c, info).'
    @overload
    def cholesky(self, a: Input, *, lower: bool | None = None, return_info: bool = False) -> Any:
        'As `numpy.linalg.cholesky`: L, such that a = L L^H; or with `lower=False`, U, such that a = U^H U.\n\nGiven `lower`, only that triangle of a is read. Otherwise a is Hermitian, or only its lower triangle is filled;\nanything else raises `ArgumentError`. An item that is not positive definite raises `SingularError`, unless\n`return_info` asks for (c, info).'
    @overload
    def det(self, a: Input) -> Value:
        'As `numpy.linalg.det`. A singular item gives 0, and no error.'
    @overload
    def det(self, a: Input, *, return_info: bool = False) -> Any:
        'As `numpy.linalg.det`. A singular item gives 0, and no error.'
    @overload
    def inv(self, a: Input) -> Value:
        'As `numpy.linalg.inv`, with singular items as in `solve`.'
    @overload
    def inv(self, a: Input, *, return_info: bool = False) -> Any:
        'As `numpy.linalg.inv`, with singular items as in `solve`.'
    @overload
    def lstsq(self, a: Input, b: Input, *, tolerance: float | None = None, min_norm: bool = False) -> Value:
        'The x that minimizes each column of a x - b; for a wide a, the shortest such x. b is as in `solve`.\n\nAn item is rank deficient if, with its columns (or rows, if they are fewer) scaled to length 1, it has a singular\nvalue of at most `tolerance`, by default 4 sqrt(max(m, n)) epsilon. That raises `SingularError`, unless\n`return_info` asks for (x, info).\n\nWith `min_norm`, such an item gets its shortest solution, by the SVD. `tolerance` is then the `rcond` of\n`numpy.linalg.lstsq`, by default as `rtol=None` in `pinv`.'
    @overload
    def lstsq(self, a: Input, b: Input, *, tolerance: float | None = None, min_norm: bool = False, return_info: bool = False) -> Any:
        'The x that minimizes each column of a x - b; for a wide a, the shortest such x. b is as in `solve`.\n\nAn item is rank deficient if, with its columns (or rows, if they are fewer) scaled to length 1, it has a singular\nvalue of at most `tolerance`, by default 4 sqrt(max(m, n)) epsilon. That raises `SingularError`, unless\n`return_info` asks for (x, info).\n\nWith `min_norm`, such an item gets its shortest solution, by the SVD. `tolerance` is then the `rcond` of\n`numpy.linalg.lstsq`, by default as `rtol=None` in `pinv`.'
    @overload
    def lu_factor(self, a: Input) -> tuple[Value, Value]:
        'As `scipy.linalg.lu_factor`: (lu, piv), with pivots that count from 0.\n\nA singular item gives a `SingularWarning`, unless `return_info` asks for (lu, piv, info).'
    @overload
    def lu_factor(self, a: Input, *, return_info: bool = False) -> Any:
        'As `scipy.linalg.lu_factor`: (lu, piv), with pivots that count from 0.\n\nA singular item gives a `SingularWarning`, unless `return_info` asks for (lu, piv, info).'
    @overload
    def lu_solve(self, factors: Factors, b: Input, trans: Trans = 0) -> Value:
        'As `scipy.linalg.lu_solve`, with shapes and singular items as in `solve`.'
    @overload
    def lu_solve(self, factors: Factors, b: Input, trans: Trans = 0, *, return_info: bool = False) -> Any:
        'As `scipy.linalg.lu_solve`, with shapes and singular items as in `solve`.'
    @overload
    def slogdet(self, a: Input) -> Slogdet:
        'As `numpy.linalg.slogdet`: (sign, logabsdet). A singular item gives (0, -inf), and no error.'
    @overload
    def slogdet(self, a: Input, *, return_info: bool = False) -> Any:
        'As `numpy.linalg.slogdet`: (sign, logabsdet). A singular item gives (0, -inf), and no error.'
    @overload
    def solve(self, a: Input, b: Input, trans: Trans = 'N', *, assume_a: Structure = 'gen', lower: bool | None = None, precision: SolvePrecision = 'full') -> Value:
        'As `numpy.linalg.solve` in NumPy 2, where b is a vector only if it has one axis.\n\nAn item that is singular, exactly or to working precision, raises `SingularError`, unless `return_info` asks for\n(x, info), or `report` for (x, SolveReport), which bounds the error of x.\n\nWith `assume_a="pos"`, an item that is not positive definite fails too. a is Hermitian, or as in SciPy only its\nupper triangle is filled; anything else raises `ArgumentError`, unless `lower` names the one triangle to read.\n\nWith `precision="refined"`, a GPU may factor a large float64 or complex128 matrix in single precision, and\nrefine x to the usual accuracy.'
    @overload
    def solve(self, a: Input, b: Input, trans: Trans = 'N', *, assume_a: Structure = 'gen', lower: bool | None = None, precision: SolvePrecision = 'full', report: bool = False, return_info: bool = False) -> Any:
        'As `numpy.linalg.solve` in NumPy 2, where b is a vector only if it has one axis.\n\nAn item that is singular, exactly or to working precision, raises `SingularError`, unless `return_info` asks for\n(x, info), or `report` for (x, SolveReport), which bounds the error of x.\n\nWith `assume_a="pos"`, an item that is not positive definite fails too. a is Hermitian, or as in SciPy only its\nupper triangle is filled; anything else raises `ArgumentError`, unless `lower` names the one triangle to read.\n\nWith `precision="refined"`, a GPU may factor a large float64 or complex128 matrix in single precision, and\nrefine x to the usual accuracy.'
    @overload
    def solve_banded(self, l_and_u: tuple[int, int], ab: Input, b: Input) -> Value:
        'As `scipy.linalg.solve_banded`, for l diagonals below the main one and u above: a[i, j] is ab[u + i - j, j].\n\nb and singular items are as in `solve`, but NaN or Inf within the band raises `NotFiniteError`.'
    @overload
    def solve_banded(self, l_and_u: tuple[int, int], ab: Input, b: Input, *, return_info: bool = False) -> Any:
        'As `scipy.linalg.solve_banded`, for l diagonals below the main one and u above: a[i, j] is ab[u + i - j, j].\n\nb and singular items are as in `solve`, but NaN or Inf within the band raises `NotFiniteError`.'
    @overload
    def solve_triangular(self, a: Input | SparseInput, b: Input, *, lower: bool | None = None, trans: Trans = 'N', unit_diagonal: bool = False, tolerance: float = 0) -> Value:
        'Solves op(t) x = b, where t is the lower or the upper triangle of a. b is as in `solve`.\n\nFor a dense a, t is by default the upper, as in SciPy, but a lower triangular a then raises `ArgumentError`. A\nzero on the diagonal raises `SingularError`, unless `return_info` asks for (x, info). For a sparse a, `lower` is\nrequired, and singular items, `tolerance` and `return_rows` are as in `ilu0`.'
    @overload
    def solve_triangular(self, a: Input | SparseInput, b: Input, *, lower: bool | None = None, trans: Trans = 'N', unit_diagonal: bool = False, tolerance: float = 0, return_info: bool = False, return_rows: bool = False) -> Any:
        'Solves op(t) x = b, where t is the lower or the upper triangle of a. b is as in `solve`.\n\nFor a dense a, t is by default the upper, as in SciPy, but a lower triangular a then raises `ArgumentError`. A\nzero on the diagonal raises `SingularError`, unless `return_info` asks for (x, info). For a sparse a, `lower` is\nrequired, and singular items, `tolerance` and `return_rows` are as in `ilu0`.'
    def swap_rows(self, a: Input, piv: Input, start: int = 0, stop: int | None = None, reverse: bool = False) -> Value:
        'Exchanges row i with row piv[i], for each i in range(start, stop). `reverse` undoes that.'
    @overload
    def cond(self, x: Input, p: Norm = None) -> Value:
        'As `numpy.linalg.cond`, in the norm p: 2, 1, inf, their negatives, or "fro". Failed items are as in `eigh`.\n\nA singular item gives Inf or a huge number, or with p = -2 its reciprocal, and no error.'
    @overload
    def cond(self, x: Input, p: Norm = None, *, return_info: bool = False) -> Any:
        'As `numpy.linalg.cond`, in the norm p: 2, 1, inf, their negatives, or "fro". Failed items are as in `eigh`.\n\nA singular item gives Inf or a huge number, or with p = -2 its reciprocal, and no error.'
    @overload
    def eig(self, a: Input) -> EigResult:
        'As `numpy.linalg.eig`: eigenvalues in no set order, and their vectors, with failed items as in `eigh`.\n\nBoth are complex. But if the installed NumPy is older than 2.5, then as there, a real a whose eigenvalues are all\nreal gives real arrays; never with `keep` or `out`, or in a program.'
    @overload
    def eig(self, a: Input, *, return_info: bool = False) -> Any:
        'As `numpy.linalg.eig`: eigenvalues in no set order, and their vectors, with failed items as in `eigh`.\n\nBoth are complex. But if the installed NumPy is older than 2.5, then as there, a real a whose eigenvalues are all\nreal gives real arrays; never with `keep` or `out`, or in a program.'
    @overload
    def eigh(self, a: Input, UPLO: Uplo | None = None, *, b: Input | None = None) -> EighResult:
        'As `numpy.linalg.eigh`: ascending eigenvalues w, and their vectors in the columns of v.\n\nOnly the triangle that `UPLO` names is read. By default that is the lower, but an upper triangular matrix then\nraises `ArgumentError`. With a positive definite b, a v = b v diag(w) and v^H b v = I, as in `scipy.linalg.eigh`.\n\nAn item with NaN or Inf raises `NotFiniteError`, one that does not converge `ConvergenceError`, and one whose b is\nnot positive definite `SingularError`, unless `return_info` asks for (w, v, info).'
    @overload
    def eigh(self, a: Input, UPLO: Uplo | None = None, *, b: Input | None = None, return_info: bool = False) -> Any:
        'As `numpy.linalg.eigh`: ascending eigenvalues w, and their vectors in the columns of v.\n\nOnly the triangle that `UPLO` names is read. By default that is the lower, but an upper triangular matrix then\nraises `ArgumentError`. With a positive definite b, a v = b v diag(w) and v^H b v = I, as in `scipy.linalg.eigh`.\n\nAn item with NaN or Inf raises `NotFiniteError`, one that does not converge `ConvergenceError`, and one whose b is\nnot positive definite `SingularError`, unless `return_info` asks for (w, v, info).'
    @overload
    def eigvals(self, a: Input) -> Value:
        'The eigenvalues of `eig`, for less work.'
    @overload
    def eigvals(self, a: Input, *, return_info: bool = False) -> Any:
        'The eigenvalues of `eig`, for less work.'
    @overload
    def eigvalsh(self, a: Input, UPLO: Uplo | None = None, *, b: Input | None = None) -> Value:
        'The eigenvalues of `eigh`, for less work.'
    @overload
    def eigvalsh(self, a: Input, UPLO: Uplo | None = None, *, b: Input | None = None, return_info: bool = False) -> Any:
        'The eigenvalues of `eigh`, for less work.'
    @overload
    def expm(self, a: Input) -> Value:
        'As `scipy.linalg.expm`: the matrix exponential.\n\nAn item that holds NaN or Inf, or overflows, raises `NotFiniteError`, unless `return_info` asks for (e, info).'
    @overload
    def expm(self, a: Input, *, return_info: bool = False) -> Any:
        'As `scipy.linalg.expm`: the matrix exponential.\n\nAn item that holds NaN or Inf, or overflows, raises `NotFiniteError`, unless `return_info` asks for (e, info).'
    @overload
    def matrix_power(self, a: Input, n: int) -> Value:
        'As `numpy.linalg.matrix_power`, but integers count as float64. For n < 0, singular items are as in `inv`.'
    @overload
    def matrix_power(self, a: Input, n: int, *, return_info: bool = False) -> Any:
        'As `numpy.linalg.matrix_power`, but integers count as float64. For n < 0, singular items are as in `inv`.'
    @overload
    def matrix_rank(self, A: Input, tol: float | None = None, hermitian: bool = False, *, rtol: float | None = None) -> Value:
        "As `numpy.linalg.matrix_rank`: how many singular values are above `tol`, or `rtol` times their item's largest.\n\n`rtol` is by default max(m, n) epsilon. `hermitian` and failed items are as in `pinv`."
    @overload
    def matrix_rank(self, A: Input, tol: float | None = None, hermitian: bool = False, *, rtol: float | None = None, return_info: bool = False) -> Any:
        "As `numpy.linalg.matrix_rank`: how many singular values are above `tol`, or `rtol` times their item's largest.\n\n`rtol` is by default max(m, n) epsilon. `hermitian` and failed items are as in `pinv`."
    @overload
    def pinv(self, a: Input, rcond: float | None = None, hermitian: bool = False, rtol: float | EllipsisType | None = ...) -> Value:
        "As `numpy.linalg.pinv`, with failed items as in `eigh`. `hermitian` reads only the lower triangle.\n\nA singular value counts as zero unless it is above `rcond`, or `rtol`, times its item's largest. The default is\n1e-15 in double precision. In single precision, or with `rtol=None`, it is max(m, n) epsilon; but in single\nprecision at most (min(m, n) + 8 sqrt(max(m, n))) epsilon."
    @overload
    def pinv(self, a: Input, rcond: float | None = None, hermitian: bool = False, rtol: float | EllipsisType | None = ..., *, return_info: bool = False) -> Any:
        "As `numpy.linalg.pinv`, with failed items as in `eigh`. `hermitian` reads only the lower triangle.\n\nA singular value counts as zero unless it is above `rcond`, or `rtol`, times its item's largest. The default is\n1e-15 in double precision. In single precision, or with `rtol=None`, it is max(m, n) epsilon; but in single\nprecision at most (min(m, n) + 8 sqrt(max(m, n))) epsilon."
    @overload
    def qr(self, a: Input, mode: Literal["reduced", "complete"] = 'reduced') -> QRResult:
        'As `numpy.linalg.qr`: (Q, R), with a square Q in mode "complete"; in mode "r" only R; in mode "raw" (h, tau).\n\nAn item with NaN or Inf raises `NotFiniteError`, unless `return_info` asks for info after the results.'
    @overload
    def qr(self, a: Input, mode: QrMode = 'reduced', *, return_info: bool = False) -> Any:
        'As `numpy.linalg.qr`: (Q, R), with a square Q in mode "complete"; in mode "r" only R; in mode "raw" (h, tau).\n\nAn item with NaN or Inf raises `NotFiniteError`, unless `return_info` asks for info after the results.'
    @overload
    def svd(self, a: Input, full_matrices: bool = True, compute_uv: Literal[True] = True, hermitian: bool = False) -> SVDResult:
        'As `numpy.linalg.svd`: (U, S, Vh) with descending S, or without `compute_uv` only S.\n\n`hermitian` is only a hint, and all of a is read. Failed items are as in `eigh`.'
    @overload
    def svd(self, a: Input, full_matrices: bool = True, compute_uv: bool = True, hermitian: bool = False, *, return_info: bool = False) -> Any:
        'As `numpy.linalg.svd`: (U, S, Vh) with descending S, or without `compute_uv` only S.\n\n`hermitian` is only a hint, and all of a is read. Failed items are as in `eigh`.'
    @overload
    def svdvals(self, a: Input) -> Value:
        'The singular values of `svd`, for less work.'
    @overload
    def svdvals(self, a: Input, *, return_info: bool = False) -> Any:
        'The singular values of `svd`, for less work.'
    def convert(self, a: SparseInput, format: Format, *, index_base: int = 0, block_size: BlockSize | None = None, block_order: BlockOrder = 'C') -> Sparse:
        'The same matrices in a format as `Pattern` describes it, with entries sorted and distinct.\n\nBlocks are filled up with zeros, which become entries.'
    @overload
    def ic0(self, a: SparseInput, *, tolerance: float = 0) -> Sparse:
        'L on the pattern of a, with zeros above the diagonal, such that L L^H equals a on that pattern.\n\nOnly the lower triangle is read. It fails as `ilu0` does, and for a negative pivot, which even a positive\ndefinite matrix can have.'
    @overload
    def ic0(self, a: SparseInput, *, tolerance: float = 0, return_info: bool = False, return_rows: bool = False) -> Any:
        'L on the pattern of a, with zeros above the diagonal, such that L L^H equals a on that pattern.\n\nOnly the lower triangle is read. It fails as `ilu0` does, and for a negative pivot, which even a positive\ndefinite matrix can have.'
    @overload
    def ilu0(self, a: SparseInput, *, tolerance: float = 0) -> Sparse:
        'L and U on the pattern of a, in one matrix: U on and above the diagonal, and below it L, whose own is ones.\n\nAn item raises `SingularError` if its pattern lacks a diagonal entry, or a pivot is within `tolerance` of zero.\nInstead, `return_info` asks for (factors, info), and `return_rows` for (factors, info, symbolic_row,\nnumeric_row): the first row of each kind, counted from the index base, or -1. Failed items are NaN.'
    @overload
    def ilu0(self, a: SparseInput, *, tolerance: float = 0, return_info: bool = False, return_rows: bool = False) -> Any:
        'L and U on the pattern of a, in one matrix: U on and above the diagonal, and below it L, whose own is ones.\n\nAn item raises `SingularError` if its pattern lacks a diagonal entry, or a pivot is within `tolerance` of zero.\nInstead, `return_info` asks for (factors, info), and `return_rows` for (factors, info, symbolic_row,\nnumeric_row): the first row of each kind, counted from the index base, or -1. Failed items are NaN.'
    @overload
    def solve_iterative(self, a: SparseInput, b: Input, x0: Input | None = None, *, method: Method = 'bicgstab', preconditioner: Preconditioner = None, rtol: float | None = None, maxiter: int | None = None) -> Value:
        'Solves a x = b from the guess x0, which is shaped as x. b is as in `solve`.\n\nIt goes on until x is as good as a direct solve\'s, or with `rtol` until |b - a x| <= rtol |b|. "cg" is for a\nHermitian positive definite a, with both triangles. `maxiter` is by default 10 n, but at most 10,000. An item\nthat fails for any reason raises `ConvergenceError`, unless `return_info` asks for (x, Convergence).'
    @overload
    def solve_iterative(self, a: SparseInput, b: Input, x0: Input | None = None, *, method: Method = 'bicgstab', preconditioner: Preconditioner = None, rtol: float | None = None, maxiter: int | None = None, return_info: bool = False) -> Any:
        'Solves a x = b from the guess x0, which is shaped as x. b is as in `solve`.\n\nIt goes on until x is as good as a direct solve\'s, or with `rtol` until |b - a x| <= rtol |b|. "cg" is for a\nHermitian positive definite a, with both triangles. `maxiter` is by default 10 n, but at most 10,000. An item\nthat fails for any reason raises `ConvergenceError`, unless `return_info` asks for (x, Convergence).'
    def to_dense(self, a: SparseInput) -> Value:
        'The matrices as an array of shape (..., m, n).'
    def trace(self, a: Input) -> Value:
        'The sum of the diagonal of a.\n\nShapes, after the batch: a(m,n) -> t()'
    def kron(self, a: Input, b: Input) -> Value:
        'The Kronecker product, with m p rows and n q columns: block (i, j) is a(i, j) b.\n\nShapes, after the batch: a(m,n) b(p,q) -> c(r,s)'

class ClientMethods:
    @overload
    def add(self, a: Input, b: Input, alpha: Input = 1, beta: Input = 1, *, out: Out = None, keep: Literal[False] = False, **options: Unpack[CallOptions]) -> Array:
        'alpha a + beta b, with all four broadcast. A coefficient of 0 drops its term, even a NaN.'
    @overload
    def add(self, a: Input, b: Input, alpha: Input = 1, beta: Input = 1, *, keep: Literal[True], **options: Unpack[CallOptions]) -> Resident:
        'alpha a + beta b, with all four broadcast. A coefficient of 0 drops its term, even a NaN.'
    @overload
    def add(self, a: Input, b: Input, alpha: Input = 1, beta: Input = 1, *, out: Out = None, keep: bool = False, **options: Unpack[CallOptions]) -> Any:
        'alpha a + beta b, with all four broadcast. A coefficient of 0 drops its term, even a NaN.'
    @overload
    def astype(self, a: Input, dtype: DTypeLike, *, out: Out = None, keep: Literal[False] = False, **options: Unpack[CallOptions]) -> Array:
        'The same numbers in another type, rounded to nearest; one too large for it becomes Inf.\n\nComplex numbers become only complex, and an integer type is reached only from one that it can hold.'
    @overload
    def astype(self, a: Input, dtype: DTypeLike, *, keep: Literal[True], **options: Unpack[CallOptions]) -> Resident:
        'The same numbers in another type, rounded to nearest; one too large for it becomes Inf.\n\nComplex numbers become only complex, and an integer type is reached only from one that it can hold.'
    @overload
    def astype(self, a: Input, dtype: DTypeLike, *, out: Out = None, keep: bool = False, **options: Unpack[CallOptions]) -> Any:
        'The same numbers in another type, rounded to nearest; one too large for it becomes Inf.\n\nComplex numbers become only complex, and an integer type is reached only from one that it can hold.'
    @overload
    def dgmm(self, a: Input, d: Input, side: Side = 'right', *, dtype: DTypeLike | None = None, out: Out = None, keep: Literal[False] = False, **options: Unpack[CallOptions]) -> Array:
        'a diag(d), which scales columns; or on the left, diag(d) a, which scales rows.'
    @overload
    def dgmm(self, a: Input, d: Input, side: Side = 'right', *, dtype: DTypeLike | None = None, keep: Literal[True], **options: Unpack[CallOptions]) -> Resident:
        'a diag(d), which scales columns; or on the left, diag(d) a, which scales rows.'
    @overload
    def dgmm(self, a: Input, d: Input, side: Side = 'right', *, dtype: DTypeLike | None = None, out: Out = None, keep: bool = False, **options: Unpack[CallOptions]) -> Any:
        'a diag(d), which scales columns; or on the left, diag(d) a, which scales rows.'
    @overload
    def gemm(self, a: Input | SparseInput, b: Input, c: Input | None = None, alpha: complex = 1, beta: complex | None = None, trans_a: Trans = 'N', trans_b: Trans = 'N', *, dtype: DTypeLike | None = None, precision: ProductPrecision = 'full', out: Out = None, keep: Literal[False] = False, **options: Unpack[CallOptions]) -> Array:
        'alpha op(a) op(b) + beta c. A c needs a beta; with beta = 0, its elements are ignored, even NaN.\n\n`dtype` and `precision` are as in `matmul`. Only a may be sparse.'
    @overload
    def gemm(self, a: Input | SparseInput, b: Input, c: Input | None = None, alpha: complex = 1, beta: complex | None = None, trans_a: Trans = 'N', trans_b: Trans = 'N', *, dtype: DTypeLike | None = None, precision: ProductPrecision = 'full', keep: Literal[True], **options: Unpack[CallOptions]) -> Resident:
        'alpha op(a) op(b) + beta c. A c needs a beta; with beta = 0, its elements are ignored, even NaN.\n\n`dtype` and `precision` are as in `matmul`. Only a may be sparse.'
    @overload
    def gemm(self, a: Input | SparseInput, b: Input, c: Input | None = None, alpha: complex = 1, beta: complex | None = None, trans_a: Trans = 'N', trans_b: Trans = 'N', *, dtype: DTypeLike | None = None, precision: ProductPrecision = 'full', out: Out = None, keep: bool = False, **options: Unpack[CallOptions]) -> Any:
        'alpha op(a) op(b) + beta c. A c needs a beta; with beta = 0, its elements are ignored, even NaN.\n\n`dtype` and `precision` are as in `matmul`. Only a may be sparse.'
    @overload
    def gemv(self, a: Input | SparseInput, x: Input, y: Input | None = None, alpha: complex = 1, beta: complex | None = None, trans: Trans = 'N', *, dtype: DTypeLike | None = None, out: Out = None, keep: Literal[False] = False, **options: Unpack[CallOptions]) -> Array:
        'alpha op(a) x + beta y, for x of shape (..., k). A y needs a beta, and a may be sparse.'
    @overload
    def gemv(self, a: Input | SparseInput, x: Input, y: Input | None = None, alpha: complex = 1, beta: complex | None = None, trans: Trans = 'N', *, dtype: DTypeLike | None = None, keep: Literal[True], **options: Unpack[CallOptions]) -> Resident:
        'alpha op(a) x + beta y, for x of shape (..., k). A y needs a beta, and a may be sparse.'
    @overload
    def gemv(self, a: Input | SparseInput, x: Input, y: Input | None = None, alpha: complex = 1, beta: complex | None = None, trans: Trans = 'N', *, dtype: DTypeLike | None = None, out: Out = None, keep: bool = False, **options: Unpack[CallOptions]) -> Any:
        'alpha op(a) x + beta y, for x of shape (..., k). A y needs a beta, and a may be sparse.'
    @overload
    def matmul(self, a: Input | SparseInput, b: Input | SparseInput, *, dtype: DTypeLike | None = None, precision: ProductPrecision = 'full', out: Out = None, keep: Literal[False] = False, **options: Unpack[CallOptions]) -> Array:
        'As `numpy.matmul`. `dtype` is the result\'s type: float32 keeps the sums of float16 or bfloat16 operands.\n\nWith `precision="tf32"`, a GPU may round float32 or complex64 matrices to 10 bits after the point.\nEither operand may be sparse, and the result is dense.'
    @overload
    def matmul(self, a: Input | SparseInput, b: Input | SparseInput, *, dtype: DTypeLike | None = None, precision: ProductPrecision = 'full', keep: Literal[True], **options: Unpack[CallOptions]) -> Resident:
        'As `numpy.matmul`. `dtype` is the result\'s type: float32 keeps the sums of float16 or bfloat16 operands.\n\nWith `precision="tf32"`, a GPU may round float32 or complex64 matrices to 10 bits after the point.\nEither operand may be sparse, and the result is dense.'
    @overload
    def matmul(self, a: Input | SparseInput, b: Input | SparseInput, *, dtype: DTypeLike | None = None, precision: ProductPrecision = 'full', out: Out = None, keep: bool = False, **options: Unpack[CallOptions]) -> Any:
        'As `numpy.matmul`. `dtype` is the result\'s type: float32 keeps the sums of float16 or bfloat16 operands.\n\nWith `precision="tf32"`, a GPU may round float32 or complex64 matrices to 10 bits after the point.\nEither operand may be sparse, and the result is dense.'
    @overload
    def cho_solve(self, factor: CholeskyFactor, b: Input, *, out: Out = None, keep: Literal[False] = False, **options: Unpack[CallOptions]) -> Array:
        'As `scipy.linalg.cho_solve`, from the pair (c, lower), with shapes and singular items as in `solve`.\n\nIf the triangle that `lower` names is zero but for its diagonal, and the other is not, that raises\n`ArgumentError`.'
    @overload
    def cho_solve(self, factor: CholeskyFactor, b: Input, *, keep: Literal[True], **options: Unpack[CallOptions]) -> Resident:
        'As `scipy.linalg.cho_solve`, from the pair (c, lower), with shapes and singular items as in `solve`.\n\nIf the triangle that `lower` names is zero but for its diagonal, and the other is not, that raises\n`ArgumentError`.'
    @overload
    def cho_solve(self, factor: CholeskyFactor, b: Input, *, return_info: bool = False, out: Out = None, keep: bool = False, **options: Unpack[CallOptions]) -> Any:
        'As `scipy.linalg.cho_solve`, from the pair (c, lower), with shapes and singular items as in `solve`.\n\nIf the triangle that `lower` names is zero but for its diagonal, and the other is not, that raises\n`ArgumentError`.'
    @overload
    def cholesky(self, a: Input, *, lower: bool | None = None, out: Out = None, keep: Literal[False] = False, **options: Unpack[CallOptions]) -> Array:
        'As `numpy.linalg.cholesky`: L, such that a = L L^H; or with `lower=False`, U, such that a = U^H U.\n\nGiven `lower`, only that triangle of a is read. Otherwise a is Hermitian, or only its lower triangle is filled;\nanything else raises `ArgumentError`. An item that is not positive definite raises `SingularError`, unless\n`return_info` asks for (c, info).'
    @overload
    def cholesky(self, a: Input, *, lower: bool | None = None, keep: Literal[True], **options: Unpack[CallOptions]) -> Resident:
        'As `numpy.linalg.cholesky`: L, such that a = L L^H; or with `lower=False`, U, such that a = U^H U.\n\nGiven `lower`, only that triangle of a is read. Otherwise a is Hermitian, or only its lower triangle is filled;\nanything else raises `ArgumentError`. An item that is not positive definite raises `SingularError`, unless\n`return_info` asks for (c, info).'
    @overload
    def cholesky(self, a: Input, *, lower: bool | None = None, return_info: bool = False, out: Out = None, keep: bool = False, **options: Unpack[CallOptions]) -> Any:
        'As `numpy.linalg.cholesky`: L, such that a = L L^H; or with `lower=False`, U, such that a = U^H U.\n\nGiven `lower`, only that triangle of a is read. Otherwise a is Hermitian, or only its lower triangle is filled;\nanything else raises `ArgumentError`. An item that is not positive definite raises `SingularError`, unless\n`return_info` asks for (c, info).'
    @overload
    def det(self, a: Input, *, out: Out = None, keep: Literal[False] = False, **options: Unpack[CallOptions]) -> Array:
        'As `numpy.linalg.det`. A singular item gives 0, and no error.'
    @overload
    def det(self, a: Input, *, keep: Literal[True], **options: Unpack[CallOptions]) -> Resident:
        'As `numpy.linalg.det`. A singular item gives 0, and no error.'
    @overload
    def det(self, a: Input, *, return_info: bool = False, out: Out = None, keep: bool = False, **options: Unpack[CallOptions]) -> Any:
        'As `numpy.linalg.det`. A singular item gives 0, and no error.'
    @overload
    def inv(self, a: Input, *, out: Out = None, keep: Literal[False] = False, **options: Unpack[CallOptions]) -> Array:
        'As `numpy.linalg.inv`, with singular items as in `solve`.'
    @overload
    def inv(self, a: Input, *, keep: Literal[True], **options: Unpack[CallOptions]) -> Resident:
        'As `numpy.linalg.inv`, with singular items as in `solve`.'
    @overload
    def inv(self, a: Input, *, return_info: bool = False, out: Out = None, keep: bool = False, **options: Unpack[CallOptions]) -> Any:
        'As `numpy.linalg.inv`, with singular items as in `solve`.'
    @overload
    def lstsq(self, a: Input, b: Input, *, tolerance: float | None = None, min_norm: bool = False, out: Out = None, keep: Literal[False] = False, **options: Unpack[CallOptions]) -> Array:
        'The x that minimizes each column of a x - b; for a wide a, the shortest such x. b is as in `solve`.\n\nAn item is rank deficient if, with its columns (or rows, if they are fewer) scaled to length 1, it has a singular\nvalue of at most `tolerance`, by default 4 sqrt(max(m, n)) epsilon. That raises `SingularError`, unless\n`return_info` asks for (x, info).\n\nWith `min_norm`, such an item gets its shortest solution, by the SVD. `tolerance` is then the `rcond` of\n`numpy.linalg.lstsq`, by default as `rtol=None` in `pinv`.'
    @overload
    def lstsq(self, a: Input, b: Input, *, tolerance: float | None = None, min_norm: bool = False, keep: Literal[True], **options: Unpack[CallOptions]) -> Resident:
        'The x that minimizes each column of a x - b; for a wide a, the shortest such x. b is as in `solve`.\n\nAn item is rank deficient if, with its columns (or rows, if they are fewer) scaled to length 1, it has a singular\nvalue of at most `tolerance`, by default 4 sqrt(max(m, n)) epsilon. That raises `SingularError`, unless\n`return_info` asks for (x, info).\n\nWith `min_norm`, such an item gets its shortest solution, by the SVD. `tolerance` is then the `rcond` of\n`numpy.linalg.lstsq`, by default as `rtol=None` in `pinv`.'
    @overload
    def lstsq(self, a: Input, b: Input, *, tolerance: float | None = None, min_norm: bool = False, return_info: bool = False, out: Out = None, keep: bool = False, **options: Unpack[CallOptions]) -> Any:
        'The x that minimizes each column of a x - b; for a wide a, the shortest such x. b is as in `solve`.\n\nAn item is rank deficient if, with its columns (or rows, if they are fewer) scaled to length 1, it has a singular\nvalue of at most `tolerance`, by default 4 sqrt(max(m, n)) epsilon. That raises `SingularError`, unless\n`return_info` asks for (x, info).\n\nWith `min_norm`, such an item gets its shortest solution, by the SVD. `tolerance` is then the `rcond` of\n`numpy.linalg.lstsq`, by default as `rtol=None` in `pinv`.'
    @overload
    def lu_factor(self, a: Input, *, out: Out = None, keep: Literal[False] = False, **options: Unpack[CallOptions]) -> tuple[Array, Array]:
        'As `scipy.linalg.lu_factor`: (lu, piv), with pivots that count from 0.\n\nA singular item gives a `SingularWarning`, unless `return_info` asks for (lu, piv, info).'
    @overload
    def lu_factor(self, a: Input, *, keep: Literal[True], **options: Unpack[CallOptions]) -> tuple[Resident, Resident]:
        'As `scipy.linalg.lu_factor`: (lu, piv), with pivots that count from 0.\n\nA singular item gives a `SingularWarning`, unless `return_info` asks for (lu, piv, info).'
    @overload
    def lu_factor(self, a: Input, *, return_info: bool = False, out: Out = None, keep: bool = False, **options: Unpack[CallOptions]) -> Any:
        'As `scipy.linalg.lu_factor`: (lu, piv), with pivots that count from 0.\n\nA singular item gives a `SingularWarning`, unless `return_info` asks for (lu, piv, info).'
    @overload
    def lu_solve(self, factors: Factors, b: Input, trans: Trans = 0, *, out: Out = None, keep: Literal[False] = False, **options: Unpack[CallOptions]) -> Array:
        'As `scipy.linalg.lu_solve`, with shapes and singular items as in `solve`.'
    @overload
    def lu_solve(self, factors: Factors, b: Input, trans: Trans = 0, *, keep: Literal[True], **options: Unpack[CallOptions]) -> Resident:
        'As `scipy.linalg.lu_solve`, with shapes and singular items as in `solve`.'
    @overload
    def lu_solve(self, factors: Factors, b: Input, trans: Trans = 0, *, return_info: bool = False, out: Out = None, keep: bool = False, **options: Unpack[CallOptions]) -> Any:
        'As `scipy.linalg.lu_solve`, with shapes and singular items as in `solve`.'
    @overload
    def slogdet(self, a: Input, *, out: Out = None, keep: Literal[False] = False, **options: Unpack[CallOptions]) -> Slogdet:
        'As `numpy.linalg.slogdet`: (sign, logabsdet). A singular item gives (0, -inf), and no error.'
    @overload
    def slogdet(self, a: Input, *, keep: Literal[True], **options: Unpack[CallOptions]) -> Slogdet:
        'As `numpy.linalg.slogdet`: (sign, logabsdet). A singular item gives (0, -inf), and no error.'
    @overload
    def slogdet(self, a: Input, *, return_info: bool = False, out: Out = None, keep: bool = False, **options: Unpack[CallOptions]) -> Any:
        'As `numpy.linalg.slogdet`: (sign, logabsdet). A singular item gives (0, -inf), and no error.'
    @overload
    def solve(self, a: Input, b: Input, trans: Trans = 'N', *, assume_a: Structure = 'gen', lower: bool | None = None, precision: SolvePrecision = 'full', out: Out = None, keep: Literal[False] = False, **options: Unpack[CallOptions]) -> Array:
        'As `numpy.linalg.solve` in NumPy 2, where b is a vector only if it has one axis.\n\nAn item that is singular, exactly or to working precision, raises `SingularError`, unless `return_info` asks for\n(x, info), or `report` for (x, SolveReport), which bounds the error of x.\n\nWith `assume_a="pos"`, an item that is not positive definite fails too. a is Hermitian, or as in SciPy only its\nupper triangle is filled; anything else raises `ArgumentError`, unless `lower` names the one triangle to read.\n\nWith `precision="refined"`, a GPU may factor a large float64 or complex128 matrix in single precision, and\nrefine x to the usual accuracy.'
    @overload
    def solve(self, a: Input, b: Input, trans: Trans = 'N', *, assume_a: Structure = 'gen', lower: bool | None = None, precision: SolvePrecision = 'full', keep: Literal[True], **options: Unpack[CallOptions]) -> Resident:
        'As `numpy.linalg.solve` in NumPy 2, where b is a vector only if it has one axis.\n\nAn item that is singular, exactly or to working precision, raises `SingularError`, unless `return_info` asks for\n(x, info), or `report` for (x, SolveReport), which bounds the error of x.\n\nWith `assume_a="pos"`, an item that is not positive definite fails too. a is Hermitian, or as in SciPy only its\nupper triangle is filled; anything else raises `ArgumentError`, unless `lower` names the one triangle to read.\n\nWith `precision="refined"`, a GPU may factor a large float64 or complex128 matrix in single precision, and\nrefine x to the usual accuracy.'
    @overload
    def solve(self, a: Input, b: Input, trans: Trans = 'N', *, assume_a: Structure = 'gen', lower: bool | None = None, precision: SolvePrecision = 'full', report: bool = False, return_info: bool = False, out: Out = None, keep: bool = False, **options: Unpack[CallOptions]) -> Any:
        'As `numpy.linalg.solve` in NumPy 2, where b is a vector only if it has one axis.\n\nAn item that is singular, exactly or to working precision, raises `SingularError`, unless `return_info` asks for\n(x, info), or `report` for (x, SolveReport), which bounds the error of x.\n\nWith `assume_a="pos"`, an item that is not positive definite fails too. a is Hermitian, or as in SciPy only its\nupper triangle is filled; anything else raises `ArgumentError`, unless `lower` names the one triangle to read.\n\nWith `precision="refined"`, a GPU may factor a large float64 or complex128 matrix in single precision, and\nrefine x to the usual accuracy.'
    @overload
    def solve_banded(self, l_and_u: tuple[int, int], ab: Input, b: Input, *, out: Out = None, keep: Literal[False] = False, **options: Unpack[CallOptions]) -> Array:
        'As `scipy.linalg.solve_banded`, for l diagonals below the main one and u above: a[i, j] is ab[u + i - j, j].\n\nb and singular items are as in `solve`, but NaN or Inf within the band raises `NotFiniteError`.'
    @overload
    def solve_banded(self, l_and_u: tuple[int, int], ab: Input, b: Input, *, keep: Literal[True], **options: Unpack[CallOptions]) -> Resident:
        'As `scipy.linalg.solve_banded`, for l diagonals below the main one and u above: a[i, j] is ab[u + i - j, j].\n\nb and singular items are as in `solve`, but NaN or Inf within the band raises `NotFiniteError`.'
    @overload
    def solve_banded(self, l_and_u: tuple[int, int], ab: Input, b: Input, *, return_info: bool = False, out: Out = None, keep: bool = False, **options: Unpack[CallOptions]) -> Any:
        'As `scipy.linalg.solve_banded`, for l diagonals below the main one and u above: a[i, j] is ab[u + i - j, j].\n\nb and singular items are as in `solve`, but NaN or Inf within the band raises `NotFiniteError`.'
    @overload
    def solve_triangular(self, a: Input | SparseInput, b: Input, *, lower: bool | None = None, trans: Trans = 'N', unit_diagonal: bool = False, tolerance: float = 0, out: Out = None, keep: Literal[False] = False, **options: Unpack[CallOptions]) -> Array:
        'Solves op(t) x = b, where t is the lower or the upper triangle of a. b is as in `solve`.\n\nFor a dense a, t is by default the upper, as in SciPy, but a lower triangular a then raises `ArgumentError`. A\nzero on the diagonal raises `SingularError`, unless `return_info` asks for (x, info). For a sparse a, `lower` is\nrequired, and singular items, `tolerance` and `return_rows` are as in `ilu0`.'
    @overload
    def solve_triangular(self, a: Input | SparseInput, b: Input, *, lower: bool | None = None, trans: Trans = 'N', unit_diagonal: bool = False, tolerance: float = 0, keep: Literal[True], **options: Unpack[CallOptions]) -> Resident:
        'Solves op(t) x = b, where t is the lower or the upper triangle of a. b is as in `solve`.\n\nFor a dense a, t is by default the upper, as in SciPy, but a lower triangular a then raises `ArgumentError`. A\nzero on the diagonal raises `SingularError`, unless `return_info` asks for (x, info). For a sparse a, `lower` is\nrequired, and singular items, `tolerance` and `return_rows` are as in `ilu0`.'
    @overload
    def solve_triangular(self, a: Input | SparseInput, b: Input, *, lower: bool | None = None, trans: Trans = 'N', unit_diagonal: bool = False, tolerance: float = 0, return_info: bool = False, return_rows: bool = False, out: Out = None, keep: bool = False, **options: Unpack[CallOptions]) -> Any:
        'Solves op(t) x = b, where t is the lower or the upper triangle of a. b is as in `solve`.\n\nFor a dense a, t is by default the upper, as in SciPy, but a lower triangular a then raises `ArgumentError`. A\nzero on the diagonal raises `SingularError`, unless `return_info` asks for (x, info). For a sparse a, `lower` is\nrequired, and singular items, `tolerance` and `return_rows` are as in `ilu0`.'
    @overload
    def swap_rows(self, a: Input, piv: Input, start: int = 0, stop: int | None = None, reverse: bool = False, *, out: Out = None, keep: Literal[False] = False, **options: Unpack[CallOptions]) -> Array:
        'Exchanges row i with row piv[i], for each i in range(start, stop). `reverse` undoes that.'
    @overload
    def swap_rows(self, a: Input, piv: Input, start: int = 0, stop: int | None = None, reverse: bool = False, *, keep: Literal[True], **options: Unpack[CallOptions]) -> Resident:
        'Exchanges row i with row piv[i], for each i in range(start, stop). `reverse` undoes that.'
    @overload
    def swap_rows(self, a: Input, piv: Input, start: int = 0, stop: int | None = None, reverse: bool = False, *, out: Out = None, keep: bool = False, **options: Unpack[CallOptions]) -> Any:
        'Exchanges row i with row piv[i], for each i in range(start, stop). `reverse` undoes that.'
    @overload
    def cond(self, x: Input, p: Norm = None, *, out: Out = None, keep: Literal[False] = False, **options: Unpack[CallOptions]) -> Array:
        'As `numpy.linalg.cond`, in the norm p: 2, 1, inf, their negatives, or "fro". Failed items are as in `eigh`.\n\nA singular item gives Inf or a huge number, or with p = -2 its reciprocal, and no error.'
    @overload
    def cond(self, x: Input, p: Norm = None, *, keep: Literal[True], **options: Unpack[CallOptions]) -> Resident:
        'As `numpy.linalg.cond`, in the norm p: 2, 1, inf, their negatives, or "fro". Failed items are as in `eigh`.\n\nA singular item gives Inf or a huge number, or with p = -2 its reciprocal, and no error.'
    @overload
    def cond(self, x: Input, p: Norm = None, *, return_info: bool = False, out: Out = None, keep: bool = False, **options: Unpack[CallOptions]) -> Any:
        'As `numpy.linalg.cond`, in the norm p: 2, 1, inf, their negatives, or "fro". Failed items are as in `eigh`.\n\nA singular item gives Inf or a huge number, or with p = -2 its reciprocal, and no error.'
    @overload
    def eig(self, a: Input, *, out: Out = None, keep: Literal[False] = False, **options: Unpack[CallOptions]) -> EigResult:
        'As `numpy.linalg.eig`: eigenvalues in no set order, and their vectors, with failed items as in `eigh`.\n\nBoth are complex. But if the installed NumPy is older than 2.5, then as there, a real a whose eigenvalues are all\nreal gives real arrays; never with `keep` or `out`, or in a program.'
    @overload
    def eig(self, a: Input, *, keep: Literal[True], **options: Unpack[CallOptions]) -> EigResult:
        'As `numpy.linalg.eig`: eigenvalues in no set order, and their vectors, with failed items as in `eigh`.\n\nBoth are complex. But if the installed NumPy is older than 2.5, then as there, a real a whose eigenvalues are all\nreal gives real arrays; never with `keep` or `out`, or in a program.'
    @overload
    def eig(self, a: Input, *, return_info: bool = False, out: Out = None, keep: bool = False, **options: Unpack[CallOptions]) -> Any:
        'As `numpy.linalg.eig`: eigenvalues in no set order, and their vectors, with failed items as in `eigh`.\n\nBoth are complex. But if the installed NumPy is older than 2.5, then as there, a real a whose eigenvalues are all\nreal gives real arrays; never with `keep` or `out`, or in a program.'
    @overload
    def eigh(self, a: Input, UPLO: Uplo | None = None, *, b: Input | None = None, out: Out = None, keep: Literal[False] = False, **options: Unpack[CallOptions]) -> EighResult:
        'As `numpy.linalg.eigh`: ascending eigenvalues w, and their vectors in the columns of v.\n\nOnly the triangle that `UPLO` names is read. By default that is the lower, but an upper triangular matrix then\nraises `ArgumentError`. With a positive definite b, a v = b v diag(w) and v^H b v = I, as in `scipy.linalg.eigh`.\n\nAn item with NaN or Inf raises `NotFiniteError`, one that does not converge `ConvergenceError`, and one whose b is\nnot positive definite `SingularError`, unless `return_info` asks for (w, v, info).'
    @overload
    def eigh(self, a: Input, UPLO: Uplo | None = None, *, b: Input | None = None, keep: Literal[True], **options: Unpack[CallOptions]) -> EighResult:
        'As `numpy.linalg.eigh`: ascending eigenvalues w, and their vectors in the columns of v.\n\nOnly the triangle that `UPLO` names is read. By default that is the lower, but an upper triangular matrix then\nraises `ArgumentError`. With a positive definite b, a v = b v diag(w) and v^H b v = I, as in `scipy.linalg.eigh`.\n\nAn item with NaN or Inf raises `NotFiniteError`, one that does not converge `ConvergenceError`, and one whose b is\nnot positive definite `SingularError`, unless `return_info` asks for (w, v, info).'
    @overload
    def eigh(self, a: Input, UPLO: Uplo | None = None, *, b: Input | None = None, return_info: bool = False, out: Out = None, keep: bool = False, **options: Unpack[CallOptions]) -> Any:
        'As `numpy.linalg.eigh`: ascending eigenvalues w, and their vectors in the columns of v.\n\nOnly the triangle that `UPLO` names is read. By default that is the lower, but an upper triangular matrix then\nraises `ArgumentError`. With a positive definite b, a v = b v diag(w) and v^H b v = I, as in `scipy.linalg.eigh`.\n\nAn item with NaN or Inf raises `NotFiniteError`, one that does not converge `ConvergenceError`, and one whose b is\nnot positive definite `SingularError`, unless `return_info` asks for (w, v, info).'
    @overload
    def eigvals(self, a: Input, *, out: Out = None, keep: Literal[False] = False, **options: Unpack[CallOptions]) -> Array:
        'The eigenvalues of `eig`, for less work.'
    @overload
    def eigvals(self, a: Input, *, keep: Literal[True], **options: Unpack[CallOptions]) -> Resident:
        'The eigenvalues of `eig`, for less work.'
    @overload
    def eigvals(self, a: Input, *, return_info: bool = False, out: Out = None, keep: bool = False, **options: Unpack[CallOptions]) -> Any:
        'The eigenvalues of `eig`, for less work.'
    @overload
    def eigvalsh(self, a: Input, UPLO: Uplo | None = None, *, b: Input | None = None, out: Out = None, keep: Literal[False] = False, **options: Unpack[CallOptions]) -> Array:
        'The eigenvalues of `eigh`, for less work.'
    @overload
    def eigvalsh(self, a: Input, UPLO: Uplo | None = None, *, b: Input | None = None, keep: Literal[True], **options: Unpack[CallOptions]) -> Resident:
        'The eigenvalues of `eigh`, for less work.'
    @overload
    def eigvalsh(self, a: Input, UPLO: Uplo | None = None, *, b: Input | None = None, return_info: bool = False, out: Out = None, keep: bool = False, **options: Unpack[CallOptions]) -> Any:
        'The eigenvalues of `eigh`, for less work.'
    @overload
    def expm(self, a: Input, *, out: Out = None, keep: Literal[False] = False, **options: Unpack[CallOptions]) -> Array:
        'As `scipy.linalg.expm`: the matrix exponential.\n\nAn item that holds NaN or Inf, or overflows, raises `NotFiniteError`, unless `return_info` asks for (e, info).'
    @overload
    def expm(self, a: Input, *, keep: Literal[True], **options: Unpack[CallOptions]) -> Resident:
        'As `scipy.linalg.expm`: the matrix exponential.\n\nAn item that holds NaN or Inf, or overflows, raises `NotFiniteError`, unless `return_info` asks for (e, info).'
    @overload
    def expm(self, a: Input, *, return_info: bool = False, out: Out = None, keep: bool = False, **options: Unpack[CallOptions]) -> Any:
        'As `scipy.linalg.expm`: the matrix exponential.\n\nAn item that holds NaN or Inf, or overflows, raises `NotFiniteError`, unless `return_info` asks for (e, info).'
    @overload
    def matrix_power(self, a: Input, n: int, *, out: Out = None, keep: Literal[False] = False, **options: Unpack[CallOptions]) -> Array:
        'As `numpy.linalg.matrix_power`, but integers count as float64. For n < 0, singular items are as in `inv`.'
    @overload
    def matrix_power(self, a: Input, n: int, *, keep: Literal[True], **options: Unpack[CallOptions]) -> Resident:
        'As `numpy.linalg.matrix_power`, but integers count as float64. For n < 0, singular items are as in `inv`.'
    @overload
    def matrix_power(self, a: Input, n: int, *, return_info: bool = False, out: Out = None, keep: bool = False, **options: Unpack[CallOptions]) -> Any:
        'As `numpy.linalg.matrix_power`, but integers count as float64. For n < 0, singular items are as in `inv`.'
    @overload
    def matrix_rank(self, A: Input, tol: float | None = None, hermitian: bool = False, *, rtol: float | None = None, out: Out = None, keep: Literal[False] = False, **options: Unpack[CallOptions]) -> Array:
        "As `numpy.linalg.matrix_rank`: how many singular values are above `tol`, or `rtol` times their item's largest.\n\n`rtol` is by default max(m, n) epsilon. `hermitian` and failed items are as in `pinv`."
    @overload
    def matrix_rank(self, A: Input, tol: float | None = None, hermitian: bool = False, *, rtol: float | None = None, keep: Literal[True], **options: Unpack[CallOptions]) -> Resident:
        "As `numpy.linalg.matrix_rank`: how many singular values are above `tol`, or `rtol` times their item's largest.\n\n`rtol` is by default max(m, n) epsilon. `hermitian` and failed items are as in `pinv`."
    @overload
    def matrix_rank(self, A: Input, tol: float | None = None, hermitian: bool = False, *, rtol: float | None = None, return_info: bool = False, out: Out = None, keep: bool = False, **options: Unpack[CallOptions]) -> Any:
        "As `numpy.linalg.matrix_rank`: how many singular values are above `tol`, or `rtol` times their item's largest.\n\n`rtol` is by default max(m, n) epsilon. `hermitian` and failed items are as in `pinv`."
    @overload
    def pinv(self, a: Input, rcond: float | None = None, hermitian: bool = False, rtol: float | EllipsisType | None = ..., *, out: Out = None, keep: Literal[False] = False, **options: Unpack[CallOptions]) -> Array:
        "As `numpy.linalg.pinv`, with failed items as in `eigh`. `hermitian` reads only the lower triangle.\n\nA singular value counts as zero unless it is above `rcond`, or `rtol`, times its item's largest. The default is\n1e-15 in double precision. In single precision, or with `rtol=None`, it is max(m, n) epsilon; but in single\nprecision at most (min(m, n) + 8 sqrt(max(m, n))) epsilon."
    @overload
    def pinv(self, a: Input, rcond: float | None = None, hermitian: bool = False, rtol: float | EllipsisType | None = ..., *, keep: Literal[True], **options: Unpack[CallOptions]) -> Resident:
        "As `numpy.linalg.pinv`, with failed items as in `eigh`. `hermitian` reads only the lower triangle.\n\nA singular value counts as zero unless it is above `rcond`, or `rtol`, times its item's largest. The default is\n1e-15 in double precision. In single precision, or with `rtol=None`, it is max(m, n) epsilon; but in single\nprecision at most (min(m, n) + 8 sqrt(max(m, n))) epsilon."
    @overload
    def pinv(self, a: Input, rcond: float | None = None, hermitian: bool = False, rtol: float | EllipsisType | None = ..., *, return_info: bool = False, out: Out = None, keep: bool = False, **options: Unpack[CallOptions]) -> Any:
        "As `numpy.linalg.pinv`, with failed items as in `eigh`. `hermitian` reads only the lower triangle.\n\nA singular value counts as zero unless it is above `rcond`, or `rtol`, times its item's largest. The default is\n1e-15 in double precision. In single precision, or with `rtol=None`, it is max(m, n) epsilon; but in single\nprecision at most (min(m, n) + 8 sqrt(max(m, n))) epsilon."
    @overload
    def qr(self, a: Input, mode: Literal["reduced", "complete"] = 'reduced', *, out: Out = None, keep: Literal[False] = False, **options: Unpack[CallOptions]) -> QRResult:
        'As `numpy.linalg.qr`: (Q, R), with a square Q in mode "complete"; in mode "r" only R; in mode "raw" (h, tau).\n\nAn item with NaN or Inf raises `NotFiniteError`, unless `return_info` asks for info after the results.'
    @overload
    def qr(self, a: Input, mode: Literal["reduced", "complete"] = 'reduced', *, keep: Literal[True], **options: Unpack[CallOptions]) -> QRResult:
        'As `numpy.linalg.qr`: (Q, R), with a square Q in mode "complete"; in mode "r" only R; in mode "raw" (h, tau).\n\nAn item with NaN or Inf raises `NotFiniteError`, unless `return_info` asks for info after the results.'
    @overload
    def qr(self, a: Input, mode: QrMode = 'reduced', *, return_info: bool = False, out: Out = None, keep: bool = False, **options: Unpack[CallOptions]) -> Any:
        'As `numpy.linalg.qr`: (Q, R), with a square Q in mode "complete"; in mode "r" only R; in mode "raw" (h, tau).\n\nAn item with NaN or Inf raises `NotFiniteError`, unless `return_info` asks for info after the results.'
    @overload
    def svd(self, a: Input, full_matrices: bool = True, compute_uv: Literal[True] = True, hermitian: bool = False, *, out: Out = None, keep: Literal[False] = False, **options: Unpack[CallOptions]) -> SVDResult:
        'As `numpy.linalg.svd`: (U, S, Vh) with descending S, or without `compute_uv` only S.\n\n`hermitian` is only a hint, and all of a is read. Failed items are as in `eigh`.'
    @overload
    def svd(self, a: Input, full_matrices: bool = True, compute_uv: Literal[True] = True, hermitian: bool = False, *, keep: Literal[True], **options: Unpack[CallOptions]) -> SVDResult:
        'As `numpy.linalg.svd`: (U, S, Vh) with descending S, or without `compute_uv` only S.\n\n`hermitian` is only a hint, and all of a is read. Failed items are as in `eigh`.'
    @overload
    def svd(self, a: Input, full_matrices: bool = True, compute_uv: bool = True, hermitian: bool = False, *, return_info: bool = False, out: Out = None, keep: bool = False, **options: Unpack[CallOptions]) -> Any:
        'As `numpy.linalg.svd`: (U, S, Vh) with descending S, or without `compute_uv` only S.\n\n`hermitian` is only a hint, and all of a is read. Failed items are as in `eigh`.'
    @overload
    def svdvals(self, a: Input, *, out: Out = None, keep: Literal[False] = False, **options: Unpack[CallOptions]) -> Array:
        'The singular values of `svd`, for less work.'
    @overload
    def svdvals(self, a: Input, *, keep: Literal[True], **options: Unpack[CallOptions]) -> Resident:
        'The singular values of `svd`, for less work.'
    @overload
    def svdvals(self, a: Input, *, return_info: bool = False, out: Out = None, keep: bool = False, **options: Unpack[CallOptions]) -> Any:
        'The singular values of `svd`, for less work.'
    @overload
    def convert(self, a: SparseInput, format: Format, *, index_base: int = 0, block_size: BlockSize | None = None, block_order: BlockOrder = 'C', out: Out = None, keep: Literal[False] = False, **options: Unpack[CallOptions]) -> Sparse:
        'The same matrices in a format as `Pattern` describes it, with entries sorted and distinct.\n\nBlocks are filled up with zeros, which become entries.'
    @overload
    def convert(self, a: SparseInput, format: Format, *, index_base: int = 0, block_size: BlockSize | None = None, block_order: BlockOrder = 'C', keep: Literal[True], **options: Unpack[CallOptions]) -> Sparse:
        'The same matrices in a format as `Pattern` describes it, with entries sorted and distinct.\n\nBlocks are filled up with zeros, which become entries.'
    @overload
    def convert(self, a: SparseInput, format: Format, *, index_base: int = 0, block_size: BlockSize | None = None, block_order: BlockOrder = 'C', out: Out = None, keep: bool = False, **options: Unpack[CallOptions]) -> Any:
        'The same matrices in a format as `Pattern` describes it, with entries sorted and distinct.\n\nBlocks are filled up with zeros, which become entries.'
    @overload
    def ic0(self, a: SparseInput, *, tolerance: float = 0, out: Out = None, keep: Literal[False] = False, **options: Unpack[CallOptions]) -> Sparse:
        'L on the pattern of a, with zeros above the diagonal, such that L L^H equals a on that pattern.\n\nOnly the lower triangle is read. It fails as `ilu0` does, and for a negative pivot, which even a positive\ndefinite matrix can have.'
    @overload
    def ic0(self, a: SparseInput, *, tolerance: float = 0, keep: Literal[True], **options: Unpack[CallOptions]) -> Sparse:
        'L on the pattern of a, with zeros above the diagonal, such that L L^H equals a on that pattern.\n\nOnly the lower triangle is read. It fails as `ilu0` does, and for a negative pivot, which even a positive\ndefinite matrix can have.'
    @overload
    def ic0(self, a: SparseInput, *, tolerance: float = 0, return_info: bool = False, return_rows: bool = False, out: Out = None, keep: bool = False, **options: Unpack[CallOptions]) -> Any:
        'L on the pattern of a, with zeros above the diagonal, such that L L^H equals a on that pattern.\n\nOnly the lower triangle is read. It fails as `ilu0` does, and for a negative pivot, which even a positive\ndefinite matrix can have.'
    @overload
    def ilu0(self, a: SparseInput, *, tolerance: float = 0, out: Out = None, keep: Literal[False] = False, **options: Unpack[CallOptions]) -> Sparse:
        'L and U on the pattern of a, in one matrix: U on and above the diagonal, and below it L, whose own is ones.\n\nAn item raises `SingularError` if its pattern lacks a diagonal entry, or a pivot is within `tolerance` of zero.\nInstead, `return_info` asks for (factors, info), and `return_rows` for (factors, info, symbolic_row,\nnumeric_row): the first row of each kind, counted from the index base, or -1. Failed items are NaN.'
    @overload
    def ilu0(self, a: SparseInput, *, tolerance: float = 0, keep: Literal[True], **options: Unpack[CallOptions]) -> Sparse:
        'L and U on the pattern of a, in one matrix: U on and above the diagonal, and below it L, whose own is ones.\n\nAn item raises `SingularError` if its pattern lacks a diagonal entry, or a pivot is within `tolerance` of zero.\nInstead, `return_info` asks for (factors, info), and `return_rows` for (factors, info, symbolic_row,\nnumeric_row): the first row of each kind, counted from the index base, or -1. Failed items are NaN.'
    @overload
    def ilu0(self, a: SparseInput, *, tolerance: float = 0, return_info: bool = False, return_rows: bool = False, out: Out = None, keep: bool = False, **options: Unpack[CallOptions]) -> Any:
        'L and U on the pattern of a, in one matrix: U on and above the diagonal, and below it L, whose own is ones.\n\nAn item raises `SingularError` if its pattern lacks a diagonal entry, or a pivot is within `tolerance` of zero.\nInstead, `return_info` asks for (factors, info), and `return_rows` for (factors, info, symbolic_row,\nnumeric_row): the first row of each kind, counted from the index base, or -1. Failed items are NaN.'
    @overload
    def solve_iterative(self, a: SparseInput, b: Input, x0: Input | None = None, *, method: Method = 'bicgstab', preconditioner: Preconditioner = None, rtol: float | None = None, maxiter: int | None = None, out: Out = None, keep: Literal[False] = False, **options: Unpack[CallOptions]) -> Array:
        'Solves a x = b from the guess x0, which is shaped as x. b is as in `solve`.\n\nIt goes on until x is as good as a direct solve\'s, or with `rtol` until |b - a x| <= rtol |b|. "cg" is for a\nHermitian positive definite a, with both triangles. `maxiter` is by default 10 n, but at most 10,000. An item\nthat fails for any reason raises `ConvergenceError`, unless `return_info` asks for (x, Convergence).'
    @overload
    def solve_iterative(self, a: SparseInput, b: Input, x0: Input | None = None, *, method: Method = 'bicgstab', preconditioner: Preconditioner = None, rtol: float | None = None, maxiter: int | None = None, keep: Literal[True], **options: Unpack[CallOptions]) -> Resident:
        'Solves a x = b from the guess x0, which is shaped as x. b is as in `solve`.\n\nIt goes on until x is as good as a direct solve\'s, or with `rtol` until |b - a x| <= rtol |b|. "cg" is for a\nHermitian positive definite a, with both triangles. `maxiter` is by default 10 n, but at most 10,000. An item\nthat fails for any reason raises `ConvergenceError`, unless `return_info` asks for (x, Convergence).'
    @overload
    def solve_iterative(self, a: SparseInput, b: Input, x0: Input | None = None, *, method: Method = 'bicgstab', preconditioner: Preconditioner = None, rtol: float | None = None, maxiter: int | None = None, return_info: bool = False, out: Out = None, keep: bool = False, **options: Unpack[CallOptions]) -> Any:
        'Solves a x = b from the guess x0, which is shaped as x. b is as in `solve`.\n\nIt goes on until x is as good as a direct solve\'s, or with `rtol` until |b - a x| <= rtol |b|. "cg" is for a\nHermitian positive definite a, with both triangles. `maxiter` is by default 10 n, but at most 10,000. An item\nthat fails for any reason raises `ConvergenceError`, unless `return_info` asks for (x, Convergence).'
    @overload
    def to_dense(self, a: SparseInput, *, out: Out = None, keep: Literal[False] = False, **options: Unpack[CallOptions]) -> Array:
        'The matrices as an array of shape (..., m, n).'
    @overload
    def to_dense(self, a: SparseInput, *, keep: Literal[True], **options: Unpack[CallOptions]) -> Resident:
        'The matrices as an array of shape (..., m, n).'
    @overload
    def to_dense(self, a: SparseInput, *, out: Out = None, keep: bool = False, **options: Unpack[CallOptions]) -> Any:
        'The matrices as an array of shape (..., m, n).'
    @overload
    def trace(self, a: Input, *, out: Out = None, keep: Literal[False] = False, **options: Unpack[CallOptions]) -> Array:
        'The sum of the diagonal of a.\n\nShapes, after the batch: a(m,n) -> t()'
    @overload
    def trace(self, a: Input, *, keep: Literal[True], **options: Unpack[CallOptions]) -> Resident:
        'The sum of the diagonal of a.\n\nShapes, after the batch: a(m,n) -> t()'
    @overload
    def trace(self, a: Input, *, out: Out = None, keep: bool = False, **options: Unpack[CallOptions]) -> Any:
        'The sum of the diagonal of a.\n\nShapes, after the batch: a(m,n) -> t()'
    @overload
    def kron(self, a: Input, b: Input, *, out: Out = None, keep: Literal[False] = False, **options: Unpack[CallOptions]) -> Array:
        'The Kronecker product, with m p rows and n q columns: block (i, j) is a(i, j) b.\n\nShapes, after the batch: a(m,n) b(p,q) -> c(r,s)'
    @overload
    def kron(self, a: Input, b: Input, *, keep: Literal[True], **options: Unpack[CallOptions]) -> Resident:
        'The Kronecker product, with m p rows and n q columns: block (i, j) is a(i, j) b.\n\nShapes, after the batch: a(m,n) b(p,q) -> c(r,s)'
    @overload
    def kron(self, a: Input, b: Input, *, out: Out = None, keep: bool = False, **options: Unpack[CallOptions]) -> Any:
        'The Kronecker product, with m p rows and n q columns: block (i, j) is a(i, j) b.\n\nShapes, after the batch: a(m,n) b(p,q) -> c(r,s)'

class AsyncClientMethods:
    @overload
    async def add(self, a: Input, b: Input, alpha: Input = 1, beta: Input = 1, *, out: Out = None, keep: Literal[False] = False, **options: Unpack[CallOptions]) -> Array:
        'alpha a + beta b, with all four broadcast. A coefficient of 0 drops its term, even a NaN.'
    @overload
    async def add(self, a: Input, b: Input, alpha: Input = 1, beta: Input = 1, *, keep: Literal[True], **options: Unpack[CallOptions]) -> Resident:
        'alpha a + beta b, with all four broadcast. A coefficient of 0 drops its term, even a NaN.'
    @overload
    async def add(self, a: Input, b: Input, alpha: Input = 1, beta: Input = 1, *, out: Out = None, keep: bool = False, **options: Unpack[CallOptions]) -> Any:
        'alpha a + beta b, with all four broadcast. A coefficient of 0 drops its term, even a NaN.'
    @overload
    async def astype(self, a: Input, dtype: DTypeLike, *, out: Out = None, keep: Literal[False] = False, **options: Unpack[CallOptions]) -> Array:
        'The same numbers in another type, rounded to nearest; one too large for it becomes Inf.\n\nComplex numbers become only complex, and an integer type is reached only from one that it can hold.'
    @overload
    async def astype(self, a: Input, dtype: DTypeLike, *, keep: Literal[True], **options: Unpack[CallOptions]) -> Resident:
        'The same numbers in another type, rounded to nearest; one too large for it becomes Inf.\n\nComplex numbers become only complex, and an integer type is reached only from one that it can hold.'
    @overload
    async def astype(self, a: Input, dtype: DTypeLike, *, out: Out = None, keep: bool = False, **options: Unpack[CallOptions]) -> Any:
        'The same numbers in another type, rounded to nearest; one too large for it becomes Inf.\n\nComplex numbers become only complex, and an integer type is reached only from one that it can hold.'
    @overload
    async def dgmm(self, a: Input, d: Input, side: Side = 'right', *, dtype: DTypeLike | None = None, out: Out = None, keep: Literal[False] = False, **options: Unpack[CallOptions]) -> Array:
        'a diag(d), which scales columns; or on the left, diag(d) a, which scales rows.'
    @overload
    async def dgmm(self, a: Input, d: Input, side: Side = 'right', *, dtype: DTypeLike | None = None, keep: Literal[True], **options: Unpack[CallOptions]) -> Resident:
        'a diag(d), which scales columns; or on the left, diag(d) a, which scales rows.'
    @overload
    async def dgmm(self, a: Input, d: Input, side: Side = 'right', *, dtype: DTypeLike | None = None, out: Out = None, keep: bool = False, **options: Unpack[CallOptions]) -> Any:
        'a diag(d), which scales columns; or on the left, diag(d) a, which scales rows.'
    @overload
    async def gemm(self, a: Input | SparseInput, b: Input, c: Input | None = None, alpha: complex = 1, beta: complex | None = None, trans_a: Trans = 'N', trans_b: Trans = 'N', *, dtype: DTypeLike | None = None, precision: ProductPrecision = 'full', out: Out = None, keep: Literal[False] = False, **options: Unpack[CallOptions]) -> Array:
        'alpha op(a) op(b) + beta c. A c needs a beta; with beta = 0, its elements are ignored, even NaN.\n\n`dtype` and `precision` are as in `matmul`. Only a may be sparse.'
    @overload
    async def gemm(self, a: Input | SparseInput, b: Input, c: Input | None = None, alpha: complex = 1, beta: complex | None = None, trans_a: Trans = 'N', trans_b: Trans = 'N', *, dtype: DTypeLike | None = None, precision: ProductPrecision = 'full', keep: Literal[True], **options: Unpack[CallOptions]) -> Resident:
        'alpha op(a) op(b) + beta c. A c needs a beta; with beta = 0, its elements are ignored, even NaN.\n\n`dtype` and `precision` are as in `matmul`. Only a may be sparse.'
    @overload
    async def gemm(self, a: Input | SparseInput, b: Input, c: Input | None = None, alpha: complex = 1, beta: complex | None = None, trans_a: Trans = 'N', trans_b: Trans = 'N', *, dtype: DTypeLike | None = None, precision: ProductPrecision = 'full', out: Out = None, keep: bool = False, **options: Unpack[CallOptions]) -> Any:
        'alpha op(a) op(b) + beta c. A c needs a beta; with beta = 0, its elements are ignored, even NaN.\n\n`dtype` and `precision` are as in `matmul`. Only a may be sparse.'
    @overload
    async def gemv(self, a: Input | SparseInput, x: Input, y: Input | None = None, alpha: complex = 1, beta: complex | None = None, trans: Trans = 'N', *, dtype: DTypeLike | None = None, out: Out = None, keep: Literal[False] = False, **options: Unpack[CallOptions]) -> Array:
        'alpha op(a) x + beta y, for x of shape (..., k). A y needs a beta, and a may be sparse.'
    @overload
    async def gemv(self, a: Input | SparseInput, x: Input, y: Input | None = None, alpha: complex = 1, beta: complex | None = None, trans: Trans = 'N', *, dtype: DTypeLike | None = None, keep: Literal[True], **options: Unpack[CallOptions]) -> Resident:
        'alpha op(a) x + beta y, for x of shape (..., k). A y needs a beta, and a may be sparse.'
    @overload
    async def gemv(self, a: Input | SparseInput, x: Input, y: Input | None = None, alpha: complex = 1, beta: complex | None = None, trans: Trans = 'N', *, dtype: DTypeLike | None = None, out: Out = None, keep: bool = False, **options: Unpack[CallOptions]) -> Any:
        'alpha op(a) x + beta y, for x of shape (..., k). A y needs a beta, and a may be sparse.'
    @overload
    async def matmul(self, a: Input | SparseInput, b: Input | SparseInput, *, dtype: DTypeLike | None = None, precision: ProductPrecision = 'full', out: Out = None, keep: Literal[False] = False, **options: Unpack[CallOptions]) -> Array:
        'As `numpy.matmul`. `dtype` is the result\'s type: float32 keeps the sums of float16 or bfloat16 operands.\n\nWith `precision="tf32"`, a GPU may round float32 or complex64 matrices to 10 bits after the point.\nEither operand may be sparse, and the result is dense.'
    @overload
    async def matmul(self, a: Input | SparseInput, b: Input | SparseInput, *, dtype: DTypeLike | None = None, precision: ProductPrecision = 'full', keep: Literal[True], **options: Unpack[CallOptions]) -> Resident:
        'As `numpy.matmul`. `dtype` is the result\'s type: float32 keeps the sums of float16 or bfloat16 operands.\n\nWith `precision="tf32"`, a GPU may round float32 or complex64 matrices to 10 bits after the point.\nEither operand may be sparse, and the result is dense.'
    @overload
    async def matmul(self, a: Input | SparseInput, b: Input | SparseInput, *, dtype: DTypeLike | None = None, precision: ProductPrecision = 'full', out: Out = None, keep: bool = False, **options: Unpack[CallOptions]) -> Any:
        'As `numpy.matmul`. `dtype` is the result\'s type: float32 keeps the sums of float16 or bfloat16 operands.\n\nWith `precision="tf32"`, a GPU may round float32 or complex64 matrices to 10 bits after the point.\nEither operand may be sparse, and the result is dense.'
    @overload
    async def cho_solve(self, factor: CholeskyFactor, b: Input, *, out: Out = None, keep: Literal[False] = False, **options: Unpack[CallOptions]) -> Array:
        'As `scipy.linalg.cho_solve`, from the pair (c, lower), with shapes and singular items as in `solve`.\n\nIf the triangle that `lower` names is zero but for its diagonal, and the other is not, that raises\n`ArgumentError`.'
    @overload
    async def cho_solve(self, factor: CholeskyFactor, b: Input, *, keep: Literal[True], **options: Unpack[CallOptions]) -> Resident:
        'As `scipy.linalg.cho_solve`, from the pair (c, lower), with shapes and singular items as in `solve`.\n\nIf the triangle that `lower` names is zero but for its diagonal, and the other is not, that raises\n`ArgumentError`.'
    @overload
    async def cho_solve(self, factor: CholeskyFactor, b: Input, *, return_info: bool = False, out: Out = None, keep: bool = False, **options: Unpack[CallOptions]) -> Any:
        'As `scipy.linalg.cho_solve`, from the pair (c, lower), with shapes and singular items as in `solve`.\n\nIf the triangle that `lower` names is zero but for its diagonal, and the other is not, that raises\n`ArgumentError`.'
    @overload
    async def cholesky(self, a: Input, *, lower: bool | None = None, out: Out = None, keep: Literal[False] = False, **options: Unpack[CallOptions]) -> Array:
        'As `numpy.linalg.cholesky`: L, such that a = L L^H; or with `lower=False`, U, such that a = U^H U.\n\nGiven `lower`, only that triangle of a is read. Otherwise a is Hermitian, or only its lower triangle is filled;\nanything else raises `ArgumentError`. An item that is not positive definite raises `SingularError`, unless\n`return_info` asks for (c, info).'
    @overload
    async def cholesky(self, a: Input, *, lower: bool | None = None, keep: Literal[True], **options: Unpack[CallOptions]) -> Resident:
        'As `numpy.linalg.cholesky`: L, such that a = L L^H; or with `lower=False`, U, such that a = U^H U.\n\nGiven `lower`, only that triangle of a is read. Otherwise a is Hermitian, or only its lower triangle is filled;\nanything else raises `ArgumentError`. An item that is not positive definite raises `SingularError`, unless\n`return_info` asks for (c, info).'
    @overload
    async def cholesky(self, a: Input, *, lower: bool | None = None, return_info: bool = False, out: Out = None, keep: bool = False, **options: Unpack[CallOptions]) -> Any:
        'As `numpy.linalg.cholesky`: L, such that a = L L^H; or with `lower=False`, U, such that a = U^H U.\n\nGiven `lower`, only that triangle of a is read. Otherwise a is Hermitian, or only its lower triangle is filled;\nanything else raises `ArgumentError`. An item that is not positive definite raises `SingularError`, unless\n`return_info` asks for (c, info).'
    @overload
    async def det(self, a: Input, *, out: Out = None, keep: Literal[False] = False, **options: Unpack[CallOptions]) -> Array:
        'As `numpy.linalg.det`. A singular item gives 0, and no error.'
    @overload
    async def det(self, a: Input, *, keep: Literal[True], **options: Unpack[CallOptions]) -> Resident:
        'As `numpy.linalg.det`. A singular item gives 0, and no error.'
    @overload
    async def det(self, a: Input, *, return_info: bool = False, out: Out = None, keep: bool = False, **options: Unpack[CallOptions]) -> Any:
        'As `numpy.linalg.det`. A singular item gives 0, and no error.'
    @overload
    async def inv(self, a: Input, *, out: Out = None, keep: Literal[False] = False, **options: Unpack[CallOptions]) -> Array:
        'As `numpy.linalg.inv`, with singular items as in `solve`.'
    @overload
    async def inv(self, a: Input, *, keep: Literal[True], **options: Unpack[CallOptions]) -> Resident:
        'As `numpy.linalg.inv`, with singular items as in `solve`.'
    @overload
    async def inv(self, a: Input, *, return_info: bool = False, out: Out = None, keep: bool = False, **options: Unpack[CallOptions]) -> Any:
        'As `numpy.linalg.inv`, with singular items as in `solve`.'
    @overload
    async def lstsq(self, a: Input, b: Input, *, tolerance: float | None = None, min_norm: bool = False, out: Out = None, keep: Literal[False] = False, **options: Unpack[CallOptions]) -> Array:
        'The x that minimizes each column of a x - b; for a wide a, the shortest such x. b is as in `solve`.\n\nAn item is rank deficient if, with its columns (or rows, if they are fewer) scaled to length 1, it has a singular\nvalue of at most `tolerance`, by default 4 sqrt(max(m, n)) epsilon. That raises `SingularError`, unless\n`return_info` asks for (x, info).\n\nWith `min_norm`, such an item gets its shortest solution, by the SVD. `tolerance` is then the `rcond` of\n`numpy.linalg.lstsq`, by default as `rtol=None` in `pinv`.'
    @overload
    async def lstsq(self, a: Input, b: Input, *, tolerance: float | None = None, min_norm: bool = False, keep: Literal[True], **options: Unpack[CallOptions]) -> Resident:
        'The x that minimizes each column of a x - b; for a wide a, the shortest such x. b is as in `solve`.\n\nAn item is rank deficient if, with its columns (or rows, if they are fewer) scaled to length 1, it has a singular\nvalue of at most `tolerance`, by default 4 sqrt(max(m, n)) epsilon. That raises `SingularError`, unless\n`return_info` asks for (x, info).\n\nWith `min_norm`, such an item gets its shortest solution, by the SVD. `tolerance` is then the `rcond` of\n`numpy.linalg.lstsq`, by default as `rtol=None` in `pinv`.'
    @overload
    async def lstsq(self, a: Input, b: Input, *, tolerance: float | None = None, min_norm: bool = False, return_info: bool = False, out: Out = None, keep: bool = False, **options: Unpack[CallOptions]) -> Any:
        'The x that minimizes each column of a x - b; for a wide a, the shortest such x. b is as in `solve`.\n\nAn item is rank deficient if, with its columns (or rows, if they are fewer) scaled to length 1, it has a singular\nvalue of at most `tolerance`, by default 4 sqrt(max(m, n)) epsilon. That raises `SingularError`, unless\n`return_info` asks for (x, info).\n\nWith `min_norm`, such an item gets its shortest solution, by the SVD. `tolerance` is then the `rcond` of\n`numpy.linalg.lstsq`, by default as `rtol=None` in `pinv`.'
    @overload
    async def lu_factor(self, a: Input, *, out: Out = None, keep: Literal[False] = False, **options: Unpack[CallOptions]) -> tuple[Array, Array]:
        'As `scipy.linalg.lu_factor`: (lu, piv), with pivots that count from 0.\n\nA singular item gives a `SingularWarning`, unless `return_info` asks for (lu, piv, info).'
    @overload
    async def lu_factor(self, a: Input, *, keep: Literal[True], **options: Unpack[CallOptions]) -> tuple[Resident, Resident]:
        'As `scipy.linalg.lu_factor`: (lu, piv), with pivots that count from 0.\n\nA singular item gives a `SingularWarning`, unless `return_info` asks for (lu, piv, info).'
    @overload
    async def lu_factor(self, a: Input, *, return_info: bool = False, out: Out = None, keep: bool = False, **options: Unpack[CallOptions]) -> Any:
        'As `scipy.linalg.lu_factor`: (lu, piv), with pivots that count from 0.\n\nA singular item gives a `SingularWarning`, unless `return_info` asks for (lu, piv, info).'
    @overload
    async def lu_solve(self, factors: Factors, b: Input, trans: Trans = 0, *, out: Out = None, keep: Literal[False] = False, **options: Unpack[CallOptions]) -> Array:
        'As `scipy.linalg.lu_solve`, with shapes and singular items as in `solve`.'
    @overload
    async def lu_solve(self, factors: Factors, b: Input, trans: Trans = 0, *, keep: Literal[True], **options: Unpack[CallOptions]) -> Resident:
        'As `scipy.linalg.lu_solve`, with shapes and singular items as in `solve`.'
    @overload
    async def lu_solve(self, factors: Factors, b: Input, trans: Trans = 0, *, return_info: bool = False, out: Out = None, keep: bool = False, **options: Unpack[CallOptions]) -> Any:
        'As `scipy.linalg.lu_solve`, with shapes and singular items as in `solve`.'
    @overload
    async def slogdet(self, a: Input, *, out: Out = None, keep: Literal[False] = False, **options: Unpack[CallOptions]) -> Slogdet:
        'As `numpy.linalg.slogdet`: (sign, logabsdet). A singular item gives (0, -inf), and no error.'
    @overload
    async def slogdet(self, a: Input, *, keep: Literal[True], **options: Unpack[CallOptions]) -> Slogdet:
        'As `numpy.linalg.slogdet`: (sign, logabsdet). A singular item gives (0, -inf), and no error.'
    @overload
    async def slogdet(self, a: Input, *, return_info: bool = False, out: Out = None, keep: bool = False, **options: Unpack[CallOptions]) -> Any:
        'As `numpy.linalg.slogdet`: (sign, logabsdet). A singular item gives (0, -inf), and no error.'
    @overload
    async def solve(self, a: Input, b: Input, trans: Trans = 'N', *, assume_a: Structure = 'gen', lower: bool | None = None, precision: SolvePrecision = 'full', out: Out = None, keep: Literal[False] = False, **options: Unpack[CallOptions]) -> Array:
        'As `numpy.linalg.solve` in NumPy 2, where b is a vector only if it has one axis.\n\nAn item that is singular, exactly or to working precision, raises `SingularError`, unless `return_info` asks for\n(x, info), or `report` for (x, SolveReport), which bounds the error of x.\n\nWith `assume_a="pos"`, an item that is not positive definite fails too. a is Hermitian, or as in SciPy only its\nupper triangle is filled; anything else raises `ArgumentError`, unless `lower` names the one triangle to read.\n\nWith `precision="refined"`, a GPU may factor a large float64 or complex128 matrix in single precision, and\nrefine x to the usual accuracy.'
    @overload
    async def solve(self, a: Input, b: Input, trans: Trans = 'N', *, assume_a: Structure = 'gen', lower: bool | None = None, precision: SolvePrecision = 'full', keep: Literal[True], **options: Unpack[CallOptions]) -> Resident:
        'As `numpy.linalg.solve` in NumPy 2, where b is a vector only if it has one axis.\n\nAn item that is singular, exactly or to working precision, raises `SingularError`, unless `return_info` asks for\n(x, info), or `report` for (x, SolveReport), which bounds the error of x.\n\nWith `assume_a="pos"`, an item that is not positive definite fails too. a is Hermitian, or as in SciPy only its\nupper triangle is filled; anything else raises `ArgumentError`, unless `lower` names the one triangle to read.\n\nWith `precision="refined"`, a GPU may factor a large float64 or complex128 matrix in single precision, and\nrefine x to the usual accuracy.'
    @overload
    async def solve(self, a: Input, b: Input, trans: Trans = 'N', *, assume_a: Structure = 'gen', lower: bool | None = None, precision: SolvePrecision = 'full', report: bool = False, return_info: bool = False, out: Out = None, keep: bool = False, **options: Unpack[CallOptions]) -> Any:
        'As `numpy.linalg.solve` in NumPy 2, where b is a vector only if it has one axis.\n\nAn item that is singular, exactly or to working precision, raises `SingularError`, unless `return_info` asks for\n(x, info), or `report` for (x, SolveReport), which bounds the error of x.\n\nWith `assume_a="pos"`, an item that is not positive definite fails too. a is Hermitian, or as in SciPy only its\nupper triangle is filled; anything else raises `ArgumentError`, unless `lower` names the one triangle to read.\n\nWith `precision="refined"`, a GPU may factor a large float64 or complex128 matrix in single precision, and\nrefine x to the usual accuracy.'
    @overload
    async def solve_banded(self, l_and_u: tuple[int, int], ab: Input, b: Input, *, out: Out = None, keep: Literal[False] = False, **options: Unpack[CallOptions]) -> Array:
        'As `scipy.linalg.solve_banded`, for l diagonals below the main one and u above: a[i, j] is ab[u + i - j, j].\n\nb and singular items are as in `solve`, but NaN or Inf within the band raises `NotFiniteError`.'
    @overload
    async def solve_banded(self, l_and_u: tuple[int, int], ab: Input, b: Input, *, keep: Literal[True], **options: Unpack[CallOptions]) -> Resident:
        'As `scipy.linalg.solve_banded`, for l diagonals below the main one and u above: a[i, j] is ab[u + i - j, j].\n\nb and singular items are as in `solve`, but NaN or Inf within the band raises `NotFiniteError`.'
    @overload
    async def solve_banded(self, l_and_u: tuple[int, int], ab: Input, b: Input, *, return_info: bool = False, out: Out = None, keep: bool = False, **options: Unpack[CallOptions]) -> Any:
        'As `scipy.linalg.solve_banded`, for l diagonals below the main one and u above: a[i, j] is ab[u + i - j, j].\n\nb and singular items are as in `solve`, but NaN or Inf within the band raises `NotFiniteError`.'
    @overload
    async def solve_triangular(self, a: Input | SparseInput, b: Input, *, lower: bool | None = None, trans: Trans = 'N', unit_diagonal: bool = False, tolerance: float = 0, out: Out = None, keep: Literal[False] = False, **options: Unpack[CallOptions]) -> Array:
        'Solves op(t) x = b, where t is the lower or the upper triangle of a. b is as in `solve`.\n\nFor a dense a, t is by default the upper, as in SciPy, but a lower triangular a then raises `ArgumentError`. A\nzero on the diagonal raises `SingularError`, unless `return_info` asks for (x, info). For a sparse a, `lower` is\nrequired, and singular items, `tolerance` and `return_rows` are as in `ilu0`.'
    @overload
    async def solve_triangular(self, a: Input | SparseInput, b: Input, *, lower: bool | None = None, trans: Trans = 'N', unit_diagonal: bool = False, tolerance: float = 0, keep: Literal[True], **options: Unpack[CallOptions]) -> Resident:
        'Solves op(t) x = b, where t is the lower or the upper triangle of a. b is as in `solve`.\n\nFor a dense a, t is by default the upper, as in SciPy, but a lower triangular a then raises `ArgumentError`. A\nzero on the diagonal raises `SingularError`, unless `return_info` asks for (x, info). For a sparse a, `lower` is\nrequired, and singular items, `tolerance` and `return_rows` are as in `ilu0`.'
    @overload
    async def solve_triangular(self, a: Input | SparseInput, b: Input, *, lower: bool | None = None, trans: Trans = 'N', unit_diagonal: bool = False, tolerance: float = 0, return_info: bool = False, return_rows: bool = False, out: Out = None, keep: bool = False, **options: Unpack[CallOptions]) -> Any:
        'Solves op(t) x = b, where t is the lower or the upper triangle of a. b is as in `solve`.\n\nFor a dense a, t is by default the upper, as in SciPy, but a lower triangular a then raises `ArgumentError`. A\nzero on the diagonal raises `SingularError`, unless `return_info` asks for (x, info). For a sparse a, `lower` is\nrequired, and singular items, `tolerance` and `return_rows` are as in `ilu0`.'
    @overload
    async def swap_rows(self, a: Input, piv: Input, start: int = 0, stop: int | None = None, reverse: bool = False, *, out: Out = None, keep: Literal[False] = False, **options: Unpack[CallOptions]) -> Array:
        'Exchanges row i with row piv[i], for each i in range(start, stop). `reverse` undoes that.'
    @overload
    async def swap_rows(self, a: Input, piv: Input, start: int = 0, stop: int | None = None, reverse: bool = False, *, keep: Literal[True], **options: Unpack[CallOptions]) -> Resident:
        'Exchanges row i with row piv[i], for each i in range(start, stop). `reverse` undoes that.'
    @overload
    async def swap_rows(self, a: Input, piv: Input, start: int = 0, stop: int | None = None, reverse: bool = False, *, out: Out = None, keep: bool = False, **options: Unpack[CallOptions]) -> Any:
        'Exchanges row i with row piv[i], for each i in range(start, stop). `reverse` undoes that.'
    @overload
    async def cond(self, x: Input, p: Norm = None, *, out: Out = None, keep: Literal[False] = False, **options: Unpack[CallOptions]) -> Array:
        'As `numpy.linalg.cond`, in the norm p: 2, 1, inf, their negatives, or "fro". Failed items are as in `eigh`.\n\nA singular item gives Inf or a huge number, or with p = -2 its reciprocal, and no error.'
    @overload
    async def cond(self, x: Input, p: Norm = None, *, keep: Literal[True], **options: Unpack[CallOptions]) -> Resident:
        'As `numpy.linalg.cond`, in the norm p: 2, 1, inf, their negatives, or "fro". Failed items are as in `eigh`.\n\nA singular item gives Inf or a huge number, or with p = -2 its reciprocal, and no error.'
    @overload
    async def cond(self, x: Input, p: Norm = None, *, return_info: bool = False, out: Out = None, keep: bool = False, **options: Unpack[CallOptions]) -> Any:
        'As `numpy.linalg.cond`, in the norm p: 2, 1, inf, their negatives, or "fro". Failed items are as in `eigh`.\n\nA singular item gives Inf or a huge number, or with p = -2 its reciprocal, and no error.'
    @overload
    async def eig(self, a: Input, *, out: Out = None, keep: Literal[False] = False, **options: Unpack[CallOptions]) -> EigResult:
        'As `numpy.linalg.eig`: eigenvalues in no set order, and their vectors, with failed items as in `eigh`.\n\nBoth are complex. But if the installed NumPy is older than 2.5, then as there, a real a whose eigenvalues are all\nreal gives real arrays; never with `keep` or `out`, or in a program.'
    @overload
    async def eig(self, a: Input, *, keep: Literal[True], **options: Unpack[CallOptions]) -> EigResult:
        'As `numpy.linalg.eig`: eigenvalues in no set order, and their vectors, with failed items as in `eigh`.\n\nBoth are complex. But if the installed NumPy is older than 2.5, then as there, a real a whose eigenvalues are all\nreal gives real arrays; never with `keep` or `out`, or in a program.'
    @overload
    async def eig(self, a: Input, *, return_info: bool = False, out: Out = None, keep: bool = False, **options: Unpack[CallOptions]) -> Any:
        'As `numpy.linalg.eig`: eigenvalues in no set order, and their vectors, with failed items as in `eigh`.\n\nBoth are complex. But if the installed NumPy is older than 2.5, then as there, a real a whose eigenvalues are all\nreal gives real arrays; never with `keep` or `out`, or in a program.'
    @overload
    async def eigh(self, a: Input, UPLO: Uplo | None = None, *, b: Input | None = None, out: Out = None, keep: Literal[False] = False, **options: Unpack[CallOptions]) -> EighResult:
        'As `numpy.linalg.eigh`: ascending eigenvalues w, and their vectors in the columns of v.\n\nOnly the triangle that `UPLO` names is read. By default that is the lower, but an upper triangular matrix then\nraises `ArgumentError`. With a positive definite b, a v = b v diag(w) and v^H b v = I, as in `scipy.linalg.eigh`.\n\nAn item with NaN or Inf raises `NotFiniteError`, one that does not converge `ConvergenceError`, and one whose b is\nnot positive definite `SingularError`, unless `return_info` asks for (w, v, info).'
    @overload
    async def eigh(self, a: Input, UPLO: Uplo | None = None, *, b: Input | None = None, keep: Literal[True], **options: Unpack[CallOptions]) -> EighResult:
        'As `numpy.linalg.eigh`: ascending eigenvalues w, and their vectors in the columns of v.\n\nOnly the triangle that `UPLO` names is read. By default that is the lower, but an upper triangular matrix then\nraises `ArgumentError`. With a positive definite b, a v = b v diag(w) and v^H b v = I, as in `scipy.linalg.eigh`.\n\nAn item with NaN or Inf raises `NotFiniteError`, one that does not converge `ConvergenceError`, and one whose b is\nnot positive definite `SingularError`, unless `return_info` asks for (w, v, info).'
    @overload
    async def eigh(self, a: Input, UPLO: Uplo | None = None, *, b: Input | None = None, return_info: bool = False, out: Out = None, keep: bool = False, **options: Unpack[CallOptions]) -> Any:
        'As `numpy.linalg.eigh`: ascending eigenvalues w, and their vectors in the columns of v.\n\nOnly the triangle that `UPLO` names is read. By default that is the lower, but an upper triangular matrix then\nraises `ArgumentError`. With a positive definite b, a v = b v diag(w) and v^H b v = I, as in `scipy.linalg.eigh`.\n\nAn item with NaN or Inf raises `NotFiniteError`, one that does not converge `ConvergenceError`, and one whose b is\nnot positive definite `SingularError`, unless `return_info` asks for (w, v, info).'
    @overload
    async def eigvals(self, a: Input, *, out: Out = None, keep: Literal[False] = False, **options: Unpack[CallOptions]) -> Array:
        'The eigenvalues of `eig`, for less work.'
    @overload
    async def eigvals(self, a: Input, *, keep: Literal[True], **options: Unpack[CallOptions]) -> Resident:
        'The eigenvalues of `eig`, for less work.'
    @overload
    async def eigvals(self, a: Input, *, return_info: bool = False, out: Out = None, keep: bool = False, **options: Unpack[CallOptions]) -> Any:
        'The eigenvalues of `eig`, for less work.'
    @overload
    async def eigvalsh(self, a: Input, UPLO: Uplo | None = None, *, b: Input | None = None, out: Out = None, keep: Literal[False] = False, **options: Unpack[CallOptions]) -> Array:
        'The eigenvalues of `eigh`, for less work.'
    @overload
    async def eigvalsh(self, a: Input, UPLO: Uplo | None = None, *, b: Input | None = None, keep: Literal[True], **options: Unpack[CallOptions]) -> Resident:
        'The eigenvalues of `eigh`, for less work.'
    @overload
    async def eigvalsh(self, a: Input, UPLO: Uplo | None = None, *, b: Input | None = None, return_info: bool = False, out: Out = None, keep: bool = False, **options: Unpack[CallOptions]) -> Any:
        'The eigenvalues of `eigh`, for less work.'
    @overload
    async def expm(self, a: Input, *, out: Out = None, keep: Literal[False] = False, **options: Unpack[CallOptions]) -> Array:
        'As `scipy.linalg.expm`: the matrix exponential.\n\nAn item that holds NaN or Inf, or overflows, raises `NotFiniteError`, unless `return_info` asks for (e, info).'
    @overload
    async def expm(self, a: Input, *, keep: Literal[True], **options: Unpack[CallOptions]) -> Resident:
        'As `scipy.linalg.expm`: the matrix exponential.\n\nAn item that holds NaN or Inf, or overflows, raises `NotFiniteError`, unless `return_info` asks for (e, info).'
    @overload
    async def expm(self, a: Input, *, return_info: bool = False, out: Out = None, keep: bool = False, **options: Unpack[CallOptions]) -> Any:
        'As `scipy.linalg.expm`: the matrix exponential.\n\nAn item that holds NaN or Inf, or overflows, raises `NotFiniteError`, unless `return_info` asks for (e, info).'
    @overload
    async def matrix_power(self, a: Input, n: int, *, out: Out = None, keep: Literal[False] = False, **options: Unpack[CallOptions]) -> Array:
        'As `numpy.linalg.matrix_power`, but integers count as float64. For n < 0, singular items are as in `inv`.'
    @overload
    async def matrix_power(self, a: Input, n: int, *, keep: Literal[True], **options: Unpack[CallOptions]) -> Resident:
        'As `numpy.linalg.matrix_power`, but integers count as float64. For n < 0, singular items are as in `inv`.'
    @overload
    async def matrix_power(self, a: Input, n: int, *, return_info: bool = False, out: Out = None, keep: bool = False, **options: Unpack[CallOptions]) -> Any:
        'As `numpy.linalg.matrix_power`, but integers count as float64. For n < 0, singular items are as in `inv`.'
    @overload
    async def matrix_rank(self, A: Input, tol: float | None = None, hermitian: bool = False, *, rtol: float | None = None, out: Out = None, keep: Literal[False] = False, **options: Unpack[CallOptions]) -> Array:
        "As `numpy.linalg.matrix_rank`: how many singular values are above `tol`, or `rtol` times their item's largest.\n\n`rtol` is by default max(m, n) epsilon. `hermitian` and failed items are as in `pinv`."
    @overload
    async def matrix_rank(self, A: Input, tol: float | None = None, hermitian: bool = False, *, rtol: float | None = None, keep: Literal[True], **options: Unpack[CallOptions]) -> Resident:
        "As `numpy.linalg.matrix_rank`: how many singular values are above `tol`, or `rtol` times their item's largest.\n\n`rtol` is by default max(m, n) epsilon. `hermitian` and failed items are as in `pinv`."
    @overload
    async def matrix_rank(self, A: Input, tol: float | None = None, hermitian: bool = False, *, rtol: float | None = None, return_info: bool = False, out: Out = None, keep: bool = False, **options: Unpack[CallOptions]) -> Any:
        "As `numpy.linalg.matrix_rank`: how many singular values are above `tol`, or `rtol` times their item's largest.\n\n`rtol` is by default max(m, n) epsilon. `hermitian` and failed items are as in `pinv`."
    @overload
    async def pinv(self, a: Input, rcond: float | None = None, hermitian: bool = False, rtol: float | EllipsisType | None = ..., *, out: Out = None, keep: Literal[False] = False, **options: Unpack[CallOptions]) -> Array:
        "As `numpy.linalg.pinv`, with failed items as in `eigh`. `hermitian` reads only the lower triangle.\n\nA singular value counts as zero unless it is above `rcond`, or `rtol`, times its item's largest. The default is\n1e-15 in double precision. In single precision, or with `rtol=None`, it is max(m, n) epsilon; but in single\nprecision at most (min(m, n) + 8 sqrt(max(m, n))) epsilon."
    @overload
    async def pinv(self, a: Input, rcond: float | None = None, hermitian: bool = False, rtol: float | EllipsisType | None = ..., *, keep: Literal[True], **options: Unpack[CallOptions]) -> Resident:
        "As `numpy.linalg.pinv`, with failed items as in `eigh`. `hermitian` reads only the lower triangle.\n\nA singular value counts as zero unless it is above `rcond`, or `rtol`, times its item's largest. The default is\n1e-15 in double precision. In single precision, or with `rtol=None`, it is max(m, n) epsilon; but in single\nprecision at most (min(m, n) + 8 sqrt(max(m, n))) epsilon."
    @overload
    async def pinv(self, a: Input, rcond: float | None = None, hermitian: bool = False, rtol: float | EllipsisType | None = ..., *, return_info: bool = False, out: Out = None, keep: bool = False, **options: Unpack[CallOptions]) -> Any:
        "As `numpy.linalg.pinv`, with failed items as in `eigh`. `hermitian` reads only the lower triangle.\n\nA singular value counts as zero unless it is above `rcond`, or `rtol`, times its item's largest. The default is\n1e-15 in double precision. In single precision, or with `rtol=None`, it is max(m, n) epsilon; but in single\nprecision at most (min(m, n) + 8 sqrt(max(m, n))) epsilon."
    @overload
    async def qr(self, a: Input, mode: Literal["reduced", "complete"] = 'reduced', *, out: Out = None, keep: Literal[False] = False, **options: Unpack[CallOptions]) -> QRResult:
        'As `numpy.linalg.qr`: (Q, R), with a square Q in mode "complete"; in mode "r" only R; in mode "raw" (h, tau).\n\nAn item with NaN or Inf raises `NotFiniteError`, unless `return_info` asks for info after the results.'
    @overload
    async def qr(self, a: Input, mode: Literal["reduced", "complete"] = 'reduced', *, keep: Literal[True], **options: Unpack[CallOptions]) -> QRResult:
        'As `numpy.linalg.qr`: (Q, R), with a square Q in mode "complete"; in mode "r" only R; in mode "raw" (h, tau).\n\nAn item with NaN or Inf raises `NotFiniteError`, unless `return_info` asks for info after the results.'
    @overload
    async def qr(self, a: Input, mode: QrMode = 'reduced', *, return_info: bool = False, out: Out = None, keep: bool = False, **options: Unpack[CallOptions]) -> Any:
        'As `numpy.linalg.qr`: (Q, R), with a square Q in mode "complete"; in mode "r" only R; in mode "raw" (h, tau).\n\nAn item with NaN or Inf raises `NotFiniteError`, unless `return_info` asks for info after the results.'
    @overload
    async def svd(self, a: Input, full_matrices: bool = True, compute_uv: Literal[True] = True, hermitian: bool = False, *, out: Out = None, keep: Literal[False] = False, **options: Unpack[CallOptions]) -> SVDResult:
        'As `numpy.linalg.svd`: (U, S, Vh) with descending S, or without `compute_uv` only S.\n\n`hermitian` is only a hint, and all of a is read. Failed items are as in `eigh`.'
    @overload
    async def svd(self, a: Input, full_matrices: bool = True, compute_uv: Literal[True] = True, hermitian: bool = False, *, keep: Literal[True], **options: Unpack[CallOptions]) -> SVDResult:
        'As `numpy.linalg.svd`: (U, S, Vh) with descending S, or without `compute_uv` only S.\n\n`hermitian` is only a hint, and all of a is read. Failed items are as in `eigh`.'
    @overload
    async def svd(self, a: Input, full_matrices: bool = True, compute_uv: bool = True, hermitian: bool = False, *, return_info: bool = False, out: Out = None, keep: bool = False, **options: Unpack[CallOptions]) -> Any:
        'As `numpy.linalg.svd`: (U, S, Vh) with descending S, or without `compute_uv` only S.\n\n`hermitian` is only a hint, and all of a is read. Failed items are as in `eigh`.'
    @overload
    async def svdvals(self, a: Input, *, out: Out = None, keep: Literal[False] = False, **options: Unpack[CallOptions]) -> Array:
        'The singular values of `svd`, for less work.'
    @overload
    async def svdvals(self, a: Input, *, keep: Literal[True], **options: Unpack[CallOptions]) -> Resident:
        'The singular values of `svd`, for less work.'
    @overload
    async def svdvals(self, a: Input, *, return_info: bool = False, out: Out = None, keep: bool = False, **options: Unpack[CallOptions]) -> Any:
        'The singular values of `svd`, for less work.'
    @overload
    async def convert(self, a: SparseInput, format: Format, *, index_base: int = 0, block_size: BlockSize | None = None, block_order: BlockOrder = 'C', out: Out = None, keep: Literal[False] = False, **options: Unpack[CallOptions]) -> Sparse:
        'The same matrices in a format as `Pattern` describes it, with entries sorted and distinct.\n\nBlocks are filled up with zeros, which become entries.'
    @overload
    async def convert(self, a: SparseInput, format: Format, *, index_base: int = 0, block_size: BlockSize | None = None, block_order: BlockOrder = 'C', keep: Literal[True], **options: Unpack[CallOptions]) -> Sparse:
        'The same matrices in a format as `Pattern` describes it, with entries sorted and distinct.\n\nBlocks are filled up with zeros, which become entries.'
    @overload
    async def convert(self, a: SparseInput, format: Format, *, index_base: int = 0, block_size: BlockSize | None = None, block_order: BlockOrder = 'C', out: Out = None, keep: bool = False, **options: Unpack[CallOptions]) -> Any:
        'The same matrices in a format as `Pattern` describes it, with entries sorted and distinct.\n\nBlocks are filled up with zeros, which become entries.'
    @overload
    async def ic0(self, a: SparseInput, *, tolerance: float = 0, out: Out = None, keep: Literal[False] = False, **options: Unpack[CallOptions]) -> Sparse:
        'L on the pattern of a, with zeros above the diagonal, such that L L^H equals a on that pattern.\n\nOnly the lower triangle is read. It fails as `ilu0` does, and for a negative pivot, which even a positive\ndefinite matrix can have.'
    @overload
    async def ic0(self, a: SparseInput, *, tolerance: float = 0, keep: Literal[True], **options: Unpack[CallOptions]) -> Sparse:
        'L on the pattern of a, with zeros above the diagonal, such that L L^H equals a on that pattern.\n\nOnly the lower triangle is read. It fails as `ilu0` does, and for a negative pivot, which even a positive\ndefinite matrix can have.'
    @overload
    async def ic0(self, a: SparseInput, *, tolerance: float = 0, return_info: bool = False, return_rows: bool = False, out: Out = None, keep: bool = False, **options: Unpack[CallOptions]) -> Any:
        'L on the pattern of a, with zeros above the diagonal, such that L L^H equals a on that pattern.\n\nOnly the lower triangle is read. It fails as `ilu0` does, and for a negative pivot, which even a positive\ndefinite matrix can have.'
    @overload
    async def ilu0(self, a: SparseInput, *, tolerance: float = 0, out: Out = None, keep: Literal[False] = False, **options: Unpack[CallOptions]) -> Sparse:
        'L and U on the pattern of a, in one matrix: U on and above the diagonal, and below it L, whose own is ones.\n\nAn item raises `SingularError` if its pattern lacks a diagonal entry, or a pivot is within `tolerance` of zero.\nInstead, `return_info` asks for (factors, info), and `return_rows` for (factors, info, symbolic_row,\nnumeric_row): the first row of each kind, counted from the index base, or -1. Failed items are NaN.'
    @overload
    async def ilu0(self, a: SparseInput, *, tolerance: float = 0, keep: Literal[True], **options: Unpack[CallOptions]) -> Sparse:
        'L and U on the pattern of a, in one matrix: U on and above the diagonal, and below it L, whose own is ones.\n\nAn item raises `SingularError` if its pattern lacks a diagonal entry, or a pivot is within `tolerance` of zero.\nInstead, `return_info` asks for (factors, info), and `return_rows` for (factors, info, symbolic_row,\nnumeric_row): the first row of each kind, counted from the index base, or -1. Failed items are NaN.'
    @overload
    async def ilu0(self, a: SparseInput, *, tolerance: float = 0, return_info: bool = False, return_rows: bool = False, out: Out = None, keep: bool = False, **options: Unpack[CallOptions]) -> Any:
        'L and U on the pattern of a, in one matrix: U on and above the diagonal, and below it L, whose own is ones.\n\nAn item raises `SingularError` if its pattern lacks a diagonal entry, or a pivot is within `tolerance` of zero.\nInstead, `return_info` asks for (factors, info), and `return_rows` for (factors, info, symbolic_row,\nnumeric_row): the first row of each kind, counted from the index base, or -1. Failed items are NaN.'
    @overload
    async def solve_iterative(self, a: SparseInput, b: Input, x0: Input | None = None, *, method: Method = 'bicgstab', preconditioner: Preconditioner = None, rtol: float | None = None, maxiter: int | None = None, out: Out = None, keep: Literal[False] = False, **options: Unpack[CallOptions]) -> Array:
        'Solves a x = b from the guess x0, which is shaped as x. b is as in `solve`.\n\nIt goes on until x is as good as a direct solve\'s, or with `rtol` until |b - a x| <= rtol |b|. "cg" is for a\nHermitian positive definite a, with both triangles. `maxiter` is by default 10 n, but at most 10,000. An item\nthat fails for any reason raises `ConvergenceError`, unless `return_info` asks for (x, Convergence).'
    @overload
    async def solve_iterative(self, a: SparseInput, b: Input, x0: Input | None = None, *, method: Method = 'bicgstab', preconditioner: Preconditioner = None, rtol: float | None = None, maxiter: int | None = None, keep: Literal[True], **options: Unpack[CallOptions]) -> Resident:
        'Solves a x = b from the guess x0, which is shaped as x. b is as in `solve`.\n\nIt goes on until x is as good as a direct solve\'s, or with `rtol` until |b - a x| <= rtol |b|. "cg" is for a\nHermitian positive definite a, with both triangles. `maxiter` is by default 10 n, but at most 10,000. An item\nthat fails for any reason raises `ConvergenceError`, unless `return_info` asks for (x, Convergence).'
    @overload
    async def solve_iterative(self, a: SparseInput, b: Input, x0: Input | None = None, *, method: Method = 'bicgstab', preconditioner: Preconditioner = None, rtol: float | None = None, maxiter: int | None = None, return_info: bool = False, out: Out = None, keep: bool = False, **options: Unpack[CallOptions]) -> Any:
        'Solves a x = b from the guess x0, which is shaped as x. b is as in `solve`.\n\nIt goes on until x is as good as a direct solve\'s, or with `rtol` until |b - a x| <= rtol |b|. "cg" is for a\nHermitian positive definite a, with both triangles. `maxiter` is by default 10 n, but at most 10,000. An item\nthat fails for any reason raises `ConvergenceError`, unless `return_info` asks for (x, Convergence).'
    @overload
    async def to_dense(self, a: SparseInput, *, out: Out = None, keep: Literal[False] = False, **options: Unpack[CallOptions]) -> Array:
        'The matrices as an array of shape (..., m, n).'
    @overload
    async def to_dense(self, a: SparseInput, *, keep: Literal[True], **options: Unpack[CallOptions]) -> Resident:
        'The matrices as an array of shape (..., m, n).'
    @overload
    async def to_dense(self, a: SparseInput, *, out: Out = None, keep: bool = False, **options: Unpack[CallOptions]) -> Any:
        'The matrices as an array of shape (..., m, n).'
    @overload
    async def trace(self, a: Input, *, out: Out = None, keep: Literal[False] = False, **options: Unpack[CallOptions]) -> Array:
        'The sum of the diagonal of a.\n\nShapes, after the batch: a(m,n) -> t()'
    @overload
    async def trace(self, a: Input, *, keep: Literal[True], **options: Unpack[CallOptions]) -> Resident:
        'The sum of the diagonal of a.\n\nShapes, after the batch: a(m,n) -> t()'
    @overload
    async def trace(self, a: Input, *, out: Out = None, keep: bool = False, **options: Unpack[CallOptions]) -> Any:
        'The sum of the diagonal of a.\n\nShapes, after the batch: a(m,n) -> t()'
    @overload
    async def kron(self, a: Input, b: Input, *, out: Out = None, keep: Literal[False] = False, **options: Unpack[CallOptions]) -> Array:
        'The Kronecker product, with m p rows and n q columns: block (i, j) is a(i, j) b.\n\nShapes, after the batch: a(m,n) b(p,q) -> c(r,s)'
    @overload
    async def kron(self, a: Input, b: Input, *, keep: Literal[True], **options: Unpack[CallOptions]) -> Resident:
        'The Kronecker product, with m p rows and n q columns: block (i, j) is a(i, j) b.\n\nShapes, after the batch: a(m,n) b(p,q) -> c(r,s)'
    @overload
    async def kron(self, a: Input, b: Input, *, out: Out = None, keep: bool = False, **options: Unpack[CallOptions]) -> Any:
        'The Kronecker product, with m p rows and n q columns: block (i, j) is a(i, j) b.\n\nShapes, after the batch: a(m,n) b(p,q) -> c(r,s)'
