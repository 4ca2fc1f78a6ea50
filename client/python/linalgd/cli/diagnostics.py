"""Finds the items that have failed, and those whose answers would mislead although the daemon can compute them."""

import argparse
from collections.abc import Iterator, Mapping

import numpy as np
from numpy.typing import DTypeLike

from .arrays import Array, blocks, name_items
from .problems import BadInput

Results = Mapping[str, Array]

_FEWEST_DIGITS = 3
_NOT_FINITE, _NOT_CONVERGED = -1, -2
# What an item with a positive `info` is, if not singular. A determinant of 0 is an answer like any other.
_FAILED_STATES = {"cholesky": "not positive definite", "lstsq": "rank deficient", "det": None, "slogdet": None}
_FAILED_STATES |= dict.fromkeys(("eigh", "eigvalsh"), "B is not positive definite")
_FAILED_STATES |= {"expm": "the exponential overflows"}


def _rounding(dtype: DTypeLike, order: int) -> float:
    """What LAPACK's tests allow for the rounding of a stable method."""
    return 30 * max(order, 1) * float(np.finfo(dtype).eps)


def _method(flags: argparse.Namespace) -> str:
    return "cholesky" if flags.assume_a == "pos" else str(flags.command)


@np.errstate(all="ignore")
def _not_hermitian(a: Array, definite: bool) -> Array:
    """For each item. Entries are judged beside their row's and column's diagonal, so units do not matter.

    The diagonal bounds them only in a definite matrix. In another, they are judged beside its largest entry.
    """
    dtype = np.result_type(a.dtype, np.float32) if a.dtype.kind in "fc" else np.float64
    found, largest = np.zeros(a.shape[:-2], bool), np.zeros(a.shape[:-2])
    for block in () if definite else blocks(a.shape[:-1], a.shape[-1]):
        sizes = np.nan_to_num(np.abs(a[block].astype(dtype)), posinf=0)
        largest[block[:-1]] = np.maximum(largest[block[:-1]], sizes.max((-2, -1)))
    for block in blocks(a.shape[:-1], a.shape[-1]):
        entries, mirrored = a[block].astype(dtype), a.swapaxes(-1, -2)[block].astype(dtype).conj()
        diagonal = np.abs(np.diagonal(a[block[:-1]], 0, -2, -1).astype(dtype))
        scales = np.sqrt(np.maximum(diagonal, largest[block[:-1]][..., None]))
        allowed = _rounding(dtype, a.shape[-1]) * scales[..., block[-1], None] * scales[..., None, :]
        differs = (np.abs(entries - mirrored) > allowed) | (np.isnan(entries) != np.isnan(mirrored))
        found[block[:-1]] |= differs.any((-2, -1))
    return found


def _only_in_other_triangle(a: Array, triangle: str) -> Array:
    """A triangular matrix that is read from its other side passes for a diagonal one, with a perfect residual."""
    read, ignored = np.zeros(a.shape[:-2], bool), np.zeros(a.shape[:-2], bool)
    for block in blocks(a.shape):
        rows, columns = (np.arange(a.shape[-1])[span] for span in block[-2:])
        filled, depth = a[block] != 0, (rows[:, None] - columns) * (1 if triangle == "lower" else -1)
        read[block[:-2]] |= (filled & (depth > 0)).any((-2, -1))
        ignored[block[:-2]] |= (filled & (depth < 0) & np.isfinite(a[block])).any((-2, -1))
    return ignored & ~read


def of_operands(flags: argparse.Namespace, operands: list[Array]) -> Iterator[str]:
    """Warnings for a command that reads one triangle. It raises where the user cannot have meant what it finds."""
    yield from _of_matrix(flags, operands[0], "A")
    if flags.b is not None:
        yield from _of_matrix(flags, operands[1], "B")


def _of_matrix(flags: argparse.Namespace, a: Array, name: str) -> Iterator[str]:
    if a.ndim < 2 or a.shape[-1] != a.shape[-2]:
        return
    triangle, other = flags.triangle, "upper" if flags.triangle == "lower" else "lower"
    if _method(flags) in ("cholesky", "eigh", "eigvalsh"):
        if (found := _not_hermitian(a, definite=_method(flags) == "cholesky" or name == "B")).any():
            kind = "Hermitian" if a.dtype.kind == "c" else "symmetric"
            fault = f"{'B is not' if name == 'B' else 'not'} {kind}: {name_items(found)}"
            if triangle is None:
                raise BadInput(f"{fault}; to read only one triangle of {name}, give --lower or --upper")
            yield f"{fault}; only the {triangle} triangle is read"
    elif triangle and (found := _only_in_other_triangle(a, triangle)).any():
        fault = f"{other} triangular: {name_items(found)}; with --{triangle}, only the diagonal counts"
        if flags.command == "cho-solve":
            raise BadInput(f"{fault}, so give --{other}; or if the factor is diagonal, clear its {other} triangle")
        yield fault


