"""What a risk model showed, in plain words, for the page and the terminal."""

from collections import Counter
from collections.abc import Iterator

from armsclf.errors import listing
from armsclf.odds import Gain
from armsclf.report.findings import Statement, left_out, overruled
from armsclf.report.formats import (
    counted,
    is_known,
    number,
    p_statement,
    percent,
    series,
    with_interval,
)
from armsclf.report.risk.content import RiskContent
from armsclf.stats.significance import is_significant
from armsclf.store.risk_metrics import (
    ClassifierSummary,
    RiskFitMetrics,
    RiskPerformance,
    RiskValidationMetrics,
)


def title(content: RiskContent) -> str:
    outcome = content.model.outcome
    when = f" by {outcome.horizon:g}" if outcome.horizon else ""
    event = f" {outcome.column} = {outcome.positive}" if outcome.column and outcome.positive else " the event"
    return f"{'Risk model for' if content.is_fit else 'Probability of'}{event}{when}"


def sample_line(content: RiskContent) -> str:
    metrics = content.metrics
    people = counted(metrics.n)
    if isinstance(metrics, RiskFitMetrics):
        people += f", {metrics.n_events:,} with the event"
    elif isinstance(metrics, RiskValidationMetrics):
        people += f"; validated on {metrics.n_validated:,}, {metrics.n_events:,} with the event"
    if isinstance(metrics, RiskPerformance) and metrics.imaging:
        people += f", {metrics.imaging.everyone.n:,} scanned"
    return f"{people}. Stages: {', '.join(content.risks.stages)}."


def headline(content: RiskContent) -> Statement:
    metrics = content.metrics
    if content.events is None:
        groups = Counter(content.tables["probabilities"]["risk_group"])
        sizes = series(f"{name} for {groups[name]:,}" for name in ("low", "intermediate", "high"))
        return Statement("Risk", f"From a prior of {percent(metrics.prior)}, the risk is {sizes}.")
    auc = f"{content.kind_of_estimate} {content.auc_name} {with_interval(content.performance.auc)}."
    if content.is_same_people:
        return Statement(
            "Not a validation", f"These are the participants that the model was fitted on. {auc}", True
        )
    if content.performance.discriminates:
        return Statement("The model discriminates between the outcomes", auc)
    return Statement("No clear evidence that the model discriminates between the outcomes", auc, caution=True)


def qualifications(content: RiskContent) -> list[Statement]:
    allowed = overruled(content.metrics.settings.allow)
    if content.events is None:
        excluded = content.metrics.left_out
        return [*allowed, *_prior(content), _advice(content), *([left_out(excluded)] if excluded else [])]
    if isinstance(content.metrics, RiskFitMetrics):
        svm = content.metrics.classifier
        particular = [*_sources(svm), *_classifier(svm), *_of_a_fit(content, content.metrics)]
    else:
        particular = [_level(content.performance), _advice(content)]
    return [
        *allowed,
        _accuracy(content.performance),
        *_imaging(content.performance),
        *particular,
        *_prior(content),
        left_out(content.metrics.left_out),
    ]


def _accuracy(metrics: RiskPerformance) -> Statement:
    brier, of_prior = number(metrics.brier, 3), number(metrics.prior_brier, 3)
    text = f"Brier score {brier}, against {of_prior} for the prior alone."
    if slope := metrics.calibration.slope:
        text += f" Calibration slope {with_interval(slope)}"
        text += ": they are too extreme." if slope.high < 1 else ", ideally 1."
    if metrics.brier >= metrics.prior_brier:
        text += " They are no better than the prior."
    return Statement("Probabilities", text, metrics.has_poor_probabilities)


def _level(metrics: RiskPerformance) -> Statement:
    return Statement(
        "Level of risk",
        f"The mean probability is {percent(metrics.mean_probability)}, "
        f"and {percent(metrics.event_rate)} had the event.",
    )


