# The paper's network and test sets, with another recipe: eight times the training data, seen five
# times, at a rate that rises and falls. That is two fifths of the steps of paper.yaml.
kind: experiment
name: paper-tuned
data:
  scenario: paper
  seed: 0
  train_per_class: 160000   # 4.5 GB
  validation_per_class: 2000
  test_per_class: 5000
  band_per_class: 3000
classifiers:
  - name: cnn
    epochs: 5
    batch_size: 128
    schedule: one_cycle
    learning_rate: 0.003
    weight_decay: 0.05
