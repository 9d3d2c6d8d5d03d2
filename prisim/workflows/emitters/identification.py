"""The job that repeats Dudczyk's experiment on simulated copies of one radar type."""

from itertools import chain
from typing import Any, Literal, Self

import numpy as np
import polars as pl
from pydantic import Field, model_validator

from prisim.emitters.identification import holdout
from prisim.emitters.identification.matching import THRESHOLD
from prisim.emitters.identification.signature import LEAST_INTERVALS, measure_signature
from prisim.report.identification import FIGURES
from prisim.runs.run import Run
from prisim.simulation.fleet import FleetScenario, copy_streams, record_copy
from prisim.simulation.recipe import Recipe
from prisim.storage import parquet
from prisim.storage.location import Location
from prisim.storage.spreadsheet import as_csv
from prisim.workflows.emitters.identification_examples import examine, most_alike
from prisim.workflows.job import DivisibleJob, Result

CURVE_POINTS = 200
SECONDS_PER_PULSE = 4e-6  # to simulate, measure and match a fleet, roughly


class IdentificationJob(DivisibleJob):
    report = "identification:write_identification_report"

    kind: Literal["identification"] = "identification"
    data: Recipe = Recipe.parse({"scenario": "fleet", "scenes": 1}, "identification")
    """Each of its `scenes` is a fleet, with a library of its own."""
    enrolled_share: float = Field(default=2 / 3, gt=0, lt=1)
    """Of each copy's recordings. The rest are identified."""
    strangers: int = Field(default=12, ge=0, le=1000)
    """Further copies in each fleet, which are never enrolled."""
    threshold: float = Field(default=THRESHOLD, gt=0)

    @model_validator(mode="after")
    def _check(self) -> Self:
        if not isinstance(self.data.scenario, FleetScenario):
            raise ValueError("data.scenario must be of kind fleet")
        if not 0 < self.enrolled < self.scenario.recordings:
            raise ValueError("enrolled_share must leave a recording to enrol and one to identify")
        if self.scenario.pulses <= LEAST_INTERVALS:
            raise ValueError(f"data.scenario.pulses must be over {LEAST_INTERVALS}")
        return self

    @property
    def scenario(self) -> FleetScenario:
        assert isinstance(self.data.scenario, FleetScenario)
        return self.data.scenario

    @property
    def enrolled(self) -> int:
        return round(self.enrolled_share * self.scenario.recordings)

    @property
    def tested(self) -> int:
        return self.scenario.recordings - self.enrolled

    def plan(self) -> list[str]:
        return [
            f"Simulate {self.data.scenes:,} fleet(s) of {self.scenario.copies} copies "
            f"and {self.strangers} stranger(s) (seed {self.data.seed})",
            f"Enrol {self.enrolled} recording(s) of each copy",
            f"Identify {self.tested} other(s) of each copy and stranger, "
            f"up to a distance of {self.threshold:g}",
            "Draw the dendrograms of the copies whose means are most alike",
        ]

    def execute(self, out: Location, address: str | None) -> Result:
        with self.claim(out) as run:
            files = [out / "fleets" / f"{n:06d}.parquet" for n in range(self.data.scenes or 0)]
            missing = [(fleet, file) for fleet, file in enumerate(files) if not file.exists()]
            seconds = SECONDS_PER_PULSE * self.scenario.fleet_pulses * len(missing)
            with self.executor(out, address) as executor:
                executor.map(self._store_distances, missing, "Fleets", seconds)
            fleets = (parquet.read_frame(file) for file in files)
            first = next(fleets)
            answers = [
                holdout.choose_answers(each, self.threshold) for each in chain([first], fleets)
            ]
            metrics = self._store(run, pl.concat(answers), first)
            return self.conclude(run, _result(metrics))

    def _streams(self, fleet: int) -> list[np.random.Generator]:
        count = self.scenario.copies + self.strangers
        return copy_streams(self.data.seed, self.data.split, fleet, count)

    def _store_distances(self, task: tuple[int, Location]) -> None:
        (fleet, file), scenario = task, self.scenario
        counts = [scenario.recordings] * scenario.copies + [self.tested] * self.strangers
        signatures = [
            [
                measure_signature(each["toa_us"], each["rf_mhz"], each["pw_us"])
                for each in record_copy(scenario, rng, count)
            ]
            for rng, count in zip(self._streams(fleet), counts, strict=True)
        ]
        copies, strangers = signatures[: scenario.copies], signatures[scenario.copies :]
        distances = holdout.measure_distances(fleet, copies, strangers, self.enrolled)
        file.write(parquet.encode(distances.to_arrow()))

    def _store(self, run: Run, answers: pl.DataFrame, first_fleet: pl.DataFrame) -> dict[str, Any]:
        """Write the tables and what the figures need, and return what metrics.json holds."""
        streams, scenario = self._streams(0), self.scenario
        examples = [
            examine(
                copy, record_copy(scenario, streams[copy - 1], scenario.recordings)[0]["toa_us"]
            )
            for copy in most_alike(_matrix(first_fleet, "means"))
        ]
        similarity = 1 / (1 + (_matrix(first_fleet, "full") / self.threshold) ** 2)
        metrics = {
            "simulated": True,
            "fleets": self.data.scenes,
            "enrolled_recordings": self.enrolled,
            "tested_recordings": self.tested,
            "threshold": self.threshold,
            **holdout.score_answers(answers),
            "lambda": [row for example in examples for row in example.cuts],
            "outliers": [example.counts for example in examples],
            "similarity": similarity.tolist(),
        }
        names = [f"copy_{number}" for number in range(1, len(similarity) + 1)]
        tables = {
            "answers": answers,
            "cic": pl.DataFrame([{"features": name} | s for name, s in metrics["cic"].items()]),
            "lambda": pl.DataFrame(metrics["lambda"]),
            "outliers": pl.concat(example.outliers for example in examples),
            "similarity": pl.DataFrame({"copy": names} | dict(zip(names, similarity, strict=True))),
        }
        for name, table in tables.items():
            (run.folder / f"{name}.csv").write(as_csv(table))
        figures = {"examples": [example.figures for example in examples]}
        (run.folder / FIGURES).write_json(figures | _curves(answers, self.threshold))
        run.metrics.write_json(metrics)
        return metrics