def _of_a_fit(content: RiskContent, metrics: RiskFitMetrics) -> Iterator[Statement]:
    ridge = metrics.ridge
    yield Statement(
        "In-sample",
        f"On the participants it was fitted to, the AUC is {number(metrics.apparent_auc.value)}. "
        "Such figures are usually optimistic: report the cross-validated one.",
    )
    yield Statement(
        "Ridge logistic regression",
        f"On the same folds, AUC {with_interval(ridge.auc)} and Brier score {number(ridge.brier, 3)}.",
    )
    if metrics.n_candidates:
        used = [one.name for one in content.model.informative]
        names = f": {listing(used)}" if used else ""
        unstable = "stable ratios" if content.is_graded_fit else "a stable selection"
        ending = f", too few for {unstable}." if metrics.has_few_events else "."
        yield Statement(
            "Predictors",
            f"{len(used)} of {metrics.n_candidates} are in the model{names}. "
            f"There are {number(metrics.events_per_candidate, 1)} events for each candidate{ending}",
            metrics.has_few_events,
        )
    if metrics.n_incomplete:
        yield Statement(
            "Missing results",
            f"Results are missing for {counted(metrics.n_incomplete)}; each counts as LR 1.",
        )
    if metrics.settings.cutoff or metrics.settings.ratios:
        yield Statement(
            "Your own cut-offs and ratios",
            "If they were chosen on these participants, every figure is optimistic.",
        )


def _imaging(metrics: RiskPerformance) -> Iterator[Statement]:
    if not metrics.imaging:
        return
    scanned, still_open = metrics.imaging.everyone, metrics.imaging.still_open
    if not scanned.auc_change:
        yield Statement("The scan", f"Not shown to add. The {scanned.n:,} scanned allow no comparison.", True)
        return
    verdict = "Shown to add" if scanned.is_shown else "Not shown to add"
    it = "Within sites it" if metrics.within_sites else "It"
    text = f"{verdict}. {it} changes the AUC by {_change(scanned)} scanned"
    if still_open.auc_change and still_open.n < scanned.n:
        text += f", and by {_change(still_open)} at intermediate risk"
        if still_open.is_shown != scanned.is_shown:
            text += f", where a gain is {'shown' if still_open.is_shown else 'not shown'}"
    yield Statement("The scan", f"{text}.", not scanned.is_shown)


def _change(gain: Gain) -> str:
    return f"{with_interval(gain.auc_change)} among the {gain.n:,}"


def _sources(svm: ClassifierSummary | None) -> Iterator[Statement]:
    if svm is None or svm.sources == ["maps"]:
        return
    text = f"“The scan” here is the analysis of {series(svm.sources)}, not of maps alone."
    if shared := svm.shared_predictors:
        text += f" It shares {listing(shared)} with the other stages, so that evidence can count twice."
    yield Statement("The imaging stage", text, bool(shared))


def _classifier(test: ClassifierSummary | None) -> Iterator[Statement]:
    """A scan can carry its site or a person's age even after their regression, and they can predict too."""
    if test is None:
        return
    names = series(test.covariates)
    doubt = f" Any gain may come from {names}, which a scan can still reflect." if names else ""
    beyond = f" beyond {names}" if names else ""
    found = f"discriminates between the two classes{beyond} ({p_statement(test.p_value)})."
    if test.p_value is None:
        yield Statement("The SVM", f"The analysis ran no permutation test.{doubt}", True)
    elif is_significant(test.p_value):
        yield Statement("The SVM", f"Its permutation test shows that it {found}")
    else:
        yield Statement("The SVM", f"Its permutation test does not show that it {found}{doubt}", True)


def _prior(content: RiskContent) -> Iterator[Statement]:
    metrics = content.metrics
    if isinstance(metrics, RiskPerformance) and is_known(risk := metrics.kaplan_meier):
        yield Statement(
            "Follow-up",
            f"The Kaplan–Meier risk by the horizon is {percent(risk)}, and the model's prior is "
            f"{percent(metrics.prior)}. Performance is measured on those whose outcome is known, "
            "weighted to the Kaplan–Meier risk.",
        )
    elif metrics.settings.prior:
        yield Statement("Prior", f"Yours, {percent(metrics.prior)}.")
    elif not content.is_fit:
        yield Statement(
            "Prior", f"The model's own, {percent(metrics.prior)}. Give your local rate with --prior."
        )


def _advice(content: RiskContent) -> Statement:
    stages = Counter(filter(None, content.tables["probabilities"]["next_stage"]))
    advised = series(f"{name} for {counted(stages[name])}" for name in content.risks.stages if name in stages)
    return Statement(
        "Next stage worth doing", f"{advised or 'None: each risk is settled, or has every result'}."
    )
