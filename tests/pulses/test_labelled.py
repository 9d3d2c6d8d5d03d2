import numpy as np
import polars as pl
import pytest
from hypothesis import given, strategies as st

from prisim.errors import InputError
from prisim.pulses.labelled import read_labelled, split_by_recording
from prisim.storage.location import Location

SHARES = {"test": 0.15, "validation": 0.15}


def read(tmp_path, length=1000, **columns):
    pl.DataFrame(columns).write_parquet(tmp_path / "mine.parquet")
    return read_labelled(Location.of(tmp_path / "mine.parquet"), "recording_id", length)


@given(st.lists(st.integers(3, 20), min_size=2, max_size=5), st.integers(0, 99))
def test_no_recording_is_in_two_splits_and_every_split_has_every_class(recordings, seed):
    rows = pl.DataFrame(
        [(f"{c}-{r}", f"class {c}") for c, count in enumerate(recordings) for r in range(count)]
        * 3,
        schema=["recording", "modulation"],
        orient="row",
    )
    splits = split_by_recording(rows, SHARES, np.random.default_rng(seed)).values()
    assert sum(map(len, splits)) == len(rows)
    assert sum(split["recording"].n_unique() for split in splits) == sum(recordings)
    assert {split["modulation"].n_unique() for split in splits} == {len(recordings)}


def test_a_class_with_too_few_recordings_is_named():
    rows = pl.DataFrame({"recording": list("abcde"), "modulation": list("XXXYY")})
    with pytest.raises(InputError, match="'Y' has 2 recording"):
        split_by_recording(rows, SHARES, np.random.default_rng(0))


def test_pulses_are_cut_into_sequences_within_their_recording(tmp_path):
    toa_us = [*(10**15 + 7 * np.arange(45))[::-1], *(3 * np.arange(18))]
    rows = read(
        tmp_path, 20, TOA_US=toa_us, Modulation=["cst "] * 63, recording_id=[1] * 45 + [2] * 18
    )
    assert rows.select("recording", "modulation", "pri_us").rows() == [
        ("1", "CST", [7] * 20),
        ("1", "CST", [7] * 20),
        ("2", "CST", [3] * 17),
    ]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"pri_us": [[1.0] * 20, [1.0] * 19 + [float("nan")]]}, "row 2, column 'pri_us'"),
        ({"pri_us": [[1.0] * 20, [1.0] * 19 + [None]]}, "row 2, column 'pri_us'"),
        ({"pri_us": [[1.0] * 3, [1.0] * 20]}, "recording '1' has 3 intervals"),
        ({"pri_us": [1.0, 2.0]}, "has 1 intervals"),
        ({"modulation": ["CST", None]}, "row 2"),
        ({"recording_id": None}, "data.recording_column"),
    ],
)
def test_a_bad_file_is_refused_at_its_row(tmp_path, changes, message):
    columns = {"pri_us": [[1.0] * 20] * 2, "modulation": ["CST", "JIT"], "recording_id": [1, 2]}
    with pytest.raises(InputError, match=message):
        read(tmp_path, **{name: values for name, values in (columns | changes).items() if values})


def test_unknown_is_the_class_that_models_know_in_any_case(tmp_path):
    labels = ["Unknown", "UNKNOWN", "unknown", "wob"]
    rows = read(tmp_path, pri_us=[[1.0] * 20] * 4, modulation=labels, recording_id=range(4))
    assert rows["modulation"].to_list() == ["unknown"] * 3 + ["WOB"]


def test_the_case_of_a_class_does_not_part_a_recording(tmp_path):
    pulses = {"toa_us": np.arange(40) * 100.0, "recording_id": ["a"] * 40}
    rows = read(tmp_path, modulation=["cst", "CST "] * 20, **pulses)
    assert rows.select("modulation", "pri_us").rows() == [("CST", [100.0] * 39)]


def test_the_deal_does_not_depend_on_how_a_class_is_capitalised():
    def deal(name):
        rows = pl.DataFrame(
            {"recording": list(map(str, range(40))), "modulation": [name, "WOB"] * 20}
        )
        splits = split_by_recording(rows, SHARES, np.random.default_rng(0))
        return {split: sorted(own["recording"]) for split, own in splits.items()}

    assert deal("unknown") == deal("UNKNOWN")


def test_beside_lists_of_intervals_a_time_is_that_of_the_whole_row(tmp_path):
    lists, keys = [[2.0] * 20, [3.0] * 30], {"modulation": ["CST"] * 2, "scene_id": [7, 7]}
    rows = read(tmp_path, pri_us=lists, timestamp=[5, 1], missing_rate=[0.1, 0.2], **keys)
    assert rows.select("recording", "pri_us", "missing_rate").rows() == [
        ("7", lists[0], 0.1),
        ("7", lists[1], 0.2),
    ]


def test_sequences_own_ids_never_stand_in_for_recordings(tmp_path):
    with pytest.raises(InputError, match="must not fall on both sides"):
        read(tmp_path, pri_us=[[1.0] * 20] * 2, modulation=["A", "B"], sequence_id=[1, 2])
