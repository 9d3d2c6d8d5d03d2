"""How points are clustered, and where the tree is cut."""

from collections.abc import Sequence
from typing import Annotated, Self

from pydantic import AfterValidator, Field, model_validator

from prisim.clustering.linkage import METHODS
from prisim.clustering.metrics import METRICS
from prisim.errors import unknown_name
from prisim.spec import Spec

METRIC_NAMES = {
    "euclidean": "Euclidean",
    "seuclidean": "standardised Euclidean",
    "mahalanobis": "Mahalanobis",
}


def _one_of(kind: str, known: Sequence[str]) -> AfterValidator:
    def check(name: str) -> str:
        if name.lower() not in known:
            raise unknown_name(kind, name, known)
        return name.lower()

    return AfterValidator(check)


Method = Annotated[str, _one_of("method", METHODS)]
Metric = Annotated[str, _one_of("metric", METRICS)]


class CutSpec(Spec):
    """With neither field, the cut goes through the safe area."""

    n_clusters: int | None = Field(default=None, ge=1)
    """Exactly this many, even among ties."""
    height: float | None = Field(default=None, ge=0)
    """Merges at this height are kept."""

    @model_validator(mode="after")
    def _at_most_one(self) -> Self:
        if self.n_clusters is not None and self.height is not None:
            raise ValueError("give a number of clusters or a height, not both")
        return self

    @property
    def automatic(self) -> bool:
        return self.n_clusters is None and self.height is None

    def describe(self) -> str:
        if self.n_clusters is not None:
            return f"into {self.n_clusters:,} cluster(s)"
        return "through its safe area" if self.height is None else f"at height {self.height:g}"
