"""File formats. Each gives named columns of checked cells, and knows nothing of radar."""
