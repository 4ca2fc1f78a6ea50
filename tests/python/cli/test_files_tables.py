"""Tables, as text and in workbooks."""

import gzip
import re
import zipfile

import numpy as np
import pytest
from file_helpers import A, read, refusal, saved
from linalgd.cli.files.options import Options
from linalgd.cli.files.reader import Reader
from linalgd.cli.problems import BadInput

TABLES = {
    "commas": "2,7 / 1,8",
    "semicolons, a mark and CRLF": b"\xef\xbb\xbf2;7\r\n1;8\r\n",
    "tabs and bare CR": b"2\t7\r1\t8",
    "aligned": "  2   7.0e0 /  1  +8 / ",
    "empty margins": ",,, / ,2,7, /  / ,1,8, / ,,,",
    "a title and a heading": 'Stiffness; run A /  / "x, m",y1 / "2", 7 / 1,8',
    "a title of one word": "Stiffness / 2 7 / 1 8",
    "comments": "# x y / 2 7 / % more / 1 8",
    "a banner": "#### / #Matrix A / 2,7 / #second row / 1,8",
    "every cell quoted": '"a","b" / "2","7" / "1","8"',
    "Fortran": " 2.0D+00 0.7d1 /  1.D0 8.000+000",
    "write.table": '"V1" "V2" / "1" 2 7 / "2" 1 8',
    "write.table with commas": '"V1","V2" / "1",2,7 / "2",1,8',
    "write.table with tabs": '"V1"\t"V2" / "1"\t2\t7 / "2"\t1\t8',
    "write.table of some rows": '"x" "y" / "4" 2 7 / "9" 1 8',
    "write.table with names": '"x" "y" / "a, b" 2 7 / "c; d" 1 8',
    "write.table without quotes": "V1 V2 / 1 2 7 / 2 1 8",
    "write.table without a heading": '"1" 2 7 / "2" 1 8',
    "write.csv": '"","V1","V2" / "1",2,7 / "2",1,8',
    "write.csv2": '"";"V1";"V2" / "1";2;7 / "2";1;8',
    "to_csv": ",0,1 / 0,2.0,7.0 / 1,1.0,8.0",
    "to_csv of integers": ",0,1 / 0,2,7 / 1,1,8",
    "to_csv with tabs": "\t0\t1 / 0\t2\t7 / 1\t1\t8",
    "to_csv with column names": ",x,y / 0,2,7 / 1,1,8",
    "to_csv with row names": ",0,1 / a,2,7 / b,1,8",
    "to_csv with spaces": " 0 1 / 0 2.0 7.0 / 1 1.0 8.0",
    "to_string": "     0    1 / 0  2.0  7.0 / 1  1.0  8.0",
    "read_csv, and to_csv": ",Unnamed: 0,x,y / 0,0,2,7 / 1,1,1,8",
    "read_csv, and to_csv without the index": "Unnamed: 0,x,y / 0,2,7 / 1,1,8",
    "read_csv of numbered columns, and to_csv": ",Unnamed: 0,0,1 / 0,0,2,7 / 1,1,1,8",
    "read_csv, and to_string": "  Unnamed: 0  x  y / 0  0  2  7 / 1  1  1  8",
    "read_csv and to_csv, twice": ",Unnamed: 0.1,Unnamed: 0,x,y / 0,0,0,2,7 / 1,1,1,1,8",
    "to_csv with a named index": "node,x,y / a,2,7 / b,1,8",
}


