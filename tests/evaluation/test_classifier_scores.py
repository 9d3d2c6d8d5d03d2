import numpy as np
import polars as pl
import pytest
from hypothesis import given, strategies as st
from sklearn.metrics import confusion_matrix

from prisim.classifiers.baselines.ifnn import Ifnn
from prisim.classifiers.baselines.sdt import Sdt
from prisim.evaluation.classifier_scores import measure
from prisim.evaluation.statistics import accuracy, mcnemar
from prisim.simulation.catalogue import MODULATIONS

SEVEN = {name: (name,) for name in MODULATIONS}


def answers(key, truth, predicted, split="test"):
    rng = np.random.default_rng(0)
    return pl.DataFrame(
        {
            "classifier": key,
            "split": split,
            "sequence_id": range(len(truth)),
            "modulation": truth,
            "predicted": predicted,
            "confidence": rng.uniform(0.2, 1, len(truth)),
            "missing_rate": rng.uniform(0, 0.3, len(truth)),
            "spurious_rate": rng.uniform(0, 0.3, len(truth)),
        }
    )


@given(st.integers(1, 10**5), st.floats(0, 1))
def test_the_interval_is_wilsons(count, share):
    found = accuracy(round(share * count), count)
    p, z = found["accuracy"], 1.959963984540054
    half = z * np.sqrt(p * (1 - p) / count + z**2 / (4 * count**2))
    expected = (p + z**2 / (2 * count) + np.array([-half, half])) / (1 + z**2 / count)
    assert [found["low"], found["high"]] == pytest.approx(expected, abs=1e-9)


def test_mcnemar_counts_only_disagreements():
    first, second = np.array([[1] * 9 + [0] + [1] * 50, [0] * 9 + [1] + [1] * 50], dtype=bool)
    assert mcnemar(first, second)["p_value"] == pytest.approx(2 * (1 + 10) / 2**10)
    assert mcnemar(first, first)["p_value"] == 1


def test_scores_agree_with_scikit_learn():
    truth, predicted = np.random.default_rng(1).choice(list(SEVEN), (2, 3000))
    test = answers("a", truth, predicted)
    predictions = pl.concat([test, answers("a", truth[:9], truth[:9], "band-0-5")])
    scores = measure(predictions, {"a": SEVEN}, bands=[(0, 0.05)])["classifiers"]["a"]
    assert (
        scores["test"]["confusion"]
        == confusion_matrix(truth, predicted, labels=list(SEVEN)).tolist()
    )
    assert scores["test"]["accuracy"] == np.mean(truth == predicted)
    assert [(band["correct"], band["count"]) for band in scores["bands"]] == [(9, 9)]
    assert len(scores["noise_map"]) == 36
    for cell in scores["noise_map"]:
        inside = test.filter(
            pl.col(r).is_between(*cell[r]) for r in ("missing_rate", "spurious_rate")
        )
        assert cell["count"] == len(inside)
        assert cell["correct"] == (inside["modulation"] == inside["predicted"]).sum()


def test_pairs_are_compared_on_the_classes_that_they_share():
    truth = ["SLU", "SLD", "JIT", "DS", "CST"]
    predictions = pl.concat(
        [
            answers("cnn", truth, ["SLD", "SLD", "CST", "DS", "CST"]),
            answers("ifnn", truth[:4], ["SL", "WOB", "JIT", "DS"]),
            answers("sdt", truth[:4], truth[:4]),
        ]
    )
    metrics = measure(predictions, {"cnn": SEVEN, "ifnn": Ifnn.own_classes, "sdt": Sdt.own_classes})
    with_ifnn, with_sdt, _ = metrics["paired_tests"]
    # SLD for SLU is right where the slides merge; CST for JIT is outside the shared classes.
    assert with_ifnn["classes"] == ["DS", "JIT", "SLD+SLU", "WOB"]
    assert (with_ifnn["count"], with_ifnn["first_accuracy"], with_ifnn["only_first_right"]) == (
        4,
        0.75,
        1,
    )
    assert (with_sdt["first_accuracy"], with_sdt["only_second_right"]) == (0.5, 2)
    assert metrics["classifiers"]["ifnn"]["test"]["accuracy"] == 0.75
