# Copies of one radar type, each recorded many times. Errors, drifts and noise are Gaussian σ.
kind: fleet
name: fleet

# The type
levels_us: [1000, 1020, 1040, 1060, 1080, 1100, 1120, 1140, 1160, 1180, 1200, 1220,
            1240, 1260, 1280, 1300, 1320, 1340, 1360, 1380, 1400, 1420, 1440, 1460,
            1480, 1500, 1520, 1540, 1560, 1580, 1600, 1620, 1640, 1660]
rf_mhz: 3000
pw_us: 2

# Each copy
copies: 12
clock_error_ppm: 2
level_error_us: 0.004
perturbation_us: {uniform: [0.03, 0.13]}   # intervals move uniformly within ± this
rf_error_mhz: 0.2
pw_error_us: 0.005

# Each recording
recordings: 45                             # per copy: a 2/3 holdout enrols 30
pulses: 1000
clock_drift_ppm: 1
rf_drift_mhz: 0.5
pw_drift_us: 0.01
missing_rate: 0.05
spurious_rate: 0.02

# Each pulse
rf_noise_mhz: 0.5
pw_noise_us: 0.02
