import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import prisim
from prisim.api.identification import enroll, identify
from prisim.errors import InputError
from prisim.workflows.catalogue import read_job
from prisim.workflows.history import redraw_report

JOB = Path(__file__).parents[2] / "jobs/identification.yaml"
SMALL = ["data.scenario.copies=5", "data.scenario.recordings=15", "strangers=4", "name=<script>"]


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    folder = tmp_path_factory.mktemp("identification")
    read_job(JOB, SMALL).run(str(folder))
    return folder


def test_the_papers_experiment(out):
    metrics = json.loads((out / "metrics.json").read_text())
    cic = {name: score["correct"] for name, score in metrics["cic"].items()}
    assert cic["means"] < cic["means_lambda"] <= cic["full"] == 25
    assert metrics["identified"]["correct"] >= 24 and metrics["strangers_unknown"]["correct"] >= 17
    lambdas = pl.read_csv(out / "lambda.csv")
    assert lambdas["n_clusters"].to_list() == [34] * 9
    np.testing.assert_allclose(lambdas["lambda"], [19.9, 0.101, 20.1] * 3, rtol=0.03)
    similarity = np.array(metrics["similarity"])
    np.testing.assert_allclose(similarity, similarity.T)
    assert ((similarity > 0.5) == np.eye(5)).all()
    assert 0.05 < len(pl.read_csv(out / "outliers.csv")) / 3000 < 0.12
    assert len(list(out.glob("figures/dendrogram-*.svg"))) == 9
    page = (out / "report.html").read_text()
    assert "The recordings are simulated." in page and "<script>" not in page


def test_its_answers_are_those_of_enroll_and_identify(out, tmp_path):
    scenario = {"name": "fleet", "copies": 5, "recordings": 15}
    pulses = pl.DataFrame(prisim.simulate(scenario, scenes=1, seed=0))
    held_out = pl.col("recording_id") % 15 >= 10
    for copy in range(5):
        enroll(pulses.filter(~held_out), str(copy + 1), tmp_path, emitter=copy)
    found = identify(pulses.filter(held_out), tmp_path)
    expected = pl.read_csv(out / "answers.csv").filter("enrolled")
    assert [each["name"] for each in found] == [str(a or "unknown") for a in expected["answer"]]
    np.testing.assert_allclose([each["distance"] for each in found], expected["distance"])


def test_one_copy_of_one_level_and_no_strangers_can_be_drawn_again(tmp_path):
    settings = ["data.scenario={name: fleet, copies: 1, recordings: 2, levels_us: [500]}"]
    result = read_job(JOB, [*settings, "strangers=0"]).run(str(tmp_path))
    assert (result["identified"], result["strangers_unknown"]) == (1, None)
    page = (tmp_path / "report.html").read_text()
    (tmp_path / "report.html").unlink()
    redraw_report(str(tmp_path))
    assert (tmp_path / "report.html").read_text().count("<img") == page.count("<img") == 6


@pytest.mark.parametrize(
    ("setting", "message"),
    [("data.scenario=mixture", "kind fleet"), ("enrolled_share=0.999", "one to identify")],
)
def test_a_bad_spec_is_refused(setting, message):
    with pytest.raises(InputError, match=message):
        read_job(JOB, [setting])
