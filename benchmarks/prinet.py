"""The shipped prinet and its estimates, on fresh sequences: python -m benchmarks.prinet"""

import argparse

import polars as pl

import prisim
from prisim.evaluation.classifier_scores import score_estimates
from prisim.evaluation.estimates import estimate_errors
from prisim.evaluation.statistics import accuracy, calibration_error
from prisim.workflows.classifying.data_plan import PAPER_BANDS


def in_band(band):
    rates = {"missing_rate": {"uniform": band}, "spurious_rate": {"uniform": band}}
    return {"name": "paper", "impairments": rates}


def unknown(poisson_share):
    return {"name": "unknown", "modulations": {"unknown": {"poisson_share": poisson_share}}}


SETS = {
    "`paper`": "paper",
    **{f"`paper`, {100 * b[0]:g}–{b[1]:.0%} noise": in_band(b) for b in PAPER_BANDS},
    **{f"`field`, {n:,} intervals": {"name": "field", "length": n} for n in (64, 128, 256, 1000)},
    "Poisson arrivals": unknown(1),
    "Three-emitter mixes": unknown(0),
}


def classes(options):
    print("| Sequences | Right | 95% interval | Calibration error |\n|---|---|---|---|")
    for name, scenario in SETS.items():
        rows = prisim.simulate(
            scenario, per_class=options.per_class, seed=options.seed, split="test"
        )
        answers = prisim.classify(rows["pri_us"].to_numpy(), options.model)
        right = answers["modulation"].to_numpy() == rows["modulation"].to_numpy()
        score = accuracy(int(right.sum()), len(right))
        error = calibration_error(answers["confidence"].to_numpy(), right)
        interval = f"{100 * score['low']:.2f}–{score['high']:.2%}"
        print(f"| {name} | {score['accuracy']:.2%} | {interval} | {error:.2%} |", flush=True)


def estimates(options):
    columns = []
    for scenario in ("paper", in_band(PAPER_BANDS[-1]), "field"):
        rows = prisim.simulate(scenario, per_class=options.fitted, seed=options.seed, split="test")
        found = prisim.estimate(rows["pri_us"].to_numpy(), options.model)
        errors = estimate_errors(found, rows).with_columns(modulation=pl.Series(rows["modulation"]))
        columns.append(score_estimates(errors))
    print(
        "| Parameter | Of | Within | `paper` | Its noisiest band | `field` |\n" + "|---" * 6 + "|"
    )
    for scores in zip(*columns, strict=True):
        first = scores[0]
        size, unit = first["tolerance"], first["unit"]
        within = {"relative": f"{size:.0%}", "absolute": f"{100 * size:g} points"}
        cells = [first["parameter"], first["modulations"], within.get(unit, f"{size:g} {unit}")]
        print("|", " | ".join([*cells, *(f"{each['accuracy']:.1%}" for each in scores)]), "|")


def main():
    parts = {part.__name__: part for part in (classes, estimates)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts))
    parser.add_argument("--model", help="A run, in place of the shipped model.")
    parser.add_argument("--seed", type=int, default=2027)
    parser.add_argument("--per-class", type=int, default=3000)
    parser.add_argument("--fitted", type=int, default=1000, help="Of each class, for estimates.")
    options = parser.parse_args()
    for part in options.parts:
        parts[part](options)


if __name__ == "__main__":
    main()
