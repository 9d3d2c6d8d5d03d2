"""Simulation, classification and clustering of radar pulse trains."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from prisim.api.classification import classify as classify, estimate as estimate
    from prisim.api.datasets import load as load, simulate as simulate
    from prisim.api.identification import enroll as enroll, identify as identify
    from prisim.api.pulses import read_pulses as read_pulses
    from prisim.api.sorting import sort_pulses as sort_pulses
    from prisim.clustering.cuts.cut import cut as cut
    from prisim.clustering.linkage import linkage as linkage
    from prisim.training.shard_dataset import ShardDataset as ShardDataset

__version__ = "0.1.0"

# Loaded on first use, so that `import prisim` costs nothing.
_MODULES = {
    "ShardDataset": "prisim.training.shard_dataset",
    "classify": "prisim.api.classification",
    "cut": "prisim.clustering.cuts.cut",
    "enroll": "prisim.api.identification",
    "identify": "prisim.api.identification",
    "estimate": "prisim.api.classification",
    "linkage": "prisim.clustering.linkage",
    "load": "prisim.api.datasets",
    "read_pulses": "prisim.api.pulses",
    "simulate": "prisim.api.datasets",
    "sort_pulses": "prisim.api.sorting",
}
__all__ = sorted(_MODULES)


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'prisim' has no attribute {name!r}")
    return getattr(import_module(_MODULES[name]), name)


def __dir__() -> list[str]:
    return __all__
