"""A block of a table's columns as a source."""

from collections.abc import Iterator, Mapping
from typing import IO, TYPE_CHECKING

import numpy as np
import pandas as pd

from armsclf.cohort import Roster
from armsclf.errors import Problems
from armsclf.execution.workers import Workers
from armsclf.learning.sources import Row, TableSource
from armsclf.store.hashes import content_hash
from armsclf.store.scans import ScanState
from armsclf.workflows.run.plans import Plan
from armsclf.workflows.sources.base import Inputs

if TYPE_CHECKING:
    from armsclf.store.classifier import SavedModel

_NEGLIGIBLE_CHANCE = 1e-6


class TableReader:
    def check(self, plan: Plan) -> None:
        problems, features = Problems(), plan.selection.training.features
        if plan.settings.smoothing or plan.settings.atlas or plan.settings.atlas_labels:
            problems.add("--smoothing and --atlas need maps. Leave them out with --features.")
        if features is not None and len(features) > 1 and (features.max() == features.min()).all():
            problems.add("Everyone has the same value in each column that --features names. Choose others.")
        problems.raise_if_any()

    def read(self, plan: Plan, states: Mapping[str, ScanState], spool: IO[bytes], workers: Workers) -> Inputs:
        training, unlabelled = plan.selection.training.features, plan.selection.unlabelled.features
        assert training is not None
        matrix = pd.concat([training, unlabelled]).to_numpy(float)
        fingerprints = _row_fingerprints(training) if _rows_tell_people_apart(training) else []
        source = TableSource(matrix[: len(training)])
        return Inputs(plan, matrix, source, fingerprints, feature_names=list(training.columns))

    def rows(
        self,
        model: "SavedModel",
        people: Roster,
        states: Mapping[str, ScanState],
        failures: dict[str, str],
        workers: Workers,
    ) -> Iterator[Row]:
        assert people.features is not None
        known = np.isin(_row_fingerprints(people.features), model.origin.fingerprints)
        return map(Row, range(len(people)), people.features.to_numpy(float), known)


def _row_fingerprints(features: pd.DataFrame) -> list[str]:
    return [content_hash(row)[:32] for row in features[sorted(features.columns)].to_numpy(np.float32)]


def _rows_tell_people_apart(features: pd.DataFrame) -> bool:
    """Whether a new person is unlikely to match a training row by chance, as happens with a few ratings."""
    by_column = [(column.value_counts(normalize=True) ** 2).sum() for _, column in features.items()]
    return bool(len(features) * np.prod(by_column) < _NEGLIGIBLE_CHANCE and not features.duplicated().any())
