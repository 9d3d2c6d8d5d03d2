# A few seconds of interleaved emitters: enough to show the safe area, and too few to need Ray.
kind: clustering
name: demo
data:
  scenario: {kind: mixture, duration_s: 4}
  scenes: 1