@np.errstate(all="ignore")
def _accuracy(results: Results) -> tuple[Array, Array]:
    """The items whose solve was unstable, and those that are left with too few digits."""
    x, info, error = results["x"], results["info"], results["backward_error"]
    allowed = 10.0**-_FEWEST_DIGITS
    # By both estimates from above: the error bound grows with the order, and the other with bad scaling.
    few_digits = (results["error_bound"] > allowed) & (error + np.finfo(x.dtype).eps > allowed * results["rcond"])
    return (info == 0) & (error > _rounding(x.dtype, x.shape[info.ndim])), (info == 0) & few_digits


def failures(flags: argparse.Namespace, results: Results) -> Iterator[tuple[Array, str]]:
    """For each cause that some items have, those items and a phrase."""
    info = results.get("info", np.zeros((), np.int32))
    if flags.method != "lu":
        yield from _failures_to_converge(info, results["iterations"], results["residual"])
        return
    state = _FAILED_STATES.get(_method(flags), "singular")
    causes = {state: info > 0} if state else {}
    if state and "x" in results:
        nearly = info > results["x"].shape[info.ndim]
        causes = {state: (info > 0) & ~nearly, "singular to working precision": nearly}
    if "error_bound" in results:  # LU's growth, and not their condition, has spoiled these.
        causes["solved inaccurately"] = np.logical_and(*_accuracy(results))
    causes["NaN or Inf in the matrix or its factors"] = info == _NOT_FINITE
    causes["no convergence"] = info == _NOT_CONVERGED
    yield from ((failed, f"{why}: {name_items(failed)}") for why, failed in causes.items() if failed.any())


def _failures_to_converge(info: Array, iterations: Array, residual: Array) -> Iterator[tuple[Array, str]]:
    if (stopped := info == _NOT_CONVERGED).any():
        worst = f"a residual of {residual[stopped].max():.1e} after {iterations[stopped].max()} iterations"
        bound = " at worst" if stopped.sum() > 1 else ""
        yield stopped, f"no convergence for {name_items(stopped)}, with {worst}{bound}"
    if (singular := info > 0).any():
        row = f"{'in the first, ' if singular.sum() > 1 else ''}row {info[singular][0]}, counting from 1,"
        pivot = f"{row} has no usable pivot, so try another preconditioner or none"
        yield singular, f"no preconditioner for {name_items(singular)}: {pivot}"
    if (not_finite := info == _NOT_FINITE).any():
        yield not_finite, f"NaN or Inf in the input or the preconditioner of {name_items(not_finite)}"


def _with_figure(what: str, chosen: Array, figure: str, results: Results) -> Iterator[str]:
    if chosen.any():
        worst = f"{'up to ' if chosen.sum() > 1 else ''}{results[figure][chosen].max():.1e}"
        yield f"{what}: {name_items(chosen)}, with {figure.replace('_', ' ')} {worst}"


def of_results(flags: argparse.Namespace, results: Results) -> Iterator[str]:
    """Warnings, about the items that have not failed."""
    if "error_bound" in results:
        unstable, few_digits = _accuracy(results)
        doubt = f"ill-conditioned, so x may have fewer than {_FEWEST_DIGITS} correct digits"
        yield from _with_figure(doubt, few_digits & ~unstable, "error_bound", results)
        yield from _with_figure("solved inaccurately", unstable & ~few_digits, "backward_error", results)
    sound = np.asarray(results.get("info", 0) == 0)
    if flags.command == "cond":  # Inf is an answer.
        return
    if flags.command != "solve":
        name, result = next(iter(results.items()))
        sound = np.broadcast_to(sound.reshape(sound.shape + (1,) * (result.ndim - sound.ndim)), result.shape)
        if found := sum(np.count_nonzero(sound[block] & ~np.isfinite(result[block])) for block in blocks(result.shape)):
            remedy = "; slogdet does not overflow" if name == "det" else ""
            yield f"NaN or Inf in {found} of {result.size} entries, from the input or by overflow{remedy}"
    elif flags.method == "lu" and (not_finite := sound & np.isnan(results["backward_error"])).any():
        yield f"NaN or Inf in x, from B or by overflow: {name_items(not_finite)}"
