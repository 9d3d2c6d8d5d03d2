"""The one list of a pulse's fields, and what a column's name says: its field, unit or role."""

import re
from functools import lru_cache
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
    def bare_name(self) -> str:
        """In the frame of pulses, when the unit is not known."""
        return self.name.partition("_")[0]

    @property
    def unit_key(self) -> str:
        return "time_unit" if self.key == "pri" else f"{self.key}_unit"


TIME = Field(
    "time",
    "toa_us",
    "µs",
    "toa timeofarrival arrivaltime arrival starttime begintime timestart tstart leadingedge "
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
# Amplitude swings by tens of dB as an antenna turns, so it does not tell emitters apart.
STABLE_MEASURES = (RF, PW, AOA)
OTHER = Field("other", "other", "", "")
"""Any other column of numbers, which only clustering reads."""

# From the narrowest: a sequence is part of a recording. A bare "sequence" often counts pulses.
RECORDING_KEYS = ("sequenceid", "sceneid", "recordingid", "captureid", "scene", "recording")
TIME_WORDS = {"toa", "time", "timestamp", "date", "datetime", "epoch"}
# The time between pulses, or within one, describes a pulse; the time at which it came does not.
DURATION_WORDS = {"delta", "diff", "interval", "rise", "fall", "dwell", "width"}
ID_WORDS = {"id", "uuid", "index", "idx", "row", "no", "nr", "number"}
LABEL_WORDS = {"label", "labels", "emitter", "class", "cluster", "group", "truth", "target"}
LABEL_QUALIFIERS = {"true", "ground", "name", "type"} | ID_WORDS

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


@lru_cache(maxsize=1024)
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


def role_of(name: str) -> str | None:
    """Whether a column's name marks it as a `label`, a `recording`, an `id` or a `time`."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name.replace("ToA", "Toa"))
    words = re.findall(r"[^\W_]+", spaced.lower())
    if LABEL_WORDS & set(words) and set(words) <= LABEL_WORDS | LABEL_QUALIFIERS:
        return "label"
    if column_key(name) in RECORDING_KEYS:
        return "recording"
    if not words or words[-1] in ID_WORDS or words[0] in ("unnamed", "index"):
        return "id"
    is_time = bool(TIME_WORDS & set(words)) or words[0] == "t" or meaning_of(name).field == TIME
    return "time" if is_time and not DURATION_WORDS & set(words) else None
