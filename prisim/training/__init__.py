"""From data sets to stored models: the training loop and what it needs."""
