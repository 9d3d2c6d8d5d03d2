import base64
import csv
import html
import json
import re
from xml.etree import ElementTree

import numpy as np
import polars as pl
import pytest
from scipy.cluster import hierarchy
from sklearn.metrics import adjusted_rand_score

from prisim.errors import InputError
from prisim.workflows.catalogue import parse_job, read_job
from prisim.workflows.clustering import clustering
from prisim.workflows.history import redraw_report

SCENES = {"scenario": {"kind": "mixture", "duration_s": 0.1}, "scenes": 2}


def job(data, **fields):
    data = data if isinstance(data, dict) else str(data)
    return parse_job({"kind": "clustering", "data": data, **fields}, "test")


@pytest.fixture
def pulses(tmp_path):
    """Three emitters of 100, 60 and 40 pulses, shuffled, and then one outlier."""
    rng = np.random.default_rng(0)
    emitter = np.r_[rng.permutation([0] * 100 + [1] * 60 + [2] * 40), 9]
    frame = pl.DataFrame(
        {
            "toa_us": np.arange(201.0),
            "rf_mhz": 9000 + 100 * emitter + rng.random(201),
            "pw_us": 1 + emitter % 2 + 0.01 * rng.random(201),
            "emitter": emitter,
        }
    )
    frame.write_csv(tmp_path / "pulses.csv")
    return frame


def test_a_run_holds_the_tree_the_labels_and_the_groups(tmp_path, pulses):
    out = tmp_path / "out"
    result = job(tmp_path / "pulses.csv").run(str(out))
    expected = hierarchy.linkage(pulses["rf_mhz", "pw_us"].to_numpy(), "single", "seuclidean")
    np.testing.assert_allclose(np.load(out / "tree.npy"), expected, rtol=1e-6)
    assert (result["n_clusters"], result["n_outliers"], result["clear_gap"]) == (3, 1, True)
    assert result["lambda"] == pytest.approx(expected[-3, 2])
    assert result["adjusted_rand"] == 1

    labels = pulses["emitter"].replace(9, -1).to_list()
    assert pl.read_parquet(out / "labels.parquet")["cluster"].to_list() == labels
    assert pl.read_csv(out / "labels.csv").rows() == list(enumerate(labels))
    groups = pl.read_csv(out / "groups.csv")
    assert groups["cluster", "rows", "main_label"].rows() == [
        (0, 100, 0),
        (1, 60, 1),
        (2, 40, 2),
        (-1, 1, 9),
    ]
    rf_mhz = pulses["rf_mhz"].to_numpy()[np.equal(labels, 1)]
    assert groups["mean_rf_mhz", "std_rf_mhz", "min_rf_mhz", "max_rf_mhz"].row(1) == pytest.approx(
        (rf_mhz.mean(), rf_mhz.std(ddof=1), rf_mhz.min(), rf_mhz.max())
    )
    page = (out / "report.html").read_text()
    (out / "report.html").unlink()
    (tmp_path / "pulses.csv").unlink()
    redraw_report(str(out))
    assert "3 groups" in page
    assert re.sub('src="[^"]*"', "", page) == re.sub(
        'src="[^"]*"', "", (out / "report.html").read_text()
    )


@pytest.mark.parametrize(("cut", "count"), [({"n_clusters": 4}, 4), ({"height": 0}, 201)])
def test_a_chosen_cut_has_no_outliers(tmp_path, pulses, cut, count):
    result = job(tmp_path / "pulses.csv", cut=cut, method="ward").run(str(tmp_path / "out"))
    assert (result["n_clusters"], result["n_outliers"]) == (count, 0)
    tree = np.load(tmp_path / "out" / "tree.npy")
    assert hierarchy.fcluster(tree, result["cut_height"], "distance").max() == count


def test_clusters_spent_on_strays_bring_a_warning(tmp_path, caplog):
    points = np.r_[np.linspace(0, 1, 100), np.linspace(3, 4, 100), 50, 90]
    pl.DataFrame({"x": points}).write_csv(tmp_path / "t.csv")
    job(tmp_path / "t.csv", cut={"n_clusters": 3}).run(str(tmp_path / "out"))
    assert "2 of the clusters are only a few stray points" in caplog.text


def test_a_run_resumes_from_its_tree_unless_the_data_changed(tmp_path, pulses, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    file, out = tmp_path / "pulses.csv", str(tmp_path / "out")
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(clustering, "store_results", interrupt)
        job(file).run(out)
    monkeypatch.setattr("prisim.clustering.linkage.linkage", interrupt)
    assert job(file).run(out)["n_clusters"] == 3

    default_folder = job(file).folder(None)
    pulses.head(100).write_csv(file)
    with pytest.raises(InputError, match=r"pulses\.csv changed"):
        job(file).run(out)
    assert json.loads((tmp_path / "out" / "run.json").read_text())["status"] == "done"
    assert job(file).folder(None) != default_folder


def test_bad_input_leaves_no_folder(tmp_path, pulses):
    with pytest.raises(InputError, match="201 rows cannot make 202 clusters"):
        job(tmp_path / "pulses.csv", cut={"n_clusters": 202}).run(str(tmp_path / "out"))
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"method": "wards"}, "Did you mean 'ward'"),
        ({"metric": "cosine"}, "Unknown metric"),
        ({"cut": {"n_clusters": 2, "height": 1}}, "not both"),
        ({"data": {"scenario": "paper", "per_class": 1}}, "such as mixture"),
    ],
)
def test_bad_specs_are_refused(fields, message):
    with pytest.raises(InputError, match=message):
        job(**{"data": "t.csv"} | fields)


