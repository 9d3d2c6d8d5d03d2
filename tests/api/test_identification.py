import json
import subprocess
import sys

import numpy as np
import polars as pl
import pytest

import prisim
from prisim.api.identification import enroll, identify, list_emitters, remove_emitter
from prisim.emitters.identification.sources import read_signatures
from prisim.errors import InputError
from prisim.pulses.layout import BY_NAME
from prisim.simulation.recipe import Recipe
from prisim.simulation.shards import write_datasets
from prisim.storage.location import Location
from tests.handmade import three_radars

SCENARIO = {"name": "fleet", "copies": 3, "recordings": 6, "perturbation_us": 0.04}


@pytest.fixture(scope="module")
def copies():
    pulses = pl.DataFrame(prisim.simulate(SCENARIO, scenes=1, seed=0))
    return [
        [each.select("toa_us", "rf_mhz", "pw_us") for each in copy.partition_by("recording_id")]
        for copy in pulses.partition_by("emitter")
    ]


def signatures(source):
    return [each.signature for each in read_signatures(source, None, BY_NAME)]


def contents(folder):
    return {file: file.read_bytes() for file in folder.rglob("*") if file.is_file()}


def test_the_commands(cli, copies, tmp_path):
    for copy, recordings in enumerate(copies):
        for number, pulses in enumerate(recordings):
            pulses.rename({"toa_us": "toa"}).write_csv(tmp_path / f"{copy}-{number}.csv")
    options = ("--library", "lib", "--time-unit", "us")
    done = cli("enroll", "0-0.csv", "0-1.csv", "--name", "[b]<script>", *options, "--json")
    assert json.loads(done.stdout)["added"] == 2
    enroll(copies[1][:5], "second", tmp_path / "lib")
    assert json.loads(cli("identify", "1-5.csv", *options, "--json").stdout)["name"] == "second"
    several = json.loads(cli("identify", "0-5.csv", "2-5.csv", *options, "--json").stdout)
    assert [answer["name"] for answer in several] == ["[b]<script>", "unknown"]
    assert cli("identify", "0-5.csv", *options).stdout.startswith("0-5.csv: [b]<script>\nrank")


def test_matches_are_ranked_and_the_threshold_decides(copies, tmp_path):
    for name, recordings in zip("ab", copies, strict=False):
        enroll(recordings[:5], name, tmp_path)
    enroll(pl.DataFrame({"toa_us": 50.0 * np.arange(99)}), "another type", tmp_path)
    answer = identify(copies[1][5].reverse(), tmp_path)
    assert [match["name"] for match in answer["matches"]] == ["b", "a", "another type"]
    assert (answer["name"], answer["notes"], answer["matches"][2]["distance"]) == ("b", [], None)
    assert identify(copies[1][5], tmp_path, threshold=0.01)["name"] == "unknown"
    assert identify(copies[1][5], tmp_path, threshold=99)["notes"] == ["It also fits 'a'."]
    assert identify([copies[1][5].select("toa_us")], tmp_path)[0]["name"] == "b"


def test_a_stored_fleet_is_read_recording_by_recording(tmp_path):
    fleet, library = tmp_path / "fleet", tmp_path / "lib"
    write_datasets({Location.of(fleet): Recipe(scenario=SCENARIO, scenes=1)})
    with pytest.raises(InputError, match=r"3 emitters.*--emitter"):
        enroll(fleet, "all", library)
    assert enroll(fleet, "one", library, emitter=1)["recordings"] == 6
    names = [answer["name"] for answer in identify(fleet, library)]
    assert names == ["unknown"] * 6 + ["one"] * 6 + ["unknown"] * 6
    assert identify(fleet, library, recording=7)["name"] == "one"
    assert signatures(fleet) == signatures(prisim.load(fleet).collect())


def test_a_recording_counts_once_in_any_format(copies, tmp_path):
    pulses, library = copies[0][0], tmp_path / "lib"
    pulses.select(toa_ns=pl.col("toa_us") * 1000, rf_mhz="rf_mhz", pw_us="pw_us").write_csv(
        again := tmp_path / "again.csv"
    )
    assert enroll([pulses, pulses], "a", library)["added"] == 1
    result = enroll(again, " a ", library)
    assert (result["added"], result["already_enrolled"], result["recordings"]) == (0, 1, 1)


