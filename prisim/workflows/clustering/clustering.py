"""The job that clusters points: a tree, a label for each row, a summary and a report."""

from typing import Literal

import numpy as np

from prisim.clustering import cost
from prisim.clustering.choices import METRIC_NAMES, CutSpec, Method
from prisim.clustering.cuts.groups import find_groups
from prisim.clustering.cuts.merges import checked_tree
from prisim.errors import InputError, logger
from prisim.pulses.points import Points, read_points
from prisim.runs.run import Run
from prisim.storage.location import Location
from prisim.storage.npy import read_array, write_array
from prisim.workflows.clustering.points_job import PointsJob
from prisim.workflows.clustering.results import store_results
from prisim.workflows.executor import Executor
from prisim.workflows.job import Result

TREE = "tree.npy"
QUICK_POINTS = 10_000  # too few for even quadratic work to be worth timing


class ClusteringJob(PointsJob):
    """Builds the exact tree of a table's rows, cuts it, and writes a report."""

    report = "clustering:write_clustering_report"

    kind: Literal["clustering"] = "clustering"
    method: Method = "single"
    """`single`, `complete`, `ward` or `average`."""
    cut: CutSpec = CutSpec()

    def plan(self) -> list[str]:
        return [
            self.source_step(),
            f"Build the {self.method} linkage tree on {METRIC_NAMES[self.metric]} distance"
            + self._forecast(),
            f"Cut it {self.cut.describe()}",
        ]

    def _forecast(self) -> str:
        selection, is_average = self.file_selection, self.method == "average"
        if selection is None:
            return "; quadratic work is timed before it starts" if is_average else ""
        if not is_average and len(selection.columns) < cost.WIDE_COLUMNS:
            return ""
        points = read_points(selection)
        if len(points.values) < QUICK_POINTS:
            return ""
        seconds = cost.expected_seconds(self.embed(points), self.method) or 0
        forecast = f", in quadratic time: about {seconds:,.0f} s on this machine"
        return forecast if seconds >= 1 else ""

    def check(self, points: Points, out: Location) -> None:
        count, width = points.values.shape
        if (self.cut.n_clusters or 0) > count:
            raise InputError(f"{count:,} rows cannot make {self.cut.n_clusters:,} clusters.")
        cost.require_room(count, width, self.method, on_ray=self.use_ray != "never")

    def process(self, points: Points, run: Run, executor: Executor) -> Result:
        stored = run.folder / TREE
        if stored.exists():
            logger.info("The tree is already in %s.", run.folder)
            tree = checked_tree(read_array(stored))
        else:
            tree, work = executor.link(self.embed(points), self.method)
            if work:
                run.update(distances_by_worker=work)
            # Ray's memory is freed for the summaries.
            executor.close()
            write_array(stored, tree)
        groups = find_groups(tree, self.cut)
        metrics = store_results(run, points, tree, groups)
        if self.cut.automatic:
            advice = "" if groups.automatic.clear else " Choose with --clusters or --height."
            logger.info("%s%s", groups.automatic.verdict, advice)
        elif self.cut.n_clusters:
            tiny = np.count_nonzero(np.bincount(groups.labels) < groups.automatic.least_group)
            if 2 * tiny >= self.cut.n_clusters and self.method != "ward":
                logger.warning(
                    "%d of the clusters are only a few stray points. "
                    "The automatic cut and method ward are less swayed by strays.",
                    tiny,
                )
        del metrics["verdict"]
        return self.conclude(run, {"method": self.method, "metric": self.metric, **metrics})
