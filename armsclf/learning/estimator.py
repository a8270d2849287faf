"""The classifier as a scikit-learn estimator."""

from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from armsclf.arrays import Floats
from armsclf.errors import InputError, listing
from armsclf.learning.design import MOST_PEOPLE
from armsclf.learning.fitting import Fit, build_model
from armsclf.learning.folds import Folds
from armsclf.learning.residuals import Names
from armsclf.learning.sample import Sample
from armsclf.learning.search import Search
from armsclf.learning.sources import MapSource, TableSource
from armsclf.learning.targets.classes import Classes, class_scores
from armsclf.settings.learning import LearningSettings
from armsclf.threads import one_thread


class ArmsClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Covariate regression, PCA and one-against-one SVMs, tuned by cross-validation inside `fit`.

    Fitted on the same people with the same seed, it is the final model of `armsclf run`.

    Parameters
    ----------
    covariates, categorical : sequences of column names or positions
        Columns of X that are regressed out, as numbers or as categories (a site, say), and are no features.
        They travel in X so that scikit-learn's splitters cut them with it. Categories are numeric codes.
    standardise : bool
        Standardise each feature and allow NaN in it, as for a feature table. False treats rows as maps.
    components, scale_components, kernel, rule, controls, folds
        As the command line's options of these names.
    random_state : int, RandomState or None
        Seed of the folds.

    Attributes
    ----------
    model_ : Model
    best_params_ : dict
        The chosen number of components, gamma and C.
    """

    def __init__(
        self,
        *,
        covariates: Any = (),
        categorical: Any = (),
        standardise: bool = True,
        components: int | str = "search",
        scale_components: bool = True,
        kernel: str = "rbf",
        rule: str = "largest",
        controls: Any = None,
        folds: int = 5,
        random_state: Any = 0,
    ) -> None:
        self.covariates = covariates
        self.categorical = categorical
        self.standardise = standardise
        self.components = components
        self.scale_components = scale_components
        self.kernel = kernel
        self.rule = rule
        self.controls = controls
        self.folds = folds
        self.random_state = random_state

    def fit(self, X: Any, y: Any, families: Names | None = None) -> "ArmsClassifier":
        """Choose the settings and fit. Relatives, named by `families`, stay in one inner fold."""
        X, y = validate_data(self, X, y, **self._checks())
        check_classification_targets(y)
        self.classes_, labels = np.unique(y, return_inverse=True)
        if len(self.classes_) < 2:
            raise InputError("y holds only one class, and a classifier needs two.")
        if len(X) > MOST_PEOPLE:
            raise InputError(f"X has {len(X):,} rows, and the classifier takes at most {MOST_PEOPLE:,}.")
        settings = self._settings()
        rows, covariates = self._split(X)
        features = TableSource(rows) if self.standardise else MapSource(rows)
        target = Classes(labels, tuple(map(str, self.classes_)), settings.rule)
        sample = Sample(features, target, covariates, families=families)

        folds = Folds.deal(labels, settings, families=families)
        with one_thread():
            search = Search(sample, settings, folds)
            candidate = search.candidates[search.choose([folds.everyone])[0, 0]]
            self.model_ = build_model(sample, Fit.of(search, folds.everyone, candidate))
        self.best_params_ = dict(vars(candidate))
        return self

    def pairwise_decision_function(self, X: Any) -> Floats:
        """Shape (people, pairs), in the order of `class_pairs`; positive means a pair's second class."""
        check_is_fitted(self)
        return self.model_.decision_values(
            *self._split(validate_data(self, X, reset=False, **self._checks()))
        )

    def decision_function(self, X: Any) -> Floats:
        """With two classes, their decision value. With more, a score for each class; the largest wins."""
        values = self.pairwise_decision_function(X)
        if len(self.classes_) == 2:
            return values[:, 0]
        return np.column_stack(class_scores(values.T, len(self.classes_), self.rule))

    def predict(self, X: Any) -> NDArray[Any]:
        values = self.pairwise_decision_function(X)
        return np.asarray(self.classes_[self.model_.decide(values)])

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = self.standardise
        return tags

    def _checks(self) -> dict[str, Any]:
        return {
            "dtype": [np.float64, np.float32],
            "ensure_all_finite": "allow-nan" if self.standardise else True,
        }

    def _settings(self) -> LearningSettings:
        if self.controls is not None and self.controls not in list(self.classes_):
            raise InputError(f"controls is {self.controls!r}, but the classes are {listing(self.classes_)}.")
        shared = {
            name: value for name, value in self.get_params().items() if name in LearningSettings.model_fields
        }
        if self.controls is not None:
            shared["controls"] = str(self.classes_[list(self.classes_).index(self.controls)])
        seed = self.random_state
        if not isinstance(seed, Integral):
            seed = check_random_state(seed).randint(2**31)
        return LearningSettings(**shared, seed=int(seed))

    def _split(self, X: Floats) -> tuple[Floats, pd.DataFrame | None]:
        """The features and the covariates."""
        numeric, categorical = self._positions(self.covariates), self._positions(self.categorical)
        if not numeric and not categorical:
            return X, None
        if len({*numeric, *categorical}) == X.shape[1]:
            raise InputError("Every column of X is a covariate, which leaves no feature.")
        table = pd.DataFrame({str(column): X[:, column].astype(float) for column in numeric + categorical})
        table = table.astype(dict.fromkeys(map(str, categorical), "string"))
        return np.delete(X, numeric + categorical, axis=1), table

    def _positions(self, columns: Any) -> list[int]:
        positions = {
            index: index % self.n_features_in_ for index in range(-self.n_features_in_, self.n_features_in_)
        }
        positions |= {name: index for index, name in enumerate(getattr(self, "feature_names_in_", ()))}
        columns = [columns] if isinstance(columns, str | int) else list(columns)
        if unknown := [column for column in columns if column not in positions]:
            raise InputError(f"X has no column {listing(unknown)}. Give covariates by name or by position.")
        return [positions[column] for column in columns]
