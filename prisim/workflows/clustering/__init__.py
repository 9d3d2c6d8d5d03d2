"""The jobs that take points: clustering, and the distance matrix."""
