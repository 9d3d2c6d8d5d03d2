"""Two runs side by side."""

from collections.abc import Iterator
from itertools import product
from typing import Any

from prisim.errors import InputError
from prisim.evaluation.paired import Answers, paired_test
from prisim.evaluation.statistics import fisher
from prisim.runs.run import Run
from prisim.storage import parquet
from prisim.workflows.history import finished_run
from prisim.workflows.job import Result


def compare_runs(first: str, second: str) -> Result:
    """Classifiers of the same name; every pair, if no name is common to both runs."""
    runs = [finished_run(first), finished_run(second)]
    for run in runs:
        if not run.predictions.exists():
            raise InputError(f"{run.folder} has no test scores. Run `prisim evaluate` on it.")
    ours, theirs = (run.metrics.read_json() for run in runs)
    keys, other_keys = ours["classifiers"], theirs["classifiers"]
    pairs = [(key, key) for key in keys if key in other_keys] or list(product(keys, other_keys))
    paired = ours["test_set"] == theirs["test_set"]
    method = "McNemar's, on the same sequences" if paired else "Fisher's, on different sequences"
    rows = []
    for key, other in pairs:
        a, b = keys[key], other_keys[other]
        if paired:
            test = paired_test(_answers(runs[0], key, a), _answers(runs[1], other, b))
        else:
            test = fisher(a["test"], b["test"]) if a["classes"] == b["classes"] else None
        if test:
            shown = {name: test[name] for name in ("first_accuracy", "second_accuracy", "p_value")}
            rows.append({"first": key, "second": other} | shown)
    return {
        "differences": list(_differences(runs[0].spec, runs[1].spec)),
        "classifiers": rows,
        "test": method,
    }


def _answers(run: Run, key: str, scores: dict[str, Any]) -> Answers:
    rows = parquet.read_frame(run.predictions)
    return Answers(key, scores["classes"], rows.filter(classifier=key, split="test"))


def _differences(first: Any, second: Any, path: str = "") -> Iterator[dict[str, Any]]:
    if path == ".classifiers" and first and second:
        first, second = ({c["label"] or c["name"]: c for c in each} for each in (first, second))
    if isinstance(first, dict) and isinstance(second, dict):
        for key in first | second:
            yield from _differences(first.get(key), second.get(key), f"{path}.{key}")
    elif first != second:
        values = ("(given)" if isinstance(value, dict) else value for value in (first, second))
        yield dict(zip(("field", "first", "second"), (path[1:], *values), strict=True))
