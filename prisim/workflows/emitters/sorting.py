"""The job that scores the sorting of pulses on labelled recordings."""

import hashlib
from functools import cached_property, partial
from typing import Annotated, Any, Literal

import numpy as np
import polars as pl
from pydantic import BeforeValidator, Field

from prisim.emitters.sorting.channels import STRAY
from prisim.emitters.sorting.deinterleave import deinterleave
from prisim.errors import InputError
from prisim.evaluation.agreement import SCORES, count_pairs, score_agreement
from prisim.evaluation.statistics import bootstrap_mean
from prisim.pulses.layout import BY_NAME, PulseLayout
from prisim.pulses.recording import NO_LABEL
from prisim.report.sorting import SCENES
from prisim.runs.places import input_place
from prisim.runs.run import Run
from prisim.simulation.recipe import Recipe
from prisim.simulation.scenario_files import scenario_fields
from prisim.storage import parquet
from prisim.storage.location import Location
from prisim.storage.spreadsheet import as_csv
from prisim.workflows.emitters.figure_data import store_sample
from prisim.workflows.emitters.labelled_scenes import Batch, files_in, simulated, stored
from prisim.workflows.job import DivisibleJob, Result

SECONDS_PER_BATCH = 0.25  # to read and sort a file or a shard, roughly
DEFAULT_SCENES: dict[str, Any] = {"scenario": "mixture", "scenes": 50, "split": "test"}


def _path_or_scenes(given: Any) -> Any:
    if not isinstance(given, dict):
        return given
    fields = DEFAULT_SCENES | given
    scenario = scenario_fields(fields["scenario"])
    if isinstance(scenario, dict) and scenario.get("kind") != "mixture":
        raise ValueError("sorting needs a scenario of kind mixture; a classifier needs its --model")
    return Recipe.model_validate(fields)


class SortingJob(DivisibleJob):
    """Sorts labelled scenes of interleaved emitters, and scores the result."""

    report = "sorting:write_sorting_report"

    kind: Literal["sorting"] = "sorting"
    data: Annotated[str | Recipe, BeforeValidator(_path_or_scenes)] = Field(
        default_factory=lambda: _path_or_scenes({})
    )
    """Scenes to simulate; or a stored set of them, a labelled file, or a folder of such files."""
    layout: PulseLayout = BY_NAME
    """Columns and units that the files do not name."""
    ignore: tuple[Literal["rf", "pw", "aoa", "toa"], ...] = Field(default=(), max_length=3)
    """Measurements to sort without, to see what they are worth."""

    @cached_property
    def _batches(self) -> list[Batch]:
        if isinstance(self.data, Recipe):
            return simulated(self.data)
        return stored(input_place(self.data), self.layout)

    def plan(self) -> list[str]:
        if isinstance(self.data, Recipe):
            source = f"Simulate {self.data.describe()}"
        else:
            source = f"Read {len(self._batches):,} file(s) from {input_place(self.data)}"
        return [source, "Sort each recording, score it against its labels, and write the report"]

    def inputs(self) -> dict[str, Any]:
        if isinstance(self.data, Recipe):
            return {}
        # Not the content: a public set takes longer to read twice than to sort.
        files = [(file.uri, file.info()) for file in files_in(input_place(self.data))]
        stamps = [(uri, info.size, info.mtime_ns) for uri, info in files]
        return {self.data: hashlib.sha256(repr(stamps).encode()).hexdigest()}

    def execute(self, out: Location, address: str | None) -> Result:
        if isinstance(self.data, str):
            # Before the folder is claimed, so that a wrong unit or column leaves nothing behind.
            next(self._batches[0]())
        with self.claim(out) as run:
            score, batches = partial(_score_batch, self.ignore), self._batches
            with self.executor(out, address) as executor:
                scored = executor.map(score, batches, "Sorting", SECONDS_PER_BATCH * len(batches))
            scenes = [
                (row, batch) for batch, own in zip(batches, scored, strict=True) for row in own
            ]
            if not scenes:
                raise InputError("No scene has a pulse with a label. Check the data.")
            table = pl.DataFrame([scene for scene, _ in scenes])
            (run.folder / SCENES).write(parquet.encode(table.to_arrow()))
            (run.folder / "scenes.csv").write(as_csv(table))
            self._store_picture(run, *min(scenes, key=lambda each: each[0]["v_measure"]))
            metrics = _summarise(table)
            run.metrics.write_json(metrics)
            return self.conclude(run, metrics)

    def _store_picture(self, run: Run, scores: dict[str, Any], batch: Batch) -> None:
        pulses = next(scene.pulses for name, scene in batch() if name == scores["scene"])
        store_sample(run, pulses, _sort_without(self.ignore, pulses))


def _sort_without(ignore: tuple[str, ...], pulses: pl.DataFrame) -> np.ndarray:
    return deinterleave(pulses.drop(name for name in pulses.columns if name.startswith(ignore)))


def _score_batch(ignore: tuple[str, ...], batch: Batch) -> list[dict[str, Any]]:
    rows = []
    for name, recording in batch():
        found, truth = _sort_without(ignore, recording.pulses), recording.labels
        if truth is None or (pairs := count_pairs(truth, found)).is_empty():
            raise InputError(
                f"{name}: every label is blank. Name their column with --label-column."
            )
        counts = {
            "pulses": len(found),
            "true_emitters": pairs.filter(pl.col("label") != str(NO_LABEL))["label"].n_unique(),
            "found_emitters": int(found.max()) + 1,
            "strays": int(np.count_nonzero(found == STRAY)),
        }
        rows.append({"scene": name} | counts | score_agreement(pairs))
    return rows


def _summarise(scenes: pl.DataFrame) -> dict[str, Any]:
    return {
        "scores": [
            {"score": name, **bootstrap_mean(scenes[name].to_numpy()), "worst": scenes[name].min()}
            for name in SCORES
        ],
        "n_scenes": len(scenes),
        "n_pulses": scenes["pulses"].sum(),
        "v_measure": scenes["v_measure"].mean(),
        "emitter_count_right": (scenes["true_emitters"] == scenes["found_emitters"]).mean(),
    }
