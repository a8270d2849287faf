"""What a learner's grid consists of, and what it gives when it is fitted."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from armsclf.arrays import Floats

if TYPE_CHECKING:
    from armsclf.learning.svm.machines import Machines


@dataclass(frozen=True)
class Candidate:
    """`components` is None for all of them, unscaled, and `gamma` for a linear model.

    `c` weighs the fit against the penalty, for features with a mean squared length of 1.
    """

    components: int | None
    gamma: float | None
    c: float


@dataclass(frozen=True, eq=False)
class Predictor:
    """A weighted sum of fitted candidates, in terms of a training set's unscaled component scores."""

    linear: Floats  # (outputs, components)
    offset: Floats  # (outputs,)
    pattern: Floats  # (outputs, components): what people with low values have more of
    machines: tuple["Machines", ...] = ()
