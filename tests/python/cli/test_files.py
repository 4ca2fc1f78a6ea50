"""The formats of NumPy, HDF5, safetensors, Matrix Market and Harwell-Boeing."""

import gzip
import io
import json
import pickle
import re
import sys

import numpy as np
import pytest
import scipy.io
import scipy.sparse
from file_helpers import A, read, read_by_library, refusal, saved
from linalgd.cli.files.options import Options
from linalgd.cli.files.reader import Reader

COORDINATE = "%%MatrixMarket matrix coordinate real general / "
ENTRIES = "2 2 4 / 1 1 2 / 2 1 1 / 1 2 7 / 2 2 8"
MATRIX_MARKET = {
    "Fortran's exponents": COORDINATE + "2 2 4 / 1 1 2.0D+00 / 2 1 10.d-1 / 1 2 0.7D1 / 2 2 8.0+000",
    "plus signs": COORDINATE + "2 2 4 / 1 1 +2.0e+00 / 2 1 +1 / 1 2 +.7E+1 / 2 2 8",
    "an array": "%%MatrixMarket matrix array real general / 2 2 / +2.0D+00 / 1 / 7 / 8",
    "a mark and bare CR": ("\N{BYTE ORDER MARK}" + COORDINATE + ENTRIES).replace(" / ", "\r").encode(),
    "comments": (COORDINATE + "% G\xf6del /  / " + ENTRIES + " / % end").replace(" / ", "\n").encode("latin-1"),
}


@pytest.mark.parametrize("name", MATRIX_MARKET)
def test_matrix_market(tmp_path, name):
    path = saved(tmp_path / "a.mtx", MATRIX_MARKET[name])
    assert read(path).tolist() == read(saved(tmp_path / "a.mtx.gz", gzip.compress(path.read_bytes()))).tolist() == A


@pytest.mark.parametrize("start", [COORDINATE, COORDINATE + "2 2 0 / "])
def test_a_compressed_matrix_may_not_be_far_longer_than_its_header_says(tmp_path, start):
    contents = gzip.compress(start.replace(" / ", "\n").encode()) + gzip.compress(b" " * (1 << 20)) * 2000
    assert "--max-unpacked" in refusal(saved(tmp_path / "a.mtx.gz", contents), max_unpacked=1)


def harwell_boeing(kind, formats, *sections, rows=2, right_hand_side=False):
    pointers = sections[0]
    counts = [len(sections), 1, 1, len(sections) - 2, int(right_hand_side)]
    sizes = [rows, len(pointers.replace(" ", "")) - 1, int(pointers[-1]) - 1, 0]
    lines = ["A title".ljust(72) + "KEY", "".join(f"{count:14}" for count in counts)]
    lines += [kind.ljust(14) + "".join(f"{size:14}" for size in sizes), formats]
    return " / ".join([*lines, "F  1 0", *sections, "9.0 9.0"] if right_hand_side else [*lines, *sections])


FORMATS = "(3I2) (4I2) (4E8.1)"
HARWELL_BOEING = [
    (harwell_boeing("RUA", FORMATS, " 1 3 5", " 1 2 1 2", " 2.0E+00 1.0E+00 7.0E+00 8.0E+00", right_hand_side=True), A),
    (harwell_boeing("RUA", "(3I1) (4I1) (1P,4D7.1)", "135", "1212", "2.0D+001.0D+007.0D+008.0D+00"), A),
    (harwell_boeing("rsa", FORMATS, " 1 3 4", " 1 2 2", "     2.0     1.0     8.0"), [[2, 1], [1, 8]]),
    (harwell_boeing("RZA", FORMATS, " 1 2 2", " 2", "     3.0"), [[0, -3], [3, 0]]),
    (harwell_boeing("CHA", FORMATS, " 1 2 2", " 2", "     3.0     1.0"), [[0, 3 - 1j], [3 + 1j, 0]]),
    (harwell_boeing("PRA", "(3I2) (4I2)", " 1 2 3", " 3 1", rows=3), [[0, 1], [0, 0], [1, 0]]),
]


