"""The two jobs of the risk model: fitting it, and applying it to new people."""

from armsclf.workflows.risk.apply import apply_risk
from armsclf.workflows.risk.fit import fit_risk
from armsclf.workflows.risk.results import RiskApplyResult, RiskFitResult

__all__ = ["RiskApplyResult", "RiskFitResult", "apply_risk", "fit_risk"]