@pytest.mark.parametrize("name", TABLES)
@pytest.mark.parametrize("extension", ["csv", "dat", "CSV.GZ"])
def test_tables_as_they_are_saved(tmp_path, name, extension):
    path = saved(tmp_path / f"a.{extension}", TABLES[name])
    if extension.endswith("GZ"):
        path.write_bytes(gzip.compress(path.read_bytes()))
    assert read(path).tolist() == A


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (",0 / 0,2.5 / 1,7.0", [[2.5], [7]]),
        ('"x" / "1" 2.5 / "2" 7', [[2.5], [7]]),
        ("1,5 / 2,5", [[1, 5], [2, 5]]),
        ("t,y / 0.0,1.5 / 1.0,2.5", [[0, 1.5], [1, 2.5]]),
        ("1,2 / 3,4 / 5,6", [[1, 2], [3, 4], [5, 6]]),
        ("7,8 / 9,10 / 11,12", [[7, 8], [9, 10], [11, 12]]),
        ("1,2 / 3,4.5 / 5,6", [[1, 2], [3, 4.5], [5, 6]]),
        ("1,0 / 1,0.5 / 1,1.5", [[1, 0], [1, 0.5], [1, 1.5]]),
        ("1,2.5 / 2,3.5 / 3,0.5", [[1, 2.5], [2, 3.5], [3, 0.5]]),
        ("2,7 / 1.5,8.5", [[2, 7], [1.5, 8.5]]),
        ("2.5,7 / 1,8 / ,", [[2.5, 7], [1, 8]]),
        ("Title, / , / 2.5,7.5", [[2.5, 7.5]]),
        ("x,Unnamed: 1 / 2,7", [[2, 7]]),
        ("x,y / 0,1 / 2,7", [[0, 1], [2, 7]]),
        ("year,month / 2024,05", [[2024, 5]]),
        ("0.0,1.0 / 2.0,7.0", [[0, 1], [2, 7]]),
        ("\N{MINUS SIGN}4,1+2i,0.25-100", [[-4, 1 + 2j, 0.25e-100]]),
    ],
)
def test_other_tables(tmp_path, text, expected):
    assert read(saved(tmp_path / "a.csv", text)).tolist() == expected


# Each with what the message offers, and the reading that it then gives.
NUMBERED = {"--skip-rows 1": ({"skip_rows": 1}, A), "--no-header": ({"no_header": True}, [[0, 1], *A])}


def commas(one, two):
    return {"--decimal-comma": ({"decimal_comma": True}, one), "--no-decimal-comma": ({"decimal_comma": False}, two)}


def index(*labels):
    whole = [[label, *row] for label, row in zip(labels, A, strict=True)]
    return {"--index": ({"index": True}, A), "--no-index": ({"index": False}, whole)}


def empty(skipped, kept):
    return {"--empty skip": ({"empty": "skip"}, skipped), "--empty nan": ({"empty": "nan"}, kept)}


def heading(*names):
    return NUMBERED | {"--no-header": ({"no_header": True}, [list(names), *A])}


NAN = np.nan
BELOW_A_HEADING = {"--skip-rows 1 --index": ({"skip_rows": 1, "index": True}, A)}

AMBIGUOUS = {
    "1,2 / 2.0,7.0 / 1.0,8.0": heading(1, 2),
    "1,2 / 2,7.0 / 1,8.0": heading(1, 2),
    "5,3 / 2.0,7.0 / 1.0,8.0": heading(5, 3),
    "0,2,7 / 1,1,8": index(0, 1),
    "0,(2+0j),(7+0j) / 1,(1+0j),(8+0j)": index(0, 1),
    "t,x,y / 0,2,7 / 1,1,8": index(0, 1),
    "id,x,y / 4,2,7 / 9,1,8": index(4, 9),
    "id,0,1 / 0,2,7 / 1,1,8": index(0, 1),
    "Unnamed: 0,x,y / 4,2,7 / 9,1,8": index(4, 9),
    "run,x / 1,2 / 2,7 / 3,1": {"--index": ({"index": True}, [[2], [7], [1]])},
    "name,0,1 / a,2,7 / b,1,8": {"--skip-rows 1": ({"skip_rows": 1}, A)},
    ",,x,y / 0,0,2,7 / 0,1,1,8": {"--index": ({"index": True}, A)},
    ",index,x,y / 0,4,2,7 / 1,9,1,8": {"--index": ({"index": True}, A)},
    "T,10,20 / 4,2,7 / 9,1,8": BELOW_A_HEADING,
    " 1 2 / 4 2 7 / 9 1 8": BELOW_A_HEADING,
    " 0 1 / id / 0 2 7 / 1 1 8": {"--skip-rows 2 --index": ({"skip_rows": 2, "index": True}, A)},
    "2,7 / , / 1,8": empty(A, [A[0], [NAN, NAN], A[1]]),
    "2\t7 / \t / 1\t8": empty(A, [A[0], [NAN, NAN], A[1]]),
    "x,y / , / 2.0,7.0 / 1.0,8.0": empty(A, [[NAN, NAN], *A]),
    "2.0,7.0 / 1.0,8.0 / ,": empty(A, [*A, [NAN, NAN]]),
    'x / 1.0 / "" / 2.0': empty([[1], [2]], [[1], [NAN], [2]]),
    "2,,7 / 1,,8": empty(A, [[2, NAN, 7], [1, NAN, 8]]),
    "x,y,z / 2,7, / 1,8,": empty(A, [[2, 7, NAN], [1, 8, NAN]]),
    ",x,y / 0,2,7 / 1,,": {"--empty nan": ({"empty": "nan"}, [[2, 7], [NAN, NAN]])},
    "1,5 / 2,25 / 3,75": commas([[1.5], [2.25], [3.75]], [[1, 5], [2, 25], [3, 75]]),
    '"1,234",5': {
        "--thousands-comma": ({"thousands_comma": True}, [[1234, 5]]),
        "--decimal-comma": ({"decimal_comma": True}, [[1.234, 5]]),
    },
    '"-1,234,567.5",0.5': {"--thousands-comma": ({"thousands_comma": True}, [[-1234567.5, 0.5]])},
    "0,1 / 2,7 / 1,8": NUMBERED,
    "0,1 / 2.0,7.0 / 1.0,8.0": NUMBERED,
    "0\t1 / 2\t7 / 1\t8": NUMBERED,
    "0 / 2 / 7": {"--skip-rows 1": ({"skip_rows": 1}, [[2], [7]])},
    "3,05 / 0,5": commas([[3.05], [0.5]], [[3, 5], [0, 5]]),
    "-0,5 / 1,5E+01": commas([[-0.5], [15]], [[0, 5], [1, 50]]),
    "Price / 4,5 / 2,5": commas([[4.5], [2.5]], [[4, 5], [2, 5]]),
    "3,5 / 2": {"--decimal-comma": ({"decimal_comma": True}, [[3.5], [2]])},
    "2,0;7 / 1;8": {"--decimal-comma": ({"decimal_comma": True}, A)},
    '"2,0","7,0" / 1,"8,0"': {"--decimal-comma": ({"decimal_comma": True}, A)},
    ",x,y / 4,2,7 / 9,1,8": index(4, 9),
    "x y / 1 2 7 / 2 1 8": index(1, 2),
    "0,2.0,7.0 / 1,1.0,8.0": index(0, 1),
    "a,2,7 / b,1,8": {"--index": ({"index": True}, A)},
    ",2024,2025 / 4,2,7 / 9,1,8": {"--skip-rows 1 --index": ({"skip_rows": 1, "index": True}, A)},
}


