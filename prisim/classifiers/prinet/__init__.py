"""prinet, our own classifier."""
