import numpy as np
from hypothesis import given, strategies as st

from prisim.clustering.engine.pair_sort import sort_pairs


@given(
    st.lists(st.floats(allow_nan=False, min_value=-1e300, max_value=1e300), min_size=1, max_size=6),
    st.integers(0, 400),
    st.sampled_from([1, 3, 1000]),
)
def test_sorts_values_that_differ_only_in_their_last_bits(centres, count, steps):
    rng = np.random.default_rng(count)
    values = rng.choice(centres, count)
    values += np.spacing(values) * rng.integers(steps, size=count)
    keys = rng.permutation(count)
    order = np.lexsort((keys, values))
    np.testing.assert_array_equal(sort_pairs(values, keys), (values[order], keys[order]))
