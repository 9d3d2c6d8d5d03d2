# Dudczyk's experiment on simulated copies of one radar type: dendrograms, λ, similarity and CIC.
#   prisim run jobs/identification.yaml
#   prisim run jobs/identification.yaml --set data.scenes=20 --set data.seed=2016
kind: identification
data:
  scenario: fleet            # or a changed one, such as {name: fleet, pulses: 300}
  scenes: 1                  # fleets, each with a library of its own
  seed: 0
enrolled_share: 0.6667       # of each copy's 45 recordings; the rest are identified
strangers: 12                # further copies, never enrolled, that should be unknown
# threshold: 4.2             # default: that of `prisim identify`
