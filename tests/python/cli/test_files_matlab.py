"""The files of MATLAB and Octave."""

import numpy as np
import pytest
import scipy.io
import scipy.sparse
from file_helpers import A, read, refusal, saved

PAGES = np.arange(27.0).reshape(3, 3, 3)


def variable(kind, body, name="A"):
    return f"# name: {name} / # type: {kind} / {body} /  / "


SQUARE = "# rows: 2 / # columns: 2"
MATRIX = f"{SQUARE} /  2 7 /  1 8"
OCTAVE = {
    "matrix": (MATRIX, A),
    "global float matrix": (MATRIX, A),
    "int32 matrix": ("# ndims: 2 /  2 3 /  1 /  4 /  2 /  5 /  3 /  6", [[1, 2, 3], [4, 5, 6]]),
    "complex matrix": ("# rows: 1 / # columns: 2 /  (1,2) (3,0)", [[1 + 2j, 3]]),
    "scalar": ("2.5", [[2.5]]),
    "sparse matrix": (f"# nnz: 1 / {SQUARE} / 2 1 5", [[0, 0], [5, 0]]),
    "sparse bool matrix": (f"# nnz: 0 / {SQUARE}", [[0, 0], [0, 0]]),
    "sparse complex matrix": (f"# nnz: 1 / {SQUARE} / 1 2 (1,2)", [[0, 1 + 2j], [0, 0]]),
    "diagonal matrix": (f"{SQUARE} / 2 / 8", [[2, 0], [0, 8]]),
    "complex diagonal matrix": ("# rows: 1 / # columns: 2 / (0,2)", [[2j, 0]]),
    "permutation matrix": ("# size: 3 / # orient: c / 2 / 3 / 1", [[0, 0, 1], [1, 0, 0], [0, 1, 0]]),
    "double_range": ("# base, limit, increment / 0 0.29999999999999999 0.10000000000000001", [[0, 0.1, 0.2, 0.3]]),
}


@pytest.mark.parametrize("kind", OCTAVE)
@pytest.mark.parametrize("name", ["a.mat", "a.txt"])
def test_octaves_text(tmp_path, name, kind):
    body, expected = OCTAVE[kind]
    assert read(saved(tmp_path / name, "# Created by Octave / " + variable(kind, body))).tolist() == expected


def test_octaves_variables_are_chosen_by_name(tmp_path):
    text = variable("matrix", MATRIX) + variable("string", "# elements: 1 / # length: 2 / 12", "title")
    text += variable("scalar struct", "# ndims: 2 /  1 1 / # length: 1", "S") + variable("scalar", "3")
    text += variable("cell", "# rows: 1 / # columns: 1", "c") + variable("scalar", "4", "<cell-element>")
    path = saved(tmp_path / "a.txt", text)
    assert "holds 'A', 'S.A', 'c'; choose one" in refusal(path)
    assert (read(f"{path}:A").tolist(), read(f"{path}:S.A").tolist()) == (A, [[3]])
    assert "is a cell" in refusal(f"{path}:c")


@pytest.mark.parametrize(
    ("contents", "cause"),
    [
        (variable("matrix", f"{SQUARE} / 2 7"), "2 numbers where its header calls for 4"),
        (variable("sparse matrix", f"# nnz: 1 / {SQUARE} / 3 1 5"), "cannot be read"),
        (variable("sparse matrix", "# nnz: 0 / # rows: 1000000 / # columns: 1000000"), "--max-dense"),
        (variable("range", "# base, limit, increment / 1 1e15 1"), "--max-dense"),
        (b"Octave-1-L\0", "save -v7"),
        (b"junk\0" * 50, "cannot be read as .mat"),
    ],
)
def test_bad_files(tmp_path, contents, cause):
    assert cause in refusal(saved(tmp_path / "a.mat", contents))


def test_save_ascii(tmp_path):
    assert read(saved(tmp_path / "a.mat", "   2.0000000e+00   7.0000000e+00 /    1.0e+00   8.0e+00")).tolist() == A


