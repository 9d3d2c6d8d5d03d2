import pytest

from prisim.runs.series import Night, Series, Tally
from prisim.storage.location import Location


@pytest.fixture
def series(tmp_path):
    return Series(Location.of(tmp_path))


def add(series, name, against, decision, correct=90, **changes):
    tally = Tally(correct=correct, count=100)
    fields = {"conditions": "same", "p_value": None, "regressed": False} | changes
    series.add(
        Night(
            name=name,
            decided=name,
            challenger=tally,
            against=against,
            champion=against and tally,
            decision=decision,
            **fields,
        )
    )
    (series.model(name) / "model.json").write(b"{}")


def test_of_two_overlapping_winners_only_the_first_is_promoted(series):
    add(series, "1", None, "promoted")
    add(series, "3", "1", "promoted")
    add(series, "2", "1", "promoted")
    assert [night.decision for night in series.nights()] == ["promoted", "promoted", "superseded"]
    assert series.champion() == "2"


def test_a_record_leaves_out_regressions_and_other_conditions(series):
    add(series, "1", None, "promoted", correct=91)
    add(series, "2", "1", "kept", correct=89)
    add(series, "3", "1", "kept", correct=10, regressed=True)
    add(series, "4", "1", "kept", correct=50, conditions="harder")
    assert series.record_of("1", "same") == Tally(correct=180, count=200)
    assert series.record_of("1", "new") is None


def test_pruning_spares_the_champion_running_nights_and_the_history(series):
    add(series, "1", None, "promoted")
    add(series, "2", "1", "promoted")
    for name in "345":
        add(series, name, "2", "kept")
    (series.runs / "0-running" / "run.json").write(b"{}")
    series.prune(keep=1)
    assert series.runs.names() == ["0-running", "2", "5"]
    assert len(series.nights()) == 5
