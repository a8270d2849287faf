"""From --stage, --cutoff and --ratios to candidate predictors."""

from collections.abc import Sequence
from dataclasses import replace
from typing import cast

import numpy as np
import pandas as pd

from armsclf.cohort import People, evident_yes
from armsclf.cohort.tables.conditions import ORDERINGS, Condition
from armsclf.cohort.variables import COUNTS_ROWS
from armsclf.errors import InputError, Problems, listing
from armsclf.odds import IMAGING_STAGE, CandidatePredictor, Cutoff
from armsclf.odds.predictors import Rule
from armsclf.settings.risk import RiskFitSettings
from armsclf.store.risk_model import check_stage_names

# Every combination of stages is assessed, and compared with every other.
MOST_STAGES = 8
MOST_PREDICTORS = 2000
_MOST_CATEGORIES = 12


def read_candidates(people: People, settings: RiskFitSettings) -> tuple[CandidatePredictor, ...]:
    problems = Problems()
    stage_of = _stage_of_each(people, settings, problems)
    conditions = _by_column(people, settings.cutoff, "--cutoff", "'gaf<=50'", stage_of, problems)
    ratios = _by_column(people, settings.ratios, "--ratios", "gaf=2.5,0.4", stage_of, problems)
    candidates = []
    for name, stage in stage_of.items():
        with problems.gathering():
            if name in ratios:
                candidate = _candidate(people, name, stage, conditions.get(name) or _yes(people, name))
                candidates.append(replace(candidate, published=_two_ratios(ratios[name])))
            elif settings.method == "graded" and name not in conditions and not people.is_numeric(name):
                candidates.append(_with_categories(people, name, stage))
            else:
                candidates.append(_candidate(people, name, stage, conditions.get(name)))
    problems.raise_if_any()
    return tuple(candidates)


def named_predictors(people: People, settings: RiskFitSettings) -> list[str]:
    """The names and patterns of all stages."""
    return [pattern for typed in settings.stage for pattern in _parse_stage(people, typed)[1]]


def _parse_stage(people: People, typed: str) -> tuple[str, list[str]]:
    stage, _, columns = (part.strip() for part in typed.partition("="))
    return stage, [columns] if people.find(columns) else _split(columns)


def _stage_of_each(people: People, settings: RiskFitSettings, problems: Problems) -> dict[str, str]:
    if not settings.stage and not settings.imaging:
        raise InputError(
            f"Name the predictors with --stage NAME=COLUMN,COLUMN. There are {listing(people.columns, 20)}."
        )
    answers = {people.find(name) for name in (settings.outcome, settings.follow_up) if name}
    names = [IMAGING_STAGE] if settings.imaging else []
    stage_of: dict[str, str] = {}
    for typed in settings.stage:
        stage, patterns = _parse_stage(people, typed)
        if not stage or not patterns:
            problems.add(
                f"--stage '{typed}' must be NAME=COLUMN,COLUMN, such as history=age,sex, without spaces."
            )
            continue
        names.append(stage)
        with problems.gathering():
            for name in _matching(people, patterns):
                if name in answers:
                    problems.add(
                        f"Column '{name}' tells the outcome, so it cannot be a predictor in '{stage}'."
                    )
                elif name in stage_of:
                    problems.add(
                        f"Column '{name}' is in stages '{stage_of[name]}' and '{stage}'. Keep it in one."
                    )
                else:
                    stage_of[name] = stage
    with problems.gathering():
        check_stage_names(names)
    if len(names) > MOST_STAGES or len(stage_of) > MOST_PREDICTORS:
        raise InputError(
            f"There are {len(names)} stages and {len(stage_of)} predictors, and the limits are {MOST_STAGES} "
            f"and {MOST_PREDICTORS}. Merge stages, or classify many features with `armsclf run --features`."
        )
    return stage_of


def _matching(people: People, patterns: Sequence[str]) -> list[str]:
    """The columns that a stage names. A pattern does not take in one that counts the rows."""
    names = people.matching(patterns, "--stage")
    matched = set(names) - {people.find(pattern) for pattern in patterns}
    counters = sorted(matched & people.row_counters) if matched else []
    people.notes.extend(f"Column '{name}' is no predictor: {COUNTS_ROWS}." for name in counters)
    return [name for name in names if name not in counters]


