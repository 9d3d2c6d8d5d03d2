"""What a user can say about a pulse file that the file does not say itself."""

from dataclasses import dataclass, field, fields
from typing import Any, Self

from prisim.errors import unknown_name

NO_COLUMN = "none"


def _option(metavar: str, description: str) -> Any:
    return field(default=None, metadata={"metavar": metavar, "help": description})


# Not a Spec: `--help` lists these fields, and must not wait for pydantic.
@dataclass(frozen=True, kw_only=True)
class PulseLayout:
    """Each field is an option of the commands, and a keyword of `prisim.read_pulses`."""

    time_column: str | None = _option("NAME", "Arrival times. With no header, a number from 1.")
    time_unit: str | None = _option("UNIT", "s, ms, us, ns, ps, or a clock's tick such as 12.5ns.")
    pri_column: str | None = _option("NAME", "Intervals, in place of arrival times.")
    rf_column: str | None = _option("NAME", "Carrier frequency. `none` leaves any column out.")
    rf_unit: str | None = _option("UNIT", "Hz, kHz, MHz or GHz.")
    pw_column: str | None = _option("NAME", "Pulse width.")
    pw_unit: str | None = _option("UNIT", "As for --time-unit.")
    aoa_column: str | None = _option("NAME", "Angle of arrival.")
    aoa_unit: str | None = _option("UNIT", "deg or rad.")
    amplitude_column: str | None = _option("NAME", "Amplitude.")
    amplitude_unit: str | None = _option("UNIT", "dB.")
    label_column: str | None = _option("NAME", "Each pulse's known emitter.")
    recording_column: str | None = _option("NAME", "What tells separate recordings apart.")
    recording: str | None = _option("ID", "Read only this one of the file's recordings.")
    group: str | None = _option("PATH", "Read only this HDF5 group or MATLAB variable.")

    @classmethod
    def from_keywords(cls, keywords: dict[str, Any]) -> Self:
        known = [each.name for each in fields(cls)]
        if unknown := keywords.keys() - known:
            raise unknown_name("keyword", min(unknown), known)
        return cls(**{name: str(value) for name, value in keywords.items() if value is not None})


BY_NAME = PulseLayout()
"""Columns and units are taken from the file alone."""
