"""Data files as people save them."""

import zipfile
from pathlib import Path

import pytest

from symstat.errors import DataError
from symstat.storage.tables import columns
from symstat.storage.tables.columns import read_columns

# symstat does not use merged cells, so either default serves.
pytestmark = pytest.mark.filterwarnings("ignore:The default load_merged_cells")


@pytest.fixture
def save(tmp_path):
    def write(content: str | bytes) -> Path:
        path = tmp_path / "data.csv"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


def refusal(path, required=("x",), optional=()):
    with pytest.raises(DataError) as caught:
        read_columns(path, required, optional)
    assert str(path) in caught.value.message
    return str(caught.value)


@pytest.mark.parametrize(
    ("content", "rows"),
    [
        ("x,y\n1.5,7\n-2,8\n", [2, 3]),
        ("y;x\r\n7;1,5\r\n8;-2", [2, 3]),
        ("y\tx\r7\t1,5\r8\t−2\r", [2, 3]),
        ("y | x\n7 | 1.5\n8 | -2\n", [2, 3]),
        ("  y    x\n  7  1.5 \n  8 \t-2\n", [2, 3]),
        ("y x\n7 1,5\n8 -2\n", [2, 3]),
        ('"y";"x"\n"7";"1,5"\n"8";"-2"\n', [2, 3]),
        ('y,x\n7,"1,5"\n8,-2\n', [2, 3]),
        ("sep=;\ny;x\n7;1,5\n8;-2\n", [3, 4]),
        ("x\n1,5\n-2\n", [2, 3]),
        ("x\n1.5\n\n  \n\t\n-2\n", [2, 6]),
        (" X ,y\n1.5,7\n-2,8\n", [2, 3]),
        ("x_i,y\n1.5,7\n-2,8\n", [2, 3]),
        ("X,x,x_i\n7,1.5,7\n8,-2,8\n", [2, 3]),
        ("Trial of x, 2024\nn,2\n\ny,x\n\n7,1.5\n,\n , \n8,-2\n\n", [6, 9]),
        ("x\nx,y\n1.5,7\n-2,8\n", [3, 4]),
        ('# a,"b\nx,y\n1.5,7\n# 3,4\n#later\n-2,8\n', [3, 6]),
        ("# y x\n7 1.5\n8 -2\n", [2, 3]),
        ("#,x\n#1,1.5\n#2,-2\n", [2, 3]),
        ('note,x\n"a;\nb, c",1.5\nd,-2\n', [2, 4]),
        ("note,x\ntotal failure,1.5\nfine,-2\n", [2, 3]),
        ("x,y\n1.5,7,\n-2,8,\n", [2, 3]),
        ("x,y\n1.5,7\n-2,8\n,9\n", [2, 3]),
        ("x,é\n1.5,7\n-2,8\n".encode("utf-8-sig"), [2, 3]),
        ("x\té\n1.5\t7\n-2\t8\n".encode("utf-16"), [2, 3]),
        ("x;Größe\n1,5;7\n-2;8\n".encode("cp1252"), [2, 3]),
        # The only column of numbers stands in for x.
        ("1.5\n-2\n", [1, 2]),
        ("A;1,5\nB;-2\n", [1, 2]),
        ("x (cm)\n1.5\n-2\n", [2, 3]),
        ("Survey 2024\n\nheight\n1,5\n-2\n", [4, 5]),
        ("group,height\nx,1.5\ny,-2\n", [2, 3]),
        ("day,name,height\n2024-01-02,Plot 1,1.5\n2024-01-03,Plot 2,-2\n", [2, 3]),
    ],
)
def test_layouts(save, content, rows):
    path = save(content)
    column = read_columns(path, ["x"])["x"]
    assert (column, column.rows, column.file) == (["1.5", "-2"], rows, str(path))


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("x\n-2e3\n.5\n1/3\n1e-300", ["-2e3", ".5", "1/3", "1e-300"]),
        ("x\n１２．５", ["12.5"]),
        ("x;y\n1.200;1.234,5", ["1200"]),
        ("x\nTRUE\nfalse\n1", ["1", "0", "1"]),
        ("x\n1.234\n5", ["1.234", "5"]),
        ("x\n1,234\n0,125", ["1.234", "0.125"]),
        ("x;y\n1,234;7", ["1.234"]),
        ("x;y\n1.234;7.5", ["1.234"]),
        ("x\ty\n1,234\t7,5", ["1.234"]),
        ('x\n"1,234"\n"2,345.5"', ["1234", "2345.5"]),
        ("x\n1.234\n1.234.567", ["1234", "1234567"]),
        ("x;y\n1.234,5;7", ["1234.5"]),
        ("x\n1 234,5\n2\u202f000", ["1234.5", "2000"]),
        ("x\n1’234.5", ["1234.5"]),
    ],
)
def test_numbers(save, content, expected):
    assert read_columns(save(content), ["x"]) == {"x": expected}


