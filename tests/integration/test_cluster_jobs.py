"""Jobs on two nodes and S3, while parts of the cluster are killed."""

import io
import json
import os
import subprocess
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from pyarrow.fs import FileSelector

import prisim
from prisim.classifiers.model import read_card
from prisim.clustering.angles import embed_with_angles
from prisim.runs.run import RAY_LOG, Run
from prisim.runs.series import Series
from prisim.simulation.recipe import Recipe
from prisim.simulation.shards import write_datasets
from prisim.storage.dataset import Dataset
from prisim.storage.location import Location
from prisim.training.checkpoint import epochs_so_far
from prisim.training.referee import Referee
from tests.documented import write_extensions
from tests.integration.services import kill_all, wait_until

pytestmark = pytest.mark.integration

ROOT = Path(__file__).parents[2]
SHORT = {"name": "paper", "length": 128}
DATA = {
    "scenario": SHORT,
    "train_per_class": 300,
    "validation_per_class": 50,
    "test_per_class": 100,
    "bands": [[0, 0.05]],
    "band_per_class": 10,
    "lengths": [],
}
TNN = {"name": "tnn", "length": 128, "epochs": 4}


def shards_in(folder):
    listed = folder.filesystem.get_file_info(FileSelector(folder.path, allow_not_found=True))
    return {info.path: info.mtime_ns for info in listed if info.path.endswith(".parquet")}


def kill_driver(nodes):
    kill_all(wait_until(lambda: nodes.processes("-m prisim run"), "the driver"))


def test_a_request_without_the_token_is_refused(nodes, cli, tmp_path):
    import requests

    assert requests.get(f"{nodes.address}/api/jobs/", timeout=30).status_code == 401
    wrong = os.environ | {"RAY_AUTH_TOKEN": "wrong"}
    refused = cli(
        "submit", ROOT / "jobs/simulation.yaml", "--address", nodes.address, status=1, env=wrong
    )
    assert "RAY_AUTH_TOKEN" in refused.stderr


def test_simulation_survives_an_actor_a_node_and_the_driver(nodes, submit, tmp_path):
    data = {"scenario": {"name": "paper", "length": 16}, "per_class": 512 * 200, "seed": 3}
    spec = {"kind": "simulation", "data": data}
    job = submit(spec, "set")

    def more_shards():
        before = len(shards_in(job.out))
        wait_until(lambda: len(shards_in(job.out)) > before + 5, "more shards")

    more_shards()
    kill_all(wait_until(lambda: nodes.processes("ray::Worker"), "an actor")[:1])
    more_shards()
    nodes.kill_second()
    more_shards()
    kill_driver(nodes)
    assert job.finish(status=1)["state"] == "failed"
    nodes.add_second()
    finished = shards_in(job.out)
    assert len(finished) < 200

    assert submit(spec, "set").finish()["state"] == "succeeded"
    assert finished.items() <= shards_in(job.out).items()
    [local] = write_datasets({Location.of(tmp_path / "local"): Recipe(**data)})
    assert Dataset.open(job.out).manifest == local.manifest
    assert (
        prisim.load(str(job.out))
        .head(99)
        .collect()
        .equals(prisim.load(local.folder.path).head(99).collect())
    )


def test_two_worker_training_survives_a_worker_and_then_a_node(nodes, submit):
    cnn = {"name": "cnn", "length": 128, "epochs": 30, "learning_rate": 0.005, "batch_size": 64}
    job = submit({"kind": "experiment", "data": DATA, "classifiers": [cnn, "sdt"]}, "training")
    folder = job.out / "models/cnn"
    wait_until(lambda: epochs_so_far(folder), "an epoch")
    workers = nodes.processes("ray::RayTrainWorker")
    assert len(workers) == 2
    kill_all(workers[:1])
    wait_until(lambda: "resuming" in job.log.read_text(), "the failure to be seen")
    seen = len(epochs_so_far(folder))
    wait_until(lambda: len(epochs_so_far(folder)) > seen, "training to go on")
    finished = epochs_so_far(folder)
    nodes.kill_second()
    try:
        job.finish()
    finally:
        nodes.add_second()
    card = read_card(folder)
    assert list(card.history[: len(finished)]) == finished
    assert (len(card.history), card.hardware[:3]) == (30, "1 ×")
    assert Run.open(job.out).metrics.read_json()["classifiers"]["cnn"]["test"]["accuracy"] > 0.3


def test_a_sweep_resumes_without_repeating_trials(nodes, submit):
    search = {"space": {"learning_rate": [0.01, 0.003, 1e-5, 1e-6], "hidden": [16, 32]}}
    spec = {"kind": "sweep", "data": DATA, "classifier": TNN | {"epochs": 9}, "search": search}
    job = submit(spec, "sweep")
    trials = [job.out / f"trials/{number:03d}" for number in range(8)]
    wait_until(lambda: Referee(trials[0]).settled, "a finished trial")
    kill_driver(nodes)
    job.finish(status=1)
    finished = {trial: read_card(trial) for trial in trials if Referee(trial).settled}
    assert len(finished) < 8

    submit(spec, "sweep").finish()
    assert finished == {trial: read_card(trial) for trial in finished}
    assert not (job.out / ".ray-tune").exists()
    sweep = Run.open(job.out).metrics.read_json()["sweep"]
    assert sweep["trials"][sweep["winner"]]["values"]["learning_rate"] > 1e-3
    assert "stopped" in {trial["ending"] for trial in sweep["trials"]}


