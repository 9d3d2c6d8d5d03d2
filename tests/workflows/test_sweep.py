import pytest

from prisim.classifiers.model import read_card, weights_checksum
from prisim.errors import JobError
from prisim.runs.run import Run
from prisim.runs.series import Series, Tally
from prisim.storage.location import Location
from prisim.workflows.catalogue import parse_job
from tests.integration.services import wait_until

pytestmark = pytest.mark.usefixtures("ray_session")

SPEC = {
    "data": {
        "scenario": {"name": "paper", "length": 128},
        "train_per_class": 150,
        "validation_per_class": 40,
        "test_per_class": 60,
        "bands": [[0, 0.1]],
        "band_per_class": 10,
        "lengths": [],
    },
    "classifier": {"name": "tnn", "length": 128, "epochs": 4},
    "resources": {"workers": 1},
}


def test_two_worker_trials_stop_early_without_hanging_or_leaking(tmp_path):
    import ray

    search = {"space": {"learning_rate": [0.01, 1e-7]}}
    # The workers of one trial take every CPU.
    resources = {
        "train_workers": 2,
        "cpus_per_worker": ray.cluster_resources()["CPU"] / 2,
        "workers": 1,
    }
    spec = SPEC | {"kind": "sweep", "search": search, "resources": resources}
    parse_job(spec, "test").run(str(tmp_path))
    run = Run.open(Location.of(tmp_path))
    metrics = run.metrics.read_json()
    endings = [(trial["ending"], len(trial["curve"])) for trial in metrics["sweep"]["trials"]]
    assert endings == [("completed", 4), ("stopped", 1)]
    assert weights_checksum(run.models / "tnn") == weights_checksum(run.folder / "trials/000")
    assert read_card(run.models / "tnn").hardware.startswith("2 ×")
    assert metrics["classifiers"]["tnn"]["bands"][0]["count"] == 70
    assert b"Each parameter" in bytes(run.report.read())
    wait_until(
        lambda: ray.available_resources().get("CPU") == ray.cluster_resources()["CPU"],
        "free CPUs",
        20,
    )


def test_a_night_keeps_its_champion_and_fails_when_it_regresses(tmp_path):
    series = Series(Location.of(tmp_path))

    def night(date, **changes):
        search = {"space": {"weight_decay": [0, 1e30]}}
        spec = SPEC | {"kind": "nightly", "date": date, "search": search, "keep_nights": 1}
        return parse_job(spec | changes, "test").run(str(tmp_path))

    assert night("2030-01-01")["decision"] == "promoted"
    first = Run.open(series.runs / "2030-01-01").metrics.read_json()
    assert [trial["ending"] for trial in first["sweep"]["trials"]] == ["completed", "diverged"]
    [record] = series.nights()
    series.add(record.model_copy(update={"challenger": Tally(correct=420, count=420)}))

    with pytest.raises(JobError, match="below its record"):
        night("2030-01-02")
    second = series.nights()[-1]
    assert (second.decision, second.regressed, series.champion()) == ("kept", True, "2030-01-01")
    assert Run.open(series.runs / "2030-01-02").metrics.read_json()["test_set"] != first["test_set"]
    assert series.runs.names() == ["2030-01-01", "2030-01-02"]
    assert b"below its record" in bytes(series.page.read())
