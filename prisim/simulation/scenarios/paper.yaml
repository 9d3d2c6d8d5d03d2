# Our reading of Table 1 in Nguyen, Nguyen and Ngo, "Deep Learning for Pulse Repetition
# Interval Classification" (ICPRAM 2019). Every number is drawn afresh for each sequence.
kind: sequences
name: paper
length: 1000
modulations:
  CST:
    pri_us: {uniform: [50, 4000]}
  SLU:
    top_us: {choice: [200, 600, 1000, 1500, 2000, 4000]}
    ratio: {uniform: [2, 6]}
    cycles_per_1000: {uniform: [2, 10]}
  SLD:
    top_us: {choice: [200, 600, 1000, 1500, 2000, 4000]}
    ratio: {uniform: [2, 6]}
    cycles_per_1000: {uniform: [2, 10]}
  JIT:
    pri_us: {uniform: [50, 4000]}
    jitter: {uniform: [0.05, 0.2]}
  STG:
    pri_us: {uniform: [50, 4000]}
    levels: {uniform: [2, 10]}
  DS:
    pri_us: {uniform: [50, 4000]}
    levels: {uniform: [2, 10]}
    dwell_pulses: {uniform: [30, 120]}
  WOB:
    pri_us: {uniform: [50, 2000]}
    amplitude: {uniform: [0.02, 0.5]}
    cycles_per_1000: {uniform: [2, 10]}
impairments:
  perturbation_us: {uniform: [0.5, 2]}
  missing_rate: {uniform: [0, 0.3]}
  spurious_rate: {uniform: [0, 0.3]}
