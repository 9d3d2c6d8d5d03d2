"""`prisim cluster`: a clustering job on one file, from a few options."""

from dataclasses import asdict
from pathlib import PurePath
from typing import Annotated

from typer import Argument, Option

from prisim.cli.jobs import Running
from prisim.cli.options import Workers
from prisim.pulses.layout import BY_NAME, PulseLayout


def cluster(
    file: Annotated[
        str, Argument(metavar="FILE", help="A table as text, Parquet, HDF5, .npy, .npz or .mat.")
    ],
    running: Running,
    columns: Annotated[
        str | None,
        Option(metavar="A,B", help="Default: numbers but times, ids, labels, amplitude."),
    ] = None,
    labels: Annotated[
        str | None,
        Option(metavar="COLUMN", help="Known labels to score against, as --label-column."),
    ] = None,
    method: Annotated[
        str, Option(metavar="M", help="single (NNC), complete (FNC), ward or average.")
    ] = "single",
    metric: Annotated[
        str, Option(metavar="M", help="seuclidean (standardised), euclidean or mahalanobis.")
    ] = "seuclidean",
    clusters: Annotated[
        int | None, Option(metavar="K", help="Cut into K clusters, not through the safe area.")
    ] = None,
    height: Annotated[
        float | None, Option(metavar="H", help="Cut at height H, not through the safe area.")
    ] = None,
    workers: Workers = None,
    layout: PulseLayout = BY_NAME,
) -> None:
    """Cluster the rows of a file: tree, labels, groups and a report."""
    fields = {
        "kind": "clustering",
        "name": PurePath(file).stem[:60] or "cluster",
        "data": file,
        "columns": None if columns is None else [name.strip() for name in columns.split(",")],
        "labels": labels,
        "layout": asdict(layout),
        "method": method,
        "metric": metric,
        "cut": {"n_clusters": clusters, "height": height},
        "resources": {"workers": workers},
    }
    running.start(fields, "prisim cluster")
