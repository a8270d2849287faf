"""The tables that the risk workflows write."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from armsclf.odds import (
    AnyPredictor,
    Combinations,
    CurvePredictor,
    Estimate,
    Finding,
    Prediction,
    Rates,
    Risks,
    Stage,
    Validation,
    accuracy,
    examine,
)

_CELLS = ("tp", "fn", "fp", "tn")
_PREDICTOR_COLUMNS = ("predictor", "stage", "selected", "auc", "cutoff", "lr_positive", "lr_negative")


def probability_table(ids: Sequence[str], risks: Risks) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "participant_id": list(ids),
            "prior": risks.prior,
            **dict(zip(risks.stages, risks.by_stage.T, strict=True)),
            "probability": risks.probability,
            "risk_group": risks.group_of(risks.probability),
        }
    )


def staging_table(risks: Risks) -> pd.DataFrame:
    stopped_after = np.array(risks.stages)[risks.tested.sum(axis=1) - 1]
    return pd.DataFrame({"staged_probability": risks.staged().probability, "stopped_after": stopped_after})


def advice_table(prediction: Prediction) -> pd.DataFrame:
    advice = prediction.advice
    missing = [", ".join(names) for names in prediction.missing]
    return pd.DataFrame(
        {
            "next_stage": advice.stage,
            "next_lowest": advice.lowest,
            "next_highest": advice.highest,
            "missing": missing,
        }
    )


def predictor_table(validation: Validation, stages: Sequence[Stage]) -> pd.DataFrame:
    """Each candidate on everyone, so in-sample; `selection_rate` alone comes from the folds."""
    fit, rows = validation.fit, []
    shrinkage = {stage.name: stage.shrinkage for stage in stages}
    used = {one.name: one for stage in stages for one in stage.predictors}
    for candidate, rate in zip(fit.training.candidates, validation.held_out.selection_rates(), strict=True):
        finding = examine(candidate, fit.training.events, fit.settings)
        if fit.settings.method == "graded":
            ratios = _graded_columns(used.get(candidate.name))
        else:
            ratios = _cutoff_columns(finding, shrinkage[candidate.stage])
        rows.append(_candidate_columns(finding, candidate.name in used) | ratios | {"selection_rate": rate})
    return pd.DataFrame(rows) if rows else pd.DataFrame(columns=_PREDICTOR_COLUMNS)


def _candidate_columns(finding: Finding, selected: bool) -> dict[str, Any]:
    candidate, roc = finding.candidate, finding.roc
    return {
        "predictor": candidate.name,
        "stage": candidate.stage,
        "selected": selected,
        "n_missing": int(np.isnan(candidate.values).sum()),
        **(roc.auc if roc else Estimate()).columns("auc"),
        "p_value": finding.p_value,
        "direction": None if not roc or candidate.levels else "higher" if roc.higher_is_positive else "lower",
    }


def _graded_columns(predictor: AnyPredictor | None) -> dict[str, Any]:
    results = predictor.results if predictor else []
    ratios = [ratio for _, ratio in results] or [1.0]
    return {
        "ratios": "; ".join(f"{name}: {ratio:.4g}" for name, ratio in results),
        "log_lr_per_unit": predictor.slope if isinstance(predictor, CurvePredictor) else math.nan,
        "used_lr_least": min(ratios),
        "used_lr_most": max(ratios),
        "published": predictor is not None and predictor.published,
    }


def _cutoff_columns(finding: Finding, shrinkage: float) -> dict[str, Any]:
    candidate, predictor = finding.candidate, finding.as_predictor()
    rates = accuracy(finding.counts, finding.correction)
    ratios = (rates.lr_positive, rates.lr_negative) if predictor else (Estimate(), Estimate())
    positive, negative = map(Estimate, candidate.published) if candidate.published else ratios
    factor = (1 if candidate.published else shrinkage) * finding.selected
    return {
        "cutoff": math.nan if not predictor or predictor.cutoff is None else predictor.cutoff,
        "positive_result": predictor.definition if predictor else None,
        **{cell: getattr(rates, cell) for cell in _CELLS},
        **rates.sensitivity.columns("sensitivity"),
        **rates.specificity.columns("specificity"),
        **positive.columns("lr_positive"),
        **negative.columns("lr_negative"),
        "published": candidate.published is not None,
        "used_lr_positive": positive.value**factor,
        "used_lr_negative": negative.value**factor,
    }


def combination_table(by_estimate: dict[str, Combinations]) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "stages": " + ".join(one.stages),
            "estimate": estimate,
            **one.auc.columns("auc"),
            "n_with_results": one.n_with_results,
            **one.auc_with_results.columns("auc_with_results"),
            "threshold": one.threshold,
            **_threshold_columns(one.at_threshold),
            **one.sensitivity_at_specificity.columns("sensitivity_at_specificity"),
        }
        for estimate, combinations in by_estimate.items()
        for one in combinations.each
    )


def comparison_table(by_estimate: dict[str, Combinations]) -> pd.DataFrame:
    rows = [
        (
            *(" + ".join(combinations.each[index].stages) for index in pair),
            estimate,
            *comparison.difference.columns("difference").values(),
            comparison.z,
            comparison.p_value,
        )
        for estimate, combinations in by_estimate.items()
        for pair, comparison in combinations.comparisons.items()
    ]
    differences = Estimate().columns("difference")
    return pd.DataFrame(rows, columns=["first", "second", "estimate", *differences, "z", "p_value"])


def _threshold_columns(rates: Rates) -> dict[str, float]:
    columns = {cell: getattr(rates, cell) for cell in _CELLS}
    for name in ("sensitivity", "specificity", "ppv", "npv", "lr_positive", "lr_negative"):
        columns |= getattr(rates, name).columns(name)
    return columns
