"""One person's result, in plain words."""

from collections.abc import Iterator
from dataclasses import dataclass

from armsclf.learning.targets.classes import probability_column
from armsclf.learning.targets.numbers import GAP_COLUMN
from armsclf.learning.targets.survival import RISK_COLUMN
from armsclf.report.content import ModelContent, PersonContent
from armsclf.report.findings import Statement
from armsclf.report.formats import is_known, number, percent, series
from armsclf.report.measures import amount
from armsclf.report.prediction_findings import cross_validation
from armsclf.store.prediction_metrics import PredictionSummary


@dataclass(frozen=True)
class Output:
    """One of the model's values: its place and column, its name, and what its two directions mean."""

    index: int
    column: str
    name: str
    lower: str
    higher: str
    classes: tuple[str, ...] = ()


def outputs(summary: PredictionSummary, person: PersonContent) -> list[Output]:
    """Of several classes, the predicted one against each other."""
    if summary.task == "survival":
        return [Output(0, "risk_score", "risk score", "a lower risk", "a higher risk")]
    if summary.task == "regression":
        target = summary.target
        return [Output(0, "predicted", f"predicted {target}", f"lower {target}", f"higher {target}")]
    return list(_leads(summary, person))


def _leads(summary: PredictionSummary, person: PersonContent) -> dict[Output, float]:
    """By how much the predicted class wins each of its pairs, the widest win first."""
    predicted, leads = person.result.get("predicted"), {}
    for index, pair in enumerate(summary.pairs):
        if predicted in (classes := (pair.negative, pair.positive)):
            output = Output(index, pair.column, "decision value", *classes, classes)
            leads[output] = person.result[pair.column] * (1 if predicted == pair.positive else -1)
    return dict(sorted(leads.items(), key=lambda item: -item[1]))


def headline(summary: PredictionSummary, person: PersonContent) -> Statement:
    result = person.result
    if summary.task == "survival":
        topic = f"A risk of {percent(result[RISK_COLUMN], 0)}"
        text = (
            f"That is the model’s risk of {summary.target} by {summary.follow_up} = {summary.risk_horizon:g}."
        )
    elif summary.task == "regression":
        topic = f"Predicted {summary.target}: {amount(result['predicted'])}"
        text = "An estimate, not a measurement."
    else:
        topic, text = f"Classified as {result['predicted']}", "A predicted class is not a diagnosis."
    if result["flags"]:
        return Statement(topic, f"Flagged, so it may be unreliable: {result['flags']}.", caution=True)
    return Statement(topic, text)


def tiles(summary: PredictionSummary, person: PersonContent) -> Iterator[tuple[str, str]]:
    result = person.result
    for name in summary.classes:
        if probability_column(name) in result:
            yield f"Probability of {name}", percent(result[probability_column(name)], 0)
    if summary.task == "survival":
        yield f"Risk by {summary.risk_horizon:g}", percent(result[RISK_COLUMN], 0)
        yield "Risk score", number(result["risk_score"])
        if is_known(result.get("event")) and is_known(result.get("time")):
            yield "Event at" if result["event"] else "No event until", f"{result['time']:g}"
    elif summary.task == "regression":
        for column, label in {"predicted": "Predicted", "true": "True", GAP_COLUMN: "Brain-age gap"}.items():
            if is_known(result.get(column)):
                yield label, amount(result[column])
    elif is_known(result.get("true")):
        yield "True class", result["true"]


def qualifications(
    summary: PredictionSummary, model: ModelContent, person: PersonContent
) -> Iterator[Statement]:
    if lost := [output for output, lead in _leads(summary, person).items() if lead < 0]:
        predicted = person.result["predicted"]
        rivals = series(name for output in lost for name in output.classes if name != predicted)
        text = f"The class is chosen from all the pairs, but {predicted} loses its own pair against {rivals}."
        yield Statement("The pairs disagree", text, caution=True)
    yield from cross_validation(summary)
    if model.shares:
        shares = series(
            f"{percent(share, 0)} {name}" for name, share in zip(summary.classes, model.shares, strict=True)
        )
        text = f"They hold where the classes are as common as in the training sample: {shares}."
        likeliest = max(summary.classes, key=lambda name: person.result[probability_column(name)])
        if likeliest != person.result["predicted"]:
            text += f" The class is chosen as if all were equally common, which is why it is not {likeliest}."
        yield Statement("Probabilities", text)
    elif summary.classes:
        yield Statement("No probability", "This model is of an older release. Train it again to get one.")
    if summary.shift and summary.shift.detected and not summary.corrected_from:
        text = (
            "These participants as a whole differ from the training data, "
            "which can push each of them one way."
        )
        yield Statement("Shift", text, caution=True)
    elif model.is_corrected:
        yield Statement("Shift", "The model is corrected for one scanner, and holds for that one alone.")