def store(group, name, value):
    """As MATLAB's -v7.3 does."""

    def split(array):
        return np.rec.fromarrays([array.real, array.imag], names="real,imag") if np.iscomplexobj(array) else array

    kind = "double"
    if isinstance(value, dict):
        node, kind = group.create_group(name), "struct"
        for field, member in value.items():
            store(node, field, member)
    elif isinstance(value, str):
        node, kind = group.create_dataset(name, data=np.array([*map(ord, value)], "u2")[:, None]), "char"
    elif scipy.sparse.issparse(value):
        node = group.create_group(name)
        node.attrs["MATLAB_sparse"], node["jc"] = np.uint64(value.shape[0]), value.indptr.astype("u8")
        if value.nnz:
            node["ir"], node["data"] = value.indices.astype("u8"), split(value.data)
    elif value.dtype == object:
        node, kind = group.create_dataset(name, (1, 1), "u8"), "cell"
        store(group.file.require_group("#refs#"), "a", value.item())
    elif not value.size:
        node = group.create_dataset(name, data=np.array(value.shape, "u8"))
        node.attrs["MATLAB_empty"] = np.uint8(1)
    else:
        node = group.create_dataset(name, data=split(value.T), compression="gzip")
    node.attrs["MATLAB_class"] = np.bytes_(kind)


@pytest.fixture(params=["-v7", "-v7.3"])
def save(request, tmp_path):
    """Gives save(name=value, ...), which writes a .mat file."""
    path = tmp_path / "a.mat"

    def write(**variables):
        if request.param == "-v7":
            scipy.io.savemat(path, variables, do_compression=True)
            return path
        with pytest.importorskip("h5py").File(path, "w", userblock_size=512) as file:
            for name, value in variables.items():
                store(file, name, value)
        with path.open("r+b") as file:
            file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\0\2IM")
        return path

    return write


@pytest.mark.parametrize("storage", [np.array, scipy.sparse.csc_matrix])
@pytest.mark.parametrize("matrix", [A, [[1, 0, 3], [4, 5, 0]], [[1 + 2j, 0, 3], [0, -1j, 0]], [[0, 0, 0]]])
def test_matrices(save, storage, matrix):
    assert read(save(A=storage(np.multiply(matrix, 1.0)), title="run 1")).tolist() == matrix


def test_an_empty_matrix(save):
    assert read(save(A=np.zeros((0, 3)))).shape == (0, 3)


def test_the_suitesparse_collections_struct(save):
    b = np.array([[9.0], [9.0]])
    path = save(Problem={"name": "HB/x", "A": scipy.sparse.csc_matrix(A), "b": b, "id": np.ones((1, 1))})
    assert read(path).tolist() == read(f"{path}:Problem").tolist() == read(f"{path}:Problem.A").tolist() == A
    assert read(f"{path}:Problem.b").tolist() == b.tolist()


def test_a_number_beside_a_cell_array_is_not_taken_for_the_matrix(save):
    cell = np.empty((1, 1), object)
    cell[0, 0] = np.eye(2)
    path = save(c=cell, n=np.ones((1, 1)))
    assert "holds 'c', 'n'; choose one" in refusal(path)
    assert "is a cell" in refusal(f"{path}:c")


def check_pages(path):
    assert "--batch-axis last" in refusal(path)
    assert read(path, batch_axis="first").tolist() == PAGES.tolist()
    assert read(path, batch_axis="last").tolist() == [PAGES[:, :, k].tolist() for k in range(3)]


def test_a_flag_says_where_the_batch_is(save):
    check_pages(save(A=PAGES))


def test_so_too_in_octaves_text(tmp_path):
    body = "# ndims: 3 /  3 3 3 / " + " / ".join(map(str, PAGES.ravel("F")))
    check_pages(saved(tmp_path / "a.mat", variable("matrix", body)))
