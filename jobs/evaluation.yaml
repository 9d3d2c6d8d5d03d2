# Score stored models on other conditions, without training. Run jobs/nightly.yaml first,
# or name your own: --set 'models=[runs/NAME]'.
kind: evaluation
name: evaluation
models:
  - nightly/nightly      # a nightly series stands for its champion
data:
  scenario: field
  test_per_class: 5000
