"""One small table, saved in many ways, must always read the same."""

import gzip
import io

import numpy as np
import openpyxl
import pandas as pd
import pyreadstat
import pytest

from hdpkit.errors import InputError
from hdpkit.tables.read import distinct_values, parse_table, read_table
from hdpkit.tables.settings import TableSource
from hdpkit.tables.table import ROW_NAMES

FRAME = pd.DataFrame(
    {"site": ["001", "NA", "Bär", "None"], "dose": [1.5, 0.25, 12.0, -3.0], "n": [7, 0, 21, 4]}
)
CLEAN = "site,dose,n\n001,1.5,7\nNA,0.25,0\nBär,12,21\nNone,-3,4\n"
GERMAN = CLEAN.replace(",", ";").replace(".", ",")


def read(content, **keys):
    return parse_table(
        content.encode() if isinstance(content, str) else content, "t.csv", TableSource.parse(keys)
    )


def workbook(**sheets):
    book, stream = openpyxl.Workbook(), io.BytesIO()
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(stream)
    return stream.getvalue()


ROWS = [list(FRAME), *FRAME.to_numpy().tolist()]
SAVED = {
    "clean": CLEAN,
    "windows": CLEAN.replace("\n", "\r\n").encode("cp1252"),
    "old mac": CLEAN.replace("\n", "\r"),
    "mixed line ends": CLEAN.replace("\n", "\r", 2),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "excel unicode text": CLEAN.replace(",", "\t").encode("utf-16"),
    "german": GERMAN,
    "sep line": "sep=;\n" + GERMAN,
    "title": "Spring trial,,\n,,\n" + CLEAN,
    "export details": "Exported:,today,\n\n" + CLEAN,
    "comments": "# a, b, c\n# d\n" + CLEAN.replace("NA,", "# checked\nNA,"),
    "header with a hash": "# Constructed\n#" + CLEAN,
    "group names above": ",measured,\n" + CLEAN,
    "empty rows": CLEAN.replace("NA,", "\n  \n,,\nNA,") + ",,\n\n",
    "files joined": CLEAN.replace("NA,", "site,dose,n\nNA,"),
    "many comments": "#\n" * 1000 + CLEAN,
    "footnote": CLEAN + "\nSource: our own\n",
    "totals": CLEAN + "Total,10.75,32\nMean,2.7,8\n",
    "code fence": f"```csv\n{CLEAN}```\n",
    "header case and spaces": CLEAN.replace("site,dose", " SITE ,Dose\xa0"),
    "spaces": CLEAN.replace(",", " , "),
    "spaces before quotes": CLEAN.replace(",1.5", ', "1.5"'),
    "separator after each row": CLEAN.replace("\n", ",\n"),
    "separator after data rows": CLEAN.replace("\n", ",\n").replace("n,\n", "n\n", 1),
    "remarks left off": CLEAN.replace("n\n", "n,remark\n", 1).replace("21\n", "21,late\n"),
    "line break in a cell": CLEAN.replace("\n", ",\n").replace("n,\n", "n,note\n").replace("7,", '7,"a\nb"'),
    "write.csv": FRAME.set_axis(range(1, 5)).to_csv(quoting=2),
    "write.table": FRAME.set_axis(range(1, 5)).to_csv(sep=" ", quoting=2, index_label=False),
    "accent apart": CLEAN.replace("ä", "a\u0308"),
    "typographic minus": CLEAN.replace("-", "−"),
    "parquet": FRAME.astype({"site": "category"}).to_parquet(),
    "parquet with an index": FRAME.set_index("site").to_parquet(),
    "workbook": workbook(notes=[["Read me"]], data=[["Title"], [], *([None, *row] for row in ROWS)]),
}


def assert_is_the_frame(table):
    assert list(table.labels(table.find("site"))) == list(FRAME["site"])
    np.testing.assert_array_equal(table.numbers(table.find("dose")), FRAME["dose"])
    np.testing.assert_array_equal(table.numbers("n", whole=True), FRAME["n"])


@pytest.mark.parametrize("way", SAVED)
def test_every_way_of_saving_gives_the_same_table(way):
    assert_is_the_frame(read(SAVED[way]))


def test_gzip_is_told_by_content_and_a_cut_file_is_refused(tmp_path):
    packed = gzip.compress(CLEAN.encode())
    (tmp_path / "t.CSV").write_bytes(packed)
    assert_is_the_frame(read_table(tmp_path / "t.CSV", TableSource()))
    (tmp_path / "t.CSV").write_bytes(packed[:-12])
    with pytest.raises(InputError, match="cut short"):
        read_table(tmp_path / "t.CSV", TableSource())


