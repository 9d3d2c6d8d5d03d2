"""A model's answers for labelled rows."""

import numpy as np
import pyarrow as pa

from prisim.classifiers.model import Model
from prisim.data.sequences import Sequences
from prisim.evaluation.classes import class_indices

COPIED_COLUMNS = ["sequence_id", "modulation", "missing_rate", "spurious_rate"]


def predict(model: Model, key: str, split: str, table: pa.Table) -> pa.Table | None:
    """One row for each sequence of the model's own classes; None if the table has none."""
    rows = np.flatnonzero(class_indices(table["modulation"], model.card.classes) >= 0)
    if not len(rows):
        return None
    sequences = Sequences.from_table(table, rows)
    probabilities = model.probabilities(sequences)
    return pa.table(
        {
            "classifier": pa.repeat(key, len(rows)),
            "split": pa.repeat(split, len(rows)),
            **{name: table[name].take(rows) for name in COPIED_COLUMNS},
            "length": sequences.lengths.astype(np.int32),
            "predicted": pa.array(list(model.card.classes)).take(probabilities.argmax(axis=1)),
            "confidence": probabilities.max(axis=1),
        }
    )
