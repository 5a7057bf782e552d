"""Row names, index columns and summary rows in data files."""

import zipfile

import pytest

from symstat.errors import DataError
from symstat.storage.tables.columns import read_columns

pytestmark = pytest.mark.filterwarnings("ignore:The default load_merged_cells")

SCHEMA = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"


def read_file(path):
    return [float(cell) for cell in read_columns(path, ["x"])["x"]]


@pytest.fixture
def read_text(tmp_path):
    def read(text):
        (path := tmp_path / "data.csv").write_text(text)
        return read_file(path)

    return read


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('"x"\n"1" 10\n"2" 20\n', [10, 20]),
        ('"x"\n"1" 100\n"2" 200\n', [100, 200]),
        ('"height"\n"9" 100\n"2" 200\n', [100, 200]),
        ('"x"\n"1",10\n"2",20\n', [10, 20]),
        ('"x"\n"1" 10\n', [10]),
        ('"x" "y"\n"Mazda RX4" 21 6\n"Valiant" 18.1 4\n', [21, 18.1]),
        ('"g"\t"x"\n"2"\t"a"\t1.5\n"5"\t"b"\t2\n', [1.5, 2]),
        ('"x"\n"1" 1,5\n"1.1" 1,5\n', [1.5, 1.5]),
        ("x\n1 10\n2 20\n", [10, 20]),
        ("x\n1 100\n2 20\n", [100, 20]),
        ("x\n1,10.5\n2,20\n", [10.5, 20]),
        ("x\n1\t100\n2\t200\n", [100, 200]),
        ("x\n2 10\n5 20\n9 30\n", [10, 20, 30]),
        ("x\nann 100\nbob 200\n", [100, 200]),
        ("x\nann 1,5\nbob 2,5\n", [1.5, 2.5]),
        ("x\n1;10,5\n2;20,5\n", [10.5, 20.5]),
        ("y x\n1 7 100\n2 8 200\n", [100, 200]),
        ("x g\n2 7 a\n5 8 b\n", [7, 8]),
        ("x,y\n1,7,3\n2,8,4\n", [7, 8]),
        ("     x  y\n1 10.5  3\n2  2.0 14\n", [10.5, 2]),
        ('"","height"\n"1",10\n"2",20\n', [10, 20]),
        ('"";"height"\n"2";10,5\n"5";20\n', [10.5, 20]),
        ('"","g","height"\n"1","a",10\n"2","b",20\n', [10, 20]),
        (",height\n0,10\n1,20\n", [10, 20]),
        (",Unnamed: 0,height\n0,0,10\n1,1,20\n", [10, 20]),
        (",0\n0,10\n1,20\n", [10, 20]),
        (",0\na,10.5\nb,20.5\n", [10.5, 20.5]),
        ("\t0\n0\t10.5\n1\t20.5\n", [10.5, 20.5]),
        # The hints of the ambiguous cases.
        ('"" x\n1 100\n2 200\n', [100, 200]),
        ('"",height\n1,10\n2,20\n', [10, 20]),
        ("sep=;\nx\n1 100\n2 200\n", [1100, 2200]),
        ("sep=;\nx\n1,10\n2,20\n", [1.1, 2.2]),
        ("x\n0\n10.5\n", [0, 10.5]),
        # No row names.
        ("x\n2,5\n3,1\n4,7\n", [2.5, 3.1, 4.7]),
        ("x\n1,05\n2,5\n", [1.05, 2.5]),
        ('x\n"1,5"\n"2,5"\n', [1.5, 2.5]),
        ("x\n1 000\n2 500\n", [1000, 2500]),
        ("x\n5 100\n2 500\n", [5100, 2500]),
        ("x,y\n1,7,\n2,8,\n", [1, 2]),
        ("name;height\nA;1,5\nB;2,5\n", [1.5, 2.5]),
        ("y x\n7 1,5\n8 2,5\n", [1.5, 2.5]),
        ("0\n10.5\n20\n", [0, 10.5, 20]),
        ("```csv\nx\n1\n2\n```\n", [1, 2]),
        ("0.0\n10.5\n", [0, 10.5]),
        ("0\n1\n0\n", [0, 1, 0]),
    ],
)
def test_row_names(read_text, text, expected):
    assert read_text(text) == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("x\n1 100\n2 200\n3 300\n", "row 2: '1 100' may be one number, or the row name 1"),
        ("x\n1,10\n2,20\n3,30\n", "row 2: '1,10' may be one number, or the row name 1"),
        ("x\n0,10\n1,20\n2,30\n", "row 2: '0,10' may be one number, or the row name 0"),
        ("height\n2 100\n5 200\n9 300\n", "may be one number, or the row name 2"),
        ("x,y\n10,7,late\n20,8,ok\n", "last column has no heading, or the row name 10"),
        ("x y\n9 7 1\n2 8 1\n", "last column has no heading, or the row name 9"),
        ("x y\n1990 7 1\n1991 8 1\n", "last column has no heading, or the row name 1990"),
        ("id,x\n1,7,3\n2,8,4\n", "last column has no heading, or the row name 1"),
        ("x\n1 1/2\n2 3/4\n", "row 2"),
        ("x\n3 kg\n4 kg\n", "row 2"),
        ('"x"\n"1" 10\n"2" NA\n', "row 3, column x: 'NA' is a missing value"),
        ("0\n10.5\n20.5\n30.5\n", "row 1: '0' may be an observation, or the heading"),
        ("0\nTrue\nFalse\n", "may be an observation, or the heading"),
        ("0\n" + "1e-05\n2.0\n" * 4000, "may be an observation, or the heading"),
    ],
    ids=lambda value: repr(value[:30]),
)
def test_ambiguous_row_names(read_text, text, message):
    with pytest.raises(DataError, match=message):
        read_text(text)


