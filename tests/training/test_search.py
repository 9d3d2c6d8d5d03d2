import numpy as np
import pytest
from scipy import stats

from prisim.classifiers.cnn.network import Cnn
from prisim.errors import InputError
from prisim.training.search import Search


def test_a_grid_has_every_combination():
    search = Search(space={"dropout": [0.1, 0.2], "filters": [[4], [8, 4], [8, 8]]})
    found = [
        (each.dropout, each.filters, each.hidden) for each in search.classifiers(Cnn(hidden=9))
    ]
    assert found == [(p, f, 9) for p in (0.1, 0.2) for f in ((4,), (8, 4), (8, 8))]


def test_a_random_search_follows_its_ranges_and_its_seed():
    space = {"learning_rate": {"log_uniform": [1e-4, 1e-1]}, "filters.0": {"uniform": [2, 5]}}
    search = Search(space=space, method="random", trials=300)
    networks = search.classifiers(Cnn())
    rates = np.log10([each.learning_rate for each in networks])
    assert stats.kstest(rates, stats.uniform(-4, 3).cdf).pvalue > 1e-4
    assert {each.filters[0] for each in networks} == {2, 3, 4, 5}
    assert Search.parse(search.plain(), "stored").classifiers(Cnn()) == networks
    assert search.model_copy(update={"seed": 1}).classifiers(Cnn()) != networks


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"space": {"dropuot": [0.1]}}, "did you mean 'dropout'"),
        ({"space": {"dropout": [0.1, 1.5]}}, "dropout: Input should be less than 1"),
        ({"space": {"dropout": 0.1}}, "give a list of values"),
        ({"space": {"dropout": {"uniform": [0, 0.5]}}}, "method: random"),
        ({"space": {"dropout": [0.1]}, "method": "random"}, "trials"),
        ({"space": {"seed": list(range(40)), "hidden": list(range(1, 40))}}, "over 1000"),
    ],
)
def test_a_bad_search_is_refused_before_any_trial(fields, message):
    with pytest.raises(InputError, match=message):
        Search.parse(fields, "search").classifiers(Cnn())
