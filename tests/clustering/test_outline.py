import numpy as np
import pytest
from scipy.cluster.hierarchy import linkage

from prisim.clustering.choices import CutSpec
from prisim.clustering.cuts.groups import OUTLIER, find_groups
from prisim.clustering.cuts.outline import MAX_JOINS, MAX_STRAY_MERGES, outline


def scene(count, strays):
    rng = np.random.default_rng(count)
    blobs = 100 * rng.integers(5, size=(count, 1)) + rng.random((count, 2))
    return np.r_[blobs, rng.uniform(-1000, 1000, (strays, 2))]


def test_a_small_tree_is_whole():
    tree = linkage(scene(40, 0))
    shown = outline(tree, find_groups(tree, CutSpec()))
    assert shown.leaf_sizes == [1] * 40
    sizes = list(shown.leaf_sizes)
    for left, right, _ in shown.links:
        sizes.append(sizes[left] + sizes[right])
    assert sizes[40:] == tree[:, 3].tolist()
    assert [height for *_, height in shown.links] == tree[:, 2].tolist()


@pytest.mark.parametrize("strays", [0, 3, 100])
@pytest.mark.parametrize("method", ["single", "ward"])
@pytest.mark.parametrize("cut", [{}, {"n_clusters": 1}, {"n_clusters": 20}, {"height": 0}])
def test_a_large_tree_shrinks_to_a_tree(strays, method, cut):
    tree = linkage(scene(2500, strays), method)
    groups = find_groups(tree, CutSpec(**cut))
    shown = outline(tree, groups)
    assert len(shown.links) <= MAX_JOINS + MAX_STRAY_MERGES
    children = sorted(node for link in shown.links for node in link[:2])
    assert children == list(range(2 * len(shown.links)))
    for (*_, height), group in zip(shown.links, shown.link_groups, strict=True):
        assert group == OUTLIER or height <= groups.height


def test_strays_do_not_crowd_out_the_groups():
    tree = linkage(scene(4000, 190))
    groups = find_groups(tree, CutSpec())
    assert groups.n_clusters == 5
    assert set(outline(tree, groups).link_groups) == {OUTLIER, *range(5)}