@pytest.mark.parametrize("text", AMBIGUOUS)
def test_an_ambiguous_table_is_refused_with_the_flags_that_settle_it(tmp_path, text):
    path = saved(tmp_path / "a.csv", text)
    for flag, (options, expected) in AMBIGUOUS[text].items():
        assert flag in refusal(path)
        np.testing.assert_array_equal(read(path, **options), expected)


def test_only_the_readings_that_a_comma_can_have_are_offered(tmp_path):
    assert "--decimal-comma" not in refusal(saved(tmp_path / "a.csv", '"1,234.5",2'))
    assert "--thousands-comma" not in refusal(saved(tmp_path / "a.csv", '"0,234",2'), thousands_comma=True)


def test_a_skipped_heading_still_shows_the_index(tmp_path):
    assert read(saved(tmp_path / "a.csv", ",2024,2025 / 0,2,7 / 1,1,8"), skip_rows=1).tolist() == A


@pytest.mark.parametrize("order", [1, -1])
def test_semicolons_in_one_table_cast_doubt_on_the_commas_of_another(tmp_path, order):
    first, second = [saved(tmp_path / "a.csv", "2;7 / 1;8"), saved(tmp_path / "b.csv", "3,5 / 1,5")][::order]
    reader = Reader(Options(), print)
    reader.read(str(first))
    with pytest.raises(BadInput, match=r"b\.csv may have one column or two.*--decimal-comma"):
        reader.read(str(second))


def test_what_is_left_out_is_noted(tmp_path):
    notes = []
    Reader(Options(empty="skip"), notes.append).read(str(saved(tmp_path / "a.csv", ",0,1 / 0,2,7 / ,, / 1,1,8")))
    assert [note.partition(": ")[2] for note in notes] == [
        "line 1 is taken for a heading",
        "column 1 is taken for row labels",
        "line 3 is empty, and left out",
    ]


