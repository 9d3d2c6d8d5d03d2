from decimal import Decimal

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings, strategies as st

import prisim
from prisim.errors import InputError
from prisim.pulses.layout import BY_NAME, PulseLayout
from prisim.pulses.reader import read_recording
from prisim.pulses.times import is_too_coarse
from prisim.simulation.recipe import Recipe
from prisim.simulation.shards import write_datasets
from prisim.storage.location import Location
from prisim.workflows.classifying.recordings import read_intervals

EPOCH_NS = 1_800_000_000_123_456_789


def saved(tmp_path, text):
    (tmp_path / "train.csv").write_bytes(text.encode())
    return tmp_path / "train.csv"


def read_sequences(path, layout=BY_NAME):
    return read_intervals(path, layout, one_emitter=True)


def read(tmp_path, text, **layout):
    sequences = read_sequences(saved(tmp_path, text), PulseLayout(**layout))
    return {key: pri.tolist() for key, pri in sequences.items()}


def test_one_sequence_is_named_after_the_file(tmp_path, caplog):
    assert read(tmp_path, "TOA_US,rf\n0,9\n100.5,9\n100.5,9\n300,9\n") == {
        "train.csv": [100.5, 0, 199.5]
    }
    assert not caplog.text


def test_interleaved_sequences_keep_their_names_and_order(tmp_path, caplog):
    sequences = read(tmp_path, "Sequence_ID,toa_us\nb,50\n01,0\nb,80\n1,7\n01,10\n01,25\n")
    assert list(sequences.items()) == [("b", [30]), ("01", [10, 15]), ("1", [])]
    assert not caplog.text


def test_rows_out_of_order_are_sorted_with_a_notice(tmp_path, caplog):
    assert read(tmp_path, "toa_us\n30\n0\n10\n") == {"train.csv": [10, 20]}
    assert "sorted by time" in caplog.text


@pytest.mark.parametrize("dtype", [pl.Int64, pl.UInt64])
def test_large_integers_lose_nothing(tmp_path, dtype):
    frame = pl.DataFrame({"toa_us": [18 * 10**17 + step for step in (1, 8, 4)]}, {"toa_us": dtype})
    frame.write_parquet(tmp_path / "t.parquet")
    frame.write_csv(tmp_path / "t.csv")
    for name in ("t.parquet", "t.csv"):
        pri_us = read_sequences(tmp_path / name)[name]
        assert pri_us.dtype == np.float64
        assert pri_us.tolist() == [3, 4]


HEADER = ["Pulse Start Time (s)", "Frequency (Hz)", "PW [µs]", "DOA (rad)", "Note"]
ROWS = [["0.001", "9.4e9", "1.5", "0.5", "a"], ["0.0025", "3e9", "20", "-1", "b"]]
CLEAN = "".join(",".join(row) + "\n" for row in [HEADER, *ROWS])
SAVED = {
    "clean": CLEAN,
    "upper case": CLEAN.upper(),
    "semicolons, decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "tabs": CLEAN.replace(",", "\t"),
    "aligned": "".join("".join(f"{cell:>22}" for cell in row) + "\n" for row in [HEADER, *ROWS]),
    "spaces": CLEAN.replace("Pulse Start Time", "TOA").replace(",", " "),
    "BOM, CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "title": "Capture 7\nTime,12:00:00\n\n" + CLEAN,
    "# lines": "# time of day: noon\n" + CLEAN.replace("a\n", "a\n# break\n"),
    "empty rows": CLEAN.replace("\n", "\n\n,,,,\n"),
    "units row": "TOA,RF,PW,AOA,Note\ns,Hz,µs,rad,-\n" + CLEAN.partition("\n")[2],
}


@pytest.mark.parametrize("form", SAVED)
def test_headers_are_mapped_and_converted_however_saved(tmp_path, form):
    pulses = prisim.read_pulses(saved(tmp_path, SAVED[form]))
    assert pulses.schema == dict.fromkeys(["toa_us", "rf_mhz", "pw_us", "aoa_deg"], pl.Float64)
    expected = [[1000, 9400, 1.5, np.degrees(0.5)], [2500, 3000, 20, np.degrees(-1)]]
    np.testing.assert_allclose(pulses.to_numpy(), expected, rtol=1e-15)


