# Write every pairwise distance of a simulated scene, as tiles/ROW-COLUMN.npy.
# Clustering never needs this matrix: it is for other tools, and grows with the square of the rows.
#   prisim run jobs/distances.yaml
#   prisim run jobs/distances.yaml --set data=pulses.parquet --dry-run
kind: distances
data:                        # or a path: CSV, Parquet, or a folder of Parquet files
  scenario: {kind: mixture, duration_s: 0.25}
  scenes: 1
  seed: 0
# columns: [rf_mhz, pw_us]   # default: all numbers but times, ids, labels and amplitude
metric: seuclidean           # or euclidean, mahalanobis
dtype: float32               # default: float64
tile_rows: 1024              # default: 4096
max_gb: 100                  # a larger matrix is refused, as is one that the disk cannot hold
use_ray: auto                # auto skips Ray for small inputs; or always, never
# resources: {workers: 8}    # default: one per CPU
