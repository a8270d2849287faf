"""What applying a saved model found, in plain words."""

from collections.abc import Iterator

from armsclf.errors import listing
from armsclf.report.content import PredictionContent, texts
from armsclf.report.findings import Statement, left_out, overruled, with_interval
from armsclf.report.formats import counted, number, p_statement, series
from armsclf.report.measures import wording
from armsclf.store.prediction_metrics import ClassifierValidation, CohortShift, ValidationMetrics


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
        *_scope(content),
        *_shift(content.summary.shift, content.summary.corrected_from),
        _flags(content),
        left_out(content.summary.left_out),
    ]


def _unvalidated(content: PredictionContent) -> Statement:
    people = content.predictions
    if not content.summary.classes:
        text = "Without true outcomes of new people, how well the model predicts here is unknown."
        return Statement("Not validated", f"The model scored {counted(len(people))}. {text}", caution=True)
    if len(people) == 1:
        result = f"{people['participant_id'].iloc[0]} was classified as {people['predicted'].iloc[0]}."
    else:
        counts = series(f"{n:,} as {name}" for name, n in content.summary.counts.items())
        result = f"The model classified {counted(len(people))}: {counts}."
    limit = "Without true classes of new people, how often the model is right here is unknown."
    return Statement("Not validated", f"{result} {limit} A predicted class is not a diagnosis.", caution=True)


def _partly_validated(metrics: ClassifierValidation) -> Statement:
    sizes = metrics.class_sizes
    results = [
        f"Of {counted(sizes[row.name])} in {row.name}, {row.tp:,} "
        f"{'was' if row.tp == 1 else 'were'} classified correctly: {with_interval(row.sensitivity)}."
        for row in metrics.per_class
        if sizes[row.name]
    ]
    absent = series(name for name, n in sizes.items() if not n)
    limit = f"The sample lacks {absent}, so this does not show whether the model recognises such people."
    return Statement("A partial validation", " ".join([*results, limit]), caution=True)


def _validated(metrics: ValidationMetrics) -> Statement:
    words, clear = wording(metrics), metrics.beats_guessing
    return Statement(
        "Better than guessing" if clear else "Not clearly better than guessing",
        f"{words.title} in {counted(metrics.n_validated, 'new person', 'new people')} was "
        f"{words.with_interval(metrics.score)}, where guessing gives {words.format(metrics.guessing)}.",
        caution=not clear,
    )


def _scope(content: PredictionContent) -> Iterator[Statement]:
    if content.validation is None:
        return
    yield Statement(
        "Covariates",
        "No permutation test was run, and the covariates alone were not scored. If the outcome is "
        "linked here "
        "to age, sex or site, that can add to the result.",
    )
    if rest := len(content.predictions) - content.validation.n_validated:
        yield Statement(
            "Not counted",
            f"{counted(rest)}, who had no outcome that the model knows, or were in its training set.",
            True,
        )


def _shift(shift: CohortShift | None, controls: int) -> Iterator[Statement]:
    if shift is None:
        return
    size = f"{number(shift.size)} training SDs, {p_statement(shift.p_value)}"
    if controls:
        text = (
            f"The cohort’s shift from the training data ({size}) was corrected from "
            f"{counted(controls, 'local control')}."
        )
    elif shift.detected:
        text = (
            f"The cohort as a whole differs from the training data ({size}), as it would with another "
            "scanner or population. This can push everyone toward one class; see --correct-shift."
        )
    else:
        text = f"No shift of the whole cohort from the training data was detected ({size})."
    yield Statement("Shift", text, shift.detected and not controls)


def _flags(content: PredictionContent) -> Statement:
    flagged = content.predictions[texts(content.predictions, "flags") != ""]
    if flagged.empty:
        return Statement("Flagged", "Nobody.")
    who = listing((f"{row.participant_id} ({row.flags})" for row in flagged.itertuples()), 3)
    return Statement("Flagged", f"{counted(len(flagged))}: {who}.", caution=True)
