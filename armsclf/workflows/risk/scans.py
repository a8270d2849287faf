"""Decision values from the folder of an analysis, or of `armsclf predict`."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from armsclf.arrays import Floats
from armsclf.cohort import People, match_ids
from armsclf.errors import InputError, did_you_mean, listing
from armsclf.learning.pairs import Pair
from armsclf.odds import ImagingRatio, Scans
from armsclf.settings.risk import RiskFitSettings
from armsclf.stats.folds import UNDEALT
from armsclf.store.files import read_tsv
from armsclf.store.metrics import ClassifierMetrics, read_analysis_metrics
from armsclf.store.prediction_metrics import PredictionSummary
from armsclf.store.results import refuse_unfinished, results_record
from armsclf.store.risk_metrics import ClassifierSummary
from armsclf.workflows.risk.outcomes import Outcomes, read_outcomes

_FILES_OF_ANY_TASK = ("metrics.json", "predictions.tsv")
ANALYSIS_FILES = (*_FILES_OF_ANY_TASK, "calibration.tsv")
SPLITS_NAME = "splits.tsv"
PREDICT_FILES = ("provenance.json", "predictions.tsv")
_OTHER_TASKS = {"regression": "a number", "survival": "a time to an event"}


@dataclass(frozen=True, eq=False)
class Analysis:
    """One pair of an analysis's classes, without and with the event. Tables use the clinical table's IDs."""

    metrics: ClassifierMetrics
    classes: tuple[str, str]
    predictions: pd.DataFrame
    splits: pd.DataFrame
    calibration: pd.DataFrame
    n_folds: int
    is_blind: bool
    sources: list[str]
    features: set[str]
    unmatched: list[str]

    @property
    def other_classes(self) -> list[str]:
        return [name for name in self.metrics.classes if name not in self.classes]

    @property
    def outsiders(self) -> dict[str, str]:
        labels = self.predictions["true"]
        return {
            one: f"in the analysis's class '{label}'"
            for one, label in labels.items()
            if label not in self.classes
        }

    @property
    def source(self) -> dict[str, Any]:
        """What a saved ratio needs in order to find its decision values again."""
        column, sign = _pair_column(self.metrics.pairs, self.classes)
        return {"model_id": self.metrics.model_id, "classes": self.classes, "column": column, "sign": sign}

    def summary(self, predictors: Sequence[str]) -> ClassifierSummary:
        return ClassifierSummary(
            p_value=_pair(self.metrics.pairs, self.classes).p_value,
            covariates=self.metrics.removed_columns,
            sources=self.sources,
            shared_predictors=[name for name in predictors if name in self.features],
        )

    def contradicted_by(self, outcomes: Outcomes) -> pd.Series:
        """The labels of those whose outcome says otherwise."""
        events = outcomes.events[outcomes.events.index.isin(self.predictions.index)]
        labels = self.predictions["true"][events.index]
        return labels[(labels == self.classes[1]).astype(bool) != events]

    def check_against(self, outcomes: Outcomes) -> None:
        wrong, shared = self.contradicted_by(outcomes), outcomes.events.index.isin(self.predictions.index)
        if not shared.any():
            raise InputError(
                "Nobody with a known outcome is in the --imaging analysis. Check the IDs and the classes."
            )
        if len(wrong):
            who = listing((f"{one} ('{label}')" for one, label in wrong.items()), most=5)
            swapped = "Swap the two --imaging-classes: the class with the event comes second."
            raise InputError(
                f"Column '{outcomes.definition.column}' contradicts the analysis, in which "
                f"'{self.classes[1]}' stands for the event, for {who}. "
                + (swapped if len(wrong) == shared.sum() else "Correct the table, or rerun the analysis.")
            )

    def scans(self, ids: Sequence[str]) -> list[Scans]:
        """One for each split."""
        column, sign = _pair_column(self.metrics.pairs, self.classes)
        nested, scans = dict(iter(self.calibration.groupby("split"))), []
        for split, held_out in self.splits.groupby("split", sort=False):
            scanned = held_out.reindex(ids)
            folds = (_numbers(scanned["fold"].fillna(str(UNDEALT + 1))) - 1).astype(int)
            calibration = np.full((self.n_folds, len(ids)), np.nan)
            for fold, rows in nested[split].groupby("outer_fold"):
                calibration[int(fold) - 1] = sign * _numbers(rows[column].reindex(ids))
            scans.append(Scans(sign * _numbers(scanned[column]), folds, calibration, self.is_blind))
        return scans


def read_analysis(folder: Path, people: People, settings: RiskFitSettings) -> Analysis:
    metrics = _classifier_metrics(folder)
    predictions = read_tsv(folder / "predictions.tsv")
    calibration = read_tsv(folder / "calibration.tsv")
    if "split" in calibration:
        _require_files(folder, [SPLITS_NAME], "a whole analysis")
        splits, is_blind = read_tsv(folder / SPLITS_NAME), metrics.settings.validation == "k-fold"
    else:  # Release 0.1.0 stored one split, whose folds were stratified.
        splits, calibration, is_blind = predictions.assign(split="1"), calibration.assign(split="1"), False
    matches = _match(predictions, people, folder)
    matched = _by_id(predictions, matches)
    classes = _chosen_classes(metrics.classes, settings, matched["true"], people)
    in_pair = predictions["participant_id"][predictions["true"].isin(classes)]
    return Analysis(
        metrics,
        classes,
        matched,
        _by_id(splits, matches),
        _by_id(calibration, matches),
        n_folds=int(_numbers(splits["fold"]).max()),
        is_blind=is_blind,
        sources=list(metrics.inputs),
        features=_features_among(people, folder),
        unmatched=[one for one in in_pair if one not in matches],
    )


def _classifier_metrics(folder: Path) -> ClassifierMetrics:
    _require_files(folder, _FILES_OF_ANY_TASK, "the folder of one analysis, such as OUT/analyses/NAME")
    metrics = read_analysis_metrics(folder)
    if not isinstance(metrics, ClassifierMetrics):
        raise InputError(
            f"--imaging takes an analysis of classes, but {folder} predicts {_OTHER_TASKS[metrics.task]}. "
            "Run one whose --target says who had the event, without --task or --follow-up."
        )
    _require_files(folder, ANALYSIS_FILES, "a whole analysis")
    return metrics


def _features_among(people: People, folder: Path) -> set[str]:
    """The table's columns that the analysis learnt from. Its patterns list every feature."""
    tables = (read_tsv(path) for path in folder.glob("patterns/*_features.tsv"))
    return {name for table in tables for feature in table["feature"] if (name := people.find(feature))}