BAD_TABLES = [
    ("0,2.5 / -4", "line 2, column 2: the cell is empty or missing"),
    ("0, / -4,1", "line 1, column 2: the cell is empty or missing"),
    (",1 / 4,8", "line 1, column 1: the cell is empty or missing"),
    ("O,2.5 / -4,1", "line 1, column 1: 'O' is not a number"),
    ("#N/A,#N/A / 0,2.5 / -4,1", "'#N/A' is not a number"),
    ("***** ***** / 1.5 2.5", r"'\*+' is not a number"),
    ("0,1".encode("utf-16"), "not UTF-8"),
    ("x,y", "no numbers"),
    ("1;2 / #NV;5 / 3;4", "line 2, column 1: '#NV' is not a number"),
    ("x,y,z / 1,,2 / 3,,4", "names column 2, which is empty"),
    (",0,1,2 / 0,2.0,,7.0 / 1,1.0,,8.0", "names column 3, which is empty"),
    ("1 234 / 2 000", "may be one number or several"),
    ("1.5,(2.25) / 3,4", r"'\(2.25\)' is not a number"),
    ("1,100-200", "'100-200' is not a number"),
    (b"", "empty"),
]


@pytest.mark.parametrize(("text", "cause"), BAD_TABLES, ids=[cause for _, cause in BAD_TABLES])
def test_a_bad_table_is_refused_with_the_cause(tmp_path, text, cause):
    assert re.search(cause, refusal(saved(tmp_path / "a.csv", text)))


def test_a_compressed_table_has_a_limit(tmp_path):
    path = saved(tmp_path / "a.csv.gz", gzip.compress(b"0,0\n" * (1 << 18)) * 2000)
    assert "1 MiB that --max-unpacked allows" in refusal(path, max_unpacked=1)


@pytest.fixture
def workbook(tmp_path):
    """Gives workbook(name=rows, ...), which saves those sheets."""
    openpyxl = pytest.importorskip("openpyxl")

    def save(**sheets):
        book = openpyxl.Workbook()  # Its own first sheet stays empty.
        for name, rows in sheets.items():
            sheet = book.create_sheet(name)
            for row in rows:
                sheet.append(row)
        book.save(tmp_path / "a.xlsx")
        return tmp_path / "a.xlsx"

    return save


def rewritten(path, old, new):
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, contents in members.items():
            archive.writestr(name, re.sub(old, new, contents))
    return path


@pytest.mark.parametrize(
    "rows",
    [
        A,
        [["Stiffness"], [], [None, "x", "y"], [None, 2, "7"], [None, 1.0, 8]],
        [[None, 0, 1], [0, 2, 7], [1, 1, 8]],
        [[None, "Unnamed: 0", "x", "y"], [0, 0, 2, 7], [1, 1, 1, 8]],
        [[None, "x", "y"], ["a", 2, 7], ["b", 1, 8]],
    ],
)
def test_a_sheet_is_a_table(workbook, rows):
    assert read(workbook(Notes=[["Measured in May"]], K=rows)).tolist() == A


def test_sheets_are_chosen_by_name(workbook):
    path = workbook(K=A, f=[[0.1], [1e-30]])
    assert "holds 'K', 'f'; choose one" in refusal(path)
    assert read(f"{path}:f").tolist() == read(f"{path}:f", decimal_comma=True).tolist() == [[0.1], [1e-30]]


def test_a_formula_gives_its_stored_value(workbook):
    path = workbook(K=[[2, "=3+4"], [1, "=4+4"]])
    assert "formula in B1 has no stored value" in refusal(path)
    assert read(rewritten(path, rb"</f><v ?(/>|></v>)", b"</f><v>7</v>")).tolist() == [[2, 7], [1, 7]]


def test_a_sheet_that_understates_its_size_is_read_whole(workbook):
    assert read(rewritten(workbook(K=A), b"A1:B2", b"A1:A1")).tolist() == A


def test_bad_sheets(workbook):
    assert "--empty nan" in refusal(workbook(K=[["x", "y"], ["", ""], [2.5, 7], [1, 8]]))
    assert "--no-header" in refusal(workbook(K=[[1, 2], [1.25, 2], [5, 1]]))
    assert "--no-index" in refusal(workbook(K=[["id", "x", "y"], [0, 2, 7], [1, 1, 8]]))
    assert "--empty nan" in refusal(workbook(K=[A[0], [], A[1]]))
    assert "--no-header" in refusal(workbook(K=[[0, 1], *A]))
    assert "line 2, column 1: '#DIV/0!'" in refusal(workbook(K=[[2, 7], ["#DIV/0!", 8]]))
    assert "--max-unpacked" in refusal(workbook(K=[{"XFD": 1}] * 1000))
    padded = rewritten(workbook(K=A), b"</sheetData>", b" " * (2 << 20) + b"</sheetData>")
    assert "--max-unpacked" in refusal(padded, max_unpacked=1)