def _matrix(distances: pl.DataFrame, features: str) -> np.ndarray:
    pairs = holdout.compare_copies(distances, features)
    return pairs["distance"].to_numpy().reshape(pairs["copy"].n_unique(), -1)


def _curves(answers: pl.DataFrame, threshold: float) -> dict[str, list[float]]:
    """Both shares at other thresholds."""
    thresholds = np.linspace(0, 2.5 * threshold, CURVE_POINTS)
    own, others = answers.filter("enrolled"), answers.filter(~pl.col("enrolled"))

    def within(rows: pl.DataFrame) -> np.ndarray:
        return np.searchsorted(rows["distance"].sort().to_numpy(), thresholds, "right")

    right = own.filter(pl.col("copy") == pl.col("nearest_full"))
    return {
        "thresholds": thresholds.tolist(),
        "identified": (within(right) / len(own)).tolist(),
        "strangers_unknown": (1 - within(others) / len(others)).tolist() if len(others) else [],
    }


def _result(metrics: dict[str, Any]) -> Result:
    shown = ("accuracy", "low", "high", "correct", "count")
    return {
        "cic": [
            {"features": name} | {key: score[key] for key in shown}
            for name, score in metrics["cic"].items()
        ],
        "recordings": "simulated",
        "threshold": metrics["threshold"],
    } | {
        name: metrics[name] and metrics[name]["accuracy"]
        for name in ("identified", "strangers_unknown")
    }