def test_xport_keeps_its_zeros(tmp_path):
    pyreadstat.write_xport(FRAME, tmp_path / "t.xpt", file_format_version=5)
    assert_is_the_frame(read_table(tmp_path / "t.xpt", TableSource()))


def test_row_names_have_a_name_of_their_own():
    assert read(SAVED["write.table"]).names == read(SAVED["write.csv"]).names == [ROW_NAMES, *FRAME]


def test_rows_are_numbered_as_in_the_file():
    with pytest.raises(InputError, match=r't.csv, column "n", row 8: found "x"'):
        read("Title\n\n" + CLEAN.replace("NA,", "\nNA,").replace("-3,4", "-3,x")).numbers("n")


@pytest.mark.parametrize(
    ("content", "header"),
    [("g1\t5\ng2\t7\n", False), ("g1\tx\ng2\t7\ng3\t1\n", False), ("tree,1,2,3\noak,5,0,2\n", True)],
)
def test_a_header_is_told_from_data(content, header):
    assert read(content).has_header == header


def test_one_column_of_decimal_commas_is_not_two_columns():
    assert read("speed\n9,17\n9,35\n10,2\n").numbers("speed").tolist() == [9.17, 9.35, 10.2]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("site,dose,n\n", "no rows of data"),
        (CLEAN.replace("NA,0.25,", "NA,"), "row 3: 2 cells where the table has 3"),
        (CLEAN.replace("Bär", "Bär, north"), "row 4: 4 cells"),
        ("time,event\n12,5,1\n7,25,0\n", "row 2: 3 cells"),
        (CLEAN.replace(",0\n", ',"0\n'), "row 3: a quote"),
        (b"\xd0\xcf\x11\xe0" + bytes(99), "Save it as .xlsx"),
        (SAVED["workbook"][:900], "not a whole .xlsx"),
        (SAVED["parquet"][:-30], "not a whole"),
        (workbook(a=ROWS, b=ROWS), 'sheets "a" and "b"'),
        (bytes(500), "not a table"),
    ],
    ids=lambda value: value[:30] if isinstance(value, str) else "bytes",
)
def test_refusals_name_their_cause(content, message):
    with pytest.raises(InputError, match=message):
        read(content)


def test_keys_settle_what_cannot_be_told():
    assert_is_the_frame(read(workbook(a=ROWS[:2], b=ROWS), sheet="b"))
    assert_is_the_frame(read("a,b,c\n" + CLEAN, header_row=2))
    assert list(read("site,n\nМосква,1\n".encode("cp1251"), encoding="cp1251").labels("site")) == ["Москва"]


def test_a_repeated_column_name_matters_only_when_it_is_used():
    table = read("a,b,b\n1,2,3\n")
    assert table.numbers("a") == [1]
    with pytest.raises(InputError, match='2 columns are named "b"'):
        table.numbers("b")


def test_labels_that_look_like_slips_need_a_decision():
    content = "arm,n\nDrug,1\ndrug.,2\nDrug,3\nsite10,4\nsite2,5\n"
    with pytest.raises(InputError, match=r'"drug\." beside "Drug"'):
        read(content).labels("arm")
    assert list(read(content, similar_labels="merge").labels("arm").categories) == ["Drug", "site2", "site10"]
    assert len(read(content, similar_labels="keep").labels("arm").categories) == 4


def test_filter_finds_values_as_yaml_has_changed_them():
    content = "cut,safe,n\n0.10,Y,1\n0.10,N,2\n0.03,Y,3\n"
    assert read(content, filter={"CUT": 0.1, "safe": [True]}).numbers("n") == [1]
    with pytest.raises(InputError) as refusal:
        read(content, filter={"cut": 0.2, "save": "Y"})
    assert 'no row has "0.2"' in refusal.value.args[0]
    assert 'Did you mean "safe"?' in refusal.value.args[1]


def test_distinct_values_are_in_natural_order_within_the_filter(tmp_path):
    class Source(TableSource):
        data: str

    (tmp_path / "t.csv").write_text("site,sex\ns10,f\ns2,f\ns3,m\ns2,f\n")
    assert distinct_values(Source(data=str(tmp_path / "t.csv"), filter={"sex": "f"}), "Site") == ["s2", "s10"]
