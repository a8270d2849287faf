"""A predictor's ratios in words."""

import math

from armsclf.odds import AnyPredictor, CurvePredictor, Predictor, Stage
from armsclf.report.formats import number


def how_it_counts(predictor: AnyPredictor, stage: Stage) -> str:
    if isinstance(predictor, Predictor):
        return f"Positive if {predictor.definition}"
    if not isinstance(predictor, CurvePredictor) or predictor.codes:
        return "Each value has its own ratio"
    if len(predictor.curve) > 2:
        return "The ratio varies with the value"
    (left, _), (right, _) = predictor.curve
    step = 10.0 ** math.floor(math.log10((right - left) / 2))
    factor = math.exp(stage.factor(predictor) * predictor.slope * step)
    return f"The ratio is multiplied by {ratio(factor)} for each rise of {step:g}"


def ratio(value: float) -> str:
    return number(value) if value >= 0.1 else f"{value:.2g}"
