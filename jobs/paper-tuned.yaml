# The paper's network and test sets, with another recipe: four times the training data, seen three
# times. That is an eighth of the steps of paper.yaml.
kind: experiment
name: paper-tuned
data:
  scenario: paper
  seed: 0
  train_per_class: 80000    # 2.3 GB
  validation_per_class: 2000
  test_per_class: 5000
  band_per_class: 3000
classifiers:
  - name: cnn
    epochs: 3
    batch_size: 128
    schedule: one_cycle
    optimiser: muon
    learning_rate: 0.02
    weight_decay: 0.05
    pooled_start: true
    hidden_rate: 0.01
