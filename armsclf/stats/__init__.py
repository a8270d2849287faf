"""Statistics that the classifier and the risk model share. Arrays in, typed results out."""
