"""What an analysis found, in plain words. The page and the terminal say the same, and neither flatters."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from armsclf.errors import listing
from armsclf.report.content import PatternPart
from armsclf.report.formats import counted, p_statement, percent, series
from armsclf.report.measures import wording
from armsclf.settings.checks import CHECKS
from armsclf.stats.significance import ALPHA, can_be_significant, is_borderline, is_significant
from armsclf.store.metrics import AnalysisMetrics, ClassifierMetrics, LeftOut, Peak, SurvivalMetrics

INPUT_NAMES = {"scans": "scans", "maps": "grey-matter maps", "features": "features"}
BASELINE_NAMES = {
    "covariates": "the covariates alone",
    "volumes": "the global volumes alone",
    "quality": "data quality alone",
    "ridge": "a ridge classifier",
}


@dataclass(frozen=True)
class Statement:
    """A sentence or two on one topic. `caution` marks what weakens the result."""

    topic: str
    text: str
    caution: bool = False


def verdict(metrics: AnalysisMetrics) -> str:
    """The result in a few words."""
    if not metrics.n_permutations:
        return "Not tested against chance"
    if not is_significant(metrics.p_value):
        return "Not significantly better than chance"
    if metrics.covariates_do_as_well:
        return "Better than chance, but no better than the covariates alone"
    return "Better than chance"


def data_name(metrics: AnalysisMetrics) -> str:
    """What the model was given, as a plural."""
    kinds = [source.kind for source in metrics.inputs.values()]
    if len(kinds) > 1:
        return "combined sources"
    regions = "regional sums" if metrics.regions_are_sums else "regional volumes"
    return {"maps": INPUT_NAMES[metrics.input_kind], "regions": regions, "table": "features"}[kinds[0]]


def headline(metrics: AnalysisMetrics) -> Statement:
    words, data = wording(metrics), data_name(metrics)
    claim = (
        f"the {data} discriminate between the classes"
        if metrics.task == "classes"
        else f"the {data} predict {words.subject}"
    )
    score = f"{words.title} in held-out participants was {words.with_interval(metrics.score)}"
    if not metrics.n_permutations:
        text = f"{score}. No permutations were run, so this is no evidence that {claim}."
    else:
        text = f"{score}, where chance is {words.format(metrics.chance)} ({p_statement(metrics.p_value)})."
        if not is_significant(metrics.p_value):
            text += f" This analysis does not show that {claim}."
        else:
            text += f" The {data} carry information about {words.subject} in this sample."
    weak = not is_significant(metrics.p_value) or metrics.covariates_do_as_well
    return Statement(verdict(metrics), text, weak)


def qualifications(metrics: AnalysisMetrics) -> list[Statement]:
    """All that a reader must know before quoting the headline."""
    return [
        *overruled(metrics.settings.allow),
        *_certainty(metrics),
        *_pairs(metrics),
        *_sources(metrics),
        _covariates(metrics),
        *_quality(metrics),
        left_out(metrics.left_out),
        *_unlabelled(metrics),
    ]


def doubt_of_pattern(metrics: AnalysisMetrics, part: PatternPart) -> str:
    """Why a pattern may be noise, short enough for its figure. Empty if its model beat chance."""
    p, source = part.contrast.p_value, metrics.sources.get(part.source)
    if not metrics.n_permutations:
        return "Not tested against chance: this may be noise"
    if not is_significant(p):
        return f"Not significantly better than chance ({p_statement(p)}): this may be noise"
    if source and not source.is_shown and not metrics.is_clearly_better(source.score, metrics.chance_level):
        return "This source alone is not clearly better than chance: this may be noise"
    return ""


def peak_line(peak: Peak, n_candidates: int) -> Statement:
    where = f" with {counted(peak.components, 'component')}" if peak.components else ""
    return Statement(
        "Peak (optimistic, not the result)",
        f"{percent(peak.balanced_accuracy)}{where}. This is the best of "
        f"{counted(n_candidates, 'candidate')}, picked after seeing the held-out participants. "
        "It is given only for comparison with studies that report such a peak.",
    )


def overruled(checks: Sequence[str]) -> list[Statement]:
    return [Statement(f"Overridden by --allow {name}", CHECKS[name], True) for name in dict.fromkeys(checks)]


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
    were_eligible = any(person.was_eligible for person in people)
    return Statement("Left out", f"{counted(len(people))}: {details}.", caution=were_eligible)


def sample_line(metrics: AnalysisMetrics) -> str:
    if isinstance(metrics, ClassifierMetrics):
        return f"{counted(metrics.n)}: " + ", ".join(
            f"{name} ({n:,})" for name, n in metrics.class_sizes.items() if n
        )
    if isinstance(metrics, SurvivalMetrics):
        return f"{counted(metrics.n)}, {metrics.n_events:,} with the event"
    return counted(metrics.n)


def _certainty(metrics: AnalysisMetrics) -> Iterator[Statement]:
    n = metrics.n_permutations
    if metrics.p_value is not None and metrics.chance is not None:
        if not can_be_significant(n):
            yield Statement("Test", f"With only {counted(n, 'permutation')}, p cannot reach {ALPHA}.", True)
        elif is_borderline(metrics.p_value, n):
            text = f"p is so near {ALPHA} that another {n:,} permutations could put it on the other side."
            yield Statement("Test", text, True)

        if is_significant(metrics.p_value) and metrics.interval_reaches_chance:
            text = "The interval still reaches chance, so the effect may be very small."
            yield Statement("Size", text, True)


def _pairs(metrics: AnalysisMetrics) -> Iterator[Statement]:
    if not isinstance(metrics, ClassifierMetrics) or len(metrics.pairs) == 1 or not metrics.n_permutations:
        return
    apart = [pair.title for pair in metrics.pairs if is_significant(pair.p_value)]
    alike = [pair.title for pair in metrics.pairs if not is_significant(pair.p_value)]
    if not apart:
        yield Statement("Pairs", "No pair of classes was discriminated better than chance.", True)
        return
    text = f"{len(apart)} of {len(metrics.pairs)} pairs had p ≤ {ALPHA}, uncorrected for their number."
    if alike:
        text += f" Not discriminated: {listing(alike, 3)}."
    yield Statement("Pairs", text, bool(alike))


def _sources(metrics: AnalysisMetrics) -> Iterator[Statement]:
    if not metrics.sources:
        return
    alone = series(
        f"{name} {wording(metrics).format(each.score.value)}" for name, each in metrics.sources.items()
    )
    adding = series(name for name, each in metrics.sources.items() if each.is_shown)
    ending = f"Shown to add to the others: {adding}." if adding else "None is shown to add to the others."
    yield Statement("Sources", f"Alone: {alone}. {ending}")


def _covariates(metrics: AnalysisMetrics) -> Statement:
    names, words = series(metrics.removed_names), wording(metrics)
    if metrics.covariates_only is None:
        text = f"None was used, so whatever links age, sex or site to {words.subject} can drive the result."
        return Statement("Covariates", text, True)
    text = f"From {names} alone, {words.name} was {words.format(metrics.covariates_only)}"
    if metrics.covariates_do_as_well:
        return Statement("Covariates", f"{text}: at least as good as from the {data_name(metrics)}.", True)
    if metrics.covariates_predict_nothing:
        text += f": no better than guessing, which gives {words.format(metrics.blind_score)}"
    return Statement("Covariates", f"{text}.")


def _quality(metrics: AnalysisMetrics) -> Iterator[Statement]:
    """The other baselines have their table."""
    if metrics.quality_predicts:
        words, score = wording(metrics), metrics.baselines["quality"].score.value
        yield Statement(
            "Quality",
            f"From data quality alone, {words.name} was {words.format(score)}. "
            f"Quality is linked to {words.subject}, and the result may reflect that.",
            caution=True,
        )


def _unlabelled(metrics: AnalysisMetrics) -> Iterator[Statement]:
    if n := metrics.n_unlabelled:
        without = "no class, or another class" if metrics.task == "classes" else "no outcome"
        yield Statement(
            "Not trained on", f"{counted(n)} with {without}. The final model’s scores are in unlabelled.tsv."
        )
