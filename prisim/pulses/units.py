"""Units as people write them, and the factor from each to prisim's own."""

import math
import re
import unicodedata
from fractions import Fraction
from functools import lru_cache

import numpy as np


def _spellings(*units: tuple[Fraction | int, str]) -> dict[str, Fraction]:
    return {name: Fraction(size) for size, names in units for name in names.split()}


def _seconds(short: str, long: str) -> str:
    words = " ".join(f"{prefix}sec {prefix}secs" for prefix in (short, long))
    return f"{short}s {long}s {long}second {long}seconds {words}"


# For each of prisim's units, how many of it there are in another.
SIZES = {
    "µs": _spellings(
        (10**6, _seconds("", "")),
        (1000, _seconds("m", "milli")),
        (1, _seconds("u", "micro")),
        (Fraction(1, 1000), _seconds("n", "nano")),
        (Fraction(1, 10**6), _seconds("p", "pico")),
    ),
    "MHz": _spellings(
        (Fraction(1, 10**6), "hz hertz"),
        (Fraction(1, 1000), "khz kilohertz"),
        (1, "mhz megahertz"),
        (1000, "ghz gigahertz"),
    ),
    "deg": _spellings(
        (1, "deg degs degree degrees °"),
        (Fraction(180 / math.pi), "rad rads radian radians"),
        (Fraction(0.18 / math.pi), "mrad"),
    ),
    # The reference level is not prisim's concern: it shifts all pulses alike.
    "dB": _spellings((1, "db dbm dbw dbfs dbv dbuv")),
}
CHOICES = {
    "µs": "s, ms, us, ns, ps, or a clock's tick such as 12.5ns",
    "MHz": "Hz, kHz, MHz or GHz",
    "deg": "deg or rad",
    "dB": "dB",
}
# Units, but with no fixed factor.
UNSCALED = ("tick", "ticks", "samples", "counts", "clk", "bins", "raw", "linear", "v", "mv", "mw")
CAPITALS = {name.lower(): name for name in ("Hz", "kHz", "MHz", "GHz", "dB")}
# Radians that were rounded to two decimals may lie this far outside their range.
RADIAN_ROUNDING = 0.01
NAMES = "|".join([*(name for sizes in SIZES.values() for name in sizes), *UNSCALED])
MULTIPLE = r"\d{1,12}(?:\.\d{1,18})?(?:e[+-]?\d{1,2})?"


def folded(text: str) -> str:
    """In lower case, with one spelling of micro, of degrees and of full-width brackets."""
    return unicodedata.normalize("NFKC", text.replace("º", "°")).casefold().replace("μ", "u")


def spelled(unit: str) -> str:
    """A folded unit with its capitals back."""
    return re.sub(r"\b[kmg]?hz\b|\bdb(?=m?\b)", lambda found: CAPITALS[found[0]], unit)


def _parts(unit: str) -> re.Match[str] | None:
    bare = folded(unit).strip("()[]{} ").removeprefix("in ")
    return re.fullmatch(rf"(?:[x×]? ?({MULTIPLE}) ?)?({NAMES})\.?", bare)


def is_unit(text: str) -> bool:
    return _parts(text) is not None


@lru_cache(maxsize=1024)
def factor(unit: str, own_unit: str) -> Fraction | None:
    """What turns values in `unit`, such as `ms` or `12.5 ns`, into `own_unit`, if anything does."""
    parts = _parts(unit)
    if parts is None or parts[2] not in SIZES.get(own_unit, ()):
        return None
    return Fraction(parts[1] or 1) * SIZES[own_unit][parts[2]] or None


def infer_full_turn(angles: np.ndarray) -> float:
    """Where the circle closes for angles of no unit: the least usual turn that holds them."""
    low, high = float(angles.min()), float(angles.max())
    turn = math.tau + RADIAN_ROUNDING
    if high - low <= turn and low >= -math.pi - RADIAN_ROUNDING and high < turn:
        return math.tau
    # Degrees may run from -360 to 360. Anything wider is a receiver's own code for the circle.
    return 360.0 if high - low <= 720 else high - low
