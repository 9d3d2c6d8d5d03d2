"""Where things are kept: locations, format versions, data sets and leases."""
