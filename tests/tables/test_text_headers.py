"""Headers as spreadsheets and instruments write them come back whole."""

import csv
import io

import pytest
from hypothesis import assume, given, settings, strategies as st

from prisim.errors import InputError
from prisim.pulses.vocabulary import pulse_vocabulary
from prisim.tables.registry import open_table

TITLES = [[], ["Capture 7"], ['A 12" dish'], ['"North'], ['# site,"north'], ["Local time today"]]
NAMES = ["RF (MHz)", "Pulse Width (us)", "Signal level, peak", 'Dish 12" tilt', "Row count"]


def saved(factory, title, rows, delimiter, line_end="\n"):
    text = io.StringIO()
    text.writelines(line + line_end for line in title)
    csv.writer(text, delimiter=delimiter, lineterminator=line_end).writerows(rows)
    path = factory.mktemp("headers") / "table.csv"
    path.write_bytes(text.getvalue().encode())
    return path


def numbers(width):
    return [[10 * row + column + 0.5 for column in range(width)] for row in range(4)]


@st.composite
def wrapped_headers(draw):
    """Names, and the same with line breaks in place of some of their spaces."""
    others = draw(st.lists(st.sampled_from(NAMES), unique=True, max_size=3))
    names = draw(st.permutations(["Start Time (s)", *others]))
    gaps = st.sampled_from([" ", "\n", "\r\n", " \n"])
    wrapped = ["".join(draw(gaps) if char == " " else char for char in name) for name in names]
    return names, wrapped


@settings(max_examples=150, deadline=None)
@given(
    header=wrapped_headers(),
    title=st.sampled_from(TITLES),
    delimiter=st.sampled_from(",;\t| "),
    line_end=st.sampled_from(["\n", "\r\n"]),
    has_units=st.booleans(),
)
def test_a_wrapped_header_reads_as_on_one_line(
    tmp_path_factory, header, title, delimiter, line_end, has_units
):
    names, wrapped = header
    # Between spaces, a quote cannot be doubled to stand for itself.
    assume(delimiter != " " or '"' not in "".join(names))
    rows = numbers(len(names))
    above = [wrapped, ["s"] * len(names)] if has_units else [wrapped]
    path = saved(tmp_path_factory, title, above + rows, delimiter, line_end)
    table = open_table(path, pulse_vocabulary())
    assert table.columns == names
    assert table.form["header_line"] == len(title) + 1
    assert table.read(names).rows() == list(map(tuple, rows))

    rows[-1][-1] = "faulty"
    path = saved(tmp_path_factory, title, above + rows, delimiter, line_end)
    last_line = path.read_bytes().count(b"\n")
    with pytest.raises(InputError, match=f"line {last_line}, column .*'faulty'"):
        open_table(path, pulse_vocabulary()).read(names)


@settings(max_examples=100, deadline=None)
@given(
    names=st.lists(
        st.sampled_from(["Selection", "Onset Time (s)", "End Time (s)", "Mean PRI", "Time, local"]),
        unique=True,
        min_size=2,
    ),
    title=st.sampled_from(TITLES),
    delimiter=st.sampled_from(",;\t|"),
)
def test_a_known_word_within_a_name_does_not_split_it(tmp_path_factory, names, title, delimiter):
    rows = numbers(len(names))
    table = open_table(
        saved(tmp_path_factory, title, [names, *rows], delimiter), pulse_vocabulary()
    )
    assert table.columns == names
    assert table.read(names).rows() == list(map(tuple, rows))


def test_a_block_of_settings_does_not_displace_a_header_wider_than_its_rows(tmp_path):
    (tmp_path / "t.csv").write_text("Site;Rate\nNorth;100\ntoa_us,rf,note\n1,2\n3,4\n")
    assert open_table(tmp_path / "t.csv", pulse_vocabulary()).columns == ["toa_us", "rf", "note"]
