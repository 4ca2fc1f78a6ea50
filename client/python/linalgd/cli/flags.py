"""The command line."""

import argparse
import codecs
from pathlib import Path
from typing import Any

from .. import __version__
from .files.options import Options

_EPILOG = """\
files:
  read and written: .npy .npz .mat .mtx .mtx.gz .csv .tsv .txt
  only read: .h5 .hdf5 .safetensors .xlsx .dat, tables in .gz, and Harwell-Boeing's .rua .rsa .rb and the like
  FILE:NAME chooses a variable, dataset, tensor or sheet.
  Axes before the last two are a batch, as in NumPy.

exit status:
  0 success; 1 some items failed, and the rest were written; 2 bad input; 3 no server could or would do the work
"""

_COMMANDS = {
    "solve": ("solve A X = B", ("A", "B")),
    "solve-triangular": ("solve op(T) X = B for a triangle T of A", ("A", "B")),
    "solve-banded": ("solve A X = B from the diagonals of A, which are the rows of AB as in SciPy", ("AB", "B")),
    "lstsq": ("minimize |A X - B|, and then |X|", ("A", "B")),
    "matmul": ("multiply A and B", ("A", "B")),
    "lu": ("factor P A = L U, giving lu, piv and info as SciPy does", ("A",)),
    "cholesky": ("factor a Hermitian positive definite A = L L^H, or U^H U", ("A",)),
    "cho-solve": ("solve A X = B from the Cholesky factor C of A", ("C", "B")),
    "inv": ("invert A", ("A",)),
    "det": ("give the determinant of A", ("A",)),
    "slogdet": ("give the determinant of A as sign and logabsdet, which does not overflow", ("A",)),
    "eigh": ("give the ascending eigenvalues w and the eigenvectors v of a Hermitian A", ("A",)),
    "eigvalsh": ("give only the eigenvalues of a Hermitian A", ("A",)),
    "eig": ("give the complex eigenvalues w and eigenvectors v of any square A", ("A",)),
    "eigvals": ("give only the eigenvalues of any square A", ("A",)),
    "svd": ("factor A = u diag(s) vh, with descending singular values s", ("A",)),
    "svdvals": ("give only the singular values of A", ("A",)),
    "qr": ("factor A = q r, with orthonormal columns in q and an upper triangular r", ("A",)),
    "pinv": ("give the pseudo-inverse of A", ("A",)),
    "matrix-rank": ("give the rank of A, by its singular values", ("A",)),
    "cond": ("give the condition number of A", ("A",)),
    "matrix-power": ("raise A to a whole power", ("A",)),
    "expm": ("give the matrix exponential of A", ("A",)),
    "astype": ("convert A to another type", ("A",)),
    "dgmm": ("multiply A and the diagonal matrix of the vector D", ("A", "D")),
    "info": ("describe the servers", ()),
}
_DEFAULTS = {"server": None, "local": False, "timeout": None, "device": "auto", "method": "lu", "x0": None}
_DEFAULTS |= {"assume_a": "gen", "triangle": None, "b": None}
_ITERATION_FLAGS = ("preconditioner", "rtol", "maxiter", "x0")
_CUTOFF = "a singular value counts as zero unless it is above this times the largest"
_DTYPES = ("float16", "float32", "float64", "complex64", "complex128")


def count(text: str) -> int:
    if int(text) < 0:
        raise ValueError
    return int(text)


def norm(text: str) -> float | str:
    return text if text == "fro" else float(text)


def encoding(text: str) -> str:
    try:
        return codecs.lookup(text).name
    except LookupError:
        raise ValueError from None


def _connection_flags() -> argparse.ArgumentParser:
    # With no defaults, they may stand before or after the command.
    parser = argparse.ArgumentParser(add_help=False, argument_default=argparse.SUPPRESS)
    group = parser.add_argument_group("server")
    where = group.add_mutually_exclusive_group()
    help = "HOST:PORT or unix:PATH, or several with commas (default: LINALGD_SERVER, or 127.0.0.1:50051)"
    where.add_argument("--server", metavar="ADDRESS", help=help)
    where.add_argument("--local", action="store_true", help="start a private daemon for this command")
    group.add_argument("--device", choices=("auto", "cpu", "gpu"), help="where to compute (default: auto)")
    group.add_argument("--timeout", type=float, metavar="SECONDS", help="give up after so long")
    group = parser.add_argument_group("credentials", "Each is also a variable, such as LINALGD_CA; --local uses none.")
    group.add_argument("--token", help="other users can see a flag, so prefer LINALGD_TOKEN")
    group.add_argument("--tls", action="store_true", help="use TLS, and trust the system's authorities")
    group.add_argument("--ca", metavar="FILE", help="use TLS, and trust these authorities")
    group.add_argument("--cert", metavar="FILE", help="a certificate, for mutual TLS")
    group.add_argument("--key", metavar="FILE", help="the key of that certificate")
    return parser


