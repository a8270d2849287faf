"""ROC analysis, likelihood ratios and the odds-form risk model."""