@pytest.mark.parametrize(
    ("content", "said"),
    [
        ("x,y\n1,7\n,8\n3,9", "row 3, column x: the cell is a missing value"),
        ("y,x\n7,1\n8\n9,3", "row 3, column x: the cell is a missing value"),
        ("x\n1\nNA", "row 3, column x: 'NA' is a missing value"),
        ("x\n.\n1", "row 2, column x: '.' is a missing value"),
        ("x\n1\n#N/A\n2", "row 3, column x: '#N/A'"),
        ('x\n1\n""\n2', "row 3, column x: the cell is a missing value"),
        ("x\n1\nnan", "row 3"),
        ("NA\n1\n2", "row 1, column 1: 'NA'"),
        ("height\n<1\n2", "row 2, column height: '<1' is not a number"),
        ("height\nabsent\n2", "row 2, column height: 'absent' is not a number"),
        ("body height\nabout 1.5\n2", "row 2, column body height: 'about 1.5'"),
        ("name,height\nA,\nB,2", "row 2, column height"),
        ("height\n1\nx\n2", "row 3, column height: 'x' is not a number"),
        ("x\n1\n\nx\n2", "row 4, column x: 'x' is not a number"),
        ("x,y\na,1\nb,2", "row 2, column x: 'a' is not a number"),
        ("x\n1_000", "is not a number"),
        ("x\n1/0", "is not a number"),
        ('x\n"1\n2"', "is not a number"),
        ("x\n1e999", "is too large"),
        ("x\n12%", "is a percentage"),
        ("x\n2024-01-02", "is a date"),
        ("x\n2.5\nTRUE", "other than 0 and 1"),
        ("x\n1,234\n567", "row 2, column x: '1,234' is ambiguous"),
        ("x\n1,234\n2.5", "'1,234' is ambiguous"),
        ("x;y\n1.234;7", "'1.234' is ambiguous"),
        ("x;y\n1.5;7\n2,5;8", "row 3, column x: '2,5' has another decimal mark than '1.5'"),
        ("1,5\n2,5", "decimal commas"),
        ("1\n2,5", "row 2: '2,5' may be one number or two"),
        ("10 200\n20 300", "may be one number or two"),
        ("x,y\n1,7\n1,234,8", "row 3: expected 2 cells, found 3"),
        ("x y\n1 7\n  8\n3 9", "row 3: expected 2 cells, found 1"),
        ("name,x\nA,1\nB,2\n\nTotal,3", "row 5: 'Total' marks a summary"),
        ("x,name\n1,A\n2,B\n3,Total weight", "row 4: 'Total weight' marks a summary"),
        ("name,x\n" + "A,1\n" * 500 + "Mean:,1\nSource,", "row 502: 'Mean:' marks a summary"),
        ('x,note\n1,a\n2,"b\n3,c\n', "row 3: a cell has a stray quotation mark"),
        ("x\n1\n" + "1" * 200_000, "row 3: a cell is too long"),
        ("x,x\n1,2", "several headings for x"),
        ("a,b\n1,2", "headings are 'a', 'b'.\nChoose a column with --data x=FILE:column"),
        ("id,height\n1,2 m\n2,3 m", "has no column x"),
        ("x,y\n", "no numbers"),
        ("", "no numbers"),
        (bytes(range(256)), "neither an xlsx workbook nor text"),
        ("město;x\nŠťáhlavy;3\n".encode("cp1250"), "in the encoding UTF-8"),
        ("année,x\nçà,3\n".encode("mac_roman"), "in the encoding UTF-8"),
        ("名前,x\n花子、,3\n".encode("shift_jis"), "in the encoding UTF-8"),
        ("x\n1\n3\n".encode("utf-16-le"), "UTF-16 with a byte order mark"),
        (b"PK\3\4 cut short", "damaged"),
    ],
    ids=lambda value: repr(value[:30]),
)
def test_refusals(save, content, said):
    assert said in refusal(save(content))


def test_several_names(save):
    path = save("X,y,n\n1,4,7\n2,5\n3,,\n")
    found = read_columns(path, ["x", "y"], ["n", "w"])
    assert found == {"x": ["1", "2", "3"], "y": ["4", "5"], "n": ["7"]}
    assert found["y"].rows == [2, 3]


@pytest.mark.parametrize(("required", "optional"), [(["x", "y"], []), (["x"], ["n"])])
def test_a_sole_column_is_a_fallback_for_one_name_only(save, required, optional):
    assert "no column x" in refusal(save("n\n1\n2"), required, optional)


