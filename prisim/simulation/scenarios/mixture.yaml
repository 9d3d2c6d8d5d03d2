# Scenes of interleaved emitters, as labelled pulse descriptor words.
kind: mixture
name: mixture
duration_s: 1
emitters: {uniform: [3, 20]}
patterns: field                       # whose modulations and timing errors the emitters have
pri_us: {log_uniform: [200, 5000]}
missing_rate: {uniform: [0, 0.3]}
rf_mhz: {uniform: [9000, 9500]}       # the lowest channel
rf_noise_mhz: 1
hopping_share: 0.4
channels: {uniform: [2, 8]}
channel_step_mhz: {uniform: [10, 40]}
pw_us: {log_uniform: [0.5, 50]}
pw_noise: 0.03
aoa_noise_deg: 2
stray_rate: 0.02                      # stray pulses per emitter pulse
