"""The modulations that a scenario can name."""

import re
from typing import Annotated, Any

from pydantic import BeforeValidator, Field, SerializeAsAny

from prisim.errors import unknown_name
from prisim.simulation import modulations
from prisim.simulation.modulations import Modulation
from prisim.simulation.unknown import UNKNOWN, Unknown
from prisim.simulation.user_modulation import UserModulation

MODULATIONS: dict[str, type[Modulation]] = {
    "CST": modulations.Constant,
    "SLU": modulations.SlideUp,
    "SLD": modulations.SlideDown,
    "JIT": modulations.Jitter,
    "STG": modulations.Stagger,
    "DS": modulations.DwellAndSwitch,
    "WOB": modulations.Wobble,
    UNKNOWN: Unknown,
}


def _each_of_its_kind(given: Any) -> Any:
    """Ours in the catalogue's order, then users' by name. A null entry drops a modulation."""
    if not isinstance(given, dict):
        return given
    parsed: dict[str, Modulation] = {}
    for name in [*MODULATIONS, *sorted(given.keys() - MODULATIONS, key=str)]:
        fields = given.get(name)
        if fields is None:
            continue
        if isinstance(fields, dict) and "function" in fields:
            if not re.fullmatch(r"[A-Z][A-Z0-9_]{0,19}", str(name)):
                raise ValueError(f"name the modulation {name!r} in capitals, such as TRI")
            parsed[name] = UserModulation.parse(fields, name)
        elif name in MODULATIONS:
            parsed[name] = MODULATIONS[name].parse(fields, name)
        else:
            raise ValueError(f"{unknown_name('modulation', name, MODULATIONS)} Or give a function.")
    return parsed


Modulations = Annotated[
    dict[str, SerializeAsAny[Modulation]],
    BeforeValidator(_each_of_its_kind),
    Field(min_length=1, max_length=100),
]
