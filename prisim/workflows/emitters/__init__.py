"""The jobs that sort pulses by emitter, and identify emitters."""
