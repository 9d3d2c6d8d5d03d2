"""An evaluation's figures as flat tables, ready for a paper."""

from typing import Any

Rows = list[dict[str, Any]]


def evaluation_tables(metrics: dict[str, Any]) -> dict[str, Rows]:
    scores = metrics["classifiers"]
    splits = [(k, s, own[s]) for k, own in scores.items() for s in ("train", "test") if s in own]

    def each(part: str) -> Rows:
        return [
            {"classifier": key} | _flat(row)
            for key, own in scores.items()
            for row in own.get(part, ())
        ]

    tables = {
        "accuracy": [
            {"classifier": key, "split": split}
            | {n: v for n, v in score.items() if n != "confusion"}
            for key, split, score in splits
        ],
        "confusion": [
            {"classifier": key, "split": split, "true": truth, "predicted": answer, "count": count}
            for key, split, score in splits
            for truth, row in zip(scores[key]["classes"], score["confusion"], strict=True)
            for answer, count in zip(scores[key]["classes"], row, strict=True)
        ],
        "noise": each("bands"),
        "length": each("lengths"),
        "noise_map": each("noise_map"),
        "estimates": each("estimates"),
        "training": each("history"),
        "paired_tests": [t | {"classes": " ".join(t["classes"])} for t in metrics["paired_tests"]],
        "seed_spread": metrics.get("seed_spread", []),
        "trials": [
            {"trial": trial["trial"]}
            | {key: str(value) for key, value in trial["values"].items()}
            | {"epochs_trained": len(trial["curve"])}
            | {name: trial[name] for name in ("ending", "validation_accuracy")}
            for trial in metrics.get("sweep", {}).get("trials", [])
        ],
    }
    return {name: rows for name, rows in tables.items() if rows}


def _flat(row: dict[str, Any]) -> dict[str, Any]:
    """A range becomes two columns."""
    flat: dict[str, Any] = {}
    for name, value in row.items():
        ends = isinstance(value, list)
        flat |= {f"{name}_from": value[0], f"{name}_to": value[1]} if ends else {name: value}
    return flat
