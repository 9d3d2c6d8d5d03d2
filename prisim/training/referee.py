"""How a sweep's scheduler steers a trial, wherever its workers run: by a file in its folder.

A trial that is told to stop saves its best epoch and ends by itself. Killing it instead would
leak its workers' resources, and the file makes the verdict outlast an interruption.
"""

import time
from dataclasses import dataclass
from typing import Any, Literal

from prisim.classifiers.model import CARD, Epoch
from prisim.storage.location import Location, Within

POLL_S = 0.05

Ending = Literal["stopped", "diverged"]


@dataclass(frozen=True)
class Referee:
    folder: Location

    _file = Within("verdict.json")

    def _verdict(self) -> dict[str, Any]:
        return self._file.read_json() if self._file.exists() else {"epochs": 1, "ending": None}

    @property
    def ending(self) -> Ending | None:
        ending: Ending | None = self._verdict()["ending"]
        return ending

    @property
    def settled(self) -> bool:
        return (self.folder / CARD).exists() or self.ending == "diverged"

    def allow(self, epochs: int) -> None:
        verdict = self._verdict()
        if epochs > verdict["epochs"] and not verdict["ending"]:
            self._file.write_json(verdict | {"epochs": epochs})

    def end(self, ending: Ending) -> None:
        self._file.write_json(self._verdict() | {"ending": ending})

    def go_on(self, finished: Epoch) -> bool:
        """For the training loop: wait until the next epoch is allowed, or the trial is stopped."""
        # A stopped trial that lost its checkpoint still trains the epochs that it was allowed.
        while (verdict := self._verdict())["epochs"] <= finished.epoch:
            if verdict["ending"]:
                return False
            time.sleep(POLL_S)
        return True
