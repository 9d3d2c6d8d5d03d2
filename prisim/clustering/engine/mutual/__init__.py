"""Complete, Ward and average linkage: rounds that merge mutual nearest neighbours."""
