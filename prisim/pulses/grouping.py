"""Splitting a table's rows into recordings, and putting each in time order."""

from dataclasses import replace

import numpy as np
import polars as pl

from prisim.errors import InputError
from prisim.pulses.recording import Recording, Recordings
from prisim.tables.cells import listed, quoted


def group_by_recording(rows: Recordings, keys: pl.DataFrame | None) -> Recordings:
    """One recording for each distinct row of `keys`, in order of first appearance."""
    if keys is None:
        return rows
    ids = _join_keys(keys)
    if rows.time and rows.time.name in rows.table.list_columns:
        # Each row is a recording already. Ids that repeat cannot name them.
        names = list(map(str, ids)) if ids.n_unique() == len(ids) else rows.names
        return replace(rows, names=names, keys=keys)
    runs = ids.rle().struct.unnest()
    lengths, order = runs["len"], None
    if runs["value"].n_unique() < len(runs):
        groups = ids.to_frame("id").with_row_index().group_by("id", maintain_order=True).all()
        lengths = groups["index"].list.len()
        order = groups["index"].explode().to_numpy().astype(np.int64)
        rows = rows.gather(order)
    ends = np.cumsum(lengths.to_numpy(), dtype=np.int64)
    last = ends - 1 if order is None else order[ends - 1]
    return replace(rows, names=list(map(str, ids.gather(last))), ends=ends, keys=keys[last])


def _join_keys(keys: pl.DataFrame) -> pl.Series:
    """The narrowest key; or all of them, since sequences may be numbered within recordings."""
    narrowest = keys.to_series()
    if keys.width == 1 or keys.n_unique() == narrowest.n_unique():
        return narrowest
    widest_first = (pl.nth(index) for index in reversed(range(keys.width)))
    return keys.select(pl.concat_str(widest_first, separator="/")).to_series()


def select_recording(recordings: Recordings, name: str) -> Recordings:
    if name not in recordings.names:
        raise InputError(
            f"{recordings.table.source} has no recording {quoted(name)}; "
            f"it has {listed(recordings.names)}."
        )
    index = recordings.names.index(name)
    chosen, end = Recording(recordings, index), recordings.ends[index]
    if not len(chosen):
        raise InputError(f"{chosen} is empty.")
    return replace(
        recordings.gather(np.arange(end - len(chosen), end)),
        names=[name],
        ends=np.array([len(chosen)]),
        keys=None if recordings.keys is None else recordings.keys[index],
    )


def sort_by_time(recordings: Recordings) -> Recordings:
    if recordings.time is None or recordings.holds_intervals:
        return recordings
    times, ends = recordings.stored[recordings.time], recordings.ends
    if times.is_sorted():
        return recordings
    # Time may fall where one recording ends and the next begins.
    falls = (times[1:] < times[:-1]).arg_true().to_numpy() + 1
    backwards = np.count_nonzero(~np.isin(falls, ends))
    if not backwards:
        return recordings
    recordings.table.notify(f"sorted by time, since {backwards:,} rows were out of order.")
    by = {"time": times}
    if len(ends) > 1:
        owners = np.repeat(np.arange(len(ends)), np.diff(ends, prepend=0))
        by = {"recording": pl.Series(owners)} | by
    order = pl.DataFrame(by).select(pl.arg_sort_by(list(by), maintain_order=True))
    return recordings.gather(order.to_series().to_numpy().astype(np.int64))
