"""The methods' sentences on the models."""

from collections.abc import Iterable, Iterator

from armsclf.cohort.tables.quantities import AGE, quantity_of
from armsclf.learning.svm.grid import COSTS, GAMMAS, MOST_LANDMARKS
from armsclf.report.formats import counted, series
from armsclf.store.metrics import AnalysisMetrics, ClassifierMetrics, Member, SurvivalMetrics


def describe_models(metrics: AnalysisMetrics) -> Iterator[str]:
    if isinstance(metrics, ClassifierMetrics):
        yield from _classifier(metrics)
        return
    model = "Cox models with a ridge penalty" if metrics.task == "survival" else "Ridge regressions"
    yield f"{model} were fitted with {metrics.n_candidates // len(metrics.inputs)} penalties."
    if metrics.settings.selection == "best":
        yield "Inner folds of each training set chose the one whose held-out values were best."
    else:
        yield _ENSEMBLE
    if isinstance(metrics, SurvivalMetrics):
        yield (
            f"Risks by time {metrics.horizon:g} came from a Cox model of the risk score, fitted to nested "
            "held-out scores of each training set."
        )
    else:
        yield "The result was put in the target’s unit by its slope in those inner folds."
        if quantity_of(metrics.target) is AGE:
            yield (
                "The brain-age gap, and no other figure, was corrected for age: by the line of the error on "
                "the true age in the other folds’ held-out predictions."
            )


_ENSEMBLE = (
    "Each was centred and scaled on its held-out values in inner folds of the training set, and they were "
    "averaged with weights that grew with their performance there."
)


def _classifier(metrics: ClassifierMetrics) -> Iterator[str]:
    settings, several = metrics.settings, len(metrics.pairs) > 1
    for_each = " for each pair of classes" if several else ""
    kind = "Least-squares support" if metrics.least_squares else "Support"
    yield (
        f"{kind} vector machines (SVMs) were trained{for_each}, with the classes weighted by their "
        "inverse size."
    )
    if metrics.least_squares and settings.kernel == "rbf":
        yield (
            f"Each radial kernel was spanned by up to {MOST_LANDMARKS} training participants, drawn at "
            "random (Suykens and Vandewalle, 1999; Lee and Mangasarian, 2001)."
        )
    yield _winner(metrics) if settings.selection == "best" else f"{_members(metrics)} {_ENSEMBLE}"
    if several and (settings.selection == "ensemble" or metrics.sources):
        yield (
            "To make the pairs comparable, each pair’s value was replaced by the difference between its two "
            "classes’ mean margins over all others, weighted and centred in the inner folds."
        )
    if several and settings.rule == "largest":
        yield "The pair with the largest absolute decision value decided the class."
    elif several:
        yield (
            "A majority vote of the pairs decided the class, with ties broken by the summed decision values."
        )
    if metrics.brier is not None:
        yield (
            "Class probabilities, for each training set’s class shares, were calibrated on its nested "
            "held-out values."
        )


def _winner(metrics: ClassifierMetrics) -> str:
    settings, searched = metrics.settings, [f"C ({_listed(COSTS)})"]
    if settings.kernel == "rbf":
        searched.append(f"gamma ({_listed(GAMMAS)}, divided by the mean squared distance)")
    if settings.components == "search":
        searched.insert(0, "the number of components")
    scores = "" if settings.components == "none" else f", on {_scores(metrics)}"
    return (
        f"They had a {'radial basis function' if settings.kernel == 'rbf' else 'linear'} kernel{scores}. "
        f"Within each training set, inner folds chose {series(searched)} by balanced accuracy, from "
        f"{counted(metrics.n_candidates, 'candidate')}."
    )


def _members(metrics: ClassifierMetrics) -> str:
    kinds: dict[tuple[bool, bool], list[Member]] = {}
    for member in metrics.members:
        kinds.setdefault((member.gamma is None, member.components is None), []).append(member)
    phrases = []
    for (is_linear, on_all), members in kinds.items():
        kernel = "linear SVMs" if is_linear else "SVMs with a radial basis function kernel"
        everything = "all features" if metrics.settings.components == "none" else "all components, unscaled"
        features = (
            everything
            if on_all
            else f"the first {_listed(each.components for each in members)} {_scores(metrics)}"
        )
        gamma = (
            ""
            if is_linear
            else f"; gamma {_listed(each.gamma for each in members)}, divided by the mean squared distance"
        )
        phrases.append(f"{kernel} on {features} (C {_listed(each.c for each in members)}{gamma})")
    return f"The ensemble held {', and '.join(phrases)}."


def _scores(metrics: AnalysisMetrics) -> str:
    return "component scores, " + (
        "scaled to unit variance" if metrics.settings.scale_components else "left unscaled"
    )


def describe_sources(metrics: AnalysisMetrics) -> Iterator[str]:
    if not metrics.sources:
        return
    yield (
        f"Each source ({series(metrics.sources)}) had its own model, and their values were combined with "
        "non-negative weights, fitted to held-out values within each training set."
    )
    if any(source.n < metrics.n for source in metrics.sources.values()):
        yield (
            "Participants who lacked a source were scored from the others, and missingness was not used as "
            "a predictor. What a source adds was measured in those who had another."
        )


def _listed(values: Iterable[float | None]) -> str:
    return ", ".join(f"{value:g}" for value in sorted(set(filter(None, values))))
