"""What is predicted. A target knows how predictions of it are scored, and how it is permuted."""

from armsclf.learning.targets.base import Hypothesis, Measure, Readout, Target

__all__ = ["Hypothesis", "Measure", "Readout", "Target"]
