"""A few numbers that stand for a simulated table, and are the same on any processor."""

import hashlib
import json

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

STRETCHES = 8


def digest(values):
    return hashlib.sha256(json.dumps(values.to_pylist()).encode()).hexdigest()[:16]


def fingerprint(table):
    """Digests of all that is exact, and for floats the first and the mean of each stretch."""
    exact, floats = {}, {}
    for name, column in zip(table.column_names, table.columns, strict=True):
        exact[name] = [str(column.type)]
        if pa.types.is_list(column.type):
            exact[name].append(digest(pc.list_value_length(column)))
            column = pc.list_flatten(column)
        if not pa.types.is_floating(column.type):
            exact[name].append(digest(column))
            continue
        exact[name].append(digest(column.is_null()))
        stretches = np.array_split(column.drop_null().to_numpy().astype(float), STRETCHES)
        floats[name] = [
            float(f"{value:.13g}")
            for each in stretches
            if len(each)
            for value in (each[0], each.mean())
        ]
    return {"exact": exact, "floats": floats}
