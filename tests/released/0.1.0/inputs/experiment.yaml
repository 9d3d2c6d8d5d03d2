kind: experiment
data:
  scenario:
    name: paper
    length: 64
  train_per_class: 60
  validation_per_class: 20
  test_per_class: 10
  bands:
  - - 0
    - 0.1
  band_per_class: 2
  lengths: []
training:
  epochs: 10
  batch_size: 16
  learning_rate: 0.01
classifiers:
- name: cnn
  filters: &id001
  - 8
  - 8
  - 4
  - 2
  hidden: 16
  length: 64
  dropout: 0.1
- name: cnn
  filters: *id001
  hidden: 16
  length: 64
  dropout: 0.1
  smooth_waves: 9
  difference_start: true
  muon_rate: 0.02
  hidden_rate: 0.2
  label: cnn-float32
  mixed_precision: false
- name: prinet
  width: 2
- ifnn
- sdt
resources:
  workers: 1
  train_workers: 1
