"""What columns mean: the fields of a pulse, their units, and recordings."""
