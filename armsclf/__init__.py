"""From T1 scans to a validated classifier and a likelihood-ratio risk model."""

from armsclf.commands import demo, predict, risk_apply, risk_fit, run, simulate_cohort
from armsclf.errors import InputError, ScanError

__all__ = ["InputError", "ScanError", "demo", "predict", "risk_apply", "risk_fit", "run", "simulate_cohort"]
