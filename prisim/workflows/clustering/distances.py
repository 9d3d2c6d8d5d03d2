"""The job that writes the full matrix of pairwise distances."""

import time
from functools import partial
from typing import Literal

from pydantic import Field

from prisim.clustering.choices import METRIC_NAMES
from prisim.clustering.tiles import Tiling, write_tile
from prisim.errors import InputError, logger
from prisim.pulses.points import Points, read_points
from prisim.runs.run import Run
from prisim.simulation.shards import require_room
from prisim.storage.location import Location
from prisim.workflows.clustering.points_job import PointsJob
from prisim.workflows.executor import Executor
from prisim.workflows.job import Result

TILES = "tiles"
MAX_TILES = 10**6


class DistancesJob(PointsJob):
    """Writes the whole distance matrix in tiles, for other tools."""

    kind: Literal["distances"] = "distances"
    tile_rows: int = Field(default=4096, ge=1, le=16384)
    """A tile has this many rows and as many columns."""
    dtype: Literal["float64", "float32"] = "float64"
    max_gb: float = Field(default=100, gt=0)
    """A larger matrix is refused. S3 reports no free space, so there this is the only check."""

    def plan(self) -> list[str]:
        step = f"Write every {METRIC_NAMES[self.metric]} distance as {self.dtype}"
        if self.file_selection:
            tiling = self._tiling(read_points(self.file_selection))
            step += f": {tiling.size() / 1e9:,.3g} GB in {tiling.side**2:,} tile(s)"
        return [self.source_step(), step]

    def _tiling(self, points: Points) -> Tiling:
        tiling = Tiling(len(points.values), self.tile_rows, self.dtype)
        if tiling.size() > self.max_gb * 1e9:
            raise InputError(
                f"The matrix of {tiling.rows:,} points takes {tiling.size() / 1e9:,.1f} GB, and "
                f"max_gb is {self.max_gb:g}. Raise max_gb, or use a clustering job, which needs "
                "no matrix."
            )
        if tiling.side**2 > MAX_TILES:
            raise InputError(
                f"{tiling.rows:,} points make {tiling.side**2:,} tiles; the limit is "
                f"{MAX_TILES:,}. Raise tile_rows."
            )
        return tiling

    def check(self, points: Points, out: Location) -> None:
        tiling = self._tiling(points)
        require_room(out, sum(map(tiling.size, tiling.missing(out / TILES))))

    def process(self, points: Points, run: Run, executor: Executor) -> Result:
        tiling, folder = self._tiling(points), run.folder / TILES
        if missing := tiling.missing(folder):
            write = partial(write_tile, self.embed(points), tiling, folder)
            # The storage sets the pace, so the first tile is the best measure of the rest.
            first, *rest = missing
            started = time.monotonic()
            write(first)
            remaining = sum(map(tiling.size, rest))
            seconds = (time.monotonic() - started) * remaining / tiling.size(first)
            if rest:
                logger.info(
                    "%.3g GB to go: about %s s with one worker.", remaining / 1e9, f"{seconds:,.0f}"
                )
            executor.map(write, rest, "Writing tiles", seconds)
        folder.remove_abandoned_files()
        source = {"n_points": tiling.rows, "columns": points.selection.columns}
        sizes = {"tile_rows": self.tile_rows, "tiles": tiling.side**2, "bytes": tiling.size()}
        return run.conclude(source | {"metric": self.metric} | sizes)
