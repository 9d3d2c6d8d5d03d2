# The protocol of Nguyen, Nguyen and Ngo (2019) at full size. The paper gives no batch size
# and no validation set: those two are our choices.
kind: experiment
name: paper
data:
  scenario: paper
  seed: 0
  train_per_class: 20000
  validation_per_class: 2000
  test_per_class: 5000
  band_per_class: 3000      # in each of the six noise bands
training:
  epochs: 100
  batch_size: 128
classifiers:
  - {name: cnn, learning_rate: 0.0001, schedule: constant}
  - tnn
  - ifnn
  - sdt