def _by_column(
    people: People,
    typed: Sequence[str],
    flag: str,
    example: str,
    stage_of: dict[str, str],
    problems: Problems,
) -> dict[str, Condition]:
    found = {}
    for one in typed:
        with problems.gathering():
            condition = Condition.parse(one, flag, example)
            if condition.sign == "!=":
                raise InputError(f"{flag} '{one}' must look like {example}.")
            name = people.resolve(condition.column, flag)
            if name not in stage_of:
                raise InputError(f"{flag} names column '{name}', which is in no stage. Add it to a --stage.")
            if name in found:
                raise InputError(f"{flag} names column '{name}' twice. Keep one.")
            found[name] = condition
    return found


def _candidate(people: People, name: str, stage: str, condition: Condition | None) -> CandidatePredictor:
    if condition and condition.sign in ORDERINGS:
        cutoff = Cutoff(cast(Rule, condition.sign), condition.number(condition.value))
        return CandidatePredictor(name, stage, people.numbers(name).to_numpy(), cutoff=cutoff)
    if not condition and people.is_numeric(name):
        return CandidatePredictor(name, stage, people.numbers(name).to_numpy())

    named = _split(condition.value) if condition else []
    people.refuse_codes_as_categories(name, named)
    labels = people.categories(name, named)
    levels = sorted(labels.dropna().unique())
    coded_one = _named_levels(people, name, condition.value, levels) if condition else levels[1:]
    if not condition and len(levels) > 2:
        rare = np.flatnonzero(labels.isin(labels.value_counts().index[2:])).tolist()
        raise InputError(
            f"Column '{name}' has {len(levels)} kinds of text, among them {people.column(name).cite(rare)}. "
            f"Correct them, say which are a positive result, as in --cutoff '{name}={levels[0]}', "
            "or give each its own ratio with --method graded."
        )
    values = np.where(labels.isna(), np.nan, labels.isin(coded_one))
    spelling = (tuple(level for level in levels if level not in coded_one), tuple(coded_one))
    return CandidatePredictor(name, stage, values, spelling, Cutoff(">", 0.5) if condition else None)


def _with_categories(people: People, name: str, stage: str) -> CandidatePredictor:
    people.refuse_codes_as_categories(name)
    labels = people.categories(name)
    codes, levels = pd.factorize(labels, sort=True)
    if len(levels) > _MOST_CATEGORIES:
        raise InputError(
            f"Column '{name}' has {len(levels)} kinds of text, and the limit is {_MOST_CATEGORIES}. "
            f"Merge some, or say which are a positive result, as in --cutoff '{name}={levels[0]}'."
        )
    if len(levels) > 2 and (
        alone := np.flatnonzero(labels.notna() & ~labels.duplicated(keep=False)).tolist()
    ):
        people.notes.append(
            f"Column '{name}' has {people.column(name).cite(alone)}, which nobody else has. "
            "It counts as a category of its own: correct it if it is a typing error."
        )
    return CandidatePredictor(
        name, stage, np.where(codes < 0, np.nan, codes), tuple((one,) for one in levels)
    )


def _named_levels(people: People, name: str, typed: str, levels: list[str]) -> list[str]:
    if len(levels) > _MOST_CATEGORIES and people.is_numeric(name):
        raise InputError(
            f"--cutoff '{name}={typed}' does not say which side is positive. "
            f"Write '{name}>{typed}' or '{name}<={typed}', in quotes."
        )
    named = sorted({people.category(name, one, "--cutoff") for one in _split(typed)})
    if len(named) in (0, len(levels)):
        raise InputError(f"--cutoff '{name}={typed}' must leave some values of '{name}' on either side.")
    return named


def _yes(people: People, name: str) -> Condition:
    if (yes := evident_yes(people, name)) is None:
        raise InputError(
            f"--ratios for '{name}' needs the publication's definition of a positive result. "
            "Give it with --cutoff."
        )
    return Condition(name, "=", yes, "--ratios")


def _two_ratios(condition: Condition) -> tuple[float, float]:
    name, ratios = condition.column, [condition.number(one) for one in _split(condition.value)]
    if condition.sign != "=" or len(ratios) != 2 or min(ratios) <= 0:
        raise InputError(f"--ratios for '{name}' must be LR+ and LR−, both above 0, such as {name}=2.5,0.4.")
    return ratios[0], ratios[1]


def _split(typed: str) -> list[str]:
    return [part.strip() for part in typed.split(",") if part.strip()]
