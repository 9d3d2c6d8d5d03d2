"""Writes the fixtures of the installed release: python tests/released/make_fixtures.py"""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import polars as pl
import yaml
from fingerprints import fingerprint

import prisim

FOLDER = Path(__file__).resolve().with_name(prisim.__version__)
NEUTRAL_FOLDER = "/data"
NEUTRAL_HARDWARE = {"platform": "Linux", "cpus": 2, "memory_gib": 16.0}
NIGHTS = ("2026-01-01", "2026-01-02")
REDRAWN = ("*.html", "*.svg", "tables", "logs", ".*")

SHORT = {"name": "paper", "length": 64}
SCENE = {"kind": "mixture", "duration_s": 0.06, "emitters": 3, "pri_us": {"uniform": [500, 900]}}
FLEET = {
    "kind": "fleet",
    "levels_us": [900, 1000, 1150],
    "copies": 3,
    "recordings": 4,
    "pulses": 100,
}
CNN = {"name": "cnn", "filters": [8, 8, 4, 2], "hidden": 16, "length": 64, "dropout": 0.1}
TUNED = {"smooth_waves": 9, "difference_start": True, "muon_rate": 0.02, "hidden_rate": 0.2}
TESTING = {"test_per_class": 10, "bands": [[0, 0.1]], "band_per_class": 2, "lengths": []}
JOBS = {
    "experiment": {
        "kind": "experiment",
        "data": {"scenario": SHORT, "train_per_class": 60, "validation_per_class": 20} | TESTING,
        "training": {"epochs": 10, "batch_size": 16, "learning_rate": 0.01},
        "classifiers": [
            CNN,
            CNN | TUNED | {"label": "cnn-float32", "mixed_precision": False},
            {"name": "prinet", "width": 2},
            "ifnn",
            "sdt",
        ],
        "resources": {"workers": 1, "train_workers": 1},
    },
    "nightly": {
        "kind": "nightly",
        "data": {"scenario": SHORT, "train_per_class": 5, "validation_per_class": 2} | TESTING,
        "classifier": {"name": "tnn", "length": 64, "hidden": 8, "epochs": 3, "batch_size": 8},
        "search": {"space": {"learning_rate": [0.03]}},
        "resources": {"workers": 1},
    },
}
SIZES = {"mixture": {"scenes": 2}, "fleet": {"scenes": 1}}
# Enough for every part of `wide` to be drawn.
SEQUENCES = {"per_class": 200, "with_pulses": True}


def ask(*arguments):
    command = [sys.executable, "-m", "prisim", *arguments, "--json"]
    return json.loads(subprocess.check_output(command, cwd=FOLDER))


def write_inputs():
    inputs = FOLDER / "inputs"
    inputs.mkdir(parents=True)
    sets = {
        "sequences": {"scenario": SHORT, "per_class": 2, "seed": 1, "with_pulses": True},
        "mixture": {"scenario": SCENE, "scenes": 1, "seed": 1},
    }
    simulations = {name: {"kind": "simulation", "data": data} for name, data in sets.items()}
    for name, job in (JOBS | simulations).items():
        (inputs / f"{name}.yaml").write_text(yaml.safe_dump(job, sort_keys=False))
    trains = pl.DataFrame(prisim.simulate(SHORT, per_class=1, seed=2, with_pulses=True))
    trains = trains.select(recording="sequence_id", toa_us="toa_us").explode("toa_us")
    trains.write_csv(inputs / "trains.csv", float_precision=3)
    scene = pl.DataFrame(prisim.simulate(SCENE, scenes=1, seed=1)).drop("scene_id")
    scene.write_csv(inputs / "scene.csv", float_precision=3)
    fleet = pl.DataFrame(prisim.simulate(FLEET, scenes=1, seed=1))
    pulses = fleet.select("recording_id", "toa_us", "rf_mhz", "pw_us")
    for name, recordings in {"north": [0, 1, 2], "south": [4, 5, 6], "heard": [3, 7, 11]}.items():
        own = pulses.filter(pl.col("recording_id").is_in(recordings))
        own.write_csv(inputs / f"{name}.csv", float_precision=4)


def write_stores():
    for name in ("sequences", "mixture", "experiment"):
        ask("run", f"inputs/{name}.yaml", "--out", name)
    for date in NIGHTS:
        ask("run", "inputs/nightly.yaml", "--out", "nightly", "--set", f"date={date}")
    for name in ("north", "south"):
        ask("enroll", f"inputs/{name}.csv", "--name", name, "--library", "library")
    ask("cluster", "inputs/scene.csv", "--out", "clustering")
    ask("analyze", "inputs/scene.csv", "--out", "analysis")
    shutil.rmtree(FOLDER / "experiment/data")
    for path in [path for pattern in REDRAWN for path in FOLDER.rglob(pattern)]:
        if path.is_dir():
            shutil.rmtree(path)
        else:
            path.unlink(missing_ok=True)


def record_answers():
    models = [f"experiment/models/{path.name}" for path in (FOLDER / "experiment/models").iterdir()]
    classified = {}
    for model in sorted([*models, "experiment", "nightly"]):
        rows = ask("classify", "inputs/trains.csv", "--model", model)
        names = ["modulation", *(name for name in rows[0] if name.startswith("p_"))]
        classified[model] = {name: [row[name] for row in rows] for name in names}
    scenarios = {}
    for file in sorted(Path(prisim.__file__).parent.glob("simulation/scenarios/*.yaml")):
        options = {"seed": 7} | SIZES.get(file.stem, SEQUENCES)
        table = prisim.simulate(file.stem, **options)
        scenarios[file.stem] = {"options": options} | fingerprint(table)
    answers = {
        "classify": classified,
        "scenarios": scenarios,
        "load": {
            name: fingerprint(prisim.load(FOLDER / name).collect().to_arrow())
            for name in ("sequences", "mixture")
        },
        "runs": ask("runs", "."),
        "compare": ask("compare", "experiment", f"nightly/nights/{NIGHTS[-1]}"),
        "emitters": ask("emitters", "--library", "library"),
        "identify": ask("identify", "inputs/heard.csv", "--library", "library"),
    }
    (FOLDER / "answers").mkdir()
    for name, answer in answers.items():
        (FOLDER / f"answers/{name}.json").write_text(json.dumps(answer) + "\n")


def remove_traces():
    for file in FOLDER.rglob("*.json"):
        text = file.read_text().replace(str(FOLDER), NEUTRAL_FOLDER)
        # Nights are ordered by when they were decided, so a test's night must come later.
        file.write_text(re.sub(r'"\d{4}-\d\d-\d\dT', f'"{NIGHTS[-1]}T', text))
    for file in FOLDER.rglob("run.json"):
        record = json.loads(file.read_text())
        record["provenance"]["hardware"] = NEUTRAL_HARDWARE
        file.write_text(json.dumps(record, indent=1) + "\n")


if __name__ == "__main__":
    write_inputs()
    write_stores()
    record_answers()
    remove_traces()