def read_predictions(
    folder: Path, people: People, ratio: ImagingRatio | None, notes: list[str]
) -> pd.DataFrame:
    """For each of `people`: `value` (NaN without a scan), `flags` and `in_training`."""
    if ratio is None:
        raise InputError("The model has no imaging stage. Leave --imaging out, or fit the model with it.")
    _require_files(folder, PREDICT_FILES, "the output folder of `armsclf predict`")
    record = results_record(folder)
    if record is None or (summary := record.summary) is None:
        raise InputError(f"--imaging must be the output folder of `armsclf predict`, and {folder} is not.")
    if summary.model_id != ratio.model_id or ratio.classes is None:
        raise InputError(
            f"The decision values in {folder} come from another SVM (model_id {summary.model_id}) than the "
            f"risk model's ({ratio.model_id}). Run `armsclf predict` with the model.armsclf of the analysis "
            "that `armsclf risk fit` was given."
        )
    column, sign = _pair_column(summary.pairs, ratio.classes)
    notes += _shift_notes(summary)
    predictions = read_tsv(folder / "predictions.tsv")
    scanned = _by_id(predictions, _match(predictions, people, folder)).reindex(people.ids)
    in_training = scanned["in_training"].isin(["true"])
    return scanned[["flags"]].assign(value=sign * _numbers(scanned[column]), in_training=in_training)


def _shift_notes(summary: PredictionSummary) -> list[str]:
    if summary.corrected_from:
        return [
            "The decision values were corrected for a shift with the labels of local participants. "
            "If those participants are in this table, its calibration is no independent evidence."
        ]
    if summary.shift and summary.shift.detected:
        return [
            "`armsclf predict` found these scans shifted from the training scans, as by another scanner. "
            "That can raise or lower everyone's probability; see its --correct-shift."
        ]
    return []


def _chosen_classes(
    classes: list[str], settings: RiskFitSettings, labels: pd.Series, people: People
) -> tuple[str, str]:
    if chosen := settings.imaging_classes:
        if unknown := [name for name in chosen if name not in classes]:
            raise InputError(
                f"--imaging-classes names '{unknown[0]}', which the analysis does not have."
                f"{did_you_mean(unknown[0], classes)} Its classes are {listing(classes)}."
            )
        if len(chosen) != 2 or chosen[0] == chosen[1]:
            raise InputError("--imaging-classes takes two classes: without the event, and with it.")
        return chosen[0], chosen[1]
    if len(classes) > 2:
        raise InputError(
            f"The analysis has the classes {listing(classes)}. "
            "Name the two without and with the event: --imaging-classes NEGATIVE POSITIVE."
        )
    # Outcomes must agree with one order for everybody, so the majority only says which order to check.
    events = read_outcomes(people, settings).events
    agreeing = (labels == classes[1]).astype(bool).eq(events)[labels.index.intersection(events.index)]
    return (classes[0], classes[1]) if agreeing.mean() >= 0.5 else (classes[1], classes[0])


def _pair_column(pairs: Sequence[Pair], classes: tuple[str, str]) -> tuple[str, int]:
    """The pair's scaled column, and the sign that makes high values mean the second of `classes`."""
    pair = _pair(pairs, classes)
    return pair.scaled_column, 1 if pair.positive == classes[1] else -1


def _pair[Kind: Pair](pairs: Sequence[Kind], classes: tuple[str, str]) -> Kind:
    for pair in pairs:
        if {pair.negative, pair.positive} == set(classes):
            return pair
    raise InputError(f"The classifier has no pair of the classes {listing(classes)}.")


def _require_files(folder: Path, names: Sequence[str], expected: str) -> None:
    if missing := [name for name in names if not (folder / name).is_file()]:
        inside = sorted(path.parent for path in folder.glob(f"analyses/*/{names[-1]}"))
        hint = f" Did you mean {inside[0]}?" if inside and names == _FILES_OF_ANY_TASK else ""
        raise InputError(f"--imaging must be {expected}, but {folder} has no {listing(missing)}.{hint}")
    refuse_unfinished(folder)


def _match(predictions: pd.DataFrame, people: People, folder: Path) -> dict[str, str]:
    ids = predictions["participant_id"]
    if not (matches := match_ids(ids, people.ids)):
        raise InputError(
            f"No ID of {folder} ({listing(ids, 3)}) is in {people.source} ({listing(people.ids, 3)}). "
            "Use the same IDs, or name their column with --id-column."
        )
    return matches


def _by_id(table: pd.DataFrame, matches: dict[str, str]) -> pd.DataFrame:
    known = table[table["participant_id"].isin(matches)]
    return known.set_index(pd.Index([matches[one] for one in known["participant_id"]], dtype=object))


def _numbers(cells: pd.Series) -> Floats:
    return np.asarray(cells.astype("Float64").to_numpy(dtype=float, na_value=np.nan))