def test_names_stay_text(copies, tmp_path):
    names = ["../x", "/tmp/x", "<script>", "=1+1", "A", "a", "радар 7"]
    for name, pulses in zip(names, copies[0] + copies[1], strict=False):
        enroll(pulses, name, tmp_path / "lib")
    assert [row["name"] for row in list_emitters(tmp_path / "lib")] == names
    assert all(file.stem.isalnum() and file.suffix == ".json" for file in contents(tmp_path))
    assert [each.name for each in tmp_path.iterdir()] == ["lib"]


@pytest.mark.parametrize("name", ["unknown", " Unknown", "", "  ", "a\nb", "\x1b[2J", "x" * 201])
def test_a_bad_name_is_refused(copies, tmp_path, name):
    with pytest.raises(InputError, match="name"):
        enroll(copies[0][0], name, tmp_path / "lib")
    assert not (tmp_path / "lib").exists()


@pytest.mark.parametrize(
    ("bad", "message"),
    [
        ("absent.csv", "absent.csv"),
        (pl.DataFrame({"toa_us": [1.0, 2.0]}), "table 1: .*at least 32"),
        (pl.DataFrame({"toa_us": [1.0, None]}), "row 1 .*toa_us.*empty"),
        (pl.DataFrame({"time": [1.0]}), "--time-unit"),
        (pl.DataFrame({"toa_us": (1e9 + 1000.0 * np.arange(99)).astype("f4")}), "rounded"),
        (pl.DataFrame({"toa_us": np.arange(99), "emitter": np.arange(99) % 2}), "2 emitters"),
    ],
)
def test_a_failed_enrolment_changes_nothing(copies, tmp_path, bad, message):
    enroll(copies[0][0], "a", tmp_path)
    before = contents(tmp_path)
    with pytest.raises(InputError, match=message):
        enroll([copies[0][1], bad], "a", tmp_path)
    assert contents(tmp_path) == before


def test_an_emitter_is_removed_whole(copies, tmp_path):
    for name, pulses in zip("aab", copies[0], strict=False):
        enroll(pulses, name, tmp_path)
    assert remove_emitter("a", tmp_path) == {"name": "a", "removed": 2}
    with pytest.raises(InputError, match="Choose from: b"):
        remove_emitter("a", tmp_path)
    remove_emitter("b", tmp_path)
    answer = identify(copies[0][0], tmp_path)
    assert (answer["name"], answer["notes"]) == ("unknown", ["The library is empty."])


def test_other_folders_and_newer_or_damaged_libraries_are_refused(copies, tmp_path):
    pulses, library = copies[0][0], tmp_path / "lib"
    enroll(pulses, "a", library)
    with pytest.raises(InputError, match="holds other files"):
        enroll(pulses, "a", tmp_path)
    with pytest.raises(InputError, match="not a prisim emitter library"):
        identify(pulses, tmp_path / "absent")
    [file] = (library / "enrolments").iterdir()
    text = file.read_text()
    for changed, message in [
        (text[:-99], "damaged"),
        (text.replace('"format_version": 1', '"format_version": 2'), "Upgrade"),
        (text.replace('"count": [', '"count": [5,'), "equally long"),
    ]:
        file.write_text(changed)
        with pytest.raises(InputError, match=f"{file.name}.*{message}"):
            identify(pulses, library)


WRITER = """
import sys, numpy as np
from prisim.api.identification import enroll
name, library = sys.argv[1:]
recordings = [{"toa_us": (100.0 + number) * np.arange(99)} for number in range(15)]
enroll(recordings[0], name, f"{library}-warm-{name}")
print(flush=True), input()
for pulses in recordings:
    enroll(pulses, name, library)
    enroll(pulses, "both", library)
assert not {"ray", "torch"} & sys.modules.keys()
"""


def test_two_writers_lose_nothing(tmp_path):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    writers = [
        subprocess.Popen([sys.executable, "-c", WRITER, name, tmp_path / "new"], **pipes)
        for name in "ab"
    ]
    for writer in writers:
        writer.stdout.readline()
    for writer in writers:
        writer.stdin.write(b"\n")
        writer.stdin.flush()
    for writer in writers:
        errors = writer.communicate()[1]
        assert writer.returncode == 0, errors
    rows = list_emitters(tmp_path / "new")
    assert {row["name"]: row["recordings"] for row in rows} == {"a": 15, "b": 15, "both": 15}


def test_interleaved_emitters_are_not_enrolled_as_one(tmp_path):
    with pytest.raises(ValueError, match="holds 3 emitters"):
        prisim.enroll(three_radars().pulses().drop("emitter"), "mix", tmp_path / "library")
    assert not (tmp_path / "library").exists()
