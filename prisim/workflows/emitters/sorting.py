"""The job that scores the sorting of pulses on labelled recordings."""

import hashlib
from functools import cached_property, partial
from typing import Annotated, Any, Literal

import numpy as np
import polars as pl
from pydantic import BeforeValidator, Field

from prisim.api.sorting import sort_pulses
from prisim.emitters.sorting.channels import STRAY
from prisim.emitters.sorting.scores import SCORES, count_pairs, sorting_scores
from prisim.errors import InputError
from prisim.progress import progress
from prisim.pulses.layout import BY_NAME, PulseLayout
from prisim.report.analysis import store_sample
from prisim.report.sorting import SCENES, write_sorting_report
from prisim.runs.places import input_place
from prisim.runs.run import Run
from prisim.simulation.recipe import Recipe
from prisim.simulation.scenario_files import scenario_fields
from prisim.storage import parquet
from prisim.storage.location import Location
from prisim.storage.spreadsheet import as_csv
from prisim.workflows.emitters.labelled_scenes import Batch, files_in, simulated, stored
from prisim.workflows.job import Job, Result

RAY_WORTH_BATCHES = 64
RESAMPLES = 2000
STRAY_LABELS = (str(STRAY), str(float(STRAY)))
DEFAULT_SCENES: dict[str, Any] = {"scenario": "mixture", "scenes": 50, "split": "test"}


def _path_or_scenes(given: Any) -> Any:
    if not isinstance(given, dict):
        return given
    fields = DEFAULT_SCENES | given
    scenario = scenario_fields(fields["scenario"])
    if isinstance(scenario, dict) and scenario.get("kind") != "mixture":
        raise ValueError("sorting needs a scenario of kind mixture; a classifier needs its --model")
    return Recipe.model_validate(fields)


class SortingJob(Job):
    """Sorts labelled scenes of interleaved emitters, and scores the result."""

    kind: Literal["sorting"] = "sorting"
    data: Annotated[str | Recipe, BeforeValidator(_path_or_scenes)] = Field(
        default_factory=lambda: _path_or_scenes({})
    )
    """Scenes to simulate; or a stored set of them, a labelled file, or a folder of such files."""
    layout: PulseLayout = BY_NAME
    """Columns and units that the files do not name."""
    ignore: tuple[Literal["rf", "pw", "aoa", "toa"], ...] = Field(default=(), max_length=3)
    """Measurements to sort without, to see what they are worth."""
    use_ray: Literal["auto", "always", "never"] = "auto"
    """`auto` skips Ray for a small set, unless workers or a cluster are asked for."""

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
            scored = self._score_all(run, address)
            scenes = [(scene, batch) for batch in self._batches for scene in scored[batch]]
            if not scenes:
                raise InputError("No scene has a pulse with a label. Check the data.")
            table = pl.DataFrame([scene for scene, _ in scenes])
            (run.folder / SCENES).write(parquet.encode(table.to_arrow()))
            (run.folder / "scenes.csv").write(as_csv(table))
            self._store_picture(run, *min(scenes, key=lambda each: each[0]["v_measure"]))
            metrics = _summary(table)
            run.metrics.write_json(metrics)
            self.write_report(run)
            return run.conclude(metrics | {"report": str(run.report)})

    def _score_all(self, run: Run, address: str | None) -> dict[Batch, list[dict[str, Any]]]:
        score, batches = partial(_score_batch, ignore=self.ignore), self._batches
        worthwhile = address or self.resources.workers or len(batches) >= RAY_WORTH_BATCHES
        if self.use_ray == "always" or (self.use_ray == "auto" and worthwhile):
            with self.on_ray(run, address):
                from prisim.distributed.actors import map_on_actors
                from prisim.distributed.placement import actor_placement

                return map_on_actors(score, batches, actor_placement(self.resources), "Sorting")
        scored = {}
        with progress("Sorting", len(batches)) as advance:
            for batch in batches:
                scored[batch] = score(batch)
                advance(1)
        return scored

    def _store_picture(self, run: Run, scores: dict[str, Any], batch: Batch) -> None:
        pulses = next(scene.pulses for scene in batch() if scene.name == scores["scene"])
        store_sample(run, pulses, _sorted_without(self.ignore, pulses))

    def write_report(self, run: Run) -> None:
        write_sorting_report(run)


def _sorted_without(ignore: tuple[str, ...], pulses: pl.DataFrame) -> np.ndarray:
    return sort_pulses(pulses.drop(name for name in pulses.columns if name.startswith(ignore)))


def _score_batch(batch: Batch, ignore: tuple[str, ...]) -> list[dict[str, Any]]:
    rows = []
    for name, pulses, truth in batch():
        labels = _sorted_without(ignore, pulses)
        pairs = count_pairs(truth, labels)
        if pairs.is_empty():
            raise InputError(
                f"{name}: every label is blank. Name their column with --label-column."
            )
        counts = {
            "pulses": len(labels),
            "true_emitters": pairs.filter(~pl.col("label").is_in(STRAY_LABELS))["label"].n_unique(),
            "found_emitters": int(labels.max()) + 1,
            "strays": int(np.count_nonzero(labels == STRAY)),
        }
        rows.append({"scene": name} | counts | sorting_scores(pairs))
    return rows


def _summary(scenes: pl.DataFrame) -> dict[str, Any]:
    return {
        "scores": [
            {"score": name} | _mean_with_interval(scenes[name].to_numpy()) for name in SCORES
        ],
        "n_scenes": len(scenes),
        "n_pulses": scenes["pulses"].sum(),
        "v_measure": scenes["v_measure"].mean(),
        "emitter_count_right": (scenes["true_emitters"] == scenes["found_emitters"]).mean(),
    }


def _mean_with_interval(scores: np.ndarray) -> dict[str, float | None]:
    """A 95% percentile bootstrap over the scenes, which stays within what a score can be."""
    rng = np.random.default_rng(0)
    means = [rng.choice(scores, len(scores)).mean() for _ in range(RESAMPLES)]
    low, high = np.quantile(means, [0.025, 0.975]).tolist() if len(scores) > 1 else (None, None)
    return {"mean": float(scores.mean()), "low": low, "high": high, "worst": float(scores.min())}
