"""A few plain figures that stand for an emitter's signatures in listings and answers."""

from statistics import median_high
from typing import Any

import numpy as np

from prisim.emitters.identification.matching import group_modes
from prisim.emitters.identification.signature import Signature


def summarise_emitter(name: str, own: list[Signature]) -> dict[str, Any]:
    """The figures are those of its commonest mode."""
    modes = group_modes(own)
    usual = max((mode.signatures for mode in modes), key=len)
    return {"name": name, "recordings": len(own), "modes": len(modes)} | summarise_signatures(usual)


def summarise_signatures(signatures: list[Signature]) -> dict[str, Any]:
    def median(values: list[Any]) -> float | None:
        return float(np.median(values)) if values else None

    return {
        "levels": median_high(each.level_count for each in signatures),
        "min_pri_us": median([each.levels.centre_us[0] for each in signatures]),
        "max_pri_us": median([each.levels.centre_us[-1] for each in signatures]),
        "width_us": median([np.mean(each.levels.width_us) for each in signatures]),
    } | {
        name: median([getattr(each, name).value for each in signatures if getattr(each, name)])
        for name in ("lambda_us", "rf_mhz", "pw_us")
    }