def test_toa_is_preferred_to_time_even_without_a_unit(tmp_path):
    assert read(tmp_path, "Time (s),TOA (us),pri_us\n0,1,9\n5,3,9\n") == {"train.csv": [2]}
    with pytest.raises(InputError, match="'TOA' has no unit"):
        read(tmp_path, "Time (s),TOA\n0,1\n5,3\n")


def test_other_fields_without_a_unit_keep_their_values_under_other_names(tmp_path):
    path = saved(tmp_path, "toa_us,PulseWidth,DOA\n1,500,3\n")
    assert prisim.read_pulses(path).to_dicts() == [{"toa_us": 1, "pw": 500, "aoa": 3}]
    assert (
        "'PulseWidth' has no unit. Give it with --pw-unit"
        in read_recording(path).among.table.notices[0]
    )
    pulses = prisim.read_pulses(path, pw_unit="ns", aoa_column="none")
    assert pulses.to_dicts() == [{"toa_us": 1, "pw_us": 0.5}]


def test_an_option_overrules_the_header_with_a_notice(tmp_path, caplog):
    assert read(tmp_path, "toa_us\n0\n80\n", time_unit="12.5ns") == {"train.csv": [1]}
    assert "though the file says us" in caplog.text


@pytest.mark.parametrize(
    ("text", "layout", "message"),
    [
        ("time,rf\n1,2\n", {}, "column 'time' has no unit. Give it with --time-unit"),
        ("TOA (ticks)\n1\n", {}, "in 'ticks', of no known size.*--time-unit"),
        ("a,b\n1,2\n", {"time_unit": "us"}, "it has 'a', 'b'.*--time-column"),
        ("1.5,2\n3.5,4\n", {"time_unit": "us"}, "no header.*--time-column"),
        ("1.5,2\n3.5,4\n", {"time_column": 0}, "numbers, 1 to 2"),
        ("100\n120\n100\n", {"time_unit": "us"}, "does not rise.*--pri-column 1"),
        ("100\n100\n100\n", {"time_unit": "us"}, "does not rise"),
        ("toa_s,toa_ns\n1,2\n", {}, "'toa_s', 'toa_ns'. Choose one with --time-column"),
        ("toa\n1\n", {"time_unit": "MHz"}, "--time-unit cannot be 'MHz'"),
        ("toa\n1\n", {"time_colum": "toa"}, "Did you mean 'time_column'"),
        ("toa\n1\n", {"group": "a"}, "no groups"),
        ("a,b\n1,2\n", {"time_column": "a", "rf_column": "A"}, "both name 'a'"),
        ("a,b\n1,2\n", {"time_column": "a", "pri_column": "b"}, "not both"),
        ("toa_us,rf\n1,2\n,3\n", {}, "line 3, column 'toa_us': the cell is empty"),
        ("Title\ntoa_us,rf\n1,2\nNaN,3\n", {}, "line 4, column 'toa_us': 'NaN'"),
        ("toa_us,rf\n1,2\n2,low\n", {}, "line 3, column 'rf': 'low'.*--rf-column none"),
        ("toa_s\n1800000000.5\nx\n", {}, "line 3, column 'toa_s': 'x'"),
        ("time\n2027-01-15T08:00:00\n15/01/2027\n", {}, "line 3.*not a time like the first"),
        ("pri_us\n5\n-5\n", {}, "line 3, column 'pri_us': '-5' is a negative interval"),
        ("toa_s\n0\n1e305\n", {}, "line 3.*too large"),
        (f"toa_ns\n{EPOCH_NS}\n{-(2**63)}\n", {}, "line 3.*too large"),
        ("# sampled every 10 ns\n1\n2\n", {}, "has no unit"),
        ("PRI (us),100\n\nn,stamp\n1,100\n2,200\n", {}, "it has 'n', 'stamp'"),
        ("toa_us,scene_id\n1,a\n2,b\n", {}, "2 recordings: 'a', 'b'.*--recording"),
        ("toa_us,scene_id\n1,a\n2,b\n", {"recording": "c"}, "no recording 'c'"),
    ],
)
def test_what_is_unclear_is_refused_with_the_fix(tmp_path, text, layout, message):
    with pytest.raises(InputError, match=message):
        prisim.read_pulses(saved(tmp_path, text), **layout)


def test_only_needed_columns_must_be_sound(tmp_path):
    assert read(tmp_path, "toa_us,rf_mhz\n1,\n3,x\n") == {"train.csv": [2]}
    pulses = read_recording(saved(tmp_path, "toa_us,aoa_deg,pw_us\n1,,NaN\n3,,NaN\n"))
    assert pulses.pulses.columns == ["toa_us"]
    assert "'aoa_deg' is empty, and is left out" in pulses.among.table.notices[1]


