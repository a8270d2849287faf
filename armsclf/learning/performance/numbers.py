"""How well a number is predicted."""

import numpy as np

from armsclf.arrays import Floats
from armsclf.learning.performance.base import Figures, widened
from armsclf.learning.targets.numbers import Numbers
from armsclf.stats.estimates import Estimate, Z, mean
from armsclf.stats.records import Number


class NumbersPerformance(Figures):
    """`bias` is the mean of predicted less true. `mae_of_mean` is that of always guessing their own mean."""

    measure = "mae"
    mae: Estimate
    r2: Estimate
    rmse: Number
    bias: Estimate
    mae_of_mean: Number

    @property
    def blind_score(self) -> float:
        return self.mae_of_mean


def numbers_performance(target: Numbers, values: Floats, inflation: float = 1) -> NumbersPerformance:
    errors, spread = values[0] - target.true, target.true - target.true.mean()
    return NumbersPerformance(
        n=len(errors),
        mae=target.estimate(values, inflation),
        r2=_r2(errors**2, spread**2, inflation),
        rmse=np.sqrt((errors**2).mean()),
        bias=mean(errors, inflation),
        mae_of_mean=np.abs(spread).mean(),
        interval_methods={
            "MAE": f"Student's interval{widened(inflation)}",
            "R²": f"the delta method on the log of 1 − R²{widened(inflation)}",
        },
    )


def _r2(squared_errors: Floats, squares: Floats, inflation: float) -> Estimate:
    """1 less the mean squared error over the variance, so it is negative where the mean would do better."""
    if not squares.any():
        return Estimate()
    unexplained = float(squared_errors.mean() / squares.mean())
    if not unexplained:
        return Estimate(1.0)
    parts = squared_errors / squared_errors.mean() - squares / squares.mean()
    factor = float(np.exp(Z * np.sqrt(inflation * parts.var(ddof=1) / len(parts))))
    return Estimate(1 - unexplained, 1 - unexplained * factor, 1 - unexplained / factor)
