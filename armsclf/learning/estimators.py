"""The models as scikit-learn estimators.

Each runs the search of `armsclf run` inside `fit`. Fitted on the same participants with the same seed, it is
that command's final model.
"""

from collections.abc import Mapping, Sequence
from numbers import Integral
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils import check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_consistent_length, check_is_fitted, validate_data

from armsclf.arrays import Booleans, Floats
from armsclf.errors import InputError, listing
from armsclf.learning.cross_validation import Extras, cross_validate
from armsclf.learning.design import MOST_PEOPLE
from armsclf.learning.residuals import Names
from armsclf.learning.sample import Sample
from armsclf.learning.sources import MapSource, TableSource
from armsclf.learning.targets import Target
from armsclf.learning.targets.classes import Classes, ClassReadout, class_scores
from armsclf.learning.targets.numbers import Numbers
from armsclf.learning.targets.survival import RISK_COLUMN, Survival, usual_horizon
from armsclf.settings.learning import LearningSettings
from armsclf.settings.study import checked

Columns = Sequence[str | int] | str | int
_SOURCE = "features"


class _Estimator(BaseEstimator):  # type: ignore[misc]
    covariates: Columns
    categorical: Columns
    standardise: bool
    random_state: Any
    _categories: Mapping[Any, pd.Index] = {}
    _text_positions: list[int] = []

    def _fit(self, X: Floats, target: Target, families: Names | None, **settings: Any) -> Self:
        if not 1 < len(X) <= MOST_PEOPLE:
            raise InputError(f"X has {len(X):,} sample(s), and a model takes 2 to {MOST_PEOPLE:,}.")
        rows, covariates = self._split(X)
        source = TableSource(rows) if self.standardise else MapSource(rows)
        sample = Sample({_SOURCE: source}, target, covariates, families=families)
        cv = cross_validate(sample, self._settings(settings), Extras(calibration=False))
        self.model_ = cv.model()
        self.best_params_ = dict(vars(cv.heaviest(cv.final)[1]))
        return self

    def _values(self, X: Any) -> Floats:
        check_is_fitted(self)
        rows, covariates = self._split(self._validated(X, reset=False))
        return self.model_.values({_SOURCE: rows}, covariates)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = self.standardise
        tags.target_tags.required = True
        return tags

    def _validated(self, X: Any, *y: Any, reset: bool = True, **checks: Any) -> Any:
        if isinstance(X, pd.DataFrame):
            X = self._coded(X, reset)
        finite = "allow-nan" if self.standardise else True
        return validate_data(
            self, X, *y, reset=reset, dtype=[np.float64, np.float32], ensure_all_finite=finite, **checks
        )

    def _coded(self, X: pd.DataFrame, reset: bool) -> pd.DataFrame:
        """Numbers for the covariates that hold text. A category that `fit` did not see is -1."""
        if reset:
            names = [
                X.columns[one] if one in range(-X.shape[1], X.shape[1]) else one
                for one in [*_listed(self.covariates), *_listed(self.categorical)]
            ]
            text = X.filter(names).select_dtypes(exclude=["number", "bool"])
            self._categories = {name: pd.Index(sorted(set(text[name].dropna()), key=str)) for name in text}
            self._text_positions = X.columns.get_indexer(text.columns).tolist()
        X = X.copy(deep=False)
        for name in self._categories.keys() & set(X.columns):
            X[name] = np.where(X[name].isna(), np.nan, self._categories[name].get_indexer(X[name]))
        return X

    def _settings(self, overrides: dict[str, Any]) -> LearningSettings:
        shared = {
            name: value for name, value in self.get_params().items() if name in LearningSettings.model_fields
        }
        seed = self.random_state
        if not isinstance(seed, Integral):
            seed = check_random_state(seed).randint(2**31)
        return checked(LearningSettings, shared | overrides | {"seed": seed})

    def _split(self, X: Floats) -> tuple[Floats, pd.DataFrame | None]:
        """The features and the covariates."""
        numeric, categorical = self._positions(self.covariates), self._positions(self.categorical)
        if not numeric and not categorical:
            return X, None
        if len({*numeric, *categorical}) == X.shape[1]:
            raise InputError("Every column of X is a covariate, which leaves no feature.")
        table = pd.DataFrame({str(column): X[:, column].astype(float) for column in numeric + categorical})
        table = table.astype(dict.fromkeys(map(str, categorical + self._text_positions), "string"))
        return np.delete(X, numeric + categorical, axis=1), table

    def _positions(self, columns: Columns) -> list[int]:
        positions: dict[str | int, int] = {
            index: index % self.n_features_in_ for index in range(-self.n_features_in_, self.n_features_in_)
        }
        positions |= {name: index for index, name in enumerate(getattr(self, "feature_names_in_", ()))}
        if unknown := [column for column in _listed(columns) if column not in positions]:
            raise InputError(f"X has no column {listing(unknown)}. Give covariates by name or by position.")
        return [positions[column] for column in _listed(columns)]


