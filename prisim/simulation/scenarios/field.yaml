# Pulse trains far wider than the paper's: any scale, short recordings, shallow and fast
# patterns, a receiver's timing error, and pulses lost in runs.
kind: sequences
name: field
length: {log_uniform: [64, 2000]}
modulations:
  CST:
    pri_us: &base {log_uniform: [10, 10000]}
  SLU: &slide
    pri_us: *base
    ratio: {log_uniform: [1.1, 6]}
    period_pulses: {log_uniform: [5, 50000]}
    max_period_share: 0.5
  SLD: *slide
  JIT:
    pri_us: *base
    jitter: {log_uniform: [0.02, 0.3]}
    uniform_share: 0.5
  STG:
    pri_us: *base
    spread: {log_uniform: [0.03, 0.8]}
    levels: {uniform: [2, 16]}
    random_order_share: 0.2
    random_order_levels: {uniform: [2, 4]}
  DS:
    pri_us: *base
    spread: {log_uniform: [0.03, 0.8]}
    levels: {uniform: [2, 10]}
    dwell_pulses: {uniform: [8, 120]}
    max_dwell_share: 0.25
  WOB:
    pri_us: *base
    amplitude: {log_uniform: [0.02, 0.5]}
    period_pulses: {log_uniform: [10, 50000]}
    max_period_share: 0.5
impairments:
  missing_rate: {uniform: [0, 0.5]}
  missing_run_share: 0.5
  missing_run_pulses: {uniform: [2, 10]}
  spurious_rate: {uniform: [0, 0.3]}
  roughness_share: 0.25
  roughness: {uniform: [0, 0.2]}
  timing_error: {log_uniform: [0.00001, 0.003]}
  tick_share: 0.5
  tick: {log_uniform: [0.00001, 0.002]}