def test_documented_extensions_run_as_a_submitted_job_and_evaluate_later(submit, tmp_path):
    spec = write_extensions(tmp_path)
    spec["data"] = DATA | {"scenario": spec["data"]["scenario"] | {"length": 128}}
    job = submit(spec, "own")
    job.finish()
    scores = Run.open(job.out).metrics.read_json()["classifiers"]
    assert scores["SmallNet"]["hardware"].startswith("2 ×")
    assert all("TRI" in own["classes"] and own["test"]["accuracy"] > 0.2 for own in scores.values())


def test_evaluation_runs_by_plain_ray_job_submit(nodes, s3, small_model, cli):
    from prisim.classifiers.model import copy_model

    copy_model(Location.of(small_model), s3 / "sdt")
    settings = [
        f"--set=models=[{s3}/sdt]",
        "--set=data.test_per_class=100",
        "--set=data.bands=[]",
        "--set=data.lengths=[]",
    ]
    command = ["ray", "job", "submit", "--address", nodes.address, "--working-dir", ".", "--"]
    job = ["python", "-m", "prisim", "run", "jobs/evaluation.yaml", *settings]
    done = subprocess.run([*command, *job], cwd=ROOT, capture_output=True, text=True, timeout=400)
    assert done.returncode == 0, done.stdout + done.stderr
    [run] = json.loads(cli("runs", s3 / "runs", "--json").stdout)
    rows = pl.DataFrame(prisim.simulate("field", per_class=100, seed=0, split="test"))
    stored = pl.read_parquet(bytes(Run.open(Location.of(run["out"])).predictions.read()))
    assert stored["missing_rate"].equals(rows["missing_rate"].gather(stored["sequence_id"]))
    assert (run["status"], len(stored)) == ("done", 500)


def test_clustering_gives_the_local_tree(submit):
    data = {"scenario": "mixture", "scenes": 2, "seed": 1}
    columns = ["rf_mhz", "pw_us", "aoa_deg"]
    job = submit(
        {
            "kind": "clustering",
            "data": data,
            "columns": columns,
            "use_ray": "always",
            "resources": {"workers": 2},
        },
        "tree",
    )
    job.finish()
    points = pl.DataFrame(prisim.simulate(**data)).select(columns).to_numpy()
    stored = np.load(io.BytesIO(bytes((job.out / "tree.npy").read())))
    assert (job.out / RAY_LOG).exists()
    embedded = embed_with_angles(points, "seuclidean", {2: 360})
    np.testing.assert_array_equal(stored, prisim.linkage(embedded))


def test_two_nights_make_a_history_and_a_decision(submit, cli):
    search = {"space": {"hidden": [16, 32]}}
    spec = {"kind": "nightly", "data": DATA, "classifier": TNN, "search": search}
    job = submit(spec, "nightly", "--set", "classifier.learning_rate=1e-6")
    job.finish()
    series = Series(job.out)
    stored = {folder: shards_in(folder) for folder in series.datasets.folders()}
    submit(spec, "nightly").finish()
    first, second = series.nights()
    assert (first.decision, second.decision, second.against) == ("promoted", "promoted", first.name)
    assert second.p_value < 0.01
    assert stored == {folder: shards_in(folder) for folder in series.datasets.folders()}
    assert second.name in bytes(series.page.read()).decode()
    listed = json.loads(cli("runs", series.folder, "--json").stdout)
    assert [run["decision"] for run in listed] == ["promoted", "promoted, champion"]


def test_a_job_that_the_cluster_refuses_exits_2_and_a_stopped_one_130(nodes, submit):
    from ray.job_submission import JobSubmissionClient

    spec = {"kind": "simulation", "data": {"per_class": 10**6}}
    job = submit(spec | {"resources": {"workers": 99}}, "impossible")
    job.finish(status=2)
    assert "resources.workers" in job.log.read_text()

    client = JobSubmissionClient(nodes.address)
    job = submit(spec, "stopped")
    job_id = wait_until(
        lambda: job.log.read_text().partition("Submitted ")[2].partition(".")[0], "its id"
    )
    client.stop_job(job_id)
    assert job.finish(status=130)["state"] == "stopped"
    detached = submit(spec, "detached", "--detach").finish()
    assert not client.get_job_status(detached["job_id"]).is_terminal()
    client.stop_job(detached["job_id"])


def test_no_secret_reaches_a_log_or_a_stored_file(nodes, s3):
    from ray.job_submission import JobSubmissionClient

    secrets = [
        Path(os.environ["RAY_AUTH_TOKEN_PATH"]).read_text(),
        os.environ["AWS_SECRET_ACCESS_KEY"],
    ]
    client = JobSubmissionClient(nodes.address)
    texts = [
        repr(job) + client.get_job_logs(job.submission_id)
        for job in client.list_jobs()
        if job.submission_id
    ]
    contents = [text.encode() for text in texts]
    for info in s3.filesystem.get_file_info(FileSelector(s3.path, recursive=True)):
        if info.is_file and not info.base_name.startswith("part-"):
            contents.append(bytes(Location(f"s3://{info.path}").read()))
    assert len(contents) > 20
    assert not any(secret.encode() in content for content in contents for secret in secrets)