class ArmsClassifier(ClassifierMixin, _Estimator):  # type: ignore[misc]
    """Covariate regression, PCA and one-against-one SVMs, weighted by cross-validation inside `fit`.

    Parameters
    ----------
    covariates, categorical : sequences of column names or positions
        Columns of X that are regressed out, as numbers or as categories (a site, say), and are no features.
        They travel in X so that scikit-learn's splitters cut them with it. In a DataFrame, a column of
        text is a category in either.
    standardise : bool
        Standardise each feature and allow NaN in it, as for a feature table. False treats rows as maps.
    selection, components, scale_components, kernel, rule, controls, folds, repeats
        As the command line's options of these names.
    random_state : int, RandomState or None
        Seed of the folds.

    Attributes
    ----------
    model_ : Model
        The fitted model, as plain arrays.
    best_params_ : dict
        The number of components, gamma and C of the heaviest member.
    """

    def __init__(
        self,
        *,
        covariates: Columns = (),
        categorical: Columns = (),
        standardise: bool = True,
        selection: str = "ensemble",
        components: int | str = "search",
        scale_components: bool = True,
        kernel: str = "rbf",
        rule: str = "largest",
        controls: Any = None,
        folds: int = 5,
        repeats: int = 10,
        random_state: Any = 0,
    ) -> None:
        self.covariates = covariates
        self.categorical = categorical
        self.standardise = standardise
        self.selection = selection
        self.components = components
        self.scale_components = scale_components
        self.kernel = kernel
        self.rule = rule
        self.controls = controls
        self.folds = folds
        self.repeats = repeats
        self.random_state = random_state

    def fit(self, X: Any, y: Any, families: Names | None = None) -> Self:
        """Fit to the classes `y`. Relatives, named by `families`, stay in one inner fold."""
        X, y = self._validated(X, y)
        check_classification_targets(y)
        self.classes_, codes = np.unique(y, return_inverse=True)
        if len(self.classes_) < 2:
            raise InputError("y holds only one class, and a classifier needs two.")
        if self.controls is not None and self.controls not in list(self.classes_):
            raise InputError(f"controls is {self.controls!r}, but the classes are {listing(self.classes_)}.")
        names = tuple(map(str, self.classes_))
        controls = None if self.controls is None else names[list(self.classes_).index(self.controls)]
        rule = self._settings({"controls": controls}).rule
        return self._fit(X, Classes(codes, names, rule), families, controls=controls)

    def pairwise_decision_function(self, X: Any) -> Floats:
        """Shape (participants, pairs), with pairs in sorted order; positive means a pair's second class."""
        return self._values(X).T

    def decision_function(self, X: Any) -> Floats:
        """With two classes, their decision value. With more, a score for each class; the largest wins."""
        values = self._values(X)
        if len(self.classes_) == 2:
            return np.asarray(values[0])
        return np.column_stack(class_scores(values, len(self.classes_), self.rule))

    def predict(self, X: Any) -> NDArray[Any]:
        """Each row's class."""
        values = self._values(X)
        return np.asarray(self.classes_[self._readout.decide(values)])

    def predict_proba(self, X: Any) -> Floats:
        """A column for each class. The classes count as equally common, as they do in `predict`."""
        values = self._values(X)
        return self._readout.probabilities(values, equal_shares=True).T

    @property
    def _readout(self) -> ClassReadout:
        assert isinstance(self.model_.readout, ClassReadout)
        return self.model_.readout


