"""Pages, figures and summaries of the risk model."""

from armsclf.report.risk.calculator import calculator_page
from armsclf.report.risk.content import APPARENT, HELD_OUT, RiskContent
from armsclf.report.risk.pages import plot_risk, risk_page
from armsclf.report.risk.terminal import risk_summary

__all__ = ["APPARENT", "HELD_OUT", "RiskContent", "calculator_page", "plot_risk", "risk_page", "risk_summary"]
