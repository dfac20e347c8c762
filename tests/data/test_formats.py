"""The same reviews in every container, dialect and encoding."""

import bz2
import gzip
import io
import json
import lzma
import sys
import zipfile
from compression import zstd
from decimal import Decimal
from uuid import UUID

import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import xlsxwriter
from polars.testing import assert_frame_equal

import multicrit as mc
from multicrit.cli.output import Output
from multicrit.reading.sources import unpack
from multicrit.reading.sources.text import MAX_LINE_BYTES

CSV = "user,item,overall,service\nJosé Muñoz,007,4.5,3\nNA,7,2,\nbob,9007199254740993,1,5\n"
ROWS = [("José Muñoz", "007", 4.5, 3), ("NA", "7", 2, None), ("bob", "9007199254740993", 1, 5)]
HEADER = ("user", "item", "overall", "service")
RECORDS = [dict(zip(HEADER, row, strict=True)) for row in ROWS]


def rows(source, **options):
    return mc.read_ratings(source, **options).to_polars().rows()


def with_text(*texts, separator=","):
    lines = CSV.replace(",", separator).splitlines()
    return "".join(f"{line}{separator}{text}\n" for line, text in zip(lines, ("text", *texts), strict=True))


def zipped(**files):
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return stream.getvalue()


def workbook(top=0, **sheets):
    stream = io.BytesIO()
    with xlsxwriter.Workbook(stream) as book:
        for name, cells in sheets.items():
            sheet = book.add_worksheet(name)
            for at, row in enumerate(cells, top):
                sheet.write_row(at, top, row)
    return stream.getvalue()


SAME = {
    "plain": CSV,
    "semicolons and decimal commas": CSV.replace(",", ";").replace(".", ","),
    "quoted decimal commas": CSV.replace("4.5", '"4,5"'),
    "tabs": CSV.replace(",", "\t"),
    "bars": CSV.replace(",", "|"),
    "spaces": CSV.replace(",", " ").replace("José Muñoz", '"José Muñoz"'),
    "CRLF": CSV.replace("\n", "\r\n"),
    "CR": CSV.replace("\n", "\r"),
    "no last line end": CSV.rstrip(),
    **{name: CSV.encode(name) for name in ("utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252")},
    "decomposed accents": CSV.replace("é", "e\u0301"),
    "empty rows": "\n" + CSV.replace("\n", "\n\n   \n,,,\n"),
    "title": "Reviews, spring; all sites\n\n" + CSV,
    "details above": "# Exported: 2024-01-31\nRows,3\n" + CSV,
    "separator hint": "sep=;\n" + CSV.replace(",", ";"),
    "padded": CSV.replace(",", " , "),
    "padded and quoted": CSV.replace(",", ", ").replace(" 007", ' "007"'),
    "separator at line ends": CSV.replace("\n", ",\n"),
    "separator at the ends of rows only": CSV.replace("\n", ",\n").replace("service,", "service"),
    "short row": CSV.replace("2,\n", "2\n"),
    "line breaks in text": with_text('"one,\ntwo ""2"""', '"a;b;c;d;e;f"', '"\n"'),
    "inch marks": with_text('a 5" screen', "fine", 'a 7" screen'),
    "tabs without quoting": with_text('"Best" of all', '"Open, and', "fine", separator="\t"),
    "RecBole": CSV.replace(",".join(HEADER), "user_id:token,item_id:token,rating:float,service:float"),
    "gzip": gzip.compress(CSV.encode()),
    "bzip2": bz2.compress(CSV.encode()),
    "xz": lzma.compress(CSV.encode()),
    "zstd": zstd.compress(CSV.encode()),
    "double colons": CSV.replace(",", "::"),
    "JSON under a key": json.dumps({"page": {"links": [{"rel": "a"}] * 9, "reviews": RECORDS}}, indent=1),
    "Arrow stream": pl.DataFrame(RECORDS).write_ipc_stream(None).getvalue(),
    "zip": zipped(reviews=CSV),
    "JSON": json.dumps(RECORDS, indent=1),
    "JSON Lines": "\n\n".join(map(json.dumps, RECORDS)),
    "nested JSON": "\n".join(
        json.dumps({"author": {"id": user}, "hotel_id": item, "ratings": {"overall": overall, "service": service}})
        for user, item, overall, service in ROWS
    ),
    "Excel": workbook(reviews=[HEADER, *ROWS]),
    "Excel with notes": workbook(2, notes=[["About", "this"], ["x", 1]], reviews=[["Spring"], [], HEADER, *ROWS]),
}


@pytest.mark.parametrize("name", SAME)
def test_every_spelling_of_a_file_gives_the_same_rows(file, name):
    assert rows(file(SAME[name], "export")) == ROWS


@pytest.mark.parametrize("name", SAME)
def test_a_large_file_is_mapped_and_gives_the_same_rows(file, monkeypatch, name):
    monkeypatch.setattr(unpack, "_MAPPED_BYTES", 1)
    assert rows(file(SAME[name], "export [1]*")) == ROWS