def test_row_numbers_in_a_long_table(save):
    text = "x,note\n" + "1,a\n" * 450 + '2,"b\nc"\n\n3,d\n'
    column = read_columns(save(text), ["x"])["x"]
    assert (len(column), column[-3:], column.rows[-3:]) == (452, ["1", "2", "3"], [451, 452, 455])


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("x", "{}.5"),
        ("y,x", "a,{}.5"),
        ('"","x"', '"7",{}.5'),
        ("y;x", "1,25;{},5"),
        ("y\tx", "\t{}.5"),
    ],
)
def test_a_long_regular_table(save, header, row):
    text = "\r\n".join(["Survey", "", header, *map(row.format, range(40_000))])
    column = read_columns(save(text), ["x"])["x"]
    assert list(column) == [k + 0.5 for k in range(40_000)]
    assert (column.rows[0], column.rows[-1]) == (4, 40_003)


@pytest.mark.parametrize(
    ("row", "words"),
    [
        ("a,nan", "missing"),
        ("a,1e999", "too large"),
        ("a,1_0", "not a number"),
        ("a,1,5", "expected 2 cells"),
        ('a,"1"2', "quotation mark"),
        ("Total,7", "summary"),
    ],
)
def test_an_error_late_in_a_long_table(save, row, words):
    message = refusal(save("y,x\n" + "a,1\n" * 6000 + f"{row}\na,1\n"))
    assert "row 6002" in message and words in message


def test_files_that_cannot_be_read(tmp_path, save, monkeypatch):
    assert "Cannot read" in refusal(tmp_path)
    assert "Cannot read" in refusal(tmp_path / "absent.csv")
    monkeypatch.setattr(columns, "MAX_TABLE_BYTES", 3)
    assert "larger than" in refusal(save("x\n1\n"))


SCHEMA = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"


def workbook(folder: Path, *sheets: dict[str, str]) -> Path:
    """Each sheet maps a reference such as A1 to the XML that follows it in the cell's tag."""
    path, numbers = folder / "data.xlsx", range(1, len(sheets) + 1)
    with zipfile.ZipFile(path, "w") as book:
        main = f'<Relationship Id="r" Type="{SCHEMA}/officeDocument" Target="xl/workbook.xml"/>'
        book.writestr("_rels/.rels", f"<Relationships>{main}</Relationships>")
        listed = "".join(f'<sheet name="S{n}" sheetId="{n}" r:id="r{n}"/>' for n in numbers)
        book.writestr(
            "xl/workbook.xml", f"<workbook xmlns:r='{SCHEMA}'><sheets>{listed}</sheets></workbook>"
        )
        links = "".join(
            f'<Relationship Id="r{n}" Type="{SCHEMA}/worksheet" Target="worksheets/{n}.xml"/>'
            for n in numbers
        )
        book.writestr("xl/_rels/workbook.xml.rels", f"<Relationships>{links}</Relationships>")
        styles = '<cellXfs><xf numFmtId="0"/><xf numFmtId="14"/></cellXfs>'
        book.writestr("xl/styles.xml", f"<styleSheet>{styles}</styleSheet>")
        for n, cells in enumerate(sheets, 1):
            rows = "".join(
                f'<row r="{at.lstrip("ABDFX")}"><c r="{at}"{xml}</c></row>'
                for at, xml in cells.items()
            )
            xml = f"<worksheet><sheetData>{rows}</sheetData></worksheet>"
            book.writestr(f"xl/worksheets/{n}.xml", xml)
    return path


X, TITLE = (f' t="inlineStr"><is><t>{text}</t></is>' for text in ("X", "Notes"))
ONE = "><v>1</v>"


@pytest.mark.parametrize(
    ("sheets", "expected", "rows"),
    [
        ([{"A2": TITLE, "B4": X, "B5": "><v>1.234</v>", "B7": ONE}], ["1.2340", "1"], [5, 7]),
        ([{"A1": X, "A2": ' t="b"><v>0</v>', "A3": "><f>2-1</f><v>1</v>"}], ["0", "1"], [2, 3]),
        ([{}, {"A1": TITLE, "A2": "><v>9</v>"}, {"A1": X, "A2": ONE}], ["1"], [2]),
    ],
)
def test_workbooks(tmp_path, sheets, expected, rows):
    column = read_columns(workbook(tmp_path, *sheets), ["x"])["x"]
    assert (column, column.rows) == (expected, rows)


@pytest.mark.parametrize(
    ("sheets", "said"),
    [
        ([{"A1": X, "A2": ' t="e"><v>#N/A</v>', "A3": ONE}], "'S1', row 2, column X: '#N/A'"),
        ([{"A1": X, "A2": ONE, "A3": "><f>A2</f><v></v>"}], "row 3, column X: '#UNCALCULATED!'"),
        ([{"A1": X, "A2": ' s="1"><v>45293</v>'}], "'2024-01-02' is a date"),
        ([{"A1": X, "A2": ONE}] * 2, "several sheets that could hold the data: 'S1', 'S2'"),
        ([{"A1": X, "XFD9999": ONE}], "spread too widely"),
        ([{}], "no numbers"),
    ],
)
def test_workbook_refusals(tmp_path, sheets, said):
    assert said in refusal(workbook(tmp_path, *sheets))
