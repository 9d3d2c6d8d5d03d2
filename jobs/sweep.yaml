# Which dropout and filter counts suit the paper's network? A grid, with poor trials stopped early.
kind: sweep
name: sweep
data:
  scenario: paper
  train_per_class: 10000
classifier:
  name: cnn
  epochs: 18
  learning_rate: 0.005
  schedule: one_cycle
search:
  method: grid
  space:
    dropout: [0.3, 0.5, 0.7]
    filters:
      - [16, 16, 8, 8, 4, 4, 4, 4]
      - [32, 32, 16, 16, 8, 8, 4, 4]
      - [32, 32, 32, 32, 16, 16, 8, 8]
  asha: {grace_epochs: 6, reduction_factor: 3}
