"""How the header of a table of pulses is recognised among titles, notes and other arrays."""

from collections.abc import Iterable

from prisim.pulses.fields import PRI, RANKS, TIME, meaning_of
from prisim.pulses.turing import describe_turing_layout
from prisim.pulses.units import is_unit
from prisim.tables.table import Vocabulary, column_key


def pulse_vocabulary(asked: Iterable[str] = ()) -> Vocabulary:
    """The names that the user `asked` for rank highest, then those of times and intervals."""
    # A number is a column's position, and may well be a cell too.
    asked_keys = {column_key(name) for name in asked if not name.isdigit()}

    def rank(name: str) -> int:
        if column_key(name) in asked_keys:
            return len(RANKS) + 1
        field, place, _ = meaning_of(name)
        return len(RANKS) - place if field in (TIME, PRI) else 0

    return Vocabulary(rank, is_unit, describe_turing_layout)
