"""The report of a job that scored classifiers."""

from typing import Any

import polars as pl
from matplotlib.figure import Figure

from prisim.data import parquet
from prisim.report import evaluation_figures as draw
from prisim.report import paper_figures
from prisim.report.page import write_page
from prisim.runs.run import Run


def write_evaluation_report(
    run: Run, data: dict[str, Any], template: str = "evaluation.html", **context: Any
) -> None:
    """`data` is the plan of the sets that were scored. Other templates extend the default one."""
    metrics = run.metrics.read_json()
    scores = metrics["classifiers"]
    on_paper = paper_figures.is_paper_scenario(data)
    write_page(
        run.report,
        template,
        run=run,
        data=data,
        metrics=metrics,
        scores=scores,
        figures=_figures(run, scores),
        published=paper_figures.PUBLISHED if on_paper else {},
        reductions=paper_figures.reductions(data, scores) if on_paper else [],
        below_20_percent=paper_figures.below_20_percent,
        percent_range=draw.percent_range,
        **context,
    )


def _figures(run: Run, scores: draw.Scores) -> dict[str, Figure]:
    figures = {
        "confusion": draw.confusion_matrices(scores),
        "examples": draw.example_sequences(pl.DataFrame(parquet.decode(run.examples.read()))),
    }
    for name, part, function in (
        ("noise", "bands", draw.accuracy_against_noise),
        ("length", "lengths", draw.accuracy_against_length),
        ("noise_map", "noise_map", draw.noise_maps),
    ):
        if all(own[part] for own in scores.values()):
            figures[name] = function(scores)
    if any(len(own["history"]) > 1 for own in scores.values()):
        figures["training"] = draw.training_curves(scores)
    return figures
