# prinet on the paper's own training and test sets, those of paper.yaml.
kind: experiment
name: prinet-paper
data:
  scenario: paper
  seed: 0
  train_per_class: 20000
  validation_per_class: 2000
  test_per_class: 5000
  band_per_class: 3000
classifiers:
  - prinet
