"""The report of a job that scored classifiers."""

from typing import Any

import polars as pl
from matplotlib.figure import Figure

from prisim.evaluation.classifier_scores import band_split
from prisim.report import evaluation_figures as draw, paper_figures
from prisim.report.page import svg, write_page
from prisim.report.score_tables import evaluation_tables
from prisim.runs.run import Run
from prisim.storage import parquet
from prisim.storage.spreadsheet import as_csv


def write_evaluation_report(
    run: Run, template: str = "evaluation.html", more_figures: dict[str, Figure] | None = None
) -> None:
    """The page, and beside it each table as CSV and each figure as SVG."""
    metrics = run.metrics.read_json()
    scores, data = metrics["classifiers"], metrics["data"]
    for name, rows in evaluation_tables(metrics).items():
        (run.folder / f"tables/{name}.csv").write(
            as_csv(pl.DataFrame(rows, infer_schema_length=None))
        )
    figures = {
        name: svg(each) for name, each in (_figures(run, scores) | (more_figures or {})).items()
    }
    for name, drawing in figures.items():
        (run.folder / f"figures/{name}.svg").write(drawing)
    on_paper = paper_figures.is_paper_scenario(data)
    write_page(
        run.report,
        template,
        run=run,
        data=data,
        metrics=metrics,
        scores=scores,
        figures=figures,
        published=paper_figures.PUBLISHED if on_paper else {},
        reductions=paper_figures.reductions(data, scores) if on_paper else [],
        below_20_percent=paper_figures.below_20_percent,
        percent_range=draw.percent_range,
        estimates={key: _by_target(own) for key, own in scores.items() if own.get("estimates")},
    )


def _by_target(own: dict[str, Any]) -> list[list[dict[str, Any] | None]]:
    """For each parameter, its scores on the test set and in each band."""
    splits = ["test", *(band_split(point["band"]) for point in own["bands"])]
    scores = {(row["parameter"], row["modulations"], row["split"]): row for row in own["estimates"]}
    return [
        [scores.get((parameter, modulations, each)) for each in splits]
        for parameter, modulations, split in scores
        if split == "test"
    ]


def _figures(run: Run, scores: draw.Scores) -> dict[str, Figure]:
    figures = {
        "confusion": draw.confusion_matrices(scores),
        "examples": draw.example_sequences(parquet.read_frame(run.examples)),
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
