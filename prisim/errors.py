"""What users are meant to read: errors, and the logger of notices."""

import logging
from collections.abc import Iterable
from difflib import get_close_matches

logger = logging.getLogger("prisim")


class InputError(ValueError):
    """A file, spec or argument is wrong. The message names it, and the fix."""


class JobError(RuntimeError):
    """The input was sound, but the work could not be finished."""


def unknown_name(kind: str, name: object, known: Iterable[str]) -> InputError:
    choices = list(known)
    close = get_close_matches(str(name), choices, n=1)
    hint = f" Did you mean {close[0]!r}?" if close else ""
    return InputError(f"Unknown {kind} {name!r}.{hint} Choose from: {', '.join(choices)}.")
