"""What Nguyen, Nguyen and Ngo (ICPRAM 2019) report, to print beside our own figures."""

from typing import Any

from prisim.simulation.recipe import Recipe

# Their text gives no exact figure for the empty cells.
PUBLISHED = {
    "cnn": {"train": "99.40%", "test": "98.42%", "below_20": "99.1%"},
    "tnn": {"train": "", "test": "63.35%", "below_20": ""},
    "ifnn": {"train": "", "test": "about 96.4%", "below_20": "97.5%"},
    "sdt": {"train": "", "test": "74.0%", "below_20": "above 90% at low noise"},
}
TRAIN_PER_CLASS, TEST_PER_CLASS, EPOCHS = 20_000, 5_000, 100


def is_paper_scenario(data: dict[str, Any]) -> bool:
    return bool(data.get("scenario") == Recipe(per_class=1).scenario.plain())


def reductions(data: dict[str, Any], classifiers: dict[str, Any]) -> list[str]:
    """The ways in which a run on the paper's scenario is smaller than the paper's protocol."""
    sizes = [(data["test_per_class"], TEST_PER_CLASS, "test sequences per class")]
    for scores in classifiers.values():
        sizes.append((scores["train_per_class"], TRAIN_PER_CLASS, "training sequences per class"))
        if scores["name"] == "cnn":
            sizes.append((len(scores["history"]), EPOCHS, "epochs of cnn"))
    smaller = (
        f"{ours:,} {what}, not {theirs:,}" for ours, theirs, what in sizes if ours and ours < theirs
    )
    return list(dict.fromkeys(smaller))


def below_20_percent(scores: dict[str, Any]) -> float | None:
    """Accuracy over the bands in which both rates are at most 20%."""
    bands = [band for band in scores["bands"] if band["band"][1] <= 0.2]
    return sum(b["correct"] for b in bands) / sum(b["count"] for b in bands) if bands else None
