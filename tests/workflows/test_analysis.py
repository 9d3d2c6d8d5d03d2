import json

import numpy as np
import polars as pl
import pytest
from sklearn.metrics import v_measure_score

from prisim.errors import InputError
from prisim.runs.run import Run
from prisim.storage.location import Location
from prisim.workflows.emitters.analysis import AnalysisJob
from tests.handmade import Receiver, three_radars


def analyzed(pulses, folder, **fields):
    pulses.write_parquet(folder / "pulses.parquet")
    return AnalysisJob(data=str(folder / "pulses.parquet"), **fields).run(str(folder / "out"))


def test_a_shuffled_file_gives_its_emitters_and_a_label_for_each_row(cli, tmp_path):
    pulses = three_radars().emitter(30_000, 7000, 20, 100).pulses(strays=50)
    names = {0: "<script>", 1: "=1+1", 2: "slow", 3: "faint", -1: "stray"}
    rows = pulses.sample(fraction=1, shuffle=True, seed=0).select(
        "rf_mhz",
        "pw_us",
        "aoa_deg",
        TOA=pl.col("toa_us") * 1000,
        label=pl.col("emitter").replace_strict(names),
    )
    rows.write_csv(tmp_path / "scene.csv")
    result = json.loads(
        cli("analyze", "scene.csv", "--time-unit", "ns", "--out", "out", "--json").stdout
    )

    constant, hopper, slow, faint = emitters = result["emitters"]
    assert [each["main_label"] for each in emitters] == ["<script>", "=1+1", "slow", "faint"]
    assert [each["modulation"] for each in emitters] == ["CST", "STG", "CST", "unknown"]
    assert [each["mean_pri_us"] for each in emitters[:3]] == pytest.approx([500, 900, 2500], 0.01)
    assert abs(constant["aoa_deg"]) == pytest.approx(180, abs=0.3)
    assert hopper["rf_channels_mhz"] == pytest.approx([5600, 5625, 5650, 5675], abs=0.3)
    assert slow["pw_us"] == pytest.approx(12, abs=0.01)
    assert (faint["confidence"], faint["mean_pri_us"]) == (None, None)
    assert "Too few pulses" in faint["note"]

    out = tmp_path / "out"
    labels = pl.read_csv(out / "labels.csv")
    assert labels["row"].to_list() == list(range(len(rows)))
    assert v_measure_score(rows["label"], labels["emitter"]) == pytest.approx(result["v_measure"])
    assert result["v_measure"] > 0.99
    assert pl.read_csv(out / "emitters.csv")["main_label"][1] == "'=1+1"
    page = (out / "report.html").read_text()
    assert "&lt;script&gt;" in page
    assert "<script" not in page

    # The report is drawn again without the file.
    (tmp_path / "scene.csv").unlink()
    (out / "report.html").unlink()
    run = Run.open(Location.of(out))
    AnalysisJob.parse(run.spec, "stored").write_report(run)
    assert (out / "report.html").read_text().count("<img") == page.count("<img") == 2


def test_coarse_times_get_no_modulation(tmp_path):
    pulses = three_radars().pulses().select(pl.col("toa_us") + 3e8, "rf_mhz").cast(pl.Float32)
    constant, *_ = analyzed(pulses, tmp_path)["emitters"]
    assert (constant["modulation"], constant["confidence"]) == ("unknown", None)
    assert "precision cannot carry" in constant["note"]


def test_times_alone_are_one_emitter_and_say_so(tmp_path):
    result = analyzed(pl.DataFrame({"toa_us": np.arange(500) * 250.0}), tmp_path)
    assert [each["modulation"] for each in result["emitters"]] == ["CST"]
    assert "--rf-column" in result["notices"][0]


def test_strays_alone_give_an_empty_table(tmp_path):
    result = analyzed(Receiver().pulses(strays=500).drop("pw_us"), tmp_path)
    assert (result["emitters"], result["n_strays"]) == ([], 500)


def test_a_folder_that_holds_something_else_is_refused(tmp_path):
    one = pl.DataFrame({"toa_us": [5.0]})
    assert analyzed(one, tmp_path) == analyzed(one, tmp_path)
    with pytest.raises(InputError, match=r"before .*pulses\.parquet changed"):
        analyzed(one + 1, tmp_path)
    job = AnalysisJob(data=str(tmp_path / "pulses.parquet"))
    with pytest.raises(InputError, match="holds other files"):
        job.run(str(tmp_path))


@pytest.mark.parametrize(("column", "fields"), [("toa", {}), ("toa_us", {"model": "absent"})])
def test_bad_input_leaves_nothing_behind(tmp_path, column, fields):
    with pytest.raises(InputError, match=r"--time-unit|neither a run nor a model"):
        analyzed(pl.DataFrame({column: [1.0, 2.0]}), tmp_path, **fields)
    assert not (tmp_path / "out").exists()
