"""The exact linkage algorithms, and the k-d tree and SIMD types that they share."""
