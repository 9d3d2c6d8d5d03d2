"""Sorting interleaved pulses by emitter. `docs/sorting.md` describes the method."""
