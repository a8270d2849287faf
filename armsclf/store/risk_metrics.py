"""metrics.json of `risk fit` and of `risk apply`. The same records feed the report."""

from armsclf.odds import Assessment, Calibration, Gain, Rates
from armsclf.odds.assessment import StageGain
from armsclf.settings.risk import RiskApplySettings, RiskFitSettings
from armsclf.stats.estimates import Estimate
from armsclf.stats.records import Record
from armsclf.store.metrics import LeftOut

# The customary least number of events for each candidate predictor.
_ENOUGH_EVENTS = 10


class RiskRun(Record):
    n: int
    prior: float
    left_out: list[LeftOut]
    notes: list[str]
    simulated: bool
    settings: RiskFitSettings | RiskApplySettings


class RiskPerformance(Assessment, RiskRun):
    """`imaging` is what the scan adds. `site` is where the sites were read from."""

    site: str | None
    n_events: int
    kaplan_meier: float | None
    threshold: float | None
    at_threshold: Rates | None
    imaging: StageGain | None


class Yardstick(Record):
    auc: Estimate
    brier: float
    log_loss: float
    calibration: Calibration
    against_odds_model: Gain


class ClassifierSummary(Record):
    """The SVM's own permutation test, and the columns whose link with the classes it allowed for.

    `shared_predictors` are in a stage, and also among the features of its `sources`.
    """

    p_value: float | None
    covariates: list[str]
    sources: list[str]
    shared_predictors: list[str]


class RiskFitMetrics(RiskPerformance):
    """The top level is cross-validated."""

    settings: RiskFitSettings
    apparent_auc: Estimate
    apparent: Assessment
    ridge: Yardstick
    classifier: ClassifierSummary | None
    sensitivity_at_specificity: Estimate
    n_folds: int
    n_splits: int
    families: bool
    n_candidates: int
    n_selected: int
    events_per_candidate: float | None
    events_per_predictor: float | None
    n_incomplete: int
    missing: dict[str, int]

    @property
    def has_few_events(self) -> bool:
        return self.events_per_candidate is not None and self.events_per_candidate < _ENOUGH_EVENTS


class RiskApplyMetrics(RiskRun):
    settings: RiskApplySettings
    model_prior: float
    same_people: bool = False


class RiskValidationMetrics(RiskApplyMetrics, RiskPerformance):
    n_validated: int
