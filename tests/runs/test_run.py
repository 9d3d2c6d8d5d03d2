import pytest

from prisim.errors import InputError
from prisim.runs.places import output_place
from prisim.runs.run import Run
from prisim.storage import lease
from prisim.storage.location import Location

SPEC = {"kind": "test", "seed": 1, "resources": {"workers": 1}}


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setattr(lease, "HEARTBEAT_S", 0.1)
    return Location.of(tmp_path / "run")


def test_a_run_records_how_it_ended_and_resumes_on_other_resources(folder):
    for error, status in ((KeyboardInterrupt, "interrupted"), (OSError, "failed")):
        with pytest.raises(error), Run.claim(folder, SPEC) as run:
            raise error
        assert Run.open(folder).record["status"] == status
    with Run.claim(folder, SPEC | {"resources": {"workers": 9}}):
        pass
    assert Run.open(folder).record["status"] == "done"
    assert Run.open(folder).record["started"] == run.record["started"]


def test_another_spec_or_changed_inputs_are_refused(folder):
    with Run.claim(folder, SPEC, {"mine.parquet": "a"}):
        pass
    with pytest.raises(InputError, match="another `seed`"), Run.claim(folder, SPEC | {"seed": 2}):
        pass
    with (
        pytest.raises(InputError, match="parquet changed"),
        Run.claim(folder, SPEC, {"mine.parquet": "b"}),
    ):
        pass
    with pytest.raises(InputError, match="other files"), Run.claim(folder.parent, SPEC):
        pass


def test_a_live_job_keeps_its_folder_and_a_dead_one_does_not(folder):
    with Run.claim(folder, SPEC), pytest.raises(lease.FolderInUse), Run.claim(folder, SPEC):
        pass
    (folder / ".leases" / "killed").write(b"last beat")
    with Run.claim(folder, SPEC):
        assert not (folder / ".leases" / "killed").exists()


def test_a_submitted_job_never_writes_into_its_temporary_folder(monkeypatch, tmp_path):
    monkeypatch.setenv("RAY_JOB_CONFIG_JSON_ENV_VAR", "{}")
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.delenv("PRISIM_STORAGE", raising=False)
    assert str(output_place("./mine")) == f"{tmp_path}/prisim/mine"
    monkeypatch.setenv("PRISIM_STORAGE", "s3://bucket/lab")
    assert str(output_place("mine")) == "s3://bucket/lab/mine"


@pytest.mark.parametrize(
    "address", ["s3://key:hunter2@bucket/x", "s3://k:hunter2/a@bucket", "s3://b?secret=hunter2"]
)
def test_a_secret_in_an_address_is_refused_and_not_repeated(address):
    with pytest.raises(InputError, match="AWS_SECRET_ACCESS_KEY") as refusal:
        Location.of(address)
    assert "hunter2" not in str(refusal.value)


def test_a_run_that_nothing_holds_any_more_was_killed(folder):
    with Run.claim(folder, SPEC) as run:
        assert run.status == "running"
    run.update(status="running")
    assert Run.open(folder).status == "killed"
