import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics

from prisim.evaluation.agreement import adjusted_mutual_information, agreement


@given(st.lists(st.tuples(st.integers(-1, 4), st.integers(-1, 4)), min_size=1, max_size=60))
def test_scores_equal_scikit_learns(rows):
    pairs, counts = np.unique(rows, axis=0, return_counts=True)
    truth, found = np.transpose(rows)
    assert agreement(*pairs.T, counts) == pytest.approx(
        {
            "adjusted_rand": metrics.adjusted_rand_score(truth, found),
            "v_measure": metrics.v_measure_score(truth, found),
            "homogeneity": metrics.homogeneity_score(truth, found),
            "completeness": metrics.completeness_score(truth, found),
        },
        abs=1e-9,
    )
    assert adjusted_mutual_information(*pairs.T, counts) == pytest.approx(
        metrics.adjusted_mutual_info_score(truth, found), abs=1e-9
    )


def test_adjusted_mutual_information_of_large_clusters_equals_scikit_learns():
    truth, found = np.random.default_rng(0).geometric(0.3, (2, 20_000))
    found[:3000] = truth[:3000]
    pairs, counts = np.unique([truth, found], axis=1, return_counts=True)
    assert adjusted_mutual_information(*pairs, counts) == pytest.approx(
        metrics.adjusted_mutual_info_score(truth, found), abs=1e-9
    )
