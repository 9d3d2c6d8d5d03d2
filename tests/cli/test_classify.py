import json

import numpy as np
import polars as pl
import pytest

import prisim
from prisim.pulses.layout import BY_NAME
from prisim.workflows.classifying.recordings import read_intervals
from tests.handmade import Receiver, three_radars


def test_the_command_gives_the_functions_answer_and_draws_it(cli, tmp_path):
    stagger, ramp = np.resize([410.0, 530, 470], 400), np.resize(np.linspace(500, 900, 50), 400)
    # Two pulses with one time, and a gap of minutes.
    rows = {"$x^": np.insert(stagger, [100, 300], [0, 180e6]), "ramp": ramp}
    frames = [
        pl.DataFrame({"sequence_id": name, "TOA (ns)": 1000 * np.cumsum([0, *pri_us])})
        for name, pri_us in rows.items()
    ]
    pl.concat(frames).write_csv(tmp_path / "pulses.csv")
    printed = json.loads(cli("classify", "pulses.csv", "--plot", "fit.SVG", "--json").stdout)
    assert [row.pop("sequence") for row in printed] == list(rows)
    assert [row["modulation"] for row in printed] == ["STG", "SLU"]
    assert printed[0]["levels_us"] == pytest.approx([410, 530, 470])
    assert printed[1] == pytest.approx(prisim.estimate([ramp]).row(0, named=True), abs=1e-3)
    assert "ramp: SLU" in (tmp_path / "fit.SVG").read_text()


def test_several_emitters_never_get_a_label(cli, tmp_path):
    pulses = three_radars().pulses()
    pulses.write_csv(tmp_path / "scene.csv")
    assert "3 emitters. Use `prisim analyze`" in cli("classify", "scene.csv", status=2).stderr
    done = cli("classify", "scene.csv", "--one-emitter")
    assert "unknown" in done.stdout
    assert "prisim analyze" in done.stderr


def test_too_few_pulses_are_refused(cli, tmp_path):
    pl.DataFrame({"toa_us": np.arange(20.0)}).write_csv(tmp_path / "few.csv")
    assert "few.csv has 19 intervals, too few" in cli("classify", "few.csv", status=2).stderr


def test_a_plot_cannot_replace_the_data(cli):
    assert ".png" in cli("classify", "a.csv", "--plot", "a.csv", status=2).stderr


def test_a_hopping_emitter_among_strays_is_one(tmp_path):
    pulses = Receiver().emitter([700, 900], [5600, 5625, 5650], 5.0, 180).pulses(strays=100)
    pulses.write_csv(tmp_path / "one.csv")
    [pri_us] = read_intervals(str(tmp_path / "one.csv"), BY_NAME, one_emitter=False).values()
    assert pri_us == pytest.approx(np.diff(pulses["toa_us"]))


def test_only_a_bad_time_stops_the_reading(tmp_path):
    file = tmp_path / "pulses.csv"
    file.write_text("toa_us,rf_mhz\n0,9000\n10,n/a\n30,9000\n")
    assert read_intervals(str(file), BY_NAME, one_emitter=False)["pulses.csv"].tolist() == [10, 20]
    file.write_text("toa_us,rf_mhz\n0,9000\nlate,9000\n30,9000\n")
    with pytest.raises(ValueError, match="line 3"):
        read_intervals(str(file), BY_NAME, one_emitter=False)
