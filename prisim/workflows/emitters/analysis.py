"""The job that sorts one recording, and names and measures each emitter's modulation."""

from functools import cached_property
from typing import Any, Literal

import numpy as np
import polars as pl
from xxhash import xxh3_128

from prisim.classifiers.model import Model, weights_checksum
from prisim.emitters.analysis import Analysis, analyze
from prisim.emitters.sorting.channels import STRAY
from prisim.emitters.sorting.deinterleave import find_sorting_columns
from prisim.errors import logger
from prisim.estimation.description import describe
from prisim.estimation.parameters import trace_pattern
from prisim.evaluation.agreement import add_main_labels, count_pairs, score_agreement
from prisim.pulses.layout import BY_NAME, PulseLayout
from prisim.pulses.reader import read_recording
from prisim.pulses.recording import Recording
from prisim.report.analysis import write_analysis_report
from prisim.report.pattern import Panel
from prisim.runs.model_lookup import best_model_in, model_place
from prisim.runs.places import input_place
from prisim.runs.run import Run
from prisim.storage import parquet
from prisim.storage.location import Location
from prisim.storage.spreadsheet import as_csv
from prisim.workflows.emitters.figure_data import INTERVALS, store_intervals, store_sample
from prisim.workflows.job import Job, Result
from prisim.workflows.row_labels import store_labels

TIMES_ONLY = (
    "With no RF, pulse width or angle to sort by, all pulses are taken as one emitter. "
    "If the file has them, name them with --rf-column, --pw-column and --aoa-column."
)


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
    def _recording(self) -> Recording:
        return read_recording(input_place(self.data), self.layout)

    @cached_property
    def _model(self) -> Location:
        return best_model_in(model_place(self.model))

    def plan(self) -> list[str]:
        columns = find_sorting_columns(self._recording.pulses).values()
        return [
            f"Read {self._recording}: {len(self._recording):,} pulses",
            f"Sort them by {', '.join(columns) or 'nothing, as one emitter'}",
            f"Classify each emitter with {self._model}, and estimate its parameters",
        ]

    def inputs(self) -> dict[str, Any]:
        digest = xxh3_128(np.ascontiguousarray(self._recording.source_rows).data)
        for column in self._recording.pulses:
            digest.update(column.to_numpy().data)
        return {self.data: digest.hexdigest(), "the model": weights_checksum(self._model)}

    def execute(self, out: Location, address: str | None) -> Result:
        recording = self._recording
        with self.claim(out) as run:
            analysis = analyze(recording, Model.open(self._model))
            store_labels(run, "emitter", analysis.labels, recording.source_rows)
            emitters, metrics = _results(recording, analysis)
            as_text = pl.col(pl.List).cast(pl.List(pl.String)).list.join(" ")
            (run.folder / "emitters.csv").write(as_csv(emitters.with_columns(as_text)))
            (run.folder / "emitters.parquet").write(parquet.encode(emitters.to_arrow()))
            run.metrics.write_json(metrics)
            store_sample(run, recording.pulses, analysis.labels)
            store_intervals(run, analysis.pri_us)
            return self.conclude(run, metrics)

    def write_report(self, run: Run) -> None:
        emitters, panels = run.metrics.read_json()["emitters"], []
        for number, stored in zip(*parquet.read_frame(run.folder / INTERVALS), strict=True):
            pri_us, row = stored.to_numpy(writable=True), emitters[number]
            pattern = trace_pattern(pri_us, row["modulation"])
            panels.append(Panel(f"Emitter {number}", pri_us, row, pattern))
        write_analysis_report(run, panels)


def _results(recording: Recording, analysis: Analysis) -> tuple[pl.DataFrame, dict[str, Any]]:
    """The table of emitters, and what metrics.json holds."""
    lines = [describe(row) for row in analysis.emitters.iter_rows(named=True)]
    emitters = analysis.emitters.with_columns(description=pl.Series(lines, dtype=pl.String))
    columns, scores = list(find_sorting_columns(recording.pulses).values()), {}
    notices = list(recording.among.table.notices)
    if not columns:
        logger.warning(TIMES_ONLY)
        notices.append(TIMES_ONLY)
    labels = recording.labels
    if labels is not None and len(pairs := count_pairs(labels, analysis.labels)):
        emitters, scores = add_main_labels(emitters, "emitter", pairs), score_agreement(pairs)
    return emitters, {
        "emitters": emitters.to_dicts(),
        "n_emitters": len(emitters),
        "n_pulses": len(analysis.labels),
        "n_strays": int(np.count_nonzero(analysis.labels == STRAY)),
        "sorted_by": columns,
        "notices": notices,
    } | scores
