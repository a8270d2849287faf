"""The schema of every stored file, and reading and writing them."""
