"""One awkward file, given to every command and function that reads pulses."""

import json

import numpy as np
import polars as pl
import pytest
from typer.testing import CliRunner

import prisim
from prisim.cli.main import app
from prisim.errors import InputError

PULSES = 300
# Each radar's class, levels in µs, RF in MHz, pulse width in µs and bearing in degrees.
RADARS = {"=north": ("cst", [503.7], 9400, 1.5, 0), "south": ("Stg", [700, 1130.3], 5600, 12, 170)}
RECORDINGS = {f"site {number}": list(RADARS)[number % 2] for number in range(6)}
TIME, RF, PW, AOA = "TOA (ns)", "Frequency (Hz)", "PW [µs]", "Bearing (rad)"


@pytest.fixture
def pulses():
    """With shuffled rows, an amplitude of no unit, and a second column that may pass for labels."""
    rng, parts = np.random.default_rng(0), []
    for recording, emitter in RECORDINGS.items():
        modulation, levels_us, rf_mhz, pw_us, aoa_deg = RADARS[emitter]
        toa_us = np.resize(levels_us, PULSES).cumsum() + rng.normal(0, 0.02, PULSES)
        columns = {
            "Class": rng.integers(5, size=PULSES),
            "Recording": recording,
            TIME: np.round(1000 * toa_us),
            RF: 1e6 * rng.normal(rf_mhz, 0.5, PULSES),
            PW: rng.normal(pw_us, 0.01, PULSES),
            AOA: np.radians(rng.normal(aoa_deg, 0.5, PULSES) % 360),
            "Amplitude": rng.normal(-42, 9, PULSES),
            "Emitter": emitter,
            "Modulation": modulation,
        }
        parts.append(pl.DataFrame(columns))
    return pl.concat(parts).sample(fraction=1, shuffle=True, seed=0)


def save(pulses, path="pulses.csv"):
    text = pulses.write_csv(separator=";", decimal_comma=True, line_terminator="\r\n")
    with open(path, "w", encoding="utf-8-sig", newline="") as file:
        file.write("Harbour trial\r\n\r\n" + text)
    return path


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def command(*arguments):
    return json.loads(
        CliRunner().invoke(app, [*arguments, "--json"], catch_exceptions=False).stdout
    )


def test_they_agree_on_its_columns_units_and_recordings(pulses):
    file, one = save(pulses), ("--recording", "site 0")
    names = pulses["Recording"].unique(maintain_order=True).to_list()
    mean_us = {name: np.mean(RADARS[RECORDINGS[name]][1]) for name in names}
    own_rows = pulses.with_row_index().filter(Recording="site 0")

    seen = command("inspect", file)
    assert {each["column"]: each["read_as"] for each in seen["columns"]} == {
        TIME: "toa_us",
        RF: "rf_mhz",
        PW: "pw_us",
        AOA: "aoa_deg",
        "Amplitude": "amplitude",
        "Recording": "recording",
        "Emitter": "label",
    }
    assert seen["first_recordings"] == names

    expected = own_rows.sort(TIME).select(TIME, RF, PW, AOA, "Amplitude").to_numpy()
    for source in (file, pulses, pulses.to_pandas(), pulses.to_arrow()):
        read = prisim.read_pulses(source, recording="site 0")
        assert read.columns == ["toa_us", "rf_mhz", "pw_us", "aoa_deg", "amplitude"]
        np.testing.assert_allclose(read, expected * [1e-3, 1e-6, 1, 180 / np.pi, 1])
        pooled = prisim.sort_pulses(source, recording_column="none")
        assert len(set(zip(pooled, pulses["Emitter"], strict=True))) == len(set(pooled)) == 2

    answers = {row["sequence"]: row["mean_pri_us"] for row in command("classify", file)}
    assert (list(answers), answers) == (names, pytest.approx(mean_us, rel=1e-4))

    [emitter] = command("analyze", file, *one, "--out", "analysis")["emitters"]
    assert [emitter["rf_mhz"], emitter["mean_pri_us"]] == pytest.approx([9400, 503.7], rel=1e-4)
    assert (emitter["main_label"], emitter["amplitude"]) == ("=north", None)
    assert emitter["received_amplitude"] == own_rows["Amplitude"].median()
    assert "amplitude" not in emitter["description"]

    groups = command("cluster", file, "--out", "groups")
    units = {each["column"]: each["unit"] for each in seen["columns"]}
    assert (groups["columns"], groups["circular"]) == ([RF, PW, AOA], [AOA])
    assert groups["units"] == {name: units[name] for name in (RF, PW, AOA)}
    assert (groups["labels_column"], groups["n_clusters"]) == ("Emitter", 2)
    assert groups["adjusted_rand"] == 1
    command("cluster", file, *one, "--out", "group")
    for run in ("analysis", "group"):
        assert pl.read_csv(f"{run}/labels.csv")["row"].to_list() == own_rows["index"].to_list()

    sorting = command("evaluate", "--data", file, "--out", "sorting")
    assert (sorting["n_scenes"], sorting["v_measure"]) == (6, 1)

    enrolled = command("enroll", file, "--emitter", "south", "--name", "s", "--library", "library")
    assert (enrolled["added"], enrolled["rf_mhz"]) == (3, pytest.approx(5600, rel=1e-4))
    assert prisim.enroll(pulses, "s", "library", emitter="south")["already_enrolled"] == 3
    known = [(name, "s" if RECORDINGS[name] == "south" else "unknown") for name in names]
    for found in (
        command("identify", file, "--library", "library"),
        prisim.identify(pulses, "library"),
    ):
        assert [(each["recording"], each["name"]) for each in found] == known

    for job in ("train", "sweep"):
        assert "2 to validation" in command(job, "--data", file, "--dry-run")["plan"][0]
    scored = command("evaluate", "--model", "prinet", "--data", file, "--out", "scored")
    assert scored["classifiers"][0]["test_accuracy"] == 1
    stored = prisim.load("scored/data/test").select("recording", pl.col("pri_us").list.mean())
    assert dict(stored.collect().rows()) == pytest.approx(mean_us, rel=2e-3)