def test_a_bare_column_may_have_decimal_commas(tmp_path):
    assert read(tmp_path, "0,50\n100,00\n200,25\n", time_unit="us") == {"train.csv": [99.5, 100.25]}


def test_a_pri_column_is_read_as_intervals(tmp_path):
    assert read(tmp_path, "PRI (ms)\n3\n1\n2\n") == {"train.csv": [3000, 1000, 2000]}
    assert prisim.read_pulses(tmp_path / "train.csv")["toa_us"].to_list() == [3000, 4000, 6000]
    assert read(tmp_path, "3\n1\n", pri_column="1", time_unit="us") == {"train.csv": [3, 1]}


@settings(max_examples=15)
@given(st.lists(st.tuples(st.sampled_from("ab"), st.integers(-5, 20)), min_size=1, max_size=12))
def test_pulses_keep_their_own_rows_through_grouping_and_sorting(tmp_path_factory, rows):
    lines = [f"{key},{time},{row},e{row}\n" for row, (key, time) in enumerate(rows)]
    path = saved(
        tmp_path_factory.mktemp("rows"), "recording,toa_us,rf_mhz,label\n" + "".join(lines)
    )
    sequences = read_sequences(path)
    assert list(sequences) == list(dict.fromkeys(key for key, _ in rows))
    for name, pri_us in sequences.items():
        times, own = zip(*sorted((t, r) for r, (k, t) in enumerate(rows) if k == name), strict=True)
        pulses = read_recording(path, PulseLayout(recording=name))
        assert pri_us.tolist() == np.diff(times).tolist()
        assert pulses.pulses.rows() == list(zip(times, own, strict=True))
        assert pulses.source_rows.tolist() == list(own)
        assert pulses.labels.to_list() == [f"e{row}" for row in own]
        assert any("sorted by time" in line for line in pulses.among.table.notices) == (
            sorted(own) != [*own]
        )


def test_sequences_numbered_within_recordings_stay_apart(tmp_path):
    text = "recording_id,sequence_id,toa_us\na,0,0\na,0,5\nb,0,1\nb,0,3\n"
    assert read(tmp_path, text) == {"a/0": [5], "b/0": [2]}
    assert read(tmp_path, text, recording_column="none") == {"train.csv": [1, 2, 2]}


@pytest.mark.parametrize(
    ("cells", "labels"),
    [
        (["2", "-1", ""], [2, -1, -1]),
        (["2.0", "0.0", "2"], [2, 0, 2]),
        (["01", "1", ""], ["01", "1", "-1"]),
        (["<script>", "=1+1", "../x"], ["<script>", "=1+1", "../x"]),
    ],
)
def test_labels_are_integers_or_stay_text(tmp_path, cells, labels):
    text = "toa_us,Emitter\n" + "".join(f"{row},{cell}\n" for row, cell in enumerate(cells))
    pulses = prisim.read_pulses(saved(tmp_path, text), label_column="emitter")
    assert pulses["emitter"].to_list() == labels
    assert read_recording(tmp_path / "train.csv").labels.null_count() == cells.count("")


def epoch_columns():
    ns = pl.Series([EPOCH_NS + step for step in (0, 100_001, 200_003, 300_000)])
    return {
        "integers": ns.alias("toa_ns"),
        "decimal seconds": pl.Series("toa_s", [Decimal(n).scaleb(-9) for n in ns]),
        "decimal µs": pl.Series("toa_us", [Decimal(n).scaleb(-3) for n in ns]),
        "picoseconds": pl.Series("toa_ps", [f"{n}000" for n in ns]),
        "datetimes": ns.cast(pl.Datetime("ns")).alias("timestamp"),
        "zoned datetimes": ns.cast(pl.Datetime("ns", "Asia/Kolkata")).alias("Time"),
        "times of day": (ns - ns[0]).cast(pl.Time).alias("Time"),
    }


@pytest.mark.parametrize("write", ["write_csv", "write_parquet"])
@pytest.mark.parametrize("form", epoch_columns())
def test_epoch_nanoseconds_lose_nothing(tmp_path, form, write):
    getattr(epoch_columns()[form].to_frame().reverse(), write)(tmp_path / "t")
    toa_us = prisim.read_pulses(tmp_path / "t")["toa_us"]
    np.testing.assert_allclose(toa_us, [0, 100.001, 200.003, 300], 1e-15)
    np.testing.assert_allclose(
        read_sequences(tmp_path / "t")["t"], [100.001, 100.002, 99.997], 1e-15
    )


