"""From T1 scans to a validated classifier and a likelihood-ratio risk model."""