LONG_BLOCK = "a,1\n" * 30_000


@pytest.mark.parametrize(
    ("text", "row"),
    [
        ("x\n1\n2\n\n3\n", 5),
        ("x\n1.11\n2.22\n3.33\n\n6.67\n", 6),
        ("x\n1\n2\n\n3\n\n4\n5\n\n9\n", 5),
        ("x\n1\n2\n\n4\n5\n\n12\n", 8),
        ("g,x\na,1\nb,2\n,3\n", 4),
        ("g;x\na;1,5\nb;2\n;3,5\nSource: survey;\n", 4),
        ("g,x\na,1\nb,5\nc,3\n,9\n,3\n", 5),
        ("id,x\n1,10\n2,20\n,30\n", 4),
        ("g,x\na,1\na,2\n,3\nb,4\nb,5\n,9\n,12\n", 4),
        ("g,x\na,1\na,2\na Total,3\nb,4\n", 4),
        ("g,x\na,1\na,2\nTotal a,3\nb,4\n", 4),
        ("g,x\na,1\na,2\na Average,1.5\nb,4\n", 4),
        ("g,x\na,1\nb,2\nAll,1.4\n", 4),
        ("g,x\na,1\nb,2\nΣ,3\n", 4),
        ("g;x\na;1\nb;2\nInsgesamt;3\n", 4),
        ("g,x\nAll ages,3\na,1\nb,2\n", 2),
        ("g,x\na,1\nb,2\nSD,0.7\n", 4),
        ("x\n12\n15\n21\n8\n\n56\n14\n", 7),
        ("x\n12\n15\n21\n8\n\n56\n4\n", 7),
        ("x\n12\n15\n21\n8\n\n4\n56\n", 8),
        ("x\n12\n15\n21\n8\n\n14\n5.48\n", 7),
        ("x\n12\n15\n21\n8\n\n56\n\n14\n4\n", 7),
        ("x\n10\n20\n\n30\n15\n", 5),
        ("x\n1\n2\n\n4\n5\n\n12\n3\n", 8),
        ("g,x\n,48\na,12\nb,15\nc,21\n", 2),
        ("x\n10\n20\n60\n\n30\n", 6),
        ("id,x\n1,12\n2,15\n3,21\n4,8\n,14\n", 6),
        ("id,x\n1,1\n2,2\n3,4\n,2.33\n", 5),
        ("name,x\nAnn,12\nBob,15\nCy,21\n-,48\n", 5),
        ("name,x\nAnn,12\nBob,15\nCy,21\nИтого:,48\n", 5),
        ("name,x\nAnn,12\nBob,15\nCy,21\nUK,48\n", 5),
        ("g;x\na;12\nb;15\nc;21\nRazem;48\n", 5),
        ("year;x\n2001;12\n2002;15\n2003;21\nOkres;48\nŚrednia;16\n", 5),
        ("x,name\n12,Ann\n15,Bob\n21,Cy\n48,\n", 5),
        ("g,x\na,33.3\nb,33.3\nc,33.3\n,100.0\n", 5),
        ("g,x\na,33\nb,33\nc,33\n,100\n", 5),
        ("g,x\n" + "a,16.7\n" * 6 + ",100\n", 8),
        ("x,name,y\n1,A,2\n2,B,3\n3,Total,5\n", 4),
        (f"g,x\n{LONG_BLOCK}***,30000\n", 30_002),
        ("x\n1\n2\n=SUM(A2:A3)\n", 4),
        (f"g,x\n{LONG_BLOCK}Subtotal,7\n{LONG_BLOCK}", 30_002),
        (f"g,x\n{LONG_BLOCK}a Total,30000\n{LONG_BLOCK}", 30_002),
        (f"g,x\n{LONG_BLOCK},30000\n{LONG_BLOCK},30000\n", 30_002),
        (f"g,x\n{LONG_BLOCK},30000\n", 30_002),
        (f"g,x\n{LONG_BLOCK}All,30000\n{LONG_BLOCK}".replace(",", " "), 30_002),
        ("x\n" + "1\n" * 30_000 + "\n30000\n", 30_003),
    ],
    ids=lambda value: repr(value)[:40],
)
def test_summary_rows(read_text, text, row):
    with pytest.raises(DataError, match=rf"(?s)row {row}\b.*To keep it"):
        read_text(text)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("x\n1\n2\n3\n", [1, 2, 3]),
        ("g,x\na,1\nb,2\nc,3\n", [1, 2, 3]),
        ("x\n1\n\n2\n\n3\n", [1, 2, 3]),
        ("x\n1\n2\n\n3\n4\n", [1, 2, 3, 4]),
        ("x\n1\n2\n\n4\n", [1, 2, 4]),
        ("x\n0\n0\n\n0\n", [0, 0, 0]),
        ("x,y\n1,4\n2,5\n3,\n", [1, 2, 3]),
        ("g,x\na,1\n,2\n,3\n", [1, 2, 3]),
        ("x,comment\n1,ok\n2,ok\n3,\n", [1, 2, 3]),
        ("x,remarks\n1,late\n2,ill\n3,new\n6,\n", [1, 2, 3, 6]),
        ("x,,\n10,Mean,20\n20,SD,10\n30,,\n", [10, 20, 30]),
        ("x,statistic,value\n10,Total,60\n20,n,3\n30,,\n", [10, 20, 30]),
        ("x,,statistic,value\n10,,Sum,30\n20,,Mean,15\n", [10, 20]),
        (",,,x\nTotal,60,,10\n,,,20\n,,,30\n", [10, 20, 30]),
        ("name,x\nAnn,1\nBob,2\nMary Jane,3\nDi,6\n", [1, 2, 3, 6]),
        ("name,x\nAnn,1\nBob,2\nCy,3\n-,7\n", [1, 2, 3, 7]),
        ("x\n1\n2\n3\n\n2\n5\n9\n", [1, 2, 3, 2, 5, 9]),
        ("x\n0\n1\n0\n\n1\n0\n", [0, 1, 0, 1, 0]),
        ("x\n5\n5\n5\n\n5\n", [5, 5, 5, 5]),
        ("state,x\nSC,1\nSD,5\nTN,3\n", [1, 5, 3]),
        ("type,x\nALL,1\nAML,5\nALL,3\n", [1, 5, 3]),
        ("rating,x\npoor,1\naverage,5\ngood,3\naverage,2\n", [1, 5, 3, 2]),
        ("school,x\nSmall,1\nHall,5\nAll Saints,3\n", [1, 5, 3]),
        (f"g,x\n{LONG_BLOCK}SD,2\n,3\nb,30005\n", [1] * 30_000 + [2, 3, 30_005]),
    ],
    ids=lambda value: repr(value)[:40],
)
def test_observations_that_resemble_summaries(read_text, text, expected):
    assert read_text(text) == expected


