kind: simulation
data:
  scenario:
    kind: mixture
    duration_s: 0.06
    emitters: 3
    pri_us:
      uniform:
      - 500
      - 900
  scenes: 1
  seed: 1
