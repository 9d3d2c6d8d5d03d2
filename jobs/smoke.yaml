# The smallest run that touches every step: try a new cluster or storage with it.
kind: experiment
name: smoke
data:
  train_per_class: 200
  validation_per_class: 50
  test_per_class: 50
  band_per_class: 20
  length_per_class: 20
training:
  epochs: 2
classifiers: [cnn, tnn, ifnn, sdt]
