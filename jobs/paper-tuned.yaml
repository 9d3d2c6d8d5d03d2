# The paper's network and test sets, with another recipe: three times the training data, seen five
# times. That is 15% of the steps of paper.yaml.
kind: experiment
name: paper-tuned
data:
  scenario: paper
  seed: 0
  train_per_class: 60000    # 1.7 GB
  validation_per_class: 2000
  test_per_class: 5000
  band_per_class: 3000
classifiers:
  - name: cnn
    epochs: 5
    batch_size: 128
    schedule: one_cycle
    learning_rate: 0.005
    muon_rate: 0.02
    hidden_rate: 0.04
    smooth_waves: 41
    difference_start: true