def test_durations_carry_their_own_unit(tmp_path):
    spans = pl.Series([1, 3], dtype=pl.Duration("ms"))
    pl.DataFrame({"toa": spans, "pw": spans}).write_parquet(tmp_path / "t")
    assert prisim.read_pulses(tmp_path / "t").rows() == [(1000, 1000), (3000, 3000)]


def test_repeated_times_and_long_gaps_are_read_as_they_are(tmp_path):
    assert read(tmp_path, "toa_s\n0\n0.5\n0.5\n600.5\n") == {"train.csv": [5e5, 0, 6e8]}


@pytest.mark.parametrize(
    "times",
    [
        pl.Series("toa_us", 1e8 + 103 * np.arange(50), pl.Float32),
        pl.Series("toa_us", 1e8 + 103 * np.arange(50), pl.Float32).cast(pl.Float64),
        pl.Series("toa_us", 1e10 + 1234 * np.arange(50), pl.Float32),
        pl.Series("toa_s", 100 + 1.037e-4 * np.arange(50), pl.Float32),
        pl.Series("toa_s", 1.8e9 + 1.037e-5 * np.arange(50)),
    ],
)
@pytest.mark.parametrize("write", ["write_csv", "write_parquet"])
def test_times_too_coarse_for_their_pattern_are_refused(tmp_path, times, write):
    getattr(times.to_frame(), write)(tmp_path / "t")
    with pytest.raises(InputError, match="precision cannot carry the answer"):
        read_sequences(tmp_path / "t")
    pulses = read_recording(tmp_path / "t")
    assert is_too_coarse(np.diff(pulses.pulses["toa_us"]), pulses.time_step_us)
    assert "precision" in pulses.among.table.notices[-1]


@pytest.mark.parametrize(
    "times",
    [
        pl.Series("toa_us", 100.3 * np.arange(1000), pl.Float32),
        pl.Series(
            "toa_us", 1e7 + np.random.default_rng(0).uniform(70, 130, 500).cumsum(), pl.Float32
        ),
        pl.Series("toa_us", 1e8 + 1000.0 * np.arange(50)),
        pl.Series("toa_us", 10**8 + np.arange(50) * 201 // 2),
    ],
)
def test_times_that_are_fine_enough_are_not(tmp_path, times):
    times.to_frame().write_parquet(tmp_path / "t")
    assert len(read_sequences(tmp_path / "t")["t"]) == len(times) - 1


def test_a_data_set_of_sequences_gives_each_of_its_rows(tmp_path):
    recipe = Recipe(scenario={"name": "paper", "length": 64}, per_class=2)
    write_datasets({Location.of(tmp_path): recipe})
    truth = prisim.load(tmp_path).collect()
    sequences = read_sequences(tmp_path)
    assert list(sequences) == [str(number) for number in range(14)]
    assert np.array_equal(list(sequences.values()), truth["pri_us"].to_list())
    assert prisim.read_pulses(tmp_path, recording=3).columns == ["toa_us"]


def test_lists_of_times_may_be_empty_but_not_faulty(tmp_path):
    pl.DataFrame({"toa_us": [[5, 1], [], None, [2, 9, 10]]}).write_parquet(tmp_path / "t")
    assert [p.tolist() for p in read_sequences(tmp_path / "t").values()] == [[4], [], [], [7, 1]]
    pl.DataFrame({"pri_us": [[5, 1], [], [None, 9]]}).write_parquet(tmp_path / "t")
    with pytest.raises(InputError, match="row 3, column 'pri_us': the cell is empty"):
        read_sequences(tmp_path / "t")


def test_a_mixture_is_read_a_scene_at_a_time_with_its_labels(tmp_path):
    recipe = Recipe(scenario={"name": "mixture", "duration_s": 0.01}, scenes=2)
    write_datasets({Location.of(tmp_path): recipe})
    truth = prisim.load(tmp_path).filter(scene_id=1).drop("scene_id").collect()
    assert prisim.read_pulses(tmp_path, recording=1, label_column="emitter").equals(truth)
    labels = read_recording(tmp_path, PulseLayout(recording="1")).labels
    assert labels.to_list() == truth["emitter"].to_list()
