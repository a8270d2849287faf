"""What applying a saved model found, in plain words."""

from collections.abc import Iterator

from armsclf.errors import listing
from armsclf.learning.performance.base import FEWEST
from armsclf.report.content import PredictionContent, texts
from armsclf.report.findings import Statement, left_out, overruled
from armsclf.report.formats import counted, number, p_statement, percent, series, with_interval
from armsclf.report.measures import WORDINGS, wording
from armsclf.report.subgroup_findings import subgroup_findings
from armsclf.stats.significance import ALPHA
from armsclf.store.prediction_metrics import (
    ClassifierValidation,
    PredictionSummary,
    RegressionValidation,
    SurvivalValidation,
    ValidationMetrics,
)


def subject(summary: PredictionSummary) -> str:
    """What the model is of."""
    if summary.task == "survival":
        return f"the time to {summary.target}"
    return series(summary.classes) or summary.target


def headline(content: PredictionContent) -> Statement:
    metrics = content.validation
    if metrics is None:
        return _unvalidated(content)
    if isinstance(metrics, ClassifierValidation) and not all(metrics.class_sizes.values()):
        found = _partly_validated(metrics)
    else:
        found = _validated(metrics)
    if content.summary.corrected_from:
        limit = (
            "The local controls were used to correct the shift, so their part of this is not independent "
            "evidence."
        )
        return Statement(found.topic, f"{found.text} {limit}", caution=True)
    return found


def qualifications(content: PredictionContent) -> list[Statement]:
    return [
        *overruled(content.summary.allow),
        *_miscalibration(content.validation),
        *(subgroup_findings(content.subgroups, content.validation) if content.validation else ()),
        *cross_validation(content.summary),
        *_scope(content),
        *_shift(content.summary),
        _flags(content),
        left_out(content.summary.left_out),
    ]


def cross_validation(summary: PredictionSummary) -> Iterator[Statement]:
    if found := summary.cross_validation:
        words = WORDINGS[found.measure]
        text = (
            f"In cross-validation on its {counted(found.n, 'training participant')}, the "
            f"{words.name} was {words.with_interval(found.score)}, where guessing gives "
            f"{words.format(found.guessing)}."
        )
        doubt = "" if found.beats_guessing else " That is not clearly better, so its results may be noise."
        yield Statement("The model", text + doubt, caution=not found.beats_guessing)


def _unvalidated(content: PredictionContent) -> Statement:
    people = content.predictions
    if not content.summary.classes:
        text = "Without true outcomes of new participants, how well the model predicts here is unknown."
        return Statement("Not validated", f"The model scored {counted(len(people))}. {text}", caution=True)
    if len(people) == 1:
        result = f"{people['participant_id'].iloc[0]} was classified as {people['predicted'].iloc[0]}."
    else:
        counts = series(f"{n:,} as {name}" for name, n in content.summary.counts.items())
        result = f"The model classified {counted(len(people))}: {counts}."
    limit = "Without true classes of new participants, how often the model is right here is unknown."
    return Statement("Not validated", f"{result} {limit} A predicted class is not a diagnosis.", caution=True)


def _partly_validated(metrics: ClassifierValidation) -> Statement:
    sizes = metrics.class_sizes
    results = [
        f"Of {counted(sizes[row.name])} in {row.name}, {row.tp:,} "
        f"{'was' if row.tp == 1 else 'were'} classified correctly: {with_interval(row.sensitivity, percent)}."
        for row in metrics.per_class
        if sizes[row.name]
    ]
    absent = series(name for name, n in sizes.items() if not n)
    limit = (
        f"The sample lacks {absent}, so this does not show whether the model recognises such participants."
    )
    return Statement("A partial validation", " ".join([*results, limit]), caution=True)


