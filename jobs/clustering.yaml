# Cluster a simulated scene of interleaved emitters, and score the groups against the emitters.
#   prisim run jobs/clustering.yaml
#   prisim run jobs/clustering.yaml --set data=s3://bucket/pulses --set method=ward
kind: clustering
data:                        # or a path: CSV, Parquet, or a folder of Parquet files
  scenario: {kind: mixture, duration_s: 20}
  scenes: 1
  seed: 0
# columns: [rf_mhz, pw_us]   # default: all numbers but times, ids, labels and amplitude
# labels: emitter            # default: found by name
method: single               # or complete, ward, average
metric: seuclidean           # or euclidean, mahalanobis
cut: {}                      # through the safe area; or {n_clusters: 12}, or {height: 0.1}
use_ray: auto                # auto uses Ray only for a cluster or workers; or always, never
# resources: {workers: 8}    # default: one per CPU
