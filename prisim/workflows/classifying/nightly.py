"""The scheduled job: sweep, then set the winner against the champion on fresh data."""

import datetime
import hashlib
import json
from itertools import count
from typing import Any, Literal, Self

from pydantic import Field

from prisim.classifiers.interface import Network
from prisim.classifiers.model import copy_model
from prisim.errors import JobError
from prisim.evaluation.statistics import fisher
from prisim.runs.places import storage_root
from prisim.runs.run import Run, now
from prisim.runs.series import CHALLENGER, CHAMPION, Night, Series, Tally
from prisim.storage.location import Location
from prisim.workflows.classifying.data_plan import TESTING, TRAINING, DataPlan
from prisim.workflows.classifying.scoring import score_models, summary
from prisim.workflows.classifying.sweep import SearchingJob
from prisim.workflows.job import Result


class NightlyJob(SearchingJob):
    """Sweeps, and sets the winner against the champion of earlier nights."""

    kind: Literal["nightly"] = "nightly"
    data: DataPlan = DataPlan()
    """Training and validation sets are kept between nights. Test sets are drawn afresh."""
    date: datetime.date | None = None
    """Names the night and seeds it. Default: today, in UTC."""
    promotion_p: float = Field(default=0.01, gt=0, lt=1)
    """A gain promotes when its paired test has a p-value below this."""
    regression_p: float = Field(default=0.001, gt=0, lt=1)
    """The job fails when the champion's drop below its record has a p-value below this."""
    keep_nights: int | None = Field(default=None, ge=1)
    """Delete the runs of older nights, except the champion's. Default: keep all."""

    def default_folder(self) -> Location:
        # By name alone: a series goes on when its spec changes.
        return storage_root() / "nightly" / self.safe_name

    def plan(self) -> list[str]:
        return [
            *(f"{step}, unless stored" for step in self.data.describe(TRAINING)),
            self.describe_search(),
            *(
                f"Simulate {recipe.per_class:,} fresh sequences per class ({recipe.split})"
                for recipe in self.data.for_testing()
            ),
            "Score the winner and the champion on those",
            f"Promote the winner if it gains with p < {self.promotion_p:g}",
        ]

    def execute(self, out: Location, address: str | None) -> Result:
        from prisim.report.nightly import write_history_page

        series = Series(out)
        series.require_ours()
        name, tonight = self._tonight(series)
        with tonight.claim(series.runs / name) as run:
            metrics = tonight._compete(run, series, address)
            night = self._decide(name, run.record["against"], metrics, series)
            run.update(night=night.plain())
            result = self.conclude(run, {"classifiers": summary(metrics)})
            # The test sets are never used again, and their seed is in the run's spec.
            (run.folder / "data").remove()
        series.add(night.model_copy(update={"decided": now()}))
        if self.keep_nights:
            series.prune(self.keep_nights)
        write_history_page(series)
        if night.regressed:
            raise JobError(
                f"The champion, of {night.against}, scored significantly below its record. "
                f"See {run.report}."
            )
        decision = next(each.decision for each in series.nights() if each.name == name)
        return result | {
            "night": name,
            "decision": decision,
            "p_value": night.p_value,
            "champion": series.champion(),
            "history": str(series.page),
        }

    def _tonight(self, series: Series) -> tuple[str, Self]:
        """The date's unfinished run, to resume; else a new one, with seeds of its own."""
        date = self.date or datetime.datetime.now(datetime.UTC).date()
        decided = {night.name for night in series.nights()}
        for attempt in count(1):
            name = f"{date}.{attempt}" if attempt > 1 else str(date)
            seed = int(f"{date:%Y%m%d}{attempt:03d}")
            changes = {"date": date, "search": self.search.model_copy(update={"seed": seed})}
            if isinstance(self.classifier, Network):
                changes["classifier"] = self.classifier.model_copy(update={"seed": seed})
            tonight = self.model_copy(update=changes)
            if name not in decided and not Run.conflict(
                series.runs / name, tonight.plain(), tonight.inputs()
            ):
                break
        return name, tonight

    def _compete(self, run: Run, series: Series, address: str | None) -> dict[str, Any]:
        if "against" not in run.record:
            champion = series.champion()
            if champion:
                # A copy, since an overlapping night may replace and prune the original.
                copy_model(series.model(champion), run.models / CHAMPION)
            run.update(against=champion)
        models = {CHALLENGER: run.models / CHALLENGER}
        if run.record["against"]:
            models[CHAMPION] = run.models / CHAMPION
        kept = self.data.model_copy(update={"folder": self.data.folder or str(series.datasets)})
        fresh = self.data.model_copy(update={"folder": None, "seed": self.search.seed})
        with self.executor(run.folder, address) as executor:
            executor.place_trainers(self.trial_resources)
            sets = kept.prepare(run, executor, TRAINING)
            sweep = self.find_winner(run, sets, models[CHALLENGER], executor)
            sets = fresh.prepare(run, executor, TESTING)
            return score_models(run, models, sets, fresh, executor, sweep=sweep)

    def _decide(
        self, name: str, against: str | None, metrics: dict[str, Any], series: Series
    ) -> Night:
        scores = {
            key: Tally(correct=own["test"]["correct"], count=own["test"]["count"])
            for key, own in metrics["classifiers"].items()
        }
        scenario = json.dumps(self.data.scenario.plain(), sort_keys=True)
        conditions = hashlib.sha256(scenario.encode()).hexdigest()[:16]
        promoted, regressed, p_value = against is None, False, None
        if against:
            for test in metrics["paired_tests"]:
                p_value = test["p_value"]
                gain = test["only_first_right"] > test["only_second_right"]
                promoted = gain and p_value < self.promotion_p
            if record := series.record_of(against, conditions):
                drop = fisher(record.plain(), scores[CHAMPION].plain(), alternative="greater")
                regressed = drop["p_value"] < self.regression_p
        return Night(
            name=name,
            decided=now(),
            conditions=conditions,
            challenger=scores[CHALLENGER],
            against=against,
            champion=scores.get(CHAMPION),
            p_value=p_value,
            decision="promoted" if promoted else "kept",
            regressed=regressed,
        )
