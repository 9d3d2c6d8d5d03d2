# None of the seven: Poisson arrivals, or three interleaved emitters of `field`.
kind: sequences
name: unknown
length: 1000
modulations:
  unknown:
    pri_us: {log_uniform: [10, 10000]}
    poisson_share: 0.5
    emitters: 3
    pri_ratio: 4
    patterns: field
