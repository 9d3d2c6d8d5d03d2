"""The job that sorts one recording, and names and measures each emitter's modulation."""

import logging
from functools import cached_property
from typing import Any, Literal

import numpy as np
import polars as pl
from xxhash import xxh3_128

from prisim.api.analysis import Analysis, analyze
from prisim.api.estimation import describe
from prisim.api.sorting import sorted_by
from prisim.classifiers.model import weights_checksum
from prisim.emitters.sorting.channels import STRAY
from prisim.emitters.sorting.scores import count_pairs, sorting_scores
from prisim.pulses.layout import BY_NAME, PulseLayout
from prisim.pulses.reader import PulseFile, read_pulse_file
from prisim.report.analysis import store_intervals, store_sample, write_analysis_report
from prisim.runs.model_lookup import best_model_in, model_place
from prisim.runs.places import input_place
from prisim.runs.run import Run
from prisim.storage import parquet
from prisim.storage.location import Location
from prisim.storage.spreadsheet import as_csv
from prisim.workflows.job import Job, Result
from prisim.workflows.row_labels import store_labels

TIMES_ONLY = (
    "With no RF, pulse width or angle to sort by, all pulses are taken as one emitter. "
    "If the file has them, name them with --rf-column, --pw-column and --aoa-column."
)

logger = logging.getLogger("prisim")


class AnalysisJob(Job):
    """Finds the emitters in one file of pulses, with their modulations. It needs no Ray."""

    kind: Literal["analysis"] = "analysis"
    data: str
    """A file of pulses."""
    layout: PulseLayout = BY_NAME
    """Columns and units that the file does not name."""
    model: str | None = None
    """A run, or one of its models. Default: the shipped prinet."""

    @cached_property
    def _recording(self) -> PulseFile:
        return read_pulse_file(input_place(self.data), self.layout)

    @cached_property
    def _model(self) -> Location:
        return best_model_in(model_place(self.model))

    def plan(self) -> list[str]:
        pulses = self._recording.pulses
        return [
            f"Read {self._recording.location}: {len(pulses):,} pulses",
            f"Sort them by {', '.join(sorted_by(pulses).values()) or 'nothing, as one emitter'}",
            f"Classify each emitter with {self._model}, and estimate its parameters",
        ]

    def inputs(self) -> dict[str, Any]:
        digest = xxh3_128(np.ascontiguousarray(self._recording.file_rows).data)
        for column in self._recording.pulses:
            digest.update(column.to_numpy().data)
        return {self.data: digest.hexdigest(), "the model": weights_checksum(self._model)}

    def execute(self, out: Location, address: str | None) -> Result:
        recording = self._recording
        with self.claim(out) as run:
            analysis = analyze(recording, self.model and str(self._model))
            store_labels(run, "emitter", analysis.labels, recording.file_rows)
            emitters, metrics = _results(recording, analysis)
            as_text = pl.col(pl.List).cast(pl.List(pl.String)).list.join(" ")
            (run.folder / "emitters.csv").write(as_csv(emitters.with_columns(as_text)))
            (run.folder / "emitters.parquet").write(parquet.encode(emitters.to_arrow()))
            run.metrics.write_json(metrics)
            store_sample(run, recording.pulses, analysis.labels)
            store_intervals(run, analysis.pri_us)
            self.write_report(run)
            return run.conclude(metrics | {"report": str(run.report)})

    def write_report(self, run: Run) -> None:
        write_analysis_report(run)


def _results(recording: PulseFile, analysis: Analysis) -> tuple[pl.DataFrame, dict[str, Any]]:
    """The table of emitters, and what metrics.json holds."""
    lines = [describe(row) for row in analysis.emitters.iter_rows(named=True)]
    emitters = analysis.emitters.with_columns(description=pl.Series(lines, dtype=pl.String))
    columns, scores = list(sorted_by(recording.pulses).values()), {}
    if not columns:
        logger.warning(TIMES_ONLY)
    if recording.labels is not None and len(
        pairs := count_pairs(recording.labels, analysis.labels)
    ):
        scores = sorting_scores(pairs)
        main = (
            pairs.cast({"emitter": pl.Int64})
            .group_by("emitter")
            .agg(
                main_label=pl.col("label").get(pl.col("pulses").arg_max()),
                main_label_share=pl.max("pulses") / pl.sum("pulses"),
            )
        )
        emitters = emitters.join(main, "emitter", how="left", maintain_order="left")
    return emitters, {
        "emitters": emitters.to_dicts(),
        "n_emitters": len(emitters),
        "n_pulses": len(analysis.labels),
        "n_strays": int(np.count_nonzero(analysis.labels == STRAY)),
        "sorted_by": columns,
        "notices": [*recording.notices, *[TIMES_ONLY] * (not columns)],
    } | scores
