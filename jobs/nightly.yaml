# One night of a series: a random search, whose winner challenges the champion on fresh data.
# The date seeds the search, the training and the test sets. The training sets are reused.
kind: nightly
name: nightly
data:
  scenario: paper
  train_per_class: 20000
  validation_per_class: 2000
  test_per_class: 5000
  band_per_class: 1000
classifier:
  name: cnn
  epochs: 18
  schedule: one_cycle
search:
  method: random
  trials: 8
  space:
    dropout: {uniform: [0.2, 0.7]}
    learning_rate: {log_uniform: [0.002, 0.02]}
    filters:
      - [16, 16, 16, 16, 8, 8, 4, 4]
      - [32, 32, 16, 16, 8, 8, 4, 4]
      - [32, 32, 32, 32, 16, 16, 8, 8]
  asha: {grace_epochs: 6, reduction_factor: 3}
promotion_p: 0.01
regression_p: 0.001
# keep_nights: 30      # delete older nights' runs, never the champion's