def test_users_text_stays_text(tmp_path):
    names, labels = ["$a_{ b$ <script>\x1b", "^=1+1$"], ["=1+1", "<script>", "-1", "@A1"]
    group = np.arange(40) % 4
    columns = {name: group + np.linspace(0, 0.01, 40) for name in names}
    pl.DataFrame(columns | {"label": [labels[i] for i in group]}).write_csv(tmp_path / "<b>.csv")
    job(tmp_path / "<b>.csv", name="<i>").run(str(tmp_path / "out"))

    page = (tmp_path / "out" / "report.html").read_text()
    assert not re.search("<script|<b>|<i>", page)
    assert html.escape(names[0]) in page
    pictures = [base64.b64decode(text) for text in re.findall('base64,([^"]*)"', page)]
    assert [ElementTree.fromstring(picture).tag[-3:] for picture in pictures] == ["svg"] * 3
    with open(tmp_path / "out" / "groups.csv", newline="") as file:
        rows = list(csv.DictReader(file))
    assert [row["main_label"] for row in rows] == ["'=1+1", "<script>", "-1", "'@A1"]
    assert all(heading[0].isalpha() for heading in rows[0])


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("values", "count"),
    [
        ([7] * 1200, 1),
        ([0, 1], 1),
        (np.arange(65537), 1),
        (2.0 ** np.arange(400), 1),
        ([0, 1e200, 30e200], 2),
        ([0, 1e-200, 30e-200], 2),
        ([100, 200, 450] * 100, 3),
    ],
    ids=["identical", "two", "even", "geometric", "huge", "tiny", "exact levels"],
)
def test_awkward_trees_are_drawn(tmp_path, values, count):
    pl.DataFrame({"x": np.array(values, float)}).write_parquet(tmp_path / "t.parquet")
    result = job(tmp_path / "t.parquet", metric="euclidean").run(str(tmp_path / "out"))
    assert result["n_clusters"] == count
    assert (tmp_path / "out" / "report.html").read_text().count("<img") == 3


def test_ray_gives_the_tree_of_one_process_and_scenes_are_scored_apart(tmp_path, ray_session):
    results = {
        use: job(SCENES, use_ray=use, resources={"workers": 1}).run(str(tmp_path / use))
        for use in ("never", "always")
    }
    assert np.array_equal(*(np.load(tmp_path / use / "tree.npy") for use in results))
    records = {use: json.loads((tmp_path / use / "run.json").read_text()) for use in results}
    assert "distances_by_worker" not in records["never"]
    assert records["always"]["distances_by_worker"][0] > 0

    scenes = pl.read_parquet(tmp_path / "never" / "data" / "*.parquet")
    truth = np.where(scenes["emitter"] < 0, -1, 1000 * scenes["scene_id"] + scenes["emitter"])
    found = pl.read_parquet(tmp_path / "never" / "labels.parquet")["cluster"]
    assert results["never"]["adjusted_rand"] == pytest.approx(adjusted_rand_score(truth, found))


def test_the_plan_gives_the_time_of_quadratic_work(tmp_path, monkeypatch):
    points = np.random.default_rng(0).random((20_000, 2))
    pl.DataFrame(points, ["x", "y"]).write_parquet(tmp_path / "t.parquet")
    monkeypatch.setattr(clustering.cost, "expected_seconds", lambda *_: 90)
    assert "about 90 s" in job(tmp_path / "t.parquet", method="average").plan()[1]
    assert "about" not in job(tmp_path / "t.parquet").plan()[1]


def test_the_example_job_runs(tmp_path):
    example = read_job("jobs/clustering.yaml", ["data.scenario.duration_s=1"])
    assert example.run(str(tmp_path))["homogeneity"] > 0.95


@pytest.mark.parametrize(("name", "turn"), [("aoa_deg", 360), ("DOA", 2 * np.pi)])
def test_a_group_at_north_is_one_and_amplitude_hides_none(tmp_path, name, turn):
    rng, group = np.random.default_rng(0), np.arange(3600) % 18
    columns = {
        "rf_mhz": 9000 + 200 * (group // 6) + rng.normal(0, 1, 3600),
        name: (60 * group + rng.normal(0, 0.7, 3600)) % 360 * turn / 360,
        "amplitude_db": rng.normal(-60, 8, 3600),
        "emitter": group,
    }
    pl.DataFrame(columns).write_csv(tmp_path / "t.csv")
    result = job(tmp_path / "t.csv").run(str(tmp_path / "out"))
    assert (result["n_clusters"], result["clear_gap"], result["circular"]) == (18, True, [name])
    assert result["adjusted_rand"] == 1
    assert pl.read_csv(tmp_path / "out/groups.csv")[f"std_{name}"].max() < turn / 360
