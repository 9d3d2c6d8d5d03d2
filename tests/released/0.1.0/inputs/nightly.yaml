kind: nightly
data:
  scenario:
    name: paper
    length: 64
  train_per_class: 5
  validation_per_class: 2
  test_per_class: 10
  bands:
  - - 0
    - 0.1
  band_per_class: 2
  lengths: []
classifier:
  name: tnn
  length: 64
  hidden: 8
  epochs: 3
  batch_size: 8
search:
  space:
    learning_rate:
    - 0.03
resources:
  workers: 1
