"""ROC curves, likelihood ratios and the odds-form risk model of Clark et al. (2016)."""

from armsclf.odds.assessment import (
    Assessment,
    Combination,
    Combinations,
    Gain,
    assess,
    assess_combinations,
    gain,
    gain_of_last_stage,
)
from armsclf.odds.bootstrap import sensitivity_at_specificity
from armsclf.odds.calibration import (
    Calibration,
    DecisionCurve,
    decision_curve,
    log_losses,
    measure_calibration,
    squared_errors,
)
from armsclf.odds.candidates import Candidate, Cutoff, Finding, RiskSample, examine
from armsclf.odds.delong import Aucs, Comparison, compare_aucs, mean_roc, paired_aucs
from armsclf.odds.estimates import Estimate, as_record
from armsclf.odds.fitting import Fit, fit_odds
from armsclf.odds.folds import Splits, comparable_folds, deal_folds
from armsclf.odds.horizon import FollowUp, kaplan_meier_risk, outcome_by
from armsclf.odds.imaging import IMAGING_STAGE, ImagingRatio, Scans, fit_imaging_ratio
from armsclf.odds.model import Outcome, Prediction, Predictor, RiskModel, Stage
from armsclf.odds.ratios import Accuracy, Counts, accuracy, likelihood_ratios, posterior, predictive_values
from armsclf.odds.ridge import ridge_risks
from armsclf.odds.roc import Roc, RocPoint, has_both, roc_curve
from armsclf.odds.staging import Risks
from armsclf.odds.validation import Validation, cross_validate_odds

__all__ = [
    "IMAGING_STAGE",
    "Accuracy",
    "Assessment",
    "Aucs",
    "Calibration",
    "Candidate",
    "Combination",
    "Combinations",
    "Comparison",
    "Counts",
    "Cutoff",
    "DecisionCurve",
    "Estimate",
    "Finding",
    "Fit",
    "FollowUp",
    "Gain",
    "ImagingRatio",
    "Outcome",
    "Prediction",
    "Predictor",
    "RiskModel",
    "RiskSample",
    "Risks",
    "Roc",
    "RocPoint",
    "Scans",
    "Splits",
    "Stage",
    "Validation",
    "accuracy",
    "as_record",
    "assess",
    "assess_combinations",
    "comparable_folds",
    "compare_aucs",
    "cross_validate_odds",
    "deal_folds",
    "decision_curve",
    "examine",
    "fit_imaging_ratio",
    "fit_odds",
    "gain",
    "gain_of_last_stage",
    "has_both",
    "kaplan_meier_risk",
    "likelihood_ratios",
    "log_losses",
    "mean_roc",
    "measure_calibration",
    "outcome_by",
    "paired_aucs",
    "posterior",
    "predictive_values",
    "ridge_risks",
    "roc_curve",
    "sensitivity_at_specificity",
    "squared_errors",
]
