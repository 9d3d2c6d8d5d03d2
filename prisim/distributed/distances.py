"""Tiles of the distance matrix on Ray actors, which write them straight to storage."""

from collections.abc import Sequence

import numpy as np
import ray

from prisim.clustering.tiles import Tile, Tiling, write_tile
from prisim.distributed.actors import map_on_actors
from prisim.distributed.placement import Placement
from prisim.storage.location import Location


def write_tiles_on_ray(
    embedded: np.ndarray,
    tiling: Tiling,
    folder: Location,
    tiles: Sequence[Tile],
    placement: Placement,
) -> None:
    # One copy on each node, which its actors share, and which outlives any of them.
    shared = ray.put(embedded)

    def write(tile: Tile) -> None:
        write_tile(ray.get(shared), tiling, folder, tile)

    map_on_actors(write, tiles, placement, "Writing tiles")
