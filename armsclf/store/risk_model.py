"""Reading model.json, whether `risk fit` wrote it or someone typed it."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from armsclf.cohort import read_edited_json
from armsclf.errors import InputError, did_you_mean
from armsclf.odds import CategoryPredictor, CurvePredictor, ImagingRatio, Outcome, Predictor, RiskModel, Stage
from armsclf.odds.predictors import KINDS
from armsclf.store.migrations import upgraded

MODEL_NAME = "model.json"
_PARTS = (RiskModel, Outcome, Stage, Predictor, CurvePredictor, CategoryPredictor, ImagingRatio)
_KEYS = {key for part in _PARTS for key in part.model_fields}
_FIXED_COLUMNS = {
    *("participant_id", "prior", "probability", "risk_group", "staged_probability", "stopped_after"),
    *("apparent_probability", "outcome", "fold", "scanned", "scan_flags", "in_training"),
    *("next_stage", "next_lowest", "next_highest", "missing", "apparent_clinical_log_lr", "fingerprint"),
}


def check_stage_names(names: Sequence[str]) -> None:
    """Each stage names a column of probabilities.tsv."""
    if clashes := [name for name, count in Counter(names).items() if count > 1 or name in _FIXED_COLUMNS]:
        raise InputError(
            *(
                f"The stage name '{name}' is taken, by another stage or an output column. Rename it."
                for name in clashes
            )
        )


def read_model(path: Path) -> RiskModel:
    if path.suffix == ".armsclf":
        raise InputError(
            f"{path} is a classifier, for `armsclf predict`. Give the {MODEL_NAME} of a risk model."
        )
    typed = read_edited_json(path)
    if not isinstance(typed, dict) or not typed.keys() & {"stages", "format_version"}:
        raise InputError(f"{path} is not a risk model. Give the {MODEL_NAME} that `armsclf risk fit` wrote.")
    typed = upgraded("risk model", typed, path)
    try:
        model = RiskModel.model_validate(typed)
    except ValidationError as error:
        raise InputError(*(f"{path}{_complaint(found, typed)}" for found in error.errors())) from None
    check_stage_names(model.stage_names)
    return model


def _complaint(found: Any, typed: Any) -> str:
    """Where the fault is, by the names that the file uses, and what it is."""
    place = ""
    for step in found["loc"]:
        if isinstance(step, int) and isinstance(typed, list) and step < len(typed):
            typed = typed[step]
            place += f" '{typed['name']}'" if isinstance(typed, dict) and "name" in typed else f" {step + 1}"
        elif isinstance(typed, dict) and (step in typed or step not in KINDS):
            typed = typed.get(step)
            place += f", {step}"
    if found["type"] == "extra_forbidden":
        return (
            f"{place}: there is no such key here.{did_you_mean(found['loc'][-1], _KEYS - {found['loc'][-1]})}"
        )
    given = "" if isinstance(found["input"], dict | list) else f" It is {found['input']!r}."
    return f"{place}: {found['msg'].removeprefix('Value error, ')}.{given}"