@pytest.mark.parametrize(("text", "expected"), HARWELL_BOEING)
def test_harwell_boeing(tmp_path, text, expected):
    assert read(saved(tmp_path / "a.rua", text)).tolist() == expected


def test_harwell_boeing_as_scipy_writes_it(tmp_path, random):
    matrix = random.standard_normal((30, 30)) * (random.random((30, 30)) < 0.3)
    scipy.io.hb_write(str(tmp_path / "a.rua"), scipy.sparse.csc_matrix(matrix))
    assert read(tmp_path / "a.rua").tolist() == matrix.tolist()


def test_hdf5(tmp_path):
    h5py, path = pytest.importorskip("h5py"), tmp_path / "a.h5"
    batch = np.arange(12).reshape(2, 2, 3) * (1 + 2j)
    with h5py.File(path, "w") as file:
        file["run/A"], file["title"] = np.array(A, ">f4"), "run 1"
    assert read(path).tolist() == A
    with h5py.File(path, "a") as file:
        file.create_dataset("batch", data=batch, compression="gzip")
        file.create_dataset("huge", (10**6, 10**6), "f8", chunks=(8, 8))
        file.create_virtual_dataset("virtual", h5py.VirtualLayout((2, 2), "f8"))
    assert "holds 'batch', 'huge', 'run/A', 'virtual'; choose one" in refusal(path)
    assert read(f"{path}:run/A").tolist() == read(f"{path}:/run/A").tolist() == A
    assert read(f"{path}:batch").tolist() == batch.tolist()
    assert "--max-dense allows 2,048" in refusal(f"{path}:huge")


def test_hdf5_that_would_be_misread_is_refused(tmp_path):
    h5py, path = pytest.importorskip("h5py"), tmp_path / "a.h5"
    layout = h5py.VirtualLayout((2, 2), "f8")
    layout[:] = h5py.VirtualSource(str(tmp_path / "gone.h5"), "A", (2, 2))
    with h5py.File(path, "w") as file:
        file.create_virtual_dataset("A", layout)
    assert "is virtual" in refusal(path)
    with h5py.File(path, "w") as file:
        file["A/value"] = np.transpose(A)
        file["A"].attrs["OCTAVE_NEW_FORMAT"] = 1
    assert "save -v7" in refusal(path)


def safetensors_of(kind, shape, data, names=("A",)):
    places = {name: [k * len(data), (k + 1) * len(data)] for k, name in enumerate(names)}
    header = json.dumps({name: {"dtype": kind, "shape": shape, "data_offsets": places[name]} for name in names})
    return len(header).to_bytes(8, "little") + header.encode() + data * len(names)


def test_safetensors(tmp_path):
    pytest.importorskip("safetensors")
    path, data = tmp_path / "a.safetensors", np.array(A, "<f4")
    assert read(saved(path, safetensors_of("F32", [2, 2], data.tobytes()))).tolist() == A
    saved(path, safetensors_of("BF16", [2, 2], data.view("<u2")[:, 1::2].tobytes(), ["fc.bias", "fc.weight"]))
    assert "choose one" in refusal(path)
    assert (read(f"{path}:fc.weight").tolist(), read(f"{path}:fc.weight").dtype) == (A, np.float32)
    assert "cannot be read" in refusal(saved(path, safetensors_of("F32", [10**6, 10**6], data.tobytes())))


@pytest.mark.parametrize(
    ("extension", "library"), [("h5", "h5py"), ("xlsx", "openpyxl"), ("safetensors", "safetensors")]
)
def test_a_missing_library_names_the_extra(tmp_path, monkeypatch, extension, library):
    monkeypatch.setitem(sys.modules, library, None)
    for module in ("hdf5", "workbooks"):
        monkeypatch.delitem(sys.modules, f"linalgd.cli.files.{module}", raising=False)
    assert "pip install 'linalgd[files]'" in refusal(saved(tmp_path / f"a.{extension}", "anything"))


def bytes_of(save, array):
    file = io.BytesIO()
    save(file, array)
    return file.getvalue()


