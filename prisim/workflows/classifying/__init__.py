"""The jobs that train, sweep and score classifiers."""
