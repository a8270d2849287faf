"""What an analysis found, in plain words. The page and the terminal say the same, and neither flatters."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from math import sqrt
from statistics import fmean

from armsclf.errors import listing
from armsclf.report.content import Metrics, class_sizes, pair_name
from armsclf.report.formats import ALPHA, counted, is_known, p_statement, percent, percent_interval, series

INPUT_NAMES = {"scans": "scans", "maps": "grey-matter maps", "features": "features"}


@dataclass(frozen=True)
class Statement:
    """A sentence or two on one topic. `caution` marks what weakens the result."""

    topic: str
    text: str
    caution: bool = False


def is_significant(result: Metrics) -> bool:
    return is_known(result.get("p_value")) and result["p_value"] <= ALPHA


def covariate_names(metrics: Metrics) -> list[str]:
    """All that was regressed out, the site included."""
    site = metrics["settings"].get("site")
    return list(dict.fromkeys([*metrics["covariates"], *([site] if site else [])]))


def with_interval(result: Metrics, key: str) -> str:
    bounds = percent_interval(result.get(f"{key}_ci"))
    return percent(result[key]) + (f" (95% CI {bounds})" if bounds else "")


def verdict(metrics: Metrics) -> str:
    """The result in a few words."""
    if not metrics["n_permutations"]:
        return "Not tested against chance"
    if not is_significant(metrics):
        return "Not significantly better than chance"
    if _covariates_do_as_well(metrics):
        return "Better than chance, but no better than the covariates alone"
    return "Better than chance"


def headline(metrics: Metrics) -> Statement:
    source = INPUT_NAMES[metrics["input_kind"]]
    score = f"Balanced accuracy in held-out people was {with_interval(metrics, 'balanced_accuracy')}"
    if not metrics["n_permutations"]:
        text = (
            f"{score}. No permutations were run, so this is no evidence that the {source} tell the classes "
            "apart."
        )
    else:
        text = f"{score}, where chance is {percent(metrics['chance'])} ({p_statement(metrics['p_value'])})."
        if not is_significant(metrics):
            text += f" This analysis does not show that the {source} tell the classes apart."
        else:
            text += f" The {source} carry information about the classes in this sample."
    weak = not is_significant(metrics) or _covariates_do_as_well(metrics)
    return Statement(verdict(metrics), text, weak)


def qualifications(metrics: Metrics) -> list[Statement]:
    """All that a reader must know before quoting the headline."""
    return [
        *_certainty(metrics),
        *_pairs(metrics),
        _covariates(metrics),
        left_out(metrics["left_out"]),
        *_unlabelled(metrics),
    ]


def peak_line(metrics: Metrics) -> Statement:
    peak = metrics["peak"]
    where = f" with {counted(peak['components'], 'component')}" if peak["components"] else ""
    return Statement(
        "Peak (optimistic, not the result)",
        f"{percent(peak['balanced_accuracy'])}{where}. This is the best of "
        f"{counted(metrics['n_candidates'], 'candidate')}, picked after seeing the held-out people. "
        "It is given only for comparison with studies that report such a peak.",
    )


def left_out(people: Sequence[Metrics]) -> Statement:
    if not people:
        return Statement("Left out", "Nobody.")
    if len(people) <= 3:
        details = "; ".join(
            f"{person['participant_id']} ({person['reason'].rstrip('.')})" for person in people
        )
    else:
        reasons = Counter(person["reason"].rstrip(".") for person in people).most_common()
        summary = [f"{reason} ({n})" for reason, n in reasons[:3]]
        summary += [f"other reasons ({sum(n for _, n in reasons[3:])})"] if reasons[3:] else []
        details = (
            f"{listing((person['participant_id'] for person in people), 5)}. Reasons: {'; '.join(summary)}"
        )
    return Statement("Left out", f"{counted(len(people))}: {details}.", caution=True)


def sample_line(metrics: Metrics) -> str:
    sizes = class_sizes(metrics)
    return f"{counted(sum(sizes.values()))}: " + ", ".join(
        f"{name} ({n:,})" for name, n in sizes.items() if n
    )


def _covariates_do_as_well(metrics: Metrics) -> bool:
    alone = metrics["covariates_only"]
    return is_known(alone) and round(alone, 3) >= round(metrics["balanced_accuracy"], 3)


def _certainty(metrics: Metrics) -> Iterator[Statement]:
    if n := metrics["n_permutations"]:
        p = metrics["p_value"]
        if 1 / (n + 1) > ALPHA:
            yield Statement("Test", f"With only {counted(n, 'permutation')}, p cannot reach {ALPHA}.", True)
        elif abs(p - ALPHA) < 2 * sqrt(ALPHA * (1 - ALPHA) / n) and p > 1 / (n + 1):
            text = f"p is so near {ALPHA} that another {n:,} permutations could put it on the other side."
            yield Statement("Test", text, True)

        if is_significant(metrics) and metrics["balanced_accuracy_ci"][0] <= metrics["chance"]:
            text = "The interval still reaches down to chance, so the effect may be very small."
            yield Statement("Size", text, True)

    first, *others = splits = metrics["repeats"]
    if others:
        text = (
            f"Over {len(splits)} splits into folds, balanced accuracy ran from {percent(min(splits))} to "
            f"{percent(max(splits))}, with a mean of {percent(fmean(splits))}."
        )
        lucky = first - fmean(splits) >= 0.02
        yield Statement(
            "Other splits", text + lucky * " The headline split is a lucky one: quote the mean too.", lucky
        )


def _pairs(metrics: Metrics) -> Iterator[Statement]:
    if len(metrics["pairs"]) == 1 or not metrics["n_permutations"]:
        return
    apart = [pair_name(pair) for pair in metrics["pairs"] if is_significant(pair)]
    alike = [pair_name(pair) for pair in metrics["pairs"] if not is_significant(pair)]
    if not apart:
        yield Statement("Pairs", "No pair of classes was told apart better than chance.", True)
        return
    text = f"{len(apart)} of {len(metrics['pairs'])} pairs had p ≤ {ALPHA}, uncorrected for their number."
    yield Statement("Pairs", text + bool(alike) * f" Not told apart: {listing(alike, 3)}.", bool(alike))


def _covariates(metrics: Metrics) -> Statement:
    names, alone = series(covariate_names(metrics)), metrics["covariates_only"]
    if not is_known(alone):
        text = (
            "None was used, so any difference between the classes in age, sex or site can drive the result."
        )
        return Statement(
            "Covariates", f"What {names} alone would score was not measured." if names else text, True
        )
    source = INPUT_NAMES[metrics["input_kind"]]
    text = f"From {names} alone, balanced accuracy was {percent(alone)}"
    lowest = (metrics["balanced_accuracy_ci"] or [None])[0]
    if _covariates_do_as_well(metrics):
        return Statement("Covariates", f"{text}: at least as good as from the {source}.", True)
    if is_known(lowest) and alone >= lowest:
        return Statement(
            "Covariates", f"{text}, inside the interval of the {source}, which are not clearly better.", True
        )
    return Statement("Covariates", f"{text}.")


def _unlabelled(metrics: Metrics) -> Iterator[Statement]:
    if n := metrics["n_unlabelled"]:
        yield Statement(
            "Not trained on",
            f"{counted(n)} with no class, or another class. The final model’s scores are in unlabelled.tsv.",
        )