@pytest.mark.parametrize("name", ["plain", "gzip", "Excel", "JSON Lines"])
def test_standard_input(monkeypatch, name):
    content = SAME[name] if isinstance(SAME[name], bytes) else SAME[name].encode()
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(content)))
    assert rows("-") == ROWS


@pytest.mark.parametrize(
    ("name", "encoding"),
    [
        *((name, "cp1252") for name in ("Søren", "São João", "Ann’s – £5", "Œuvre", "ÉÈÀÇÜÖÄ")),
        *((name, "utf-8") for name in ("Иван", "東京", "😀", "é\x1b[31m\0", "Ã©", "ñ" * 300, "a\u200bb§¶")),
    ],
)
@pytest.mark.parametrize("padding", [0, 3000])
def test_one_name_among_numbers_is_decoded(file, name, encoding, padding):
    text = "user,item,overall\n" + "".join(f"{at},1,4\n" for at in range(padding)) + f"{name},2,3\n"
    assert rows(file(text.encode(encoding)))[-1] == (name, "2", 3)


def test_another_code_page_is_pointed_out_and_can_be_named(file):
    path = file("user,item,overall\nИван,1,4\n".encode("cp1251"))
    assert "--encoding" in mc.read_ratings(path).report.notes[0]
    assert rows(path, encoding="cp1251") == [("Иван", "1", 4)]


def test_every_container_gives_the_same_predictions(sample, tmp_path):
    sample = sample[:600]
    pairs = sample.select("user", item=pl.col("item").reverse())[:50]
    expected = mc.make_model("bias").fit(sample).predict(pairs)
    sources = [sample.to_pandas(), sample.to_arrow(), sample.lazy(), sample.to_dicts(), sample.to_dict(as_series=False)]
    for kind in ("csv", "parquet", "ipc", "ndjson", "json", "excel"):
        getattr(sample, f"write_{kind}")(path := tmp_path / f"reviews-{kind}.xlsx")
        sources.append(path)
    for source in sources:
        assert_frame_equal(mc.make_model("bias").fit(source).predict(pairs), expected, check_exact=True)


@pytest.mark.parametrize(
    ("convert", "kind"), [(pl.DataFrame.to_pandas, pd.DataFrame), (pl.DataFrame.to_arrow, pa.Table)]
)
def test_results_keep_the_library_and_the_id_type(convert, kind):
    frame = pl.DataFrame({"user": [2**60 + 1, 2**60, 196], "item": [1, 2, 2], "overall": [5, 4, 1]})
    model = mc.make_model("bias").fit(convert(frame.cast({"item": pl.Int32})))
    listed = model.recommend([str(2**60 + 1), 196])
    assert isinstance(listed, kind)
    assert pl.DataFrame(listed).select("user", "item").rows() == [(2**60 + 1, 2), (196, 1)]
    assert pl.DataFrame(listed)["item"].dtype == pl.Int32


def test_pandas_oddities():
    frame = pd.DataFrame(
        {
            "user": pd.Series([1, "b", 3.0], dtype=object),
            "item": pd.Categorical(["x", "y", "x"]),
            "overall": pd.array([4, None, 2], dtype="Int64"),
            "service": pd.Series([3, "4/5", None], dtype=object),
            "tags": [[1], {}, object()],
        }
    )
    expected = [("1", "x", 4, 3), ("b", "y", None, 4), ("3", "x", 2, None)]
    assert rows(frame) == rows(frame.set_index(["user", "item"])) == expected


def test_a_file_written_from_float_ids_gives_the_frame_s_ids(file):
    assert rows(file("user,item,overall\n10.0,1.0,4\n1.0,1.5,2\n")) == [("10", "1.0", 4), ("1", "1.5", 2)]


def test_float_ids_that_have_lost_digits_are_refused():
    with pytest.raises(mc.MulticritError, match=r"row 2.*lost digits"):
        rows(pl.DataFrame({"user": [1.0, 2.0**53], "item": 1, "overall": 4}))


def test_numbers_in_a_workbook_are_whole_ids_and_errors_give_the_row(file):
    assert rows(file(workbook(one=[HEADER[:3], (196, 123456789012345, 4)]))) == [("196", "123456789012345", 4)]
    with pytest.raises(mc.MulticritError, match="sheet 'one', row 6: 'overall' is 'oops'"):
        rows(file(workbook(2, one=[HEADER, ROWS[0], [], ("a", "b", "oops")])))


def test_two_sheets_of_reviews_need_a_choice(file):
    path = file(workbook(spring=[HEADER, ROWS[0]], autumn=[HEADER, ROWS[1]]))
    with pytest.raises(mc.MulticritError, match=r"spring, autumn.*--sheet"):
        rows(path)
    assert rows(path, sheet="autumn")[0][:3] == rows(path, sheet=2)[0][:3] == ROWS[1][:3]


