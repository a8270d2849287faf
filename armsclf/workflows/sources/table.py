"""A block of a table's columns as a source."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import IO, TYPE_CHECKING

import numpy as np
import pandas as pd

from armsclf.arrays import Booleans
from armsclf.cohort import Roster
from armsclf.execution.workers import Workers
from armsclf.learning.sources import Row, TableSource
from armsclf.screening import Reference, RowLimits, find_gap_batch, find_repeats, tell_people_apart
from armsclf.store.hashes import array_hash, content_hash
from armsclf.store.scans import ScanState
from armsclf.workflows.quality import Intake, failures_in, overruled_people, quality_notes
from armsclf.workflows.refusals import batch_problem, repeated_by_content
from armsclf.workflows.run.plans import Plan, Screened
from armsclf.workflows.sources.base import SourceInput

if TYPE_CHECKING:
    from armsclf.store.classifier import SavedSource


@dataclass(frozen=True)
class TableReader:
    name: str

    def screen(self, plan: Plan) -> Plan:
        table = plan.selection.training.features.get(self.name)
        if (
            table is None
            or not plan.cohort.awaited.isdisjoint(table)
            or (everyone := self._features_of(plan)).empty
        ):
            return plan
        limits = RowLimits.of(everyone.to_numpy(float))
        quality = limits.judge(everyone.to_numpy(float)).table(list(everyone.index)).sort_index()
        plan = plan.without(self.name, failures_in(quality, overruled_people(plan.ids, plan.settings)))

        people, sketches, problems = plan.selection.training, None, list[str]()
        if self.name in people.features and len(features := people.features_of(self.name)) > 1:
            rows = features.to_numpy(float)
            pairs, sketches = find_repeats(rows, people.families_of(self.name))
            problems += repeated_by_content(pairs, "features", list(features.index), plan.settings.allow)
            problems += _gap_batch(plan, features)
            if not (np.fmax.reduce(rows) > np.fmin.reduce(rows)).any():
                flag = next(source.flag for source in plan.settings.sources if source.name == self.name)
                problems.append(
                    f"Everyone has the same value in each column that {flag} names. Choose others."
                )
        reference = Reference(sketches=sketches, row_limits=limits)
        return plan.with_screened(self.name, Screened(quality, reference, tuple(problems)))

    def read(
        self, plan: Plan, states: Mapping[str, ScanState], spool: IO[bytes], workers: Workers
    ) -> tuple[Plan, SourceInput]:
        people, screened = plan.selection.training, plan.screened[self.name]
        features = people.features_of(self.name)
        matrix = features.to_numpy(float)
        fingerprints = sorted(_row_fingerprints(features)) if tell_people_apart(matrix) else []
        reference, everyone = replace(screened.reference, fingerprints=fingerprints), self._features_of(plan)
        return plan, SourceInput(
            TableSource(people.features[self.name].to_numpy(float), people.present[self.name].to_numpy()),
            _rows(plan.selection.unlabelled.features_of(self.name), plan.selection.unlabelled, reference),
            reference,
            screened.quality,
            pd.DataFrame({self.name: np.isnan(matrix).mean(axis=1)}, features.index),
            [*quality_notes(screened.quality, list(everyone.index)), *_imputation_note(everyone)],
            feature_names=list(features.columns),
        )

    def rows(
        self,
        source: "SavedSource",
        people: Roster,
        states: Mapping[str, ScanState],
        intake: Intake,
        workers: Workers,
    ) -> Iterator[Row]:
        if self.name not in people.features:
            return iter(())
        features, limits = people.features_of(self.name), source.reference.row_limits or RowLimits.unknown()
        intake.add(limits.judge(features.to_numpy(float)).table(list(features.index)))
        features = features[~features.index.isin(list(intake.failures))]
        intake.notes += _imputation_note(features)
        return iter(_rows(features, people, source.reference))

    def _features_of(self, plan: Plan) -> pd.DataFrame:
        training, others = (
            each.features_of(self.name) for each in (plan.selection.training, plan.selection.unlabelled)
        )
        return pd.concat([training, others]) if len(others) else training


def _rows(features: pd.DataFrame, people: Roster, reference: Reference) -> list[Row]:
    if features.empty:
        return []
    positions = pd.Index(people.ids).get_indexer(features.index).tolist()
    return list(map(Row, positions, features.to_numpy(float), _in_training(features, reference)))


def _gap_batch(plan: Plan, features: pd.DataFrame) -> Iterator[str]:
    if batch := plan.find_batch(features, find_gap_batch):
        cells = "all features" if batch.trait < 0 else f"column '{features.columns[batch.trait]}'"
        figures = plan.contrast(batch, f"{batch.inside:.0%}", f"{batch.outside:.0%}")
        yield batch_problem(
            f"Missing values are confounded with {plan.subject}: of {cells}, the share missing is {figures}.",
            "Fill them in, narrow the features to columns that everyone has alike, or make a --source of "
            "the columns that some participants lack.",
        )


def _imputation_note(features: pd.DataFrame) -> Iterator[str]:
    empty = np.isnan(features.to_numpy(float))
    if empty.any():
        yield (
            f"Imputed with the training set's mean: {empty.sum():,} of {empty.size:,} values of the "
            f"features, in {empty.any(axis=1).sum():,} of {len(empty):,} participants."
        )


def _in_training(features: pd.DataFrame, reference: Reference) -> Booleans:
    copies = np.isin(_row_fingerprints(features, reference.hashes_text), reference.fingerprints)
    return copies | reference.sketches.include(features.to_numpy(float)) if reference.sketches else copies


def _row_fingerprints(features: pd.DataFrame, of_text: bool = False) -> list[str]:
    rows = features.to_numpy(np.float32)[:, np.argsort(features.columns.to_numpy(object))]
    return [(content_hash if of_text else array_hash)(row)[:32] for row in rows]
