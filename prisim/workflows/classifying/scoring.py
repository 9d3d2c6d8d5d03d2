"""The steps that every job with classifiers shares: predict, measure, and store the results."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import polars as pl
import pyarrow as pa

from prisim.classifiers.model import read_card
from prisim.classifiers.prediction import ShardPredictor, ShardTask
from prisim.errors import InputError
from prisim.evaluation.classes import class_of
from prisim.evaluation.classifier_scores import measure
from prisim.evaluation.statistics import spread
from prisim.runs.run import Run
from prisim.storage import parquet
from prisim.storage.dataset import Dataset
from prisim.storage.location import Location
from prisim.workflows.classifying.data_source import DataSource
from prisim.workflows.executor import Executor

# To judge a sequence with one model, and its share of the estimates, roughly.
SECONDS_PER_ANSWER = 3e-4


def _predict(
    run: Run, models: Mapping[str, Location], sets: Mapping[str, Dataset], executor: Executor
) -> pl.DataFrame:
    """Each shard's predictions wait in a file of their own, so an interrupted job keeps them."""
    for key, folder in models.items():
        if not class_of(read_card(folder).classes).keys() & {*sets["test"].modulations}:
            raise InputError(f"The test set has none of the modulations that {key} knows.")
    scratch = run.folder / "predictions.unfinished"
    if not run.predictions.exists():
        done = set(scratch.names())
        missing = [
            ShardTask(split, dataset.folder, shard, scratch / name)
            for split, dataset in sets.items()
            for index, shard in enumerate(dataset.shards)
            if (name := f"{split}-{index:06d}.parquet") not in done
        ]
        answers = len(models) * sum(task.shard.rows for task in missing)
        build = partial(ShardPredictor, models)
        executor.map_on_devices(build, missing, "Predicting shards", SECONDS_PER_ANSWER * answers)
        parts = [parquet.decode((scratch / name).read()) for name in scratch.names()]
        # Only some sets have the errors of estimates.
        run.predictions.write(parquet.encode(pa.concat_tables(parts, promote_options="default")))
    scratch.remove()
    return parquet.read_frame(run.predictions)


def score_models(
    run: Run,
    models: Mapping[str, Location],
    sets: Mapping[str, Dataset],
    data: DataSource,
    executor: Executor,
    repeats: Mapping[str, list[str]] | None = None,
    sweep: dict[str, Any] | None = None,
) -> dict[str, Any]:
    """Write the run's predictions, metrics and example sequences. Returns the metrics.

    `repeats` lists the models that differ only in their seed.
    """
    scored = {split: dataset for split, dataset in sets.items() if split != "validation"}
    predictions = _predict(run, models, scored, executor)
    cards = {key: read_card(folder) for key, folder in models.items()}
    classes = {key: card.classes for key, card in cards.items()}
    metrics = measure(predictions, classes, data.bands, data.lengths)
    for key, card in cards.items():
        metrics["classifiers"][key] |= {
            "name": card.classifier.name,
            "hardware": card.hardware,
            "train_per_class": card.trained_on.get("per_class"),
            "best_epoch": card.best.epoch,
            "history": [epoch.plain() for epoch in card.history],
        }
    metrics |= {"data": data.plain(), "test_set": sets["test"].manifest.recipe}
    if repeats:
        accuracy = {key: own["test"]["accuracy"] for key, own in metrics["classifiers"].items()}
        metrics["seed_spread"] = [
            {"classifier": name} | spread([accuracy[key] for key in keys])
            for name, keys in repeats.items()
        ]
    if sweep:
        metrics["sweep"] = sweep
    run.metrics.write_json(metrics)
    run.examples.write(parquet.encode(_examples(sets["test"])))
    return metrics


def _examples(test: Dataset) -> pa.Table:
    """The least and the most impaired sequence of each modulation in the first shard."""
    columns = ["modulation", "missing_rate", "spurious_rate", "pri_us"]
    rows = pl.DataFrame(test.read(test.shards[0], columns))
    by_noise = rows.sort(pl.col("missing_rate") + pl.col("spurious_rate"))
    one_each = partial(by_noise.unique, "modulation", maintain_order=True)
    return pl.concat([one_each(keep="first"), one_each(keep="last")]).to_arrow()


def summary(metrics: dict[str, Any]) -> list[dict[str, Any]]:
    shown = {"test_accuracy": "accuracy", "low": "low", "high": "high", "sequences": "count"}
    return [
        {"classifier": key, "classes": len(scores["classes"])}
        | {name: scores["test"][stored] for name, stored in shown.items()}
        for key, scores in metrics["classifiers"].items()
    ]
