import json
import logging

import numpy as np
import polars as pl
import pytest

from prisim.errors import InputError
from prisim.pulses.vocabulary import pulse_vocabulary
from prisim.storage import dataset
from prisim.storage.location import Location
from prisim.tables import registry, text_table

CLEAN = {"x": [1.5, -2.25, 3000.0], "y": [10, 20, 30]}
SAVED = {
    "clean": "x,y\n1.5,10\n-2.25,20\n3e3,30\n",
    "no final newline": "x,y\n1.5,10\n-2.25,20\n3000,30",
    "semicolons": "x;y\n1.5;10\n-2.25;20\n3000;30\n",
    "decimal commas": "x;y\n1,5;10\n-2,25;20\n3000;30\n",
    "quoted decimal commas": 'x,y\n"1,5",10\n"-2,25",20\n3000,30\n',
    "thousands commas": 'x,y\n1.5,10\n-2.25,20\n"3,000.00",30\n',
    "thousands points": "x;y\n1,5;10\n-2,25;20\n3.000,0;30\n",
    "thousands spaces": "x;y\n1,5;10\n-2,25;20\n3\xa0000;30\n",
    "tabs": "x\ty\n1,5\t10\n-2,25\t20\n3000\t30\n",
    "pipes": "x|y\n1.5|10\n-2.25|20\n3000|30\n",
    "aligned": "     x   y\n   1.5  10\n\n# note\n -2.25  20 \n  3000  30\n",
    "aligned names": 'who x y\n"a b" 1,5 10\nc -2,25 20\nd 3000 30\n',
    "padded": 'x , y\n 1.5 , 10\n-2.25, "20"\n+3000, 30\n',
    "BOM and CRLF": "\ufeffx,y\r\n1.5,10\r\n-2.25,20\r\n3000,30\r\n",
    "CR": "x,y\r1.5,10\r-2.25,20\r3000,30\r",
    "upper case": "X,Y\n1.5,10\n-2.25,20\n3000,30\n",
    "quoted": '"x","y"\n"1.5","10"\n"-2.25","20"\n"3000","30"\n',
    "title": 'A 12" dish, north\n\nx,y\n1.5,10\n-2.25,20\n3000,30\n',
    "padded title": "Capture,\nRate,100\n,\nx,y\n1.5,10\n-2.25,20\n3000,30\n",
    "comments": "# made by, me\n#v2\nx,y\n# units, none\n1.5,10\n# a,b,c\n-2.25,20\n3000,30\n",
    "savetxt": "# x y\n1.5 10\n-2.25 20\n3000 30\n",
    "separator line": "sep=;\nx;y\n1,5;10\n-2,25;20\n3000;30\n",
    "empty rows": "\n\nx,y\n\n1.5,10\n,\n  \n-2.25,20\n3000,30\n\n,\n",
    "trailing delimiters": "x,y,\n1.5,10,\n-2.25,20,\n3000,30,\n",
    "index column": ",x,y\n0,1.5,10\n1,-2.25,20\n2,3000,30\n",
    "padded to a wider sheet": "x,y,,,\n1.5,10,,,\n-2.25,20,,,\n3000,30,,,\n",
    "units row": "x,y\n[us],(MHz)\n1.5,10\n-2.25,20\n3000,30\n",
    "minus signs": "x,y\n1.5,10\n−2.25,20\n3000,30\n",
    "ruled": "x      y\n-----  --\n1.5    10\n-2.25  20\n3000   30\n",
    "notes": 'note,x,y\n"two\nlines",1.5,10\n#7,-2.25,20\n,3000,30\n',
}


def open_table(path, expected=()):
    return registry.open_table(path, pulse_vocabulary(expected))


def saved(tmp_path, text):
    path = tmp_path / "table [1].csv"
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return path


