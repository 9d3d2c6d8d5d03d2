"""What a column's name says: which field of a pulse it holds, and in which unit."""

import re
from typing import NamedTuple

from prisim.pulses import units
from prisim.tables.table import column_key


class Field(NamedTuple):
    key: str
    """As in the options `--KEY-column` and `--KEY-unit`."""
    name: str
    """In the frame of pulses."""
    unit: str
    aliases: str
    """Of two columns, the one whose alias comes first is taken."""

    @property
    def unit_key(self) -> str:
        return "time_unit" if self.key == "pri" else f"{self.key}_unit"


TIME = Field(
    "time",
    "toa_us",
    "µs",
    "toa timeofarrival arrivaltime arrival starttime timestart tstart leadingedge "
    "timestamp time utctime utc epochtime epoch unixtime datetime t",
)
PRI = Field(
    "pri", "pri_us", "µs", "pri repetitioninterval interval dtoa deltatoa toadiff interarrivaltime"
)
RF = Field(
    "rf",
    "rf_mhz",
    "MHz",
    "rf radiofrequency rffrequency rffreq carrierfrequency carrierfreq centerfrequency "
    "centrefrequency centerfreq centrefreq frequency freq carrier cf fc",
)
PW = Field("pw", "pw_us", "µs", "pw pulsewidth pulseduration pulselength width duration")
AOA = Field(
    "aoa",
    "aoa_deg",
    "deg",
    "aoa doa angleofarrival directionofarrival arrivalangle azimuth bearing az angle",
)
AMPLITUDE = Field("amplitude", "amplitude_db", "dB", "amplitude amp ampl pa power peakpower rssi")
MEASURES = (RF, PW, AOA, AMPLITUDE)
FIELDS = (TIME, PRI, *MEASURES)

ALIASES = {alias: field for field in FIELDS for alias in field.aliases.split()}
RANKS = {alias: rank for rank, alias in enumerate(ALIASES)}
BRACKETS = re.compile(r"[(\[{]([^()\[\]{}]*)[)\]}]")
SUFFIX = re.compile(rf"(?:(?:[\W_]in)?[\W_]|(?=°))((?:{units.MULTIPLE})?(?:{units.NAMES}))$")
# The s of "times" is a plural, not seconds.
STEM = re.compile(rf"(?:pulse|pdw|measured)??({'|'.join(ALIASES)})(?:s?|(?=..)({units.NAMES}))")


class Meaning(NamedTuple):
    field: Field | None
    rank: int
    unit: str | None
    """As it is written, known or not."""


def meaning_of(name: str) -> Meaning:
    text = units.folded(name[:200])
    bracketed = [inner.strip() for inner in BRACKETS.findall(text)]
    stem = BRACKETS.sub("", text).strip()
    suffix = SUFFIX.search(stem)
    known = STEM.fullmatch(column_key(stem[: suffix.start()] if suffix else stem))
    written = [*bracketed, suffix and suffix[1], known and known[2]]
    stated = sorted(filter(None, written), key=lambda unit: not units.is_unit(unit))
    unit = units.spelled(stated[0]) if stated else None
    if not known:
        # Such as a title, "Sampled every 10 ns".
        return Meaning(None, len(RANKS), None if re.search(r"\b\d", stem) else unit)
    field = ALIASES[known[1]]
    # "Width (MHz)" is no pulse width.
    foreign = unit and any(units.factor(unit, other) for other in units.SIZES.keys() - {field.unit})
    return Meaning(None if foreign else field, RANKS[known[1]], unit)
