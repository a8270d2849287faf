"""One-against-one support vector machines."""
