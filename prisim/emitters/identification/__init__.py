"""Telling which known emitter a recording is of. `docs/identification.md` has the method."""
