from pathlib import Path

from prisim.workflows.demo import run_demo


def test_the_demo_trains_scores_clusters_and_resumes(tmp_path, ray_session):
    result = run_demo(str(tmp_path))
    accuracy = {each["classifier"]: each["test_accuracy"] for each in result["classifiers"]}
    assert list(accuracy) == ["prinet", "tnn", "ifnn", "sdt"]
    assert accuracy["prinet"] > 0.97
    assert min(accuracy.values()) > 0.85
    assert "reduced run" in Path(result["report"]).read_text()
    assert Path(result["clustering_report"]) == tmp_path / "clustering" / "report.html"
    assert "There is a clear gap" in Path(result["clustering_report"]).read_text()
    assert result["v_measure"] > 0.8
    assert run_demo(str(tmp_path)) == result
