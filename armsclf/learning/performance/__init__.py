"""The figures that a report gives for each kind of target, with their intervals."""
