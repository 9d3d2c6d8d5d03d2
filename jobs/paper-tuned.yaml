# The paper's network, unchanged, with a better way to train it: more sequences, fewer passes
# over them, and a one-cycle schedule. The validation and test sets are those of paper.yaml.
kind: experiment
name: paper-tuned
data:
  scenario: paper
  seed: 0
  train_per_class: 80000
  validation_per_class: 2000
  test_per_class: 5000
  band_per_class: 3000
classifiers:
  - name: cnn
    epochs: 10
    batch_size: 128
    learning_rate: 0.004
    schedule: one_cycle
    weight_decay: 0.02
