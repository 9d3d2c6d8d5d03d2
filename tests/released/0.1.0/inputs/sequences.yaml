kind: simulation
data:
  scenario:
    name: paper
    length: 64
  per_class: 2
  seed: 1
  with_pulses: true
