"""Single linkage: the minimum spanning tree, by Borůvka rounds over cells of space."""
