import shutil
from pathlib import Path

from prisim.workflows import demo


def test_the_demo_ends_with_a_clustering_run_and_resumes(tmp_path, monkeypatch):
    # A quick job stands in for the experiment, which takes minutes.
    (tmp_path / "demo.yaml").write_text(
        "kind: distances\ndata: {scenario: {kind: mixture, duration_s: 0.01}, scenes: 1}\n"
    )
    shutil.copy(demo.SPECS / "demo_clustering.yaml", tmp_path)
    monkeypatch.setattr(demo, "SPECS", tmp_path)
    result = demo.run_demo(str(tmp_path / "out"))
    assert Path(result["clustering_report"]) == tmp_path / "out" / "clustering" / "report.html"
    assert "There is a clear gap" in Path(result["clustering_report"]).read_text()
    assert result["v_measure"] > 0.8
    assert demo.run_demo(str(tmp_path / "out")) == result
