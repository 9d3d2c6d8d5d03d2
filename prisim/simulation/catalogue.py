"""The modulations that one emitter can have, by the names that scenarios give them."""

import re
from typing import Annotated, Any

from pydantic import Field, SerializeAsAny

from prisim.errors import unknown_name
from prisim.simulation import modulations
from prisim.simulation.modulations import Modulation
from prisim.simulation.user_modulation import UserModulation

MODULATIONS: dict[str, type[Modulation]] = {
    "CST": modulations.Constant,
    "SLU": modulations.SlideUp,
    "SLD": modulations.SlideDown,
    "JIT": modulations.Jitter,
    "STG": modulations.Stagger,
    "DS": modulations.DwellAndSwitch,
    "WOB": modulations.Wobble,
}


def parse_modulations(given: Any, catalogue: dict[str, type[Modulation]] = MODULATIONS) -> Any:
    """Ours in the catalogue's order, then users' by name. A null entry drops a modulation."""
    if not isinstance(given, dict):
        return given
    parsed: dict[str, Modulation] = {}
    for name in [*catalogue, *sorted(given.keys() - catalogue, key=str)]:
        fields = given.get(name)
        if fields is None:
            continue
        if isinstance(fields, dict) and "function" in fields:
            if not re.fullmatch(r"[A-Z][A-Z0-9_]{0,19}", str(name)):
                raise ValueError(f"name the modulation {name!r} in capitals, such as TRI")
            parsed[name] = UserModulation.parse(fields, name)
        elif name in catalogue:
            parsed[name] = catalogue[name].parse(fields, name)
        else:
            raise ValueError(f"{unknown_name('modulation', name, catalogue)} Or give a function.")
    return parsed


Modulations = Annotated[dict[str, SerializeAsAny[Modulation]], Field(min_length=1, max_length=100)]