def _add_file_flags(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "-o", "--output", type=Path, metavar="FILE", help="its extension is its format (default: print)"
    )
    parser.add_argument("-q", "--quiet", action="store_true", help="show no summary, and compute no residual")
    group = parser.add_argument_group("reading")
    help = "the largest matrix to make from a sparse, .mtx or HDF5 file (default: %(default)s)"
    group.add_argument("--max-dense", type=count, default=Options.max_dense, metavar="MIB", help=help)
    help = "the most to unpack from a .gz or .xlsx file (default: %(default)s)"
    group.add_argument("--max-unpacked", type=count, default=Options.max_unpacked, metavar="MIB", help=help)
    help = "where MATLAB's and Octave's arrays have their batch; last is for pages, A(:,:,k), and applies to -o too"
    group.add_argument("--batch-axis", choices=("first", "last"), help=help)
    either = argparse.BooleanOptionalAction
    group.add_argument("--decimal-comma", action=either, help="whether tables write 1.5 as 1,5")
    group.add_argument("--thousands-comma", action="store_true", help='tables write 1234.5 as "1,234.5"')
    help = "skip leaves out tables' empty rows and columns; nan reads every empty cell as NaN"
    group.add_argument("--empty", choices=("skip", "nan"), help=help)
    group.add_argument("--index", action=either, help="whether tables' first column labels the rows")
    group.add_argument("--no-header", action="store_true", help="a first row such as 0, 1, 2 holds numbers, not names")
    group.add_argument("--skip-rows", type=count, default=0, metavar="N", help="ignore tables' first N lines")
    group.add_argument("--encoding", type=encoding, default=Options.encoding, help="of text tables (default: UTF-8)")
    group.add_argument("--flags-for", metavar="FILE", help="the one operand that the flags for tables apply to")


