import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from deftouch.core.errors import DeftouchError
from deftouch.data.formats import delimited
from deftouch.data.mapping import Mapping
from deftouch.data.read import read

HEADER = "t,fx,fy,fz\n"


def numbers_in(folder, text):
    (folder / "log.csv").write_bytes(text.encode())
    [table] = delimited.read_delimited(folder / "log.csv", Mapping())
    rows = np.transpose(list(table.load(range(4), []).numbers.values()))
    return rows[~np.isnan(rows).all(axis=1)].tolist()


@settings(derandomize=True, max_examples=150, deadline=None, database=None)
@given(
    rows=st.lists(st.lists(st.floats(-1e6, 1e6), min_size=4, max_size=4), max_size=3),
    separator=st.sampled_from([",", ", ", ";", "\t", " ", "   ", "|"]),
    decimal_comma=st.booleans(),
    quote=st.sampled_from(["", '"']),
    trailing=st.booleans(),
    newline=st.sampled_from(["\n", "\r\n", "\r", "\n\n", "\n,,,\n", "\n# force x, then time\n"]),
    top=st.sampled_from(["", "\ufeff", "Force x against time\n\n", "Rate,500\n", "# t,fx,fy,fz\n", "# "]),
)
def test_the_way_a_log_is_saved_does_not_matter(
    tmp_path_factory, rows, separator, decimal_comma, quote, trailing, newline, top
):
    rows = [[0.0, 1.5, -2.0, 3.25], *rows]
    spaced = ["Force X (N)", "Force Y (N)", "Force Z (N)"]
    mark = "," if decimal_comma and (quote or "," not in separator) else "."
    table = [
        ["t [s]", *(spaced if separator.strip(" ") else ["Fx (N)", "fy", "FZ"])],
        *([repr(value).replace(".", mark) for value in row] for row in rows),
    ]
    lines = [separator.join(quote + cell + quote for cell in row) + separator * trailing for row in table]
    assert numbers_in(tmp_path_factory.mktemp("log"), top + newline.join(lines) + newline) == rows


@pytest.mark.parametrize("separator", [", ", ",  ", "; "])
def test_quoted_decimal_commas_may_follow_spaces(tmp_path, separator):
    rows = [["t", "fx", "fy", "fz"], ["0,0", "1,5", "-2,0", "3,25"]]
    text = "".join(separator.join(f'"{cell}"' for cell in row) + "\n" for row in rows)
    assert numbers_in(tmp_path, text) == [[0, 1.5, -2, 3.25]]


def test_unused_columns_may_hold_anything(tmp_path):
    text = 't,fx,fy,fz,note\n0,1,2,3,"in, at last"\n1,4,5,6,\n2,7,8,9,#3\n'
    assert numbers_in(tmp_path, text) == [[0, 1, 2, 3], [1, 4, 5, 6], [2, 7, 8, 9]]


def test_semicolons_settle_that_a_comma_marks_decimals(tmp_path):
    assert numbers_in(tmp_path, "t;fx;fy;fz\n0;1,234;2;3\n") == [[0, 1.234, 2, 3]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Title\n\n" + HEADER + "0,1,2,3\n\n# pause\n1,1,oops,3\n", "Line 7: column 'fy' holds 'oops'"),
        (HEADER + "0,1,2,3\n1,,2,3\n", "Line 3: column 'fx' is empty, NaN"),
        (HEADER + "0,nan,nan,nan\n1,NaN,NaN,NaN\n", "Line 2: column 'fx' is empty, NaN.*2 of 2 rows"),
        (HEADER + "0,,,\n1,,,\n", "holds no numbers"),
        (HEADER + "0,1,2,3\n1,1\n", "Line 3 splits at commas into 2.*cut short"),
        (HEADER + "0,1,2,3,\n1,1,5,2,3\n", "Line 3 splits at commas into 5"),
        (HEADER + "0,1,2,3\n\n1,1,2,inf\n", "Line 4: column 'fz' is empty, NaN or impossible"),
        (HEADER + "0,0,1,5,2,5,3,5\n", "Line 2.*decimal commas"),
        ('t,fx,fy,fz,note\n0,1,2,3,"open\n1,1,2,3,\n', "Line 2 opens a quote"),
        ("t\tfx\tfy\tfz\n0\t1,234\t2\t3\n", "Line 2.*decimals or thousands"),
        ("t;fx;fy;fz\n0;1,5;2;3\n1;1.200;2;3\n", "Line 2.*line 3 has a decimal point"),
        (HEADER, "no rows"),
        ("0,1,2,3\n", "1 row of 4 columns and no header"),
        ("", "empty"),
        ("PAR1\0\0", "binary"),
    ],
)
def test_a_broken_log_is_refused_with_its_cause(tmp_path, text, message):
    (tmp_path / "log.csv").write_text(text)
    with pytest.raises(DeftouchError, match=message):
        read(tmp_path / "log.csv")


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_rows_and_line_numbers_hold_across_the_stretches_of_a_long_log(tmp_path, monkeypatch, newline):
    monkeypatch.setattr(delimited, "STRETCH_BYTES", 50)
    lines = [HEADER.strip(), *(f"{row / 100},{row},0,0" for row in range(60))]
    lines[20:20], lines[40:40] = ["", "# pause"], [HEADER.strip()]
    (tmp_path / "log.csv").write_bytes(newline.join(lines).encode())
    assert read(tmp_path / "log.csv").streams["wrench"].values[:, 0].tolist() == list(range(60))
    (tmp_path / "log.csv").write_bytes(newline.join([*lines[:55], "9,oops,0,0"]).encode())
    with pytest.raises(DeftouchError, match="Line 56: column 'fx' holds 'oops'"):
        read(tmp_path / "log.csv")


def test_a_log_past_the_size_limit_is_refused(tmp_path):
    with (tmp_path / "huge.csv").open("wb") as file:
        file.truncate(delimited.MAX_BYTES + 1)
    with pytest.raises(DeftouchError, match="limit is 2 GB"):
        read(tmp_path / "huge.csv")
