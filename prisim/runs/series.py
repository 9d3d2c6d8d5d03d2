"""A series of nightly runs. Its history only grows, and the champion follows from it.

Each night writes one file of its own, and no shared state is ever rewritten. So overlapping
nights need no lock, which S3 could not give.
"""

from dataclasses import dataclass
from typing import Literal

from prisim.errors import InputError
from prisim.spec import Spec
from prisim.storage.location import Location, Within
from prisim.storage.versions import read_versioned, write_versioned

CHALLENGER, CHAMPION = "challenger", "champion"


class Tally(Spec):
    correct: int
    count: int

    @property
    def accuracy(self) -> float:
        return self.correct / self.count


class Night(Spec):
    name: str
    decided: str
    conditions: str
    """A digest of the scenario. Scores are comparable only under equal conditions."""
    challenger: Tally
    against: str | None
    """The night whose model was champion when this one began."""
    champion: Tally | None
    p_value: float | None
    decision: Literal["promoted", "kept", "superseded"]
    """`superseded`: it won, but an overlapping night had already replaced that champion."""
    regressed: bool
    """The champion scored significantly below its record."""


@dataclass(frozen=True)
class Series:
    folder: Location

    runs, datasets = Within("nights"), Within("datasets")
    page, _records = Within("history.html"), Within("history")

    def model(self, night: str) -> Location:
        return self.runs / night / "models" / CHALLENGER

    def require_ours(self) -> None:
        ours = {place.name for place in (self.runs, self.datasets, self.page, self._records)}
        if others := [name for name in self.folder.names() if name not in ours]:
            raise InputError(
                f"{self.folder} holds other files, such as {others[0]}. Choose an empty folder."
            )

    def add(self, night: Night) -> None:
        write_versioned(self._records / f"{night.name}.json", "night", night.plain())

    def nights(self) -> list[Night]:
        """In order of decision. A promotion stands only over the champion of its moment."""
        files = [self._records / name for name in self._records.names()]
        stored = [Night.parse(read_versioned(file, "night"), str(file)) for file in files]
        nights, champion = [], None
        for night in sorted(stored, key=lambda night: (night.decided, night.name)):
            if night.decision == "promoted" and night.against == champion:
                champion = night.name
            elif night.decision == "promoted":
                night = night.model_copy(update={"decision": "superseded"})
            nights.append(night)
        return nights

    def champion(self) -> str | None:
        return next((n.name for n in reversed(self.nights()) if n.decision == "promoted"), None)

    def record_of(self, champion: str, conditions: str) -> Tally | None:
        """The champion's scores added up, without the nights on which it regressed."""
        tallies = [
            night.challenger if night.name == champion else night.champion
            for night in self.nights()
            if night.conditions == conditions
            and (night.name == champion or (night.against == champion and not night.regressed))
        ]
        correct, count = sum(t.correct for t in tallies if t), sum(t.count for t in tallies if t)
        return Tally(correct=correct, count=count) if count else None

    def prune(self, keep: int) -> None:
        """Delete the runs of all but the last `keep` nights and the champion's. History stays."""
        champion, present = self.champion(), self.runs.names()
        for night in self.nights()[:-keep]:
            if night.name != champion and night.name in present:
                (self.runs / night.name).remove()
