"""Reconstructions of the three methods that Nguyen et al. (2019) compare their network with."""
