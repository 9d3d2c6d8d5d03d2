# The paper's experiment with our own network, cut down to about a minute on two cores.
kind: experiment
name: demo
data:
  scenario: paper
  train_per_class: 4000
  validation_per_class: 300
  test_per_class: 500
  band_per_class: 200
  length_per_class: 100
classifiers:
  - {name: prinet, epochs: 4, batch_size: 128}
  - {name: tnn, epochs: 6}
  - {name: ifnn, epochs: 4}
  - sdt
resources:
  train_workers: 2
  # Half a CPU each, so that two workers fit any machine.
  cpus_per_worker: 0.5
  device: cpu
