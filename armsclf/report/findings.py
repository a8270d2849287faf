"""What an analysis found, in plain words. The page and the terminal say the same, and neither flatters."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from armsclf.errors import listing
from armsclf.report.formats import counted, is_known, p_statement, percent, percent_interval, series
from armsclf.settings.checks import CHECKS
from armsclf.stats.estimates import Estimate
from armsclf.stats.significance import ALPHA, can_be_significant, is_borderline, is_significant
from armsclf.store.metrics import AnalysisMetrics, LeftOut

INPUT_NAMES = {"scans": "scans", "maps": "grey-matter maps", "features": "features"}


@dataclass(frozen=True)
class Statement:
    """A sentence or two on one topic. `caution` marks what weakens the result."""

    topic: str
    text: str
    caution: bool = False


def with_interval(share: Estimate) -> str:
    bounds = percent_interval(share.bounds)
    return percent(share.value) + (f" (95% CI {bounds})" if bounds else "")


def verdict(metrics: AnalysisMetrics) -> str:
    """The result in a few words."""
    if not metrics.n_permutations:
        return "Not tested against chance"
    if not is_significant(metrics.p_value):
        return "Not significantly better than chance"
    if metrics.covariates_do_as_well:
        return "Better than chance, but no better than the covariates alone"
    return "Better than chance"


def headline(metrics: AnalysisMetrics) -> Statement:
    source = INPUT_NAMES[metrics.input_kind]
    score = f"Balanced accuracy in held-out people was {with_interval(metrics.balanced_accuracy)}"
    if not metrics.n_permutations:
        text = (
            f"{score}. No permutations were run, so this is no evidence that the {source} tell the classes "
            "apart."
        )
    else:
        text = f"{score}, where chance is {percent(metrics.chance)} ({p_statement(metrics.p_value)})."
        if not is_significant(metrics.p_value):
            text += f" This analysis does not show that the {source} tell the classes apart."
        else:
            text += f" The {source} carry information about the classes in this sample."
    weak = not is_significant(metrics.p_value) or metrics.covariates_do_as_well
    return Statement(verdict(metrics), text, weak)


def qualifications(metrics: AnalysisMetrics) -> list[Statement]:
    """All that a reader must know before quoting the headline."""
    return [
        *overruled(metrics.settings.allow),
        *_certainty(metrics),
        *_pairs(metrics),
        _covariates(metrics),
        left_out(metrics.left_out),
        *_unlabelled(metrics),
    ]


def peak_line(metrics: AnalysisMetrics) -> Statement:
    peak = metrics.peak
    where = f" with {counted(peak.components, 'component')}" if peak.components else ""
    return Statement(
        "Peak (optimistic, not the result)",
        f"{percent(peak.balanced_accuracy)}{where}. This is the best of "
        f"{counted(metrics.n_candidates, 'candidate')}, picked after seeing the held-out people. "
        "It is given only for comparison with studies that report such a peak.",
    )


def overruled(checks: Sequence[str]) -> list[Statement]:
    return [Statement(f"Overruled by --allow {name}", CHECKS[name], True) for name in dict.fromkeys(checks)]


def left_out(people: Sequence[LeftOut]) -> Statement:
    if not people:
        return Statement("Left out", "Nobody.")
    if len(people) <= 3:
        details = "; ".join(f"{person.participant_id} ({person.reason.rstrip('.')})" for person in people)
    else:
        reasons = Counter(person.reason.rstrip(".") for person in people).most_common()
        summary = [f"{reason} ({n})" for reason, n in reasons[:3]]
        summary += [f"other reasons ({sum(n for _, n in reasons[3:])})"] if reasons[3:] else []
        details = f"{listing((person.participant_id for person in people), 5)}. Reasons: {'; '.join(summary)}"
    return Statement("Left out", f"{counted(len(people))}: {details}.", caution=True)


def sample_line(metrics: AnalysisMetrics) -> str:
    sizes = metrics.class_sizes
    return f"{counted(sum(sizes.values()))}: " + ", ".join(
        f"{name} ({n:,})" for name, n in sizes.items() if n
    )


def _certainty(metrics: AnalysisMetrics) -> Iterator[Statement]:
    n = metrics.n_permutations
    if metrics.p_value is not None and metrics.chance is not None:
        if not can_be_significant(n):
            yield Statement("Test", f"With only {counted(n, 'permutation')}, p cannot reach {ALPHA}.", True)
        elif is_borderline(metrics.p_value, n):
            text = f"p is so near {ALPHA} that another {n:,} permutations could put it on the other side."
            yield Statement("Test", text, True)

        if is_significant(metrics.p_value) and metrics.balanced_accuracy.low <= metrics.chance:
            text = "The interval still reaches down to chance, so the effect may be very small."
            yield Statement("Size", text, True)

    if len(splits := metrics.repeats) > 1:
        text = (
            f"Over {len(splits)} splits into folds, balanced accuracy ran from {percent(min(splits))} to "
            f"{percent(max(splits))}, with a mean of {percent(metrics.mean_of_splits)}."
        )
        if metrics.is_lucky_split:
            text += " The headline split is a lucky one: quote the mean too."
        yield Statement("Other splits", text, metrics.is_lucky_split)


def _pairs(metrics: AnalysisMetrics) -> Iterator[Statement]:
    if len(metrics.pairs) == 1 or not metrics.n_permutations:
        return
    apart = [pair.title for pair in metrics.pairs if is_significant(pair.p_value)]
    alike = [pair.title for pair in metrics.pairs if not is_significant(pair.p_value)]
    if not apart:
        yield Statement("Pairs", "No pair of classes was told apart better than chance.", True)
        return
    text = f"{len(apart)} of {len(metrics.pairs)} pairs had p ≤ {ALPHA}, uncorrected for their number."
    if alike:
        text += f" Not told apart: {listing(alike, 3)}."
    yield Statement("Pairs", text, bool(alike))


def _covariates(metrics: AnalysisMetrics) -> Statement:
    names, alone = series(metrics.removed_columns), metrics.covariates_only
    if not is_known(alone):
        text = (
            "None was used, so any difference between the classes in age, sex or site can drive the result."
        )
        return Statement(
            "Covariates", f"What {names} alone would score was not measured." if names else text, True
        )
    source = INPUT_NAMES[metrics.input_kind]
    text = f"From {names} alone, balanced accuracy was {percent(alone)}"
    if metrics.covariates_do_as_well:
        return Statement("Covariates", f"{text}: at least as good as from the {source}.", True)
    if alone >= metrics.balanced_accuracy.low:
        return Statement(
            "Covariates", f"{text}, inside the interval of the {source}, which are not clearly better.", True
        )
    return Statement("Covariates", f"{text}.")


def _unlabelled(metrics: AnalysisMetrics) -> Iterator[Statement]:
    if n := metrics.n_unlabelled:
        yield Statement(
            "Not trained on",
            f"{counted(n)} with no class, or another class. The final model’s scores are in unlabelled.tsv.",
        )
