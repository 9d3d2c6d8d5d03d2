import numpy as np
import polars as pl
import pytest

from prisim.data.pulse_files import read_sequences
from prisim.errors import InputError


def read(tmp_path, text):
    (tmp_path / "train.csv").write_text(text)
    return {key: pri.tolist() for key, pri in read_sequences(tmp_path / "train.csv").items()}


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


def test_times_too_large_for_their_type_bring_a_warning(tmp_path, caplog):
    times = (1e8 + 100 * np.arange(50)).astype(np.float32)
    pl.DataFrame({"toa_us": times}).write_parquet(tmp_path / "t.parquet")
    read_sequences(tmp_path / "t.parquet")
    assert "steps of 8 µs" in caplog.text


def test_a_missing_column_is_named_with_those_found(tmp_path):
    with pytest.raises(InputError, match="no column 'toa_us'; it has 'time', 'rf'"):
        read(tmp_path, "time,rf\n1,2\n")