def write_workbook(path, sheet_xml):
    links = f'<Relationship Id="r" Type="{SCHEMA}/{{}}" Target="{{}}"/>'
    links = f"<Relationships>{links}</Relationships>"
    sheets = '<sheets><sheet name="S" sheetId="1" r:id="r"/></sheets>'
    with zipfile.ZipFile(path, "w") as book:
        book.writestr("_rels/.rels", links.format("officeDocument", "xl/workbook.xml"))
        book.writestr("xl/workbook.xml", f"<workbook xmlns:r='{SCHEMA}'>{sheets}</workbook>")
        book.writestr("xl/_rels/workbook.xml.rels", links.format("worksheet", "worksheets/1.xml"))
        book.writestr("xl/worksheets/1.xml", f"<worksheet>{sheet_xml}</worksheet>")
    return path


def build_sheet(last_row):
    """Return a sheet with the heading x and the values 1 and 2 in column B, then `last_row`."""
    rows = '<row r="1"><c r="B1" t="inlineStr"><is><t>x</t></is></c></row>'
    rows += '<row r="2"><c r="B2"><v>1</v></c></row><row r="3"><c r="B3"><v>2</v></c></row>'
    return f'<dimension ref="A1:XFD1048576"/><sheetData>{rows}{last_row}</sheetData>'


