import numpy as np
import pytest
from scipy.cluster import hierarchy

import prisim
from prisim.errors import InputError

TIED = hierarchy.linkage([[0], [1], [2], [3]], "single")


def same_partition(a, b):
    return len(set(zip(a, b, strict=True))) == len(set(a)) == len(set(b))


@pytest.mark.parametrize("method", ["single", "complete", "average", "ward"])
@pytest.mark.parametrize("seed", range(4))
def test_cuts_equal_scipys(method, seed):
    rng = np.random.default_rng(seed)
    tree = hierarchy.linkage(rng.random((rng.integers(2, 60), 2)), method)
    for count in range(1, len(tree) + 2):
        expected = hierarchy.cut_tree(tree, count).ravel()
        assert prisim.cut(tree, n_clusters=count).tolist() == expected.tolist()
    for height in (0, *tree[:, 2], *rng.random(5), np.inf):
        expected = hierarchy.fcluster(tree, height, "distance")
        assert same_partition(prisim.cut(tree, height=height), expected)


@pytest.mark.parametrize("count", [1, 2, 3, np.int64(4)])
def test_ties_do_not_change_the_number_of_clusters(count):
    assert set(prisim.cut(TIED, n_clusters=count)) == set(range(count))


def test_merges_at_the_height_are_kept():
    assert prisim.cut(TIED.tolist(), height=1).tolist() == [0, 0, 0, 0]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"n_clusters": 0}, "from 1 to 4"),
        ({"n_clusters": 5}, "from 1 to 4"),
        ({"n_clusters": 2.5}, "whole number"),
        ({"height": -1}, "0 or more"),
        ({"height": np.nan}, "0 or more"),
        ({"height": "1"}, "must be a number"),
        ({"height": 1, "n_clusters": 2}, "not both"),
    ],
)
def test_impossible_cuts_are_refused(arguments, message):
    with pytest.raises(InputError, match=message):
        prisim.cut(TIED, **arguments)


@pytest.mark.parametrize(
    ("column", "value"),
    [(0, 5), (0, -1), (0, 0), (0, 2.5), (1, np.nan), (2, 0.5), (2, np.nan), (3, 9)],
)
def test_a_damaged_tree_is_refused_by_row(column, value):
    tree = TIED.copy()
    tree[1, column] = value
    with pytest.raises(InputError, match="Row 1 of the tree"):
        prisim.cut(tree, n_clusters=2)


@pytest.mark.parametrize("tree", [[], np.zeros((0, 4)), np.zeros((3, 3)), "tree", None])
def test_what_is_no_tree_is_refused(tree):
    with pytest.raises(InputError, match="matrix"):
        prisim.cut(tree)


def test_the_automatic_cut_warns_of_outliers_and_of_guesses(caplog):
    rng = np.random.default_rng(0)
    points = np.r_[rng.random(50), 10 + rng.random(50), 500][:, None]
    assert prisim.cut(hierarchy.linkage(points)).tolist() == [0] * 50 + [1] * 50 + [2]
    assert "1 outlier" in caplog.text
    assert "no clear gap" not in caplog.text
    prisim.cut(hierarchy.linkage(rng.random((200, 2)), "ward"))
    assert "no clear gap" in caplog.text
