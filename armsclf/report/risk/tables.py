"""The risk model's tables, as text that a page or a terminal lays out."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np

from armsclf.arrays import Floats
from armsclf.odds.assessment import StageGain
from armsclf.report.formats import counted, interval, number, p_value, percent, percent_interval, printable
from armsclf.report.risk.content import APPARENT, HELD_OUT, RiskContent
from armsclf.report.risk.wording import how_it_counts, ratio
from armsclf.report.tables import Cell, TextTable
from armsclf.stats.estimates import Estimate
from armsclf.store.risk_metrics import RiskFitMetrics, RiskPerformance

MOST_ROWS = 200
Row = Mapping[str, Any]
_RATES = {"sensitivity": "Sensitivity, %", "specificity": "Specificity, %", "ppv": "PPV, %", "npv": "NPV, %"}
_RATIOS = {"lr_positive": "LR+", "lr_negative": "LR−"}


def page_tables(content: RiskContent) -> dict[str, TextTable]:
    tables = {"model": model_table(content)}
    if content.events is not None:
        tables |= {"stages": stage_table(content), "groups": _group_table(content.performance)}
        if content.performance.imaging:
            tables["imaging"] = _imaging_table(content.performance.imaging, content.performance.within_sites)
    if isinstance(fit := content.metrics, RiskFitMetrics):
        return tables | {
            "predictors": _graded_table(content) if content.is_graded_fit else _predictor_table(content),
            "held_out": _combination_table(content, HELD_OUT, fit.settings.specificity),
            "apparent": _combination_table(content, APPARENT, fit.settings.specificity),
            "comparisons": _comparison_table(content),
        }
    if content.events is not None and (rates := content.performance.at_threshold):
        title = f"At the model's threshold of {percent(content.performance.threshold)}"
        tables["threshold"] = TextTable(
            title,
            [*_RATES.values(), *_RATIOS.values()],
            [("All stages", _test_cells(partial(getattr, rates)))],
        )
    return tables | {"people": _people_table(content)}


def stage_table(content: RiskContent) -> TextTable:
    rows = [
        (
            stage.name,
            [
                _number(stage.auc),
                Cell(number(stage.brier, 3)),
                Cell(f"{stage.n_with_results:,}"),
                Cell(f"{stage.n_tested:,}"),
            ],
        )
        for stage in content.performance.stages
    ]
    title = f"{content.kind_of_estimate}, in all {counted(content.n_assessed)} after each stage"
    return TextTable(title, [content.auc_name, "Brier score", "Assessed", "Referred"], rows)


def model_table(content: RiskContent) -> TextTable:
    rows = [
        (
            one.name,
            [Cell(stage.name), *_result_cells([name for name, _ in one.results], stage.log_ratios(one))],
        )
        for stage in content.model.stages
        for one in stage.informative
    ]
    if (imaging := content.model.imaging) and imaging.extremes.any():
        is_binary = imaging.kind == "binary"
        results = ["classed with the event", "otherwise"] if is_binary else ["at most", "at least"]
        rows.append(("scan", [Cell("imaging"), *_result_cells(results, imaging.extremes)]))
    return TextTable("The ratios that the model multiplies", ["Stage", "Result", "Ratio"], rows)


def _graded_table(content: RiskContent) -> TextTable:
    counts = {
        one.name: how_it_counts(one, stage) for stage in content.model.stages for one in stage.informative
    }
    rows = [
        (
            row["predictor"],
            [
                _number(_estimate(row, "auc")),
                Cell(p_value(row["p_value"])),
                Cell(f"{row['n_missing']:,}"),
                Cell(counts.get(row["predictor"], "It does not count")),
            ],
        )
        for row in content.tables["predictors"].to_dict("records")
    ]
    return TextTable("Each candidate, in-sample", ["AUC alone", "p", "Missing", "In the model"], rows)


def _predictor_table(content: RiskContent) -> TextTable:
    rows = [
        (
            row["predictor"],
            [
                Cell("yes" if row["selected"] else "no", f"{percent(row['selection_rate'], 0)} of folds"),
                Cell(row["positive_result"] if isinstance(row["positive_result"], str) else ""),
                _number(_estimate(row, "auc")),
                Cell(p_value(row["p_value"])),
                _percent(_estimate(row, "sensitivity")),
                _percent(_estimate(row, "specificity")),
                *(_number(_estimate(row, key)) for key in _RATIOS),
                Cell(f"{row['n_missing']:,}"),
            ],
        )
        for row in content.tables["predictors"].to_dict("records")
    ]
    columns = [
        "Selected",
        "Positive if",
        "AUC",
        "p",
        "Sensitivity, %",
        "Specificity, %",
        "LR+",
        "LR−",
        "Missing",
    ]
    return TextTable("Each candidate, in-sample", columns, rows)


def _combination_table(content: RiskContent, estimate: str, specificity: float) -> TextTable:
    frame, in_sample = content.tables["combinations"], estimate == APPARENT
    rows = [
        (
            row["stages"],
            [
                _number(_estimate(row, "auc")),
                *(_of_those_with_results(row) if content.has_gaps else []),
                *([Cell(percent(row["threshold"]))] if in_sample else []),
                *_test_cells(partial(_estimate, row)),
                _percent(_estimate(row, "sensitivity_at_specificity")),
            ],
        )
        for row in frame[frame["estimate"] == estimate].to_dict("records")
    ]
    fixed = f"Sensitivity at {100 * specificity:g}% specificity"
    aucs = [content.auc_name, *(["Have every stage", "Their AUC"] if content.has_gaps else [])]
    columns = [*aucs, *(["Threshold"] if in_sample else []), *_RATES.values(), *_RATIOS.values(), fixed]
    kind = "In-sample, and so optimistic" if in_sample else "Cross-validated"
    return TextTable(f"{kind}, in all {counted(content.n_assessed)}", columns, rows)


def _of_those_with_results(row: Row) -> list[Cell]:
    return [Cell(f"{row['n_with_results']:,}"), _number(_estimate(row, "auc_with_results"))]


def _comparison_table(content: RiskContent) -> TextTable:
    frame, everything = content.tables["comparisons"], " + ".join(content.risks.stages)
    rows = [
        (row["first"], [_number(_estimate(row, "difference")), Cell(p_value(row["p_value"]))])
        for row in frame[(frame["estimate"] == HELD_OUT) & (frame["second"] == everything)].to_dict("records")
    ]
    title = f"Fewer stages against all, cross-validated in all {counted(content.n_assessed)}"
    return TextTable(title, ["AUC difference", "DeLong p"], rows)


def _group_table(metrics: RiskPerformance) -> TextTable:
    rows = [
        (
            groups[0].name.capitalize(),
            [cell for one in groups for cell in (Cell(f"{one.n:,}"), _percent(one.rate))],
        )
        for groups in zip(metrics.risk_groups, metrics.staged.risk_groups, strict=True)
    ]
    columns = [
        "Participants, all stages",
        "Had the event, %",
        "Participants, staged testing",
        "Had the event, %",
    ]
    return TextTable("Risk groups", columns, rows)


def _imaging_table(gains: StageGain, within_sites: bool) -> TextTable:
    both = gains.everyone, gains.still_open
    counts = {"n": "Participants", "events": "With the event"}
    aucs = {
        "auc_before": "AUC before the scan",
        "auc_after": "AUC with the scan",
        "auc_change": "Change in AUC",
    }
    losses = {"brier_change": "Change in Brier score", "log_loss_change": "Change in log loss"}
    moves = {"settled_rightly": "Reclassified correctly", "settled_wrongly": "Reclassified wrongly"}
    rows = [
        *((label, [Cell(f"{getattr(one, key):,}") for one in both]) for key, label in counts.items()),
        *((label, [_number(getattr(one, key)) for one in both]) for key, label in aucs.items()),
        *((label, [_number(getattr(one, key), 3) for one in both]) for key, label in losses.items()),
        *((label, [Cell(f"{getattr(one, key):,}") for one in both]) for key, label in moves.items()),
    ]
    rows.append(("Shown to add", [Cell("yes" if one.is_shown else "no") for one in both]))
    title = "What the scan adds within sites" if within_sites else "What the scan adds"
    return TextTable(title, ["Everyone scanned", "Intermediate risk"], rows)


def _people_table(content: RiskContent) -> TextTable:
    frame, stages = content.tables["probabilities"], content.risks.stages
    rows = [
        (
            row["participant_id"],
            [
                *(Cell(percent(row[stage])) for stage in stages),
                Cell(row["risk_group"]),
                Cell(row["next_stage"], percent_interval((row["next_lowest"], row["next_highest"]))),
                Cell(f"{row['missing'].count(', ') + bool(row['missing'])}"),
            ],
        )
        for row in frame.head(MOST_ROWS).to_dict("records")
    ]
    title = (
        "Each participant"
        if len(frame) <= MOST_ROWS
        else f"The first {MOST_ROWS} participants of probabilities.tsv"
    )
    return TextTable(
        title, [*(f"After {stage}" for stage in stages), "Risk", "Next stage", "Results missing"], rows
    )


def _test_cells(estimate: Callable[[str], Estimate]) -> list[Cell]:
    return [*(_percent(estimate(key)) for key in _RATES), *(_number(estimate(key)) for key in _RATIOS)]


def _result_cells(results: list[str], log_ratios: Floats) -> list[Cell]:
    """A line for each result."""
    return [Cell("\n".join(map(printable, results))), Cell("\n".join(map(ratio, np.exp(log_ratios))))]


def _estimate(row: Row, key: str) -> Estimate:
    return Estimate(row[key], row[f"{key}_low"], row[f"{key}_high"])


def _number(estimate: Estimate, digits: int = 2) -> Cell:
    return Cell(number(estimate.value, digits), interval(estimate.bounds, digits))


def _percent(share: Estimate) -> Cell:
    return Cell(percent(share.value, sign=""), percent_interval(share.bounds, 0, sign=""))
