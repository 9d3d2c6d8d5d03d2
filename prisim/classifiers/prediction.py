"""A model's answers for labelled rows."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import polars as pl
import pyarrow as pa

from prisim.classifiers.model import Model
from prisim.estimation.parameters import FITTERS, estimate_parameters
from prisim.evaluation.classes import class_indices
from prisim.evaluation.classifier_scores import scores_estimates
from prisim.evaluation.estimates import TRUTH_COLUMNS, estimate_errors
from prisim.pulses.sequences import Sequences
from prisim.storage import parquet
from prisim.storage.dataset import Shard, read_shard
from prisim.storage.location import Location

COPIED_COLUMNS = ["sequence_id", "modulation", "missing_rate", "spurious_rate"]
READ_COLUMNS = list(dict.fromkeys([*COPIED_COLUMNS, "pri_us", *TRUTH_COLUMNS]))
# Of each modulation in a shard. Fitting a pattern costs many times as much as naming it.
ESTIMATED_PER_CLASS = 64


class ShardTask(NamedTuple):
    split: str
    folder: Location
    shard: Shard
    predictions: Location


class ShardPredictor:
    """Opens the models once, and then stores their answers for one shard at each call."""

    def __init__(self, models: Mapping[str, Location], device: str) -> None:
        self._models = {key: Model.open(folder, device) for key, folder in models.items()}

    def __call__(self, task: ShardTask) -> None:
        table = read_shard(task.folder, task.shard, READ_COLUMNS)
        parts = [predict(model, key, task.split, table) for key, model in self._models.items()]
        if not (parts := [part for part in parts if part is not None]):
            return
        predictions = pa.concat_tables(parts)
        # Simulated tables hold the true parameters, against which some estimates are scored too.
        able = [
            key for key, own in self._models.items() if FITTERS.keys() <= own.card.classes.keys()
        ]
        if able and scores_estimates(task.split) and {*TRUTH_COLUMNS} <= {*table.column_names}:
            predictions = _with_errors(pl.DataFrame(predictions), able, table).to_arrow()
        task.predictions.write(parquet.encode(predictions))


def _with_errors(predictions: pl.DataFrame, able: list[str], table: pa.Table) -> pl.DataFrame:
    place = pl.int_range(pl.len()).over("classifier", "modulation")
    chosen = predictions.filter(
        pl.col("classifier").is_in(able),
        pl.col("modulation").is_in(list(FITTERS)),
        place < ESTIMATED_PER_CLASS,
    ).select("classifier", "sequence_id", "predicted")
    if chosen.is_empty():
        return predictions
    # Models that agree on a sequence share its fit.
    fits = chosen.select("sequence_id", "predicted").unique(maintain_order=True)
    truth = table.take(np.searchsorted(table["sequence_id"], fits["sequence_id"]))
    found = estimate_parameters(Sequences.from_table(truth), fits["predicted"].to_list())
    errors = chosen.join(fits.hstack(estimate_errors(found, truth)), on=fits.columns)
    return predictions.join(errors, on=chosen.columns, how="left", maintain_order="left")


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
