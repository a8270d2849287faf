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
from armsclf.odds.bayes import posterior
from armsclf.odds.candidates import CandidatePredictor, Cutoff, Finding, RiskSample, examine
from armsclf.odds.fitting import OddsFit, fit_odds
from armsclf.odds.folds import Split, deal_folds
from armsclf.odds.imaging import IMAGING_STAGE, ImagingRatio, Scans, fit_imaging_ratio
from armsclf.odds.model import Outcome, Prediction, RiskModel, Stage
from armsclf.odds.predictors import AnyPredictor, CategoryPredictor, CurvePredictor, Predictor
from armsclf.odds.ranking import Ranking
from armsclf.odds.ridge import ridge_risks
from armsclf.odds.staging import Risks
from armsclf.odds.validation import Validation, cross_validate_odds
from armsclf.stats.bootstrap import sensitivity_at_specificity
from armsclf.stats.calibration import Calibration, decision_curve, measure_calibration
from armsclf.stats.delong import compare_aucs
from armsclf.stats.estimates import Estimate
from armsclf.stats.roc import has_both, roc_curve
from armsclf.stats.survival import FollowUp, outcome_by
from armsclf.stats.two_by_two import Counts, Rates, accuracy, likelihood_ratios

__all__ = [
    "IMAGING_STAGE",
    "AnyPredictor",
    "Assessment",
    "Calibration",
    "CandidatePredictor",
    "CategoryPredictor",
    "Combination",
    "Combinations",
    "Counts",
    "CurvePredictor",
    "Cutoff",
    "Estimate",
    "Finding",
    "FollowUp",
    "Gain",
    "ImagingRatio",
    "OddsFit",
    "Outcome",
    "Prediction",
    "Predictor",
    "Ranking",
    "Rates",
    "RiskModel",
    "RiskSample",
    "Risks",
    "Scans",
    "Split",
    "Stage",
    "Validation",
    "accuracy",
    "assess",
    "assess_combinations",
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
    "likelihood_ratios",
    "measure_calibration",
    "outcome_by",
    "posterior",
    "ridge_risks",
    "roc_curve",
    "sensitivity_at_specificity",
]