class ArmsRegressor(RegressorMixin, _Estimator):  # type: ignore[misc]
    """Covariate regression and ridge regression, with penalties weighted by cross-validation inside `fit`.

    Parameters
    ----------
    covariates, categorical, standardise, selection, components, folds, repeats, random_state
        As for `ArmsClassifier`.
    """

    def __init__(
        self,
        *,
        covariates: Columns = (),
        categorical: Columns = (),
        standardise: bool = True,
        selection: str = "ensemble",
        components: int | str = "search",
        folds: int = 5,
        repeats: int = 10,
        random_state: Any = 0,
    ) -> None:
        self.covariates = covariates
        self.categorical = categorical
        self.standardise = standardise
        self.selection = selection
        self.components = components
        self.folds = folds
        self.repeats = repeats
        self.random_state = random_state

    def fit(self, X: Any, y: Any, families: Names | None = None) -> Self:
        """Fit to the numbers `y`. Relatives, named by `families`, stay in one inner fold."""
        X, y = self._validated(X, y, y_numeric=True)
        return self._fit(X, Numbers.of(y), families)

    def predict(self, X: Any) -> Floats:
        """Each row's predicted number."""
        return np.asarray(self._values(X)[0])


class ArmsSurvival(_Estimator):
    """Covariate regression and a penalised Cox model, weighted by cross-validation inside `fit`.

    `y` holds each participant's event (true or 1) and time: as two columns in that order, or as
    scikit-survival's structured array.

    Parameters
    ----------
    horizon : float or None
        The time by which `predict_risk` gives the risk. Default: the median follow-up.
    covariates, categorical, standardise, selection, components, folds, repeats, random_state
        As for `ArmsClassifier`.
    """

    def __init__(
        self,
        *,
        horizon: float | None = None,
        covariates: Columns = (),
        categorical: Columns = (),
        standardise: bool = True,
        selection: str = "ensemble",
        components: int | str = "search",
        folds: int = 5,
        repeats: int = 10,
        random_state: Any = 0,
    ) -> None:
        self.horizon = horizon
        self.covariates = covariates
        self.categorical = categorical
        self.standardise = standardise
        self.selection = selection
        self.components = components
        self.folds = folds
        self.repeats = repeats
        self.random_state = random_state

    def fit(self, X: Any, y: Any, families: Names | None = None) -> Self:
        """Fit to the events and times `y`. Relatives, named by `families`, stay in one inner fold."""
        X, (events, times) = self._validated(X), _events_and_times(y)
        check_consistent_length(X, times)
        if not events.any():
            raise InputError("y holds no event.")
        return self._fit(X, Survival.of(times, events, self.horizon or usual_horizon(times)), families)

    def predict(self, X: Any) -> Floats:
        """Each row's risk score. Higher means an earlier event."""
        return np.asarray(self._values(X)[0])

    def predict_risk(self, X: Any) -> Floats:
        """Each row's probability of the event by the horizon."""
        values = self._values(X)
        return self.model_.readout.columns(values, None)[RISK_COLUMN]

    def score(self, X: Any, y: Any) -> float:
        """Harrell's C-index."""
        events, times = _events_and_times(y)
        return Survival.of(times, events, float(times.max())).estimate(self._values(X)).value


def _listed(columns: Any) -> list[Any]:
    return [columns] if isinstance(columns, str | int | np.integer) else list(columns)


def _events_and_times(y: Any) -> tuple[Booleans, Floats]:
    if y is None:
        raise InputError("ArmsSurvival requires y to be passed, but the target y is None.")
    table = np.asarray(y)
    columns = (
        [table[name] for name in table.dtype.names] if table.dtype.names else list(np.atleast_2d(table.T))
    )
    if (
        len(columns) != 2
        or not np.isin(columns[0], (0, 1)).all()
        or not (columns[1].astype(float) >= 0).all()
    ):
        raise InputError("y needs two columns: the event, as 0 or 1, and a time that is not negative.")
    return columns[0].astype(bool), columns[1].astype(float)
