"""What a risk model showed, in plain words, for the page and the terminal."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

from armsclf.arrays import Booleans
from armsclf.errors import listing
from armsclf.odds.estimates import person_weights
from armsclf.report.findings import Statement, is_significant, left_out
from armsclf.report.formats import counted, interval, is_known, number, p_statement, percent, series
from armsclf.report.risk.content import RiskContent

# The customary least number of events for each candidate predictor.
_ENOUGH_EVENTS = 10


def title(content: RiskContent) -> str:
    outcome = content.model.outcome
    when = f" by {outcome.horizon:g}" if outcome.horizon else ""
    event = f" {outcome.column} = {outcome.positive}" if outcome.column and outcome.positive else " the event"
    return f"{'Risk model for' if content.is_fit else 'Probability of'}{event}{when}"


def sample_line(content: RiskContent) -> str:
    metrics = content.metrics
    people = counted(metrics["n"])
    if content.is_fit:
        people += f", {metrics['n_events']:,} with the event"
    elif content.events is not None:
        people += f"; validated on {metrics['n_validated']:,}, {metrics['n_events']:,} with the event"
    return f"{people}. Stages: {', '.join(content.risks.stages)}."


def with_interval(result: dict[str, Any], key: str, digits: int = 2) -> str:
    bounds = interval(result[f"{key}_ci"], digits)
    return number(result[key], digits) + (f" (95% CI {bounds})" if bounds else "")


def headline(content: RiskContent) -> Statement:
    metrics = content.metrics
    if content.events is None:
        groups = Counter(content.tables["probabilities"]["risk_group"])
        sizes = series(f"{name} for {groups[name]:,}" for name in ("low", "intermediate", "high"))
        return Statement("Risk", f"From a prior of {percent(metrics['prior'])}, the risk is {sizes}.")
    auc = f"{content.kind_of_estimate} AUC {with_interval(metrics, 'auc')}."
    if metrics.get("same_people"):
        return Statement(
            "Not a validation", f"These are the people that the model was fitted on. {auc}", True
        )
    if metrics["auc_ci"] and metrics["auc_ci"][0] > 0.5:
        return Statement("The model tells the outcomes apart", auc)
    return Statement("No clear evidence that the model tells the outcomes apart", auc, caution=True)


def qualifications(content: RiskContent) -> list[Statement]:
    if content.events is None:
        excluded = content.metrics["left_out"]
        return [*_prior(content), _advice(content), *([left_out(excluded)] if excluded else [])]
    particular = (
        _of_a_fit(content) if content.is_fit else iter([_level(content, content.events), _advice(content)])
    )
    return [
        _accuracy(content.metrics),
        *_imaging(content.metrics),
        *particular,
        *_prior(content),
        left_out(content.metrics["left_out"]),
    ]


def _accuracy(metrics: dict[str, Any]) -> Statement:
    slope = metrics["calibration"]["slope"]
    brier, of_prior = (number(metrics[key], 3) for key in ("brier", "prior_brier"))
    text = f"Brier score {brier}, against {of_prior} for the prior alone."
    if is_known(slope):
        too_extreme = metrics["calibration"]["slope_ci"][1] < 1
        text += f" Calibration slope {with_interval(metrics['calibration'], 'slope')}" + (
            ": they are too extreme." if too_extreme else ", ideally 1."
        )
    weak = metrics["brier"] >= metrics["prior_brier"] or (is_known(slope) and slope < 0.7)
    return Statement("Probabilities", text, weak)


def _level(content: RiskContent, events: Booleans) -> Statement:
    weights = person_weights(events, content.risks.event_weight)
    return Statement(
        "Level of risk",
        f"The mean probability is {percent((weights * content.risks.probability).mean())}, "
        f"and {percent((weights * events).mean())} had the event.",
    )


def _of_a_fit(content: RiskContent) -> Iterator[Statement]:
    metrics, ridge = content.metrics, content.metrics["ridge"]
    yield Statement(
        "In-sample",
        f"On the people it was fitted to, the AUC is {number(metrics['apparent_auc'])}. "
        "Such figures are usually optimistic: report the cross-validated one.",
    )
    yield Statement(
        "Ridge logistic regression",
        f"On the same folds, AUC {with_interval(ridge, 'auc')} and Brier score {number(ridge['brier'], 3)}.",
    )
    if metrics["n_candidates"]:
        used = [one.name for stage in content.model.stages for one in stage.informative]
        per_candidate = metrics["events_per_candidate"]
        yield Statement(
            "Predictors",
            f"{len(used)} of {metrics['n_candidates']} move the "
            f"probability{': ' * bool(used)}{listing(used)}. "
            f"There are {number(per_candidate, 1)} events for each candidate"
            + (", too few for a stable selection." if per_candidate < _ENOUGH_EVENTS else "."),
            per_candidate < _ENOUGH_EVENTS,
        )
    if metrics["n_incomplete"]:
        yield Statement(
            "Missing results",
            f"Results are missing for {counted(metrics['n_incomplete'])}; each counts as LR 1.",
        )
    if metrics["settings"]["cutoff"] or metrics["settings"]["ratios"]:
        yield Statement(
            "Your own cut-offs and ratios", "If they were chosen on these people, every figure is optimistic."
        )


def _imaging(metrics: dict[str, Any]) -> Iterator[Statement]:
    if not metrics["imaging"]:
        return
    scanned, still_open = metrics["imaging"]["everyone"], metrics["imaging"]["still_open"]
    helps = bool(scanned["auc_change_ci"]) and scanned["auc_change_ci"][0] > 0
    yield Statement(
        "The scan",
        f"It changes the AUC by {with_interval(scanned, 'auc_change')} among the {scanned['n']:,} scanned, "
        "and by "
        f"{with_interval(still_open, 'auc_change')} among the {still_open['n']:,} whose risk was still open.",
        not helps,
    )
    if test := metrics.get("classifier"):
        yield _classifier(test)


def _classifier(test: dict[str, Any]) -> Statement:
    """A scan can carry its site or a person's age even after their regression, and they can predict too."""
    names = series(test["covariates"])
    doubt = f" Any gain may come from {names}, which a scan can still reflect." * bool(names)
    if not is_known(test["p_value"]):
        return Statement("The SVM", f"The analysis ran no permutation test.{doubt}", True)
    beyond = f" beyond {names}" * bool(names)
    found = f"tells the two classes apart{beyond} ({p_statement(test['p_value'])})."
    if is_significant(test):
        return Statement("The SVM", f"Its permutation test shows that it {found}")
    return Statement("The SVM", f"Its permutation test does not show that it {found}{doubt}", True)


def _prior(content: RiskContent) -> Iterator[Statement]:
    metrics = content.metrics
    if is_known(risk := metrics.get("kaplan_meier")):
        yield Statement(
            "Follow-up",
            f"The Kaplan–Meier risk by the horizon is {percent(risk)}, and the model's prior is "
            f"{percent(metrics['prior'])}. Performance is measured on those whose outcome is known, "
            "weighted to the Kaplan–Meier risk.",
        )
    elif metrics["settings"]["prior"]:
        yield Statement("Prior", f"Yours, {percent(metrics['prior'])}.")
    elif not content.is_fit:
        yield Statement(
            "Prior", f"The model's own, {percent(metrics['prior'])}. Give your local rate with --prior."
        )


def _advice(content: RiskContent) -> Statement:
    stages = Counter(filter(None, content.tables["probabilities"]["next_stage"]))
    advised = series(f"{name} for {counted(stages[name])}" for name in content.risks.stages if name in stages)
    return Statement(
        "Next stage worth doing", f"{advised or 'None: each risk is settled, or has every result'}."
    )
