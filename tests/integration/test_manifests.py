import json
import os
import shlex
import shutil
import subprocess
from importlib.resources import files
from pathlib import Path

import jsonschema
import pytest
import yaml

pytestmark = pytest.mark.integration

ROOT = Path(__file__).parents[2]


def load(path):
    return yaml.safe_load((ROOT / path).read_text())


def closed(schema):
    """Kubernetes drops unknown fields silently, so here a misspelt one must fail."""
    if isinstance(schema, dict):
        schema = {key: closed(value) for key, value in schema.items()}
        if schema.get("type") == "object" and "properties" in schema:
            schema.setdefault("additionalProperties", False)
    return schema


def kuberay_schema(kind):
    file = Path(os.environ.get("PRISIM_KUBERAY_SCHEMAS", ""), f"ray.io_{kind.lower()}s.yaml")
    if not file.exists():
        pytest.skip("PRISIM_KUBERAY_SCHEMAS names no folder with KubeRay's CRDs")
    versions = yaml.load(file.read_text(), yaml.CSafeLoader)["spec"]["versions"]
    return closed(next(v for v in versions if v["name"] == "v1")["schema"]["openAPIV3Schema"])


@pytest.mark.parametrize("name", ["raycluster", "rayjob"])
def test_kuberay_manifests_are_valid_private_and_authenticated(name):
    manifest = load(f"cluster/{name}.yaml")
    cluster = manifest["spec"].get("rayClusterSpec", manifest["spec"])
    assert cluster["authOptions"]["mode"] == "token"
    assert cluster["headGroupSpec"]["serviceType"] == "ClusterIP"
    assert f"ray=={cluster['rayVersion']}" in (ROOT / "constraints.txt").read_text()
    validator = jsonschema.Draft4Validator(kuberay_schema(manifest["kind"]))
    validator.validate(manifest)
    cluster["workerGroupSpecs"][0]["replica"] = 1
    assert not validator.is_valid(manifest)


def test_the_cron_jobs_pod_is_valid():
    pod = load("infra/kubernetes/nightly.yaml")["spec"]["jobTemplate"]["spec"]["template"]
    schema = kuberay_schema("RayJob")["properties"]["spec"]["properties"]["submitterPodTemplate"]
    jsonschema.Draft4Validator(schema).validate(pod)


def test_the_ray_jobs_entrypoint_is_a_valid_job(cli):
    entrypoint = load("cluster/rayjob.yaml")["spec"]["entrypoint"].replace("/opt/prisim", str(ROOT))
    assert "Train cnn" in cli(*shlex.split(entrypoint)[3:], "--dry-run").stdout


def test_the_ray_up_file_is_valid():
    schema = json.loads(files("ray").joinpath("autoscaler/ray-schema.json").read_text())
    jsonschema.validate(load("cluster/aws.yaml"), schema)


@pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="needs systemd")
def test_the_systemd_units_are_valid(tmp_path):
    # `verify` wants the program to exist, so point the copies at this checkout.
    for unit in (ROOT / "infra/systemd").iterdir():
        (tmp_path / unit.name).write_text(unit.read_text().replace("/opt/prisim", str(ROOT)))
    verified = subprocess.run(
        ["systemd-analyze", "verify", *tmp_path.iterdir()], capture_output=True, text=True
    )
    assert (verified.returncode, "prisim-nightly" in verified.stderr) == (0, False), verified.stderr