def _validated(metrics: ValidationMetrics) -> Statement:
    words, clear = wording(metrics), metrics.beats_guessing
    people = counted(metrics.n_validated, "new participant")
    if isinstance(metrics, SurvivalValidation):
        people += f" with {counted(metrics.n_events, 'event')}"
    if not metrics.score:
        text = f"The {words.name} cannot be measured in {people}, since no two of them can be compared."
        return Statement("Not validated", text, caution=True)
    topic = "Better than guessing" if clear else "Not clearly better than guessing"
    if metrics.n_scarcest < FEWEST:
        topic = "Too few to judge"
    guessing = "guessing their mean" if isinstance(metrics, RegressionValidation) else "guessing"
    if metrics.guessing != metrics.blind_score:
        guessing = "guessing by the site"
    text = (
        f"{words.title} in {people} was {words.with_interval(metrics.score)}, where {guessing} gives "
        f"{words.format(metrics.guessing)}."
    )
    if not isinstance(metrics, ClassifierValidation):
        return Statement(topic, text, caution=not clear)
    sizes = metrics.class_sizes
    hits = series(f"{row.tp:,} of {sizes[row.name]:,} in {row.name}" for row in metrics.per_class)
    text += f" The model recognised {hits}."
    if missed := _missed(metrics):
        limit = "The average hides this: do not rely on the model to find them" if clear else topic
        return Statement(missed, f"{text} {limit}.", caution=True)
    return Statement(topic, text, caution=not clear)


def _missed(metrics: ClassifierValidation) -> str:
    """The classes that were recognised less often than guessing would, in words."""
    if never := [row.name for row in metrics.per_class if not row.tp]:
        return f"Nobody in {series(never)} was recognised"
    rarely = [row.name for row in metrics.per_class if row.sensitivity.value < metrics.blind_score]
    return f"Most participants in {series(rarely)} were missed" if rarely and metrics.beats_guessing else ""


def _miscalibration(metrics: ValidationMetrics | None) -> Iterator[Statement]:
    """A model can rank new people well, and still be off for all of them."""
    if isinstance(metrics, RegressionValidation) and (metrics.bias.low > 0 or metrics.bias.high < 0):
        text = f"On average, predicted minus true was {wording(metrics).with_interval(metrics.bias)}."
        yield Statement(f"Predictions too {'high' if metrics.bias.value > 0 else 'low'}", text, caution=True)
    if isinstance(metrics, SurvivalValidation):
        predicted, observed = metrics.predicted_risk, metrics.observed_risk
        if predicted < observed.low or predicted > observed.high:
            text = (
                f"The mean predicted risk by {metrics.horizon:g} was {percent(predicted)}, and the observed "
                f"one {with_interval(observed, percent)}. "
                "Check that times are in the unit of the training data."
            )
            yield Statement(f"Risks too {'high' if predicted > observed.high else 'low'}", text, caution=True)


def _scope(content: PredictionContent) -> Iterator[Statement]:
    if content.validation is None:
        return
    yield Statement(
        "Covariates",
        "No permutation test was run, and the covariates alone were not scored. If the outcome is "
        "linked here to age, sex or site, that can add to the result.",
    )
    trained = (texts(content.predictions, "in_training").str.lower() == "true").sum()
    unknown = len(content.predictions) - content.validation.n_validated - trained
    reasons = {"whom the model was trained on": trained, "without an outcome that the model knows": unknown}
    if who := series(f"{counted(n)} {why}" for why, n in reasons.items() if n):
        yield Statement("Not counted", f"{who}.", caution=True)


def _shift(summary: PredictionSummary) -> Iterator[Statement]:
    shift, controls = summary.shift, summary.corrected_from
    if shift is None:
        return
    size = f"{number(shift.size)} training SDs, {p_statement(shift.p_value)}"
    if controls:
        text = (
            f"The cohort’s shift from the training data ({size}) was corrected from "
            f"{counted(controls, 'local control')}."
        )
    elif shift.detected:
        way = "toward one class; see --correct-shift" if summary.classes else "one way"
        text = (
            f"The cohort as a whole differs from the training data ({size}), as it would with another "
            f"scanner or population. This can push everyone {way}."
        )
    elif shift.p_value < ALPHA:
        text = f"The cohort’s shift from the training data ({size}) is too small or too uncertain to act on."
    else:
        text = f"No shift of the whole cohort from the training data was detected ({size})."
    yield Statement("Shift", text, shift.detected and not controls)


def _flags(content: PredictionContent) -> Statement:
    flags = texts(content.predictions, "flags").set_axis(content.predictions["participant_id"])
    flagged = flags[flags != ""]
    if flagged.empty:
        return Statement("Flagged", "Nobody.")
    each = flagged.str.split("; ").explode()
    groups = each.groupby(each, sort=False).groups
    who = "; ".join(f"{listing(ids, 3)}: {flag}" for flag, ids in groups.items())
    kept = " They count in the figures, unless the model was trained on them." if content.validation else ""
    return Statement("Flagged", f"{counted(len(flagged))}. {who}.{kept}", caution=True)
