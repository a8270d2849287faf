"""A block of a table's columns as a source."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import IO, TYPE_CHECKING

import numpy as np
import pandas as pd

from armsclf.arrays import Booleans
from armsclf.cohort import Roster
from armsclf.execution.workers import Workers
from armsclf.learning.sources import Row, TableSource
from armsclf.screening import Reference, RowLimits, find_gap_batch, find_repeats, tell_people_apart
from armsclf.store.hashes import content_hash
from armsclf.store.scans import ScanState
from armsclf.workflows.quality import Intake, failures_in, overruled_people, quality_notes
from armsclf.workflows.refusals import batch_problem, repeated_by_content
from armsclf.workflows.run.plans import Plan, Screened
from armsclf.workflows.sources.base import Inputs

if TYPE_CHECKING:
    from armsclf.store.classifier import SavedModel


class TableReader:
    def screen(self, plan: Plan) -> Plan:
        problems = []
        if plan.settings.smoothing or plan.settings.atlas or plan.settings.atlas_labels:
            problems.append("--smoothing and --atlas need maps. Leave them out with --features.")
        if plan.selection.training.features is None or not plan.ids:
            return replace(plan, screened=Screened(problems=tuple(problems)))

        everyone = _features_of(plan).to_numpy(float)
        limits = RowLimits.of(everyone)
        quality = limits.judge(everyone).table(plan.ids).sort_index()
        plan = plan.without(failures_in(quality, overruled_people(plan.ids, plan.settings)))

        people, sketches = plan.selection.training, None
        if people.features is not None and len(people) > 1:
            rows = people.features.to_numpy(float)
            pairs, sketches = find_repeats(rows, people.family)
            problems += repeated_by_content(pairs, "features", people.ids, plan.settings.allow)
            problems += _gap_batch(plan, people.features)
            if not (np.fmax.reduce(rows) > np.fmin.reduce(rows)).any():
                problems.append(
                    "Everyone has the same value in each column that --features names. Choose others."
                )
        reference = Reference(sketches=sketches, row_limits=limits)
        return replace(plan, screened=Screened(quality, reference, tuple(problems)))

    def read(self, plan: Plan, states: Mapping[str, ScanState], spool: IO[bytes], workers: Workers) -> Inputs:
        features, n, quality = _features_of(plan), len(plan.selection.training), plan.screened.quality
        matrix = features.to_numpy(float)
        fingerprints = _row_fingerprints(features[:n]) if tell_people_apart(matrix[:n]) else []
        reference = replace(plan.screened.reference, fingerprints=fingerprints)
        return Inputs(
            plan,
            matrix,
            TableSource(matrix[:n]),
            reference,
            quality,
            _in_training(features[n:], reference).tolist(),
            [*quality_notes(quality, plan.ids), *_imputation_note(features)],
            feature_names=list(features.columns),
        )

    def rows(
        self,
        model: "SavedModel",
        people: Roster,
        states: Mapping[str, ScanState],
        intake: Intake,
        workers: Workers,
    ) -> Iterator[Row]:
        assert people.features is not None
        rows, limits = people.features.to_numpy(float), model.reference.row_limits or RowLimits.unknown()
        intake.add(limits.judge(rows).table(people.ids))
        intake.require_someone(people.ids)
        kept = np.flatnonzero([who not in intake.failures for who in people.ids]).tolist()
        features = people.features.iloc[kept]
        intake.notes += _imputation_note(features)
        return map(Row, kept, rows[kept], _in_training(features, model.reference))


def _features_of(plan: Plan) -> pd.DataFrame:
    return pd.concat([plan.selection.training.features, plan.selection.unlabelled.features])


def _gap_batch(plan: Plan, features: pd.DataFrame) -> Iterator[str]:
    if plan.looks_for_batches and (
        batch := find_gap_batch(features.to_numpy(float), plan.labels, plan.sites)
    ):
        cells = (
            "the features' cells" if batch.trait < 0 else f"the cells of '{features.columns[batch.trait]}'"
        )
        figures = plan.contrast(batch, f"{batch.inside:.0%}", f"{batch.outside:.0%}")
        yield batch_problem(
            f"Empty cells follow the classes: of {cells}, the share without a value is {figures}.",
            "Fill them in, or narrow --features to columns that all classes have alike.",
        )


def _imputation_note(features: pd.DataFrame) -> Iterator[str]:
    empty = np.isnan(features.to_numpy(float))
    if empty.any():
        yield (
            f"Imputed with the training set's mean: {empty.sum():,} of {empty.size:,} cells of the features, "
            f"in {empty.any(axis=1).sum():,} of {len(empty):,} people."
        )


def _in_training(features: pd.DataFrame, reference: Reference) -> Booleans:
    copies = np.isin(_row_fingerprints(features), reference.fingerprints)
    return copies | reference.sketches.include(features.to_numpy(float)) if reference.sketches else copies


def _row_fingerprints(features: pd.DataFrame) -> list[str]:
    return [content_hash(row)[:32] for row in features[sorted(features.columns)].to_numpy(np.float32)]