REFUSED = {
    "is empty": "",
    "no rows": "user,item,overall\n",
    "line 3: there are 6 cells": with_text("fine", "good, cheap", "fine"),
    "line 2: a cell cannot be read": with_text('"never closed', "fine", '"closed"'),
    "line 2: this is not valid JSON": '{"user": 1}\n{"user":\n',
    "cannot be unpacked": SAME["gzip"][:-9],
    "damaged": b"PAR1 and no more",
    "holds 2 files": zipped(one=CSV, two=CSV),
    "as a spreadsheet": zipped(**{"xl/workbook.xml": "?"}),
    "line 5: it is longer than the limit": CSV + "x" * (MAX_LINE_BYTES + 1),
    "unpacks past the limit": bz2.compress(b"\n" * (20 << 20)),
    "reaches to XFD1048576": zipped(**{"xl/worksheets/sheet1.xml": '<dimension ref="A1:XFD1048576"/>'}),
    "past the limit of 4,096": "a," * 5000,
}


@pytest.mark.parametrize("message", REFUSED)
def test_a_bad_file_is_refused_with_the_cause(file, message):
    with pytest.raises(mc.MulticritError, match=message):
        rows(file(REFUSED[message]))


def test_a_long_review_within_the_limit_is_read(file):
    assert rows(file(with_text("x" * 500_000, "fine", "fine"))) == ROWS


def test_what_is_no_file_is_refused(tmp_path):
    for source in (tmp_path, tmp_path / "absent.csv", "a\0b", 5, None, [("ann", "x", 4)]):
        with pytest.raises(mc.MulticritError):
            rows(source)


def test_an_open_file(file):
    assert rows(io.StringIO(CSV)) == rows(io.BytesIO(SAME["gzip"])) == ROWS


@pytest.mark.parametrize("late", ["4.5", "n/a", " 4 "])
def test_a_spelling_that_the_first_rows_lack(file, late):
    text = "user,item,overall,service\n" + "".join(f"{at},1,4,{1 + at % 5}\n" for at in range(300))
    assert rows(file(f"{text}007,1,3,{late}\n"))[-1] == ("007", "1", 3, None if late == "n/a" else float(late))


def test_two_stray_quote_marks_in_a_tsv_swallow_no_rows(file):
    rows = ["user item overall comment", 'a x 5 "big', "b x 1 ok", 'c x 3 40"', "d x 2 fine"]
    ratings = mc.read_ratings(file("\n".join(rows).replace(" ", "\t"), "reviews.tsv"))
    assert ratings.to_polars()["overall"].to_list() == [5, 1, 3, 2]


def test_a_separator_of_several_characters(file):
    assert rows(file(CSV.replace(",", "<|>")), separator="<|>") == ROWS


def test_a_folder_of_parquet_parts(tmp_path):
    frame = pl.DataFrame(RECORDS)
    for folder, part in (("service=3", frame[:1]), ("service=5", frame[2:]), ("_temporary", frame[1:2])):
        (tmp_path / folder).mkdir()
        part.drop("service").write_parquet(tmp_path / folder / "part-00000.snappy.parquet")
    (tmp_path / "_SUCCESS").touch()
    assert rows(tmp_path) == [ROWS[0], ROWS[2]]


@pytest.mark.parametrize(
    ("cell", "text"),
    [
        (UUID(int=2**100).bytes, str(UUID(int=2**100))),
        ("José".encode(), "José"),
        (b"\x00\xff", "00ff"),
        (Decimal("1960.0000000000"), "1960"),
        (Decimal(10**30 + 1), str(10**30 + 1)),
    ],
)
def test_binary_and_decimal_ids(tmp_path, cell, text):
    pl.DataFrame({"user": [cell], "item": "x", "overall": 4}).write_parquet(path := tmp_path / "reviews.parquet")
    ratings = mc.read_ratings(path)
    assert ratings.to_polars()["user"].to_list() == [text]
    assert ratings.users.codes([cell, text]).tolist() == [0, 0]


def test_ids_that_a_spreadsheet_has_rounded_are_refused(file):
    ids = [76561198000000001 + 1037 * at for at in range(8)]

    def book(cells):
        return file(workbook(one=[HEADER[:3], *((one, "x", 4) for one in cells)]))

    def text(cells):
        return file("user,item,overall\n" + "".join(f"{one},x,4\n" for one in cells))

    for saved in (book, text):
        assert [int(row[0]) for row in rows(saved(map(str, ids)))] == ids
    for saved, cells in ((book, ids[:1]), (text, ["7.65612E+16"]), (text, [one // 100 * 100 for one in ids])):
        with pytest.raises(mc.MulticritError, match=r" 2: 'user' is .*spreadsheet has rounded.*as text"):
            rows(saved(cells))


def test_ids_that_would_run_as_formulas_are_escaped_and_come_back(tmp_path, capsys):
    runs, harmless = ['=HYPERLINK("x")', "+cmd|a", "-2+A!B1", "@SUM(1)", "'=1"], ["-0iIxy", "@ann", "'tis", "+33 1"]
    frame = pl.DataFrame({"user": runs + harmless, "item": "x", "overall": 4.0})
    Output(path := tmp_path / "out.csv").write(frame)
    assert "5 id(s)" in capsys.readouterr().err
    assert pl.read_csv(path)["user"].to_list() == [*(f"'{one}" for one in runs), *harmless]
    assert rows(path) == frame.rows()
