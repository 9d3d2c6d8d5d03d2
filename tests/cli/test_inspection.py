import json
import os

PULSES = "Capture\nTime;TOA(s);RF(GHz);DOA;[red]note;Emitter\n7;0,003;9,4;5;x;a\n7;0,001;3;6;y;b\n"


def test_the_mapping_and_the_ranges_are_shown_without_loading_much(cli, tmp_path):
    (tmp_path / "p.csv").write_text(PULSES)
    done = cli("inspect", "p.csv", "--json", env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"})
    loaded = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "polars" in loaded
    assert not loaded & {"torch", "ray", "numba", "scipy", "h5py", "pandas"}
    summary = json.loads(done.stdout)
    assert [(c["column"], c["read_as"], c["factor"]) for c in summary["columns"]] == [
        ("TOA(s)", "toa_us", 1e6),
        ("RF(GHz)", "rf_mhz", 1000),
        ("DOA", "aoa", None),
        ("Emitter", "label", None),
    ]
    assert summary["ignored"] == ["Time", "[red]note"]
    facts = ("format", "separator", "header_line", "pulses", "labels", "duration_us", "error")
    assert [summary[name] for name in facts] == ["text", "semicolon", 2, 2, 2, 2000, None]
    assert summary["ranges"]["toa_us"] == {"min": 1000, "median": 2000, "max": 3000}
    assert any("sorted by time" in notice for notice in summary["notices"])


def test_without_a_time_unit_the_rest_is_still_shown(cli, tmp_path):
    (tmp_path / "p.csv").write_text(PULSES.replace("TOA(s)", "TOA"))
    done = cli("inspect", "p.csv", "--aoa-unit", "deg", status=2)
    assert "column 'TOA' has no unit. Give it with --time-unit" in done.stderr
    lines = [line.split() for line in done.stdout.splitlines()]
    assert ["pulses:", "2"] in lines
    assert ["ignored:", "'Time',", "'[red]note'"] in lines
    assert ["DOA", "aoa_deg", "deg", "--aoa-unit", "1"] in lines
    assert ["toa", "0.001", "0.002", "0.003"] in lines
