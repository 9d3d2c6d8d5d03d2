# What the shipped prinet learns from: `field`, `paper` and `unknown`, and the other ways in which
# the same modulations are built and observed. Its own modulations, of weight 1, stretch `field`.
kind: sequences
name: wide
length: &length {log_uniform: [64, 2000]}
modulations:
  CST:
    pri_us: &base {log_uniform: [10, 10000]}
  SLU: &slide
    pri_us: *base
    ratio: {log_uniform: [1.03, 12]}
    period_pulses: {log_uniform: [6, 50000]}
    max_period_share: 1
  SLD: *slide
  JIT:
    pri_us: *base
    jitter: {log_uniform: [0.02, 0.5]}
    uniform_share: 0.6
  STG:
    pri_us: *base
    spread: &spread {log_uniform: [0.01, 0.9]}
    levels: {log_uniform: [2, 32]}
  DS:
    pri_us: *base
    spread: *spread
    levels: {log_uniform: [2, 16]}
    dwell_pulses: {log_uniform: [4, 600]}
    max_dwell_share: 0.45
  WOB:
    pri_us: *base
    amplitude: {log_uniform: [0.01, 0.8]}
    period_pulses: {log_uniform: [5, 50000]}
    max_period_share: 1
impairments: &light
  missing_rate: &rate {choice: [0, 0, 0, 0, 0.01, 0.03, 0.06, 0.1, 0.2, 0.3]}
  spurious_rate: *rate
  roughness_share: 0.4
  roughness: {uniform: [0, 0.3]}
  timing_error: {choice: [0, 0, 0.0001, 0.0003, 0.001]}
  tick_share: 0.3
  tick: {log_uniform: [0.0001, 0.004]}
blend:
  - {scenario: field, weight: 4}
  - {scenario: {name: field, length: {log_uniform: [96, 320]}}, weight: 1}
  - {scenario: paper, weight: 1}
  - {scenario: {name: unknown, length: *length}, weight: 3}
  - weight: 1
    scenario:
      name: unknown
      length: *length
      modulations: {unknown: {poisson_share: 0, emitters: {choice: [2, 2, 3, 4, 6]}}}
  - weight: 1
    scenario:
      name: unknown
      length: *length
      modulations:
        unknown:
          poisson_share: 0
          emitters: {choice: [2, 3, 3, 4]}
          patterns: {name: field, impairments: *light}
  - weight: 1
    scenario:
      name: other shapes
      length: *length
      modulations:
        SLU:
          function: prisim.simulation.cycles:bent_slide
          parameters: &bent
            pri_us: *base
            ratio: {log_uniform: [1.1, 6]}
            period_pulses: {log_uniform: [6, 64]}
            bend: {choice: [0, 0, 1, 1, 2]}
        SLD:
          function: prisim.simulation.cycles:bent_slide
          parameters: {<<: *bent, ratio: {log_uniform: [0.167, 0.91]}}
        STG:
          function: prisim.simulation.cycles:grid_stagger
          parameters: {pri_us: *base, spread: *spread, levels: {log_uniform: [2, 12]}}
        DS:
          function: prisim.simulation.cycles:grid_dwells
          parameters:
            pri_us: *base
            spread: *spread
            levels: {log_uniform: [2, 10]}
            dwell_pulses: {log_uniform: [3, 30]}
        WOB:
          function: prisim.simulation.cycles:sine_wobble
          parameters:
            pri_us: *base
            amplitude: {log_uniform: [0.02, 0.6]}
            period_pulses: {log_uniform: [8, 64]}
            in_time: {choice: [0, 1]}
      impairments: *light
  - weight: 0.3
    scenario:
      name: other long shapes
      length: {log_uniform: [500, 2000]}
      modulations:
        SLU:
          function: prisim.simulation.cycles:bent_slide
          parameters: &long {<<: *bent, period_pulses: {log_uniform: [64, 500]}, bend: {choice: [1, 2]}}
        SLD:
          function: prisim.simulation.cycles:bent_slide
          parameters: {<<: *long, ratio: {log_uniform: [0.167, 0.91]}}
        DS:
          function: prisim.simulation.cycles:grid_dwells
          parameters:
            pri_us: *base
            spread: *spread
            levels: {log_uniform: [2, 10]}
            dwell_pulses: {log_uniform: [20, 200]}
      impairments: *light
  - weight: 0.7
    scenario:
      name: unsteady and stepped
      length: *length
      modulations:
        CST:
          function: prisim.simulation.cycles:unsteady_constant
          parameters:
            pri_us: *base
            sigma: {log_uniform: [0.0002, 0.012]}
            drift: {choice: [0, 0, 0.0003, 0.002]}
        JIT:
          function: prisim.simulation.cycles:stepped_jitter
          parameters:
            pri_us: *base
            jitter: {log_uniform: [0.02, 0.7]}
            levels: {log_uniform: [7, 100]}
      impairments: *light
  - weight: 0.4
    scenario:
      name: constant within 1%
      length: *length
      modulations: {CST: {pri_us: 1000}}
      impairments: {<<: *light, perturbation_us: {uniform: [1, 13]}}
  - weight: 0.4
    scenario:
      name: wide jitter
      length: *length
      modulations:
        JIT:
          function: prisim.simulation.cycles:stepped_jitter
          parameters: {pri_us: *base, jitter: {uniform: [0.25, 0.7]}, levels: 10000}
      impairments: *light
  - weight: 0.7
    scenario:
      name: field
      impairments:
        <<: *light
        echo_rate: {uniform: [0.02, 0.35]}
        echo_delay: {choice: [0.003, 0.01, 0.02, 0.05, 0.1, 0.15, 0.2, 0.27, 0.33, 0.42, 0.5, 0.5, 0.6]}
  - weight: 0.5
    scenario:
      name: field
      impairments: {<<: *light, outlier_rate: {uniform: [0.01, 0.25]}}
  - weight: 0.6
    scenario:
      name: field
      length: {log_uniform: [128, 2000]}
      impairments:
        missing_rate: {choice: [0, 0, 0.1, 0.2, 0.3, 0.4]}
        spurious_rate: {uniform: [0.3, 0.65]}
  - weight: 0.3
    scenario:
      name: field
      impairments: {missing_rate: {uniform: [0.45, 0.75]}, spurious_rate: {choice: [0, 0, 0.05, 0.1]}}
  - weight: 0.4
    scenario:
      name: jitter about a steady clock
      length: *length
      modulations: {JIT: {pri_us: *base, jitter: 0}}
      impairments: {<<: *light, timing_error: {log_uniform: [0.012, 0.15]}}
  - weight: 0.8
    scenario:
      name: field
      modulations:
        JIT: null
        STG: {spread: {log_uniform: [0.06, 0.8]}}
        DS: {spread: {log_uniform: [0.06, 0.8]}}
        WOB: {amplitude: {log_uniform: [0.04, 0.5]}}
        CST: {pri_us: *base}
      impairments: {<<: *light, timing_error: {log_uniform: [0.001, 0.005]}, tick: {log_uniform: [0.002, 0.012]}}
