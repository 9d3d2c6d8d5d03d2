# Sort scenes of interleaved emitters, and score the result against their labels.
#   prisim run jobs/sorting.yaml
#   prisim run jobs/sorting.yaml --set data=recordings/ --set layout.time_unit=ns
kind: sorting
data:                        # or a path: a stored set of scenes, a labelled file, a folder of them
  scenario: {kind: mixture}  # change any of its fields here, such as rf_noise_mhz: 5
  scenes: 50
  seed: 0
  split: test
# layout: {label_column: radar}   # the reader's options, for files that need them
ignore: []                   # sort without some of rf, pw, aoa and toa
use_ray: auto                # auto skips Ray for small sets; or always, never
# resources: {workers: 8}    # default: one per CPU
