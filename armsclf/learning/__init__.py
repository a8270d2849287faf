"""Maps to residuals to components to SVMs."""