@pytest.mark.parametrize(
    ("last_row", "expected"),
    [
        ('<row r="1048576"><c r="XFD1048576" s="0"/></row>', [1, 2]),
        ('<row r="90000"><c s="0" r="ZZ90000" t="n"></c></row>', [1, 2]),
        ('<row r="1048576" ht="20"/>', [1, 2]),
        ('<row r="4"><c r="B4"><f>SUM(C4:D4)</f><v>3</v></c></row>', [1, 2, 3]),
        ('<row r="4"><c r="B4"><f>SUM(Other!B2:B3)</f><v>3</v></c></row>', [1, 2, 3]),
        ('<row r="4"><c r="B4"><f>B3+1</f><v>3</v></c></row>', [1, 2, 3]),
    ],
)
def test_workbook_observations(tmp_path, last_row, expected):
    assert read_file(write_workbook(tmp_path / "data.xlsx", build_sheet(last_row))) == expected


@pytest.mark.parametrize(
    "cells",
    [
        '<c r="B4"><f>SUM(B2:B3)</f><v>3</v></c>',
        '<c r="B4"><f>SUM($B$2:$B$3)</f><v/></c>',
        '<c r="B4"><f>ROUND(AVERAGE(B2:B3),1)</f><v>1.5</v></c>',
        '<c r="B4"><f>B2+B3</f><v>3</v></c>',
        '<c r="B4"><f>SUBTOTAL(109,Table1[x])</f><v>3</v></c>',
        '<c r="A4"><f t="shared" ref="A4:B4" si="0">SUM(A2:A3)</f><v>0</v></c>'
        '<c r="B4"><f t="shared" si="0"/><v>3</v></c>',
    ],
)
def test_workbook_summary_formulas(tmp_path, cells):
    path = write_workbook(tmp_path / "data.xlsx", build_sheet(f'<row r="4">{cells}</row>'))
    with pytest.raises(DataError, match=r"(?s)row 4, column x.*To keep it"):
        read_file(path)


def test_workbook_text_with_thousands_points(tmp_path):
    cells = '<c r="A4" t="str"><v>2,5</v></c><c r="B4" t="str"><v>1.200</v></c>'
    path = write_workbook(tmp_path / "data.xlsx", build_sheet(f'<row r="4">{cells}</row>'))
    with pytest.raises(DataError, match=r"'1\.200' is ambiguous"):
        read_file(path)
