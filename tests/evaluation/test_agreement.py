import numpy as np
import polars as pl
import pytest
from hypothesis import given, strategies as st
from sklearn import metrics

from prisim.evaluation.agreement import count_pairs, score_agreement


def assert_equal_to_scikit_learns(truth, found):
    assert score_agreement(count_pairs(pl.Series(truth), found)) == pytest.approx(
        {
            "adjusted_rand": metrics.adjusted_rand_score(truth, found),
            "adjusted_mutual_information": metrics.adjusted_mutual_info_score(truth, found),
            "v_measure": metrics.v_measure_score(truth, found),
            "homogeneity": metrics.homogeneity_score(truth, found),
            "completeness": metrics.completeness_score(truth, found),
        },
        abs=1e-9,
    )


@given(st.lists(st.tuples(st.integers(-1, 4), st.integers(-1, 4)), min_size=1, max_size=60))
def test_scores_equal_scikit_learns(rows):
    assert_equal_to_scikit_learns(*np.transpose(rows))


def test_scores_of_large_clusters_equal_scikit_learns():
    truth, found = np.random.default_rng(0).geometric(0.3, (2, 20_000))
    found[:3000] = truth[:3000]
    assert_equal_to_scikit_learns(truth, found)


def test_blank_labels_are_not_scored_and_others_count_within_their_scene():
    labels, scenes = pl.Series([0, 0, -1, -1, None]), pl.Series(list("ababa"))
    assert count_pairs(labels, np.array([0, 1, -1, -1, 0]), scenes).rows() == [
        ("-1", -1, 2),
        ("0 in scene a", 0, 1),
        ("0 in scene b", 1, 1),
    ]