@pytest.mark.parametrize("expected", [[], ["x"]])
@pytest.mark.parametrize("form", SAVED)
def test_every_way_of_saving_gives_the_clean_table(tmp_path, form, expected):
    table = open_table(saved(tmp_path, SAVED[form]), expected)
    assert table.read(["x", "y"]).to_dict(as_series=False) == CLEAN
    assert {"x", "y"} <= {name.lower() for name in table.numeric_columns}


@pytest.mark.parametrize(
    "text",
    ["x\n1,5\n2,25\n", "Capture, north\nx\n1.5\n\n2.25\n", "# x\n1.5\n2.25\n", "x,\n1.5,\n2.25,\n"],
)
def test_one_column(tmp_path, text):
    assert open_table(saved(tmp_path, text)).read(["x"])["x"].to_list() == [1.5, 2.25]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("x,y\n1,2\n,3\n", "line 3, column 'x': the cell is empty"),
        ("x,y\n1,2\n3\n", "line 3, column 'y': the cell is empty"),
        ("Title\n\nx,y\n1,2\n\n3,NaN\n", "line 6, column 'y': 'NaN' is not a finite"),
        ("x,y\n1,2\n3,inf\n4,1e999\n", r"line 3, column 'y'.*first of 2"),
        ("x,y\nabc,2\n3,4\n5,6\n", "line 2, column 'x': 'abc'"),
        ("x,y\n1,2\n#N/A,4\n5,6\n", "line 3, column 'x': '#N/A'"),
        ("x,y\nus,MHz\n1,2\n3,?\n", "line 4, column 'y'"),
        ("x,y\n1,2\nx,y\n3,4\n", "line 3, column 'x': 'x'"),
        ('n,x,y\n"a\nb",1,2\nc,3,?\nd,4,5\n', "line 4, column 'y'"),
        ("x,y\n1,2\n3,4,5\n6,7\n", "line 3: the row does not have the 2 cells"),
        ("x,y\n1,5,2,5\n3,5,4,5\n", "line 2: the row does not have the 2 cells"),
        ("x y z\n1 2 3\n4 5\n6 7 8\n", "line 3: the row does not have the 3 cells"),
        ('x,y\n"1,234",2\n3,4\n', "line 2, column 'x': '1,234' may have a decimal mark"),
        ("x;y\n990;2\n1.234;4\n", "line 3, column 'x': '1.234' may have a decimal mark"),
        ('x,y\n"1,234.5",2\n"1,5",3\n', "Use one decimal mark"),
        ("x;y\n1,5;2\n1.234;4\n", r"line 3, column 'x': '1.234' has a point, but '1,5'"),
        ('x,y\n1,2\n"3,4\n5,6\n', "quotes come in pairs"),
        ('x,y\n1,2\n3,"', "line 3|quotes come in pairs"),
        ("id,x,y\n1,1,2\n2,3,4\nTotal,4,6\n\n", "line 4 is a total"),
        ("x,z\n1,2\n", "no column 'y'; it has 'x', 'z'"),
        ("x,y,y\n1,2,3\n", "2 columns called 'y'"),
        ("x,y\n", "a header but no rows"),
        ("1,2\n3,4\n", "no header"),
        (" \n", "is empty"),
        ("x,y\n1,2\n".encode("utf-16"), "not UTF-8 text"),
        (b"x,y\n" + b"1,2\n" * 300_000 + b"\xb5,3\n", "not UTF-8 text"),
        (b"PAR1 and no more", "damaged"),
    ],
    ids=lambda value: repr(value[:30]),
)
def test_a_bad_table_is_refused_by_its_cause(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        open_table(saved(tmp_path, text), ["x"]).read(["x", "y"])


LATE = ["3,4", " 3 , 4 ", "3.5,4", '"3","4"', "", " ", ",", "# a, b", "3,", "3", "3,4,5", "3,4,"]
LATE += ["nan,4", "3,1e999", "3,x", '"1,234.5",4', '"1,5",4', "Total,4", '"",""', "3,,4"]


@pytest.mark.parametrize(
    ("delimiter", "mark"), [(",", "."), (";", ","), (";", "."), ("\t", "."), (" ", ".")]
)
def test_parsing_while_reading_agrees_with_parsing_text(tmp_path, monkeypatch, delimiter, mark):
    """Whatever comes below the rows from which the types were taken."""
    monkeypatch.setattr("prisim.tables.text_table.SAMPLE_LINES", 4)

    def outcome(table):
        try:
            return table.read(["x", "y"]).rows()
        except InputError as error:
            return str(error)

    start = "x,y\n" + "1,2.5\n" * 4
    start = start.replace(",", delimiter).replace(".", mark)
    for line in LATE:
        path = saved(tmp_path, start + line.replace(",", delimiter) + "\n")
        as_text = open_table(path)
        as_text._infer_types = lambda *_: {}
        assert outcome(open_table(path)) == outcome(as_text), line


@pytest.mark.parametrize("form", ["clean", "decimal commas", "aligned", "BOM and CRLF", "savetxt"])
def test_usual_files_are_parsed_in_one_pass(tmp_path, monkeypatch, form):
    monkeypatch.delattr(text_table.TextTable, "_read_as_text")
    table = open_table(saved(tmp_path, SAVED[form] + "\n"))
    assert table.read(["x", "y"]).to_dict(as_series=False) == CLEAN


@pytest.mark.parametrize(
    "text",
    [
        "1.5,10\n-2.25,20\n3000,30\n",
        "\ufeff1,5;10\r\n-2,25;20\r\n3000;30\r\n",
        "# made by me today\n1.5 10\n-2.25 20\n3e3 30\n",
        "Capture\n\n  1,5   10\n-2,25   20\n 3000   30\n",
        "1.5, 10, a\n-2.25, 20, b\n3000, 30, c\n",
        "0,1,2\n1.5,10,0\n-2.25,20,0\n3000,30,0\n",
    ],
)
def test_columns_without_a_header_are_numbered(tmp_path, text):
    table = open_table(saved(tmp_path, text))
    assert not table.has_header
    assert [column.to_list() for column in table.read(["1", "2"])] == list(CLEAN.values())


@pytest.mark.parametrize("first", ["NaN,2", ",2", "x,2", "1"])
def test_a_faulty_first_row_is_not_taken_for_a_title(tmp_path, first):
    with pytest.raises(InputError, match="line 1"):
        open_table(saved(tmp_path, f"{first}\n3.5,4.5\n5.5,6.5\n")).read(["1", "2"])


@pytest.mark.parametrize(
    "text", ['x,y\n"9,400,000",0.5\n"3,000",1\n', "x;y\n9.400.000;0,5\n3.000;1\n"]
)
def test_millions_show_which_mark_separates_thousands(tmp_path, text):
    assert open_table(saved(tmp_path, text)).read(["x", "y"]).rows() == [(9400000, 0.5), (3000, 1)]


def test_a_lone_empty_cell_is_not_an_empty_line(tmp_path):
    with pytest.raises(InputError, match="line 3, column 'x': the cell is empty"):
        open_table(saved(tmp_path, 'x\n1\n""\n2\n')).read(["x"])


def test_lines_that_are_passed_over_are_announced(tmp_path, caplog):
    with caplog.at_level(logging.INFO, "prisim"):
        open_table(saved(tmp_path, "Title\nx\n1\n\n2\n\n")).read(["x"])
    assert "line 2 is taken as the header" in caplog.text
    assert "passed over 1 empty" in caplog.text


def test_keys_stay_text_and_only_optional_cells_may_be_empty(tmp_path):
    table = open_table(saved(tmp_path, "id,tag,x\n01,,1\n1,b,2\n"))
    cells = table.cells(["x", "id", "tag"], ["x"])
    columns = [cells.keys("id"), cells.optional("tag"), *cells.numbers(["x"])]
    assert [column.to_list() for column in columns] == [["01", "1"], [None, "b"], [1, 2]]
    with pytest.raises(InputError, match="line 2, column 'tag': the cell is empty"):
        cells.keys("tag")


@pytest.mark.parametrize("seed", range(5))
def test_floats_come_back_bit_for_bit(tmp_path, seed):
    rng = np.random.default_rng(seed)
    values = rng.standard_normal((50, 2)) * 10.0 ** rng.integers(-200, 200, (50, 2))
    text = "a;b\n" + "".join(f"{a!r};{b!r}\n" for a, b in values.tolist())
    table = open_table(saved(tmp_path, text.replace(".", ",") if seed % 2 else text))
    assert np.array_equal(table.read(["a", "b"]).to_numpy(), values)


def test_names_are_never_patterns(tmp_path):
    frame = pl.DataFrame({"*": [1.0], "^a.*$": [2.0], "ab": [3.0], "skipped": [4.0]})
    frame.write_parquet(tmp_path / "t.parquet")
    frame.write_csv(tmp_path / "t.csv")
    for name in ("t.parquet", "t.csv"):
        assert open_table(tmp_path / name).read(["^a.*$", "*", "skipped"]).row(0) == (2, 1, 4)


def test_a_folder_is_read_in_name_order_and_errors_name_the_file(tmp_path):
    pl.DataFrame({"x": [3.0, 4.0], "y": [1.0, None]}).write_parquet(tmp_path / "b.parquet")
    pl.DataFrame({"y": [1, 2], "x": [1, 2], "z": [0, 0]}).write_parquet(tmp_path / "a.parquet")
    (tmp_path / "manifest.json").write_text(json.dumps({"made by": "someone else"}))
    table = open_table(tmp_path)
    assert table.read(["x"])["x"].to_list() == [1, 2, 3, 4]
    with pytest.raises(InputError, match=r"b\.parquet, row 2, column 'y': the cell is empty"):
        table.read(["y"])
    with pytest.raises(InputError, match=r"b\.parquet has no column 'z'"):
        table.read(["z"])


def test_a_data_set_is_checked_against_its_manifest(tmp_path):
    folder = Location.of(tmp_path)
    dataset.begin(folder, {})
    shard = dataset.write_shard(folder, 0, pl.DataFrame(CLEAN).to_arrow())
    with pytest.raises(InputError, match="unfinished"):
        open_table(tmp_path)
    dataset.finish(folder, dataset.Manifest(recipe={}, shards=(shard,)))
    assert open_table(tmp_path).read(["x", "y"]).to_dict(as_series=False) == CLEAN
    pl.DataFrame(CLEAN).head(1).write_parquet(tmp_path / shard.file)
    with pytest.raises(InputError, match="checksum"):
        open_table(tmp_path)


def test_parquet_columns_that_are_not_numbers(tmp_path):
    path = tmp_path / "t.bin"
    pl.DataFrame({"list": [[1.0]], "flag": [True], "text": ["2.5"]}).write_parquet(path)
    assert open_table(path).read(["text"]).item() == 2.5
    for column, message in [("list", "one value in each row"), ("flag", "not numbers")]:
        with pytest.raises(InputError, match=message):
            open_table(path).read([column])


def test_missing_and_oversized_input(tmp_path, monkeypatch):
    with pytest.raises(InputError, match="No such file"):
        open_table(tmp_path / "absent.csv")
    with pytest.raises(InputError, match=r"no \.parquet files"):
        open_table(tmp_path)
    with pytest.raises(InputError, match="5,000 columns"):
        open_table(saved(tmp_path, "a," * 4999 + "a\n" + "1," * 4999 + "1\n"))
    with saved(tmp_path, "x\n1\n").open("r+b") as sparse:
        sparse.truncate(text_table.MAX_TEXT_BYTES + 1)
    with pytest.raises(InputError, match="over 4 GiB"):
        open_table(sparse.name)
    monkeypatch.setattr("prisim.tables.table.MAX_ROWS", 2)
    pl.DataFrame(CLEAN).write_parquet(tmp_path / "t.parquet")
    with pytest.raises(InputError, match="3 rows; the limit is 2"):
        open_table(tmp_path / "t.parquet")
