# The job that made the shipped prinet. Its model is the run's folder models/prinet.
kind: experiment
name: prinet
data:
  scenario: wide
  seed: 0
  train_per_class: 400000   # 8 GB
  validation_per_class: 4000
  test_per_class: 4000
  band_per_class: 500
classifiers:
  - {name: prinet, epochs: 2, learning_rate: 0.0025}