def consumers(file, pulses, **layout):
    options = [f"--{key.replace('_', '-')}={value}" for key, value in layout.items()]
    one = {"recording": "site 0"} | layout

    def run(*arguments):
        return lambda: command(*arguments, *options)

    return {
        "inspect": run("inspect", file),
        "classify": run("classify", file),
        "analyze": run("analyze", file, "--recording", "site 0"),
        "cluster": run("cluster", file),
        "enroll": run("enroll", file, "--emitter", "=north", "--name", "n", "--library", "new"),
        "identify": run("identify", file, "--library", "library"),
        "evaluate sorting": run("evaluate", "--data", file),
        "evaluate": run("evaluate", "--model", "prinet", "--data", file, "--dry-run"),
        "train": run("train", "--data", file, "--dry-run"),
        "sweep": run("sweep", "--data", file, "--dry-run"),
        "read_pulses": lambda: prisim.read_pulses(pulses, **one),
        "sort_pulses": lambda: prisim.sort_pulses(pulses, **one),
        "enroll a frame": lambda: prisim.enroll(pulses, "n", "new", emitter="=north", **layout),
        "identify a frame": lambda: prisim.identify(pulses, "library", **layout),
    }


def blank(name):
    return lambda pulses: pulses.with_columns(pulses[name].scatter(9, None))


def coarsen(pulses):
    return pulses.with_columns((pl.col(TIME) + 3e11).cast(pl.Float32))


TRAINERS = {"train", "sweep", "evaluate"}
# The fault, the options, the message, and the consumers that do not need what is at fault.
FAULTS = {
    "an empty time": (blank(TIME), {}, r"'TOA \(ns\)': the cell is empty", {"cluster"}),
    "an empty RF": (blank(RF), {}, "the cell is empty.*--rf-column none", {"classify", *TRAINERS}),
    "no time unit": (
        lambda pulses: pulses.rename({TIME: "TOA"}),
        {},
        "'TOA' has no unit. Give it with --time-unit",
        {"cluster", "sort_pulses"},
    ),
    "two times": (
        lambda pulses: pulses.with_columns(toa_s=pl.col(TIME) / 1e9),
        {},
        "2 columns for one field.*--time-column",
        {"cluster"},
    ),
    "float32 times": (
        coarsen,
        {},
        "precision cannot carry the answer",
        {"inspect", "analyze", "cluster", "evaluate sorting", "read_pulses", "sort_pulses"},
    ),
    "no such recording": (pl.DataFrame, {"recording": "site 9"}, "no recording 'site 9'", set()),
    "no such column": (pl.DataFrame, {"rf_column": "carrier"}, "no column 'carrier'", set()),
    "no such unit": (pl.DataFrame, {"aoa_unit": "MHz"}, "--aoa-unit cannot be 'MHz'", set()),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_they_agree_on_its_refusals(pulses, fault):
    spoil, layout, message, unconcerned = FAULTS[fault]
    prisim.enroll(pulses, "s", "library", emitter="south")
    spoilt = spoil(pulses)
    for name, consume in consumers(save(spoilt), spoilt, **layout).items():
        if name in unconcerned:
            consume()
            continue
        with pytest.raises(InputError, match=message):
            consume()
            pytest.fail(f"{name} accepted it")


def test_those_that_take_one_recording_refuse_several_alike(pulses):
    file = save(pulses)
    for consume in (prisim.read_pulses, prisim.sort_pulses, lambda file: command("analyze", file)):
        with pytest.raises(InputError, match=r"holds 6 recordings.*--recording"):
            consume(file)