def _add_method_flags(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("method", "cg and bicgstab keep A sparse; only they take the other flags here.")
    help = "cg is for a Hermitian positive definite A (default: %(default)s, which makes A dense)"
    group.add_argument("--method", choices=("lu", "cg", "bicgstab"), default="lu", help=help)
    group.add_argument("--preconditioner", choices=("none", "jacobi", "ilu0", "ic0"), help="(default: none)")
    help = "stop once |B - A X| / |B| is at most this (default: go on until x is as good as a direct solve's)"
    group.add_argument("--rtol", type=float, help=help)
    group.add_argument("--maxiter", type=count, metavar="N", help="(default: 10 times the order, but at most 10,000)")
    group.add_argument("--x0", metavar="FILE", help="a first guess (default: zeros)")


def _add_triangle_flags(parser: argparse.ArgumentParser, help: str, *, required: bool = False) -> None:
    group = parser.add_mutually_exclusive_group(required=required)
    for name, factor in (("lower", "L"), ("upper", "U")):
        text = help.format(name=name, factor=factor)
        group.add_argument(f"--{name}", action="store_const", const=name, dest="triangle", help=text)


def _add_own_flags(parser: argparse.ArgumentParser, command: str) -> None:
    match command:
        case "solve":
            help = "pos solves a Hermitian positive definite A by Cholesky (default: %(default)s, by LU)"
            parser.add_argument("--assume-a", choices=("gen", "pos"), default="gen", help=help)
            _add_triangle_flags(parser, "with pos, read only the {name} triangle, even if A is not Hermitian")
            _add_method_flags(parser)
        case "solve-triangular":
            _add_triangle_flags(parser, "T is the {name} triangle", required=True)
            help = "op: none, the transpose or the conjugate transpose (default: %(default)s)"
            parser.add_argument("--trans", choices=("N", "T", "C"), default="N", help=help)
            parser.add_argument("--unit-diagonal", action="store_true", help="take the diagonal as ones")
        case "solve-banded":
            help = "how many diagonals lie below the main one, and above it"
            parser.add_argument("--bands", type=count, nargs=2, required=True, metavar=("L", "U"), help=help)
        case "lstsq":
            help = "an item is rank deficient if, with columns of length 1, it has a singular value this small"
            parser.add_argument("--tolerance", type=float, help=f"{help} (default: 4 sqrt(max(m, n)) epsilon)")
            help = "solve rank-deficient items too; --tolerance is then a relative cut-off (up to max(m, n) epsilon)"
            parser.add_argument("--min-norm", action="store_true", help=help)
        case "eigh" | "eigvalsh":
            parser.add_argument("--b", metavar="FILE", help="a positive definite B, for A v = B v diag(w)")
            _add_triangle_flags(parser, "read only the {name} triangle, even if A or B is not Hermitian")
        case "svd":
            help = "whether u and vh are square, or have only the vectors of s (default: square)"
            parser.add_argument("--full-matrices", action=argparse.BooleanOptionalAction, help=help)
        case "qr":
            parser.add_argument("--mode", choices=("reduced", "complete"), help="complete makes q square")
        case "pinv":
            help = f"{_CUTOFF} (default: 1e-15, or up to max(m, n) epsilon in single precision)"
            parser.add_argument("--rcond", type=float, help=help)
        case "matrix-rank":
            either = parser.add_mutually_exclusive_group()
            either.add_argument("--rtol", type=float, help=f"{_CUTOFF} (default: max(m, n) epsilon)")
            either.add_argument("--tol", type=float, help="or unless it is above this")
        case "cond":
            help = "2, 1, inf or fro, or a negative as in --norm=-inf (default: 2)"
            parser.add_argument("--norm", type=norm, dest="p", help=help)
        case "matrix-power":
            parser.add_argument("--power", type=int, dest="n", required=True, help="a negative one is of the inverse")
        case "cholesky":
            _add_triangle_flags(parser, "give {factor}, from the {name} triangle, even if A is not Hermitian")
        case "cho-solve":
            _add_triangle_flags(parser, "C is {factor}, as from `cholesky --{name}`", required=True)
        case "astype":
            parser.add_argument("--dtype", choices=_DTYPES, required=True, help="the result's type")
        case "dgmm":
            help = "right scales columns, and left rows (default: right)"
            parser.add_argument("--side", choices=("left", "right"), default="right", help=help)


def _conflict(flags: dict[str, Any]) -> str | None:
    given = [name for name in _ITERATION_FLAGS if flags.get(name) is not None]
    if flags["command"] == "solve" and flags["method"] == "lu" and given:
        return f"--{given[0]} needs --method cg or --method bicgstab"
    if flags["method"] != "lu" and flags["assume_a"] == "pos":
        return f"--assume-a pos chooses Cholesky, so it cannot go with --method {flags['method']}"
    if flags["command"] == "solve" and flags["triangle"] and flags["assume_a"] != "pos":
        return f"--{flags['triangle']} needs --assume-a pos; for a triangular A, use solve-triangular"
    if flags["decimal_comma"] and flags["thousands_comma"]:
        return "--decimal-comma cannot go with --thousands-comma"
    if flags["flags_for"] not in (None, flags["x0"], flags["b"], *flags["files"]):
        return f"--flags-for takes an operand as it is given, such as {flags['files'][-1]}"
    return None


def read_flags(arguments: list[str] | None) -> argparse.Namespace:
    shared: dict[str, Any] = {
        "parents": [_connection_flags()],
        "epilog": _EPILOG,
        "formatter_class": argparse.RawDescriptionHelpFormatter,
    }
    parser = argparse.ArgumentParser("linalg", description="Linear algebra on files, by a linalgd daemon.", **shared)
    parser.add_argument("--version", action="version", version=f"linalg {__version__}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, (purpose, operands) in _COMMANDS.items():
        command = commands.add_parser(name, help=purpose, description=purpose, **shared)
        for operand in operands:
            command.add_argument("files", action="append", metavar=operand)
        if operands:
            _add_file_flags(command)
        _add_own_flags(command, name)
    flags = _DEFAULTS | vars(parser.parse_args(arguments))
    if "files" in flags and (conflict := _conflict(flags)):
        commands.choices[flags["command"]].error(conflict)
    return argparse.Namespace(**flags)
