"""Reading a finished tree: cuts, the safe area, and outlines to draw."""
