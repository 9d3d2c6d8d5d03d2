"""The full matrix of pairwise distances, a tile at a time."""

import math
from typing import NamedTuple

import numpy as np
from scipy.spatial.distance import cdist

from prisim.errors import InputError
from prisim.storage.location import Location
from prisim.storage.npy import write_array

Tile = tuple[int, int]
"""Its row and column among the tiles."""


class Tiling(NamedTuple):
    rows: int
    tile_rows: int
    dtype: str

    @property
    def side(self) -> int:
        return -(-self.rows // self.tile_rows)

    def span(self, index: int) -> slice:
        return slice(index * self.tile_rows, min((index + 1) * self.tile_rows, self.rows))

    def size(self, tile: Tile | None = None) -> int:
        """The bytes of one tile, or of them all."""
        lengths = (
            [self.span(i).stop - self.span(i).start for i in tile] if tile else [self.rows] * 2
        )
        return math.prod(lengths) * np.dtype(self.dtype).itemsize

    def missing(self, folder: Location) -> list[Tile]:
        stored = set(folder.names())
        tiles = ((row, column) for row in range(self.side) for column in range(self.side))
        return [tile for tile in tiles if tile_name(tile) not in stored]


def tile_name(tile: Tile) -> str:
    return f"{tile[0]:05d}-{tile[1]:05d}.npy"


def distances(first: np.ndarray, second: np.ndarray, dtype: str) -> np.ndarray:
    """Euclidean distances from differences, since the dot-product formula cancels digits."""
    # A power of two changes no digit, and keeps the squares from overflowing or vanishing.
    _, exponent = math.frexp(max(np.abs(first).max(), np.abs(second).max()))
    scaled = cdist(np.ldexp(first, -exponent), np.ldexp(second, -exponent))
    try:
        with np.errstate(over="raise"):
            return np.ldexp(scaled, exponent, out=scaled).astype(dtype, copy=False)
    except FloatingPointError:
        raise InputError(f"The distances are too large for {dtype}. Rescale the points.") from None


def write_tile(embedded: np.ndarray, tiling: Tiling, folder: Location, tile: Tile) -> None:
    """Writing a tile twice gives the same file."""
    first, second = (embedded[tiling.span(index)] for index in tile)
    write_array(folder / tile_name(tile), distances(first, second, tiling.dtype))
