# A data set alone: 70,000 sequences, with their arrival times and spurious flags.
kind: simulation
name: simulation
data:
  scenario: field
  per_class: 10000
  seed: 0
  with_pulses: true
