"""A cell: the points of one region of space, and all the distance work that touches them."""

from typing import NamedTuple

import numpy as np

from prisim.clustering.engine.duplicates import collapse_duplicates
from prisim.clustering.engine.edges import Edges, edges_between, join_edges, sort_edges
from prisim.clustering.engine.kdtree import empty_columns
from prisim.clustering.engine.lanes import WIDTH
from prisim.clustering.engine.single import border, boruvka, searches
from prisim.clustering.engine.single.searches import Queries
from prisim.clustering.engine.team import steps

# A round costs a pass over the cell, so the cell stops when one joins less than this share.
_WORTHWHILE_SHARE = 0.4


class Probes(NamedTuple):
    """Points sent to other cells in search of a shorter exit for their components."""

    columns: np.ndarray  # (d, m)
    labels: np.ndarray  # (m,) int32
    rows: np.ndarray  # (m,) int32


class Cell:
    """A member of a `Team`. Methods are in the order of their first use."""

    def __init__(self, region: np.ndarray) -> None:
        self.evaluations = 0
        self._region, self._width = region, region.shape[1]
        self._arrivals: list[tuple[np.ndarray, np.ndarray]] = []
        self._probes = np.empty(0, np.int32)

    def receive(self, *parts: tuple[np.ndarray, np.ndarray]) -> None:
        """Take in more (points, rows)."""
        self._arrivals += parts

    def join_inside(self) -> tuple[int, int]:
        """Find edges that no point beyond the walls can displace: (components left, edges)."""
        found = [self._index_points()]
        count = len(self._tree.ids)
        self._labels = searches.separate_labels(self._tree)
        self._clearances = np.empty(count)
        border.measure_walls(self._tree, self._region, self._clearances)
        clearances = self._clearances
        while count > 1:
            exits = self._known_exits(count)
            # A search can only shorten an exit, so these stay clear of the walls.
            safe = exits["square"] < clearances
            self._finish_exits(exits, safe)
            renamed, edges = boruvka.contract(exits, safe)
            found.append(edges)
            boruvka.rename(self._labels.points, renamed)
            count -= len(edges.ends)
            merged_clearances = np.full(count, np.inf)
            boruvka.least_by_label(renamed, clearances, merged_clearances)
            clearances = merged_clearances
            if len(edges.ends) < _WORTHWHILE_SHARE * len(exits):
                break
        self._edges = sort_edges(join_edges(found))
        return count, len(self._edges.ends)

    def _index_points(self) -> Edges:
        """Build the tree and the neighbour lists. Returns the edges between duplicates."""
        rows = np.concatenate([rows for _, rows in self._arrivals])
        columns = empty_columns(len(rows), self._width)
        np.concatenate([part.T for part, _ in self._arrivals], axis=1, out=columns[:, : len(rows)])
        self._arrivals.clear()
        self._tree, _, edges = collapse_duplicates(columns, rows)
        count = len(self._tree.ids)
        self._stack = self._tree.new_stack()
        neighbours, horizons, self.evaluations = searches.list_neighbours(self._tree)
        nearest = np.full(count, boruvka.LISTED, np.int32)
        self._outlook = boruvka.Outlook(neighbours, horizons, nearest, np.zeros(count))
        return edges

    def _known_exits(self, components: int) -> np.ndarray:
        exits = boruvka.no_exits(components)
        self.evaluations += boruvka.offer_known_exits(
            self._tree, self._labels, self._outlook, exits
        )
        return exits

    def _finish_exits(self, exits: np.ndarray, wanted: np.ndarray) -> None:
        scratch = self._empty_queries(WIDTH), np.empty(WIDTH, np.int32), self._stack
        searches.label_nodes(self._tree, self._labels)
        for span in steps(len(self._tree.ids), self._width):
            self.evaluations += boruvka.search_for_exits(
                self._tree, self._labels, self._outlook, exits, wanted, span, scratch
            )

    def _empty_queries(self, count: int) -> Queries:
        columns = empty_columns(count, self._width)
        padded = columns.shape[1]
        return Queries(columns, np.zeros(padded), np.zeros(padded), np.empty(count, np.int32))

    def shortest_exits(self, renamed: np.ndarray, components: int) -> np.ndarray:
        """Adopt new labels, shared by all cells; return the shortest exits within this cell."""
        boruvka.rename(self._labels.points, renamed)
        exits = self._known_exits(components)
        self._finish_exits(exits, np.ones(components, bool))
        return exits[exits["target"] >= 0]

    def send_probes(self, bounds: np.ndarray, stride: int, answers: np.ndarray | None) -> Probes:
        """Points that may have an exit beyond the walls within their component's squared bound.

        `answers` are the clearances found for the previous probes of this round, if any.
        """
        labels = self._labels.points
        if answers is not None:
            border.learn_clearances(
                self._tree, labels, self._clearances, bounds, self._probes, answers
            )
        probes = np.empty(len(labels), np.int32)
        count = border.choose_probes(labels, self._clearances, bounds, stride, probes)
        self._probes = probes = probes[:count]
        return Probes(self._tree.columns[:, probes], labels[probes], self._tree.ids[probes])

    def answer_probes(self, probes: Probes, limits: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each probe's clearance from this cell, and the exits found within the squared limits."""
        count = len(limits)
        queries = self._empty_queries(count)
        queries.columns[:, :count] = probes.columns
        queries.labels[:count], queries.squares[:count] = probes.labels, limits
        for span in steps(count, self._width):
            self.evaluations += searches.find_outsiders(
                self._tree, self._labels, queries, span, self._stack
            )
        hits = np.flatnonzero(queries.found >= 0)
        found = queries.found[hits]
        exits = np.empty(len(hits), boruvka.EXIT)
        exits["square"], exits["ends"] = edges_between(
            queries.squares[hits], probes.rows[hits], self._tree.ids[found]
        )
        exits["source"], exits["target"] = probes.labels[hits], self._labels.points[found]
        return queries.squares[:count], exits

    def inner_edges(self, start: int, stop: int) -> Edges:
        """A slice of the edges that `join_inside` found, which are sorted."""
        return self._edges.between(start, stop)