BAD_FILES = [
    ("a.mtx", COORDINATE + "2 2 1 / 1 1 1,5", "1,5"),
    ("a.mtx", COORDINATE + "2 2 1 / 1 1 1+5", r"1\+5"),
    ("a.mtx", COORDINATE + "2 2 1 / 1 1 1 5", "4 fields"),
    ("a.mtx", COORDINATE.replace("real", "integer") + "2 2 1 / 1 1 1.5", "fraction"),
    ("a.mtx", COORDINATE.replace("general", "symmetric") + "2 2 2 / 1 2 5 / 2 1 5", "both sides"),
    ("a.mtx", "%%MatrixMarket matrix array real symmetric / 2 2 / 1 / 2", "has 2 entries"),
    ("a.mtx", COORDINATE.replace("general", "symetric") + "2 2 1 / 2 1 5", "symetric"),
    ("a.mtx", COORDINATE.replace("general", "symmetric") + "3 2 1 / 2 1 5", "3 rows and 2 columns"),
    ("a.mtx", COORDINATE + "2 2 0 / 1 1 5", "header says 0"),
    ("a.mtx", COORDINATE + "2 2 1000000000000 / 1 1 1", "has 1 entries"),
    ("a.mtx", COORDINATE + "1000000 1000000 1 / 1 1 1", "--max-dense allows 2,048"),
    ("a.mtx", "2 2 1 / 1 1 5", "must start with"),
    ("a.mtx.gz", b"junk", "cannot be read as .mtx.gz"),
    ("a.rua", harwell_boeing("RUE", FORMATS, " 1 2 2", " 2", "3.0"), "assembled"),
    ("a.rua", harwell_boeing("RUA", FORMATS, " 1 2 3", " 1 2", "3.0"), "1 numbers .* calls for 2"),
    ("a.rua", harwell_boeing("RUA", FORMATS, " 1 2 2", " 3", "3.0"), "cannot be read as .rua"),
    ("a.rua", harwell_boeing("RSA", FORMATS, " 1 2 3", " 2 1", "3.0 3.0"), "both sides"),
    ("a.rua", harwell_boeing("RUA", "(3I2) (4I2) (1P4F8.1)", " 1 2 2", " 2", "30.0"), "scale factor"),
    ("a.rua", harwell_boeing("RUA", FORMATS, " 1 2 2", " 2", "3.0", rows=10**12), "--max-dense"),
    ("a.pkl", pickle.dumps(A), "must end in"),
    ("a.npy", pickle.dumps(A), "cannot be read as .npy"),
    ("a.npy", bytes_of(np.save, A)[:-1], "cannot be read as .npy"),
    ("a.npy", bytes_of(np.save, [[None]]), "objects"),
    ("a.npy", bytes_of(np.save, [["1"]]), "type is <U1"),
    ("a.npz", bytes_of(np.savez, [[None]]), "Object arrays"),
    ("a.npz", b"junk", "cannot be read as .npz"),
]


@pytest.mark.parametrize(("name", "contents", "cause"), BAD_FILES, ids=[cause for *_, cause in BAD_FILES])
def test_a_bad_file_is_refused_with_the_cause(tmp_path, name, contents, cause):
    assert re.search(cause, refusal(saved(tmp_path / name, contents)))


def test_a_name_for_a_file_of_one_array_is_refused(tmp_path):
    assert "leave out :A" in refusal(f"{saved(tmp_path / 'a.csv', '2,7')}:A")


def test_a_matrix_that_stays_sparse_has_no_limit(tmp_path):
    path = saved(tmp_path / "a.mtx", COORDINATE + "1000000 1000000 1 / 1 1 1")
    assert Reader(Options(), print).read(str(path), keep_sparse=True).shape == (10**6, 10**6)


def test_real_files_give_what_numpy_and_scipy_read(real_data):
    paths = [*real_data.rglob("*.npy"), *real_data.rglob("*.mtx")]
    assert paths
    for path in paths:
        if (expected := read_by_library(path)) is not None:
            np.testing.assert_array_equal(read(path), expected, err_msg=path.name)
        elif path.suffix == ".npy" or path.name.startswith("invalid"):
            refusal(path)
