"""A Borůvka round: find each component's shortest edge out, then contract those edges."""

from typing import NamedTuple

import numpy as np

from prisim.clustering.engine.edges import Edges, empty_edges, pack_ends, precedes
from prisim.clustering.engine.kdtree import KdTree, square_between
from prisim.clustering.engine.kernel_options import kernel, kernel_part
from prisim.clustering.engine.lanes import WIDTH, lowest_lane
from prisim.clustering.engine.single import searches
from prisim.clustering.engine.single.searches import Labels, Queries

# An edge out of a component: its squared length, its rows, and the component at its far end.
EXIT = np.dtype([("square", "f8"), ("ends", "i8"), ("source", "i4"), ("target", "i4")], align=True)

# What `Outlook.nearest` holds when it is not a position.
LISTED = -1  # the neighbour list may still hold the nearest outsider
UNLISTED = -2  # only a search of the tree can find it

_TINY = float(np.finfo(np.float64).tiny)  # below this, relative precision no longer holds


class Outlook(NamedTuple):
    """What each point knows of its nearest *outsider*: a point of the cell in another component."""

    neighbours: np.ndarray  # (n, searches.NEIGHBOURS) int32
    horizons: np.ndarray  # (n,)
    nearest: np.ndarray  # (n,) int32
    squares: np.ndarray  # (n,): its squared distance, or a lower bound while it is unknown


def no_exits(components: int) -> np.ndarray:
    exits = np.empty(components, EXIT)
    _clear(exits)
    return exits


@kernel
def _clear(exits: np.ndarray) -> None:
    for component in range(len(exits)):
        blank = exits[component]
        blank.square, blank.ends, blank.source, blank.target = np.inf, 0, component, -1


@kernel
def keep_shortest(exits: np.ndarray, offers: np.ndarray) -> None:
    for index in range(len(offers)):
        offer = offers[index]
        held = exits[offer.source]
        if precedes(offer.square, offer.ends, held.square, held.ends):
            exits[offer.source] = offer


@kernel_part
def _offer(tree: KdTree, labels: Labels, outlook: Outlook, point: int, exits: np.ndarray) -> None:
    held, square = exits[labels.points[point]], outlook.squares[point]
    if square <= held.square:
        other = outlook.nearest[point]
        ends = pack_ends(tree.ids[point], tree.ids[other])
        if precedes(square, ends, held.square, held.ends):
            held.square, held.ends, held.target = square, ends, labels.points[other]


@kernel
def offer_known_exits(tree: KdTree, labels: Labels, outlook: Outlook, exits: np.ndarray) -> int:
    """Offer each point's nearest outsider, where no search is needed to know it."""
    evaluations = 0
    for point in range(len(labels.points)):
        label, nearest = labels.points[point], outlook.nearest[point]
        if nearest == UNLISTED or outlook.squares[point] > exits[label].square:
            continue
        if nearest == LISTED or labels.points[nearest] == label:
            evaluations += _consult_list(tree, labels, outlook, point)
            if outlook.nearest[point] == UNLISTED:
                continue
        _offer(tree, labels, outlook, point, exits)
    return evaluations


@kernel_part
def _consult_list(tree: KdTree, labels: Labels, outlook: Outlook, point: int) -> int:
    label, horizon = labels.points[point], outlook.horizons[point]
    outsiders = 0
    for rank in range(searches.NEIGHBOURS):
        outsiders |= (labels.points[np.uint32(outlook.neighbours[point, rank])] != label) << rank
    nearest, least = UNLISTED, horizon
    evaluations = 0
    while outsiders:
        other = outlook.neighbours[point, lowest_lane(outsiders)]
        outsiders &= outsiders - 1
        square = square_between(tree.columns, point, other)
        evaluations += 1
        if square > least * searches.RANKING_SLACK + _TINY:
            break
        if square < least or (
            square == least and nearest >= 0 and tree.ids[other] < tree.ids[nearest]
        ):
            nearest, least = other, square
    outlook.nearest[point] = nearest
    outlook.squares[point] = max(least, outlook.squares[point])
    return evaluations


@kernel
def search_for_exits(
    tree: KdTree,
    labels: Labels,
    outlook: Outlook,
    exits: np.ndarray,
    wanted: np.ndarray,
    span: tuple[int, int],
    scratch: tuple[Queries, np.ndarray, np.ndarray],
) -> int:
    """Finish the `wanted` components' exits: search from each point that could still do better."""
    queries, askers, stack = scratch
    evaluations = count = 0
    for point in range(span[0], span[1]):
        label = labels.points[point]
        limit = exits[label].square
        if (outlook.squares[point] <= limit) & (outlook.nearest[point] == UNLISTED) & wanted[label]:
            for axis in range(len(tree.columns)):
                queries.columns[axis, count] = tree.columns[axis, point]
            queries.labels[count], queries.squares[count], askers[count] = label, limit, point
            count += 1
        if count == WIDTH or point == span[1] - 1:
            evaluations += searches.find_outsiders(
                tree, labels, queries, (np.int64(0), count), stack
            )
            for query in range(count):
                asker = np.int64(askers[query])
                outlook.squares[asker] = queries.squares[query]
                if queries.found[query] >= 0:
                    outlook.nearest[asker] = queries.found[query]
                    _offer(tree, labels, outlook, asker, exits)
            count = 0
    return evaluations


def contract(exits: np.ndarray, accepted: np.ndarray) -> tuple[np.ndarray, Edges]:
    """Join components along the accepted exits: each one's new label, and the edges used."""
    renamed, edges = np.empty(len(exits), np.int32), empty_edges(len(exits))
    used = _contract(exits, accepted, np.arange(len(exits), dtype=np.int32), renamed, edges)
    return renamed, edges.between(0, used)


@kernel
def _contract(
    exits: np.ndarray, accepted: np.ndarray, parents: np.ndarray, renamed: np.ndarray, edges: Edges
) -> int:
    used = roots = 0
    for component in range(len(exits)):
        edge = exits[component]
        # Edges are totally ordered, so the only cycle is two components choosing the same edge.
        if accepted[component] and parents[edge.target] != component:
            parents[component] = edge.target
            edges.lengths[used], edges.ends[used] = edge.square, edge.ends
            used += 1
        else:
            renamed[component] = roots
            roots += 1
    for component in range(len(exits)):
        root = component
        while parents[root] != root:
            parents[root] = parents[parents[root]]
            root = parents[root]
        parents[component], renamed[component] = root, renamed[root]
    return used


@kernel
def rename(labels: np.ndarray, renamed: np.ndarray) -> None:
    for point in range(len(labels)):
        labels[point] = renamed[np.uint32(labels[point])]


@kernel
def least_by_label(labels: np.ndarray, values: np.ndarray, least: np.ndarray) -> None:
    for index in range(len(labels)):
        least[labels[index]] = min(least[labels[index]], values[index])
