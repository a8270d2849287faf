"""A page that gives one person's probability, offline. It asks only for the findings that count."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from armsclf.odds import IMAGING_STAGE, AnyPredictor, ImagingRatio, RiskModel, Stage
from armsclf.odds.bayes import DECIMALS, LARGEST_LOG_ODDS
from armsclf.odds.imaging import LARGEST_Z
from armsclf.report.page import render_page
from armsclf.report.risk.wording import how_it_counts


def calculator_page(model: RiskModel, simulated: bool = False, links: Mapping[str, str] | None = None) -> str:
    stages = [
        {"name": stage.name, "findings": [_field(one, stage) for one in stage.informative]}
        for stage in model.stages
    ]
    if scan := model.imaging:
        stages.append({"name": IMAGING_STAGE, "findings": [_scan_field(scan)] if scan.extremes.any() else []})
    limits = {"z": LARGEST_Z, "logOdds": LARGEST_LOG_ODDS, "decimals": DECIMALS}
    data = {"stages": stages, "low": model.low_risk, "high": model.high_risk, "limits": limits}
    return render_page(
        "risk_calculator.html",
        title="Risk calculator",
        simulated=simulated,
        links=links,
        model=model,
        data=data,
    )


def _field(predictor: AnyPredictor, stage: Stage) -> dict[str, Any]:
    values = pd.Series(list(predictor.levels or predictor.codes or ()))
    choices = zip(values, stage.factor(predictor) * predictor.log_ratios(values), strict=True)
    field: dict[str, Any] = predictor.model_dump() | {
        "help": how_it_counts(predictor, stage),
        "logRatios": stage.log_ratios(predictor).tolist(),
        "choices": [
            {"value": value, "text": value if predictor.levels else f"{value:g}", "logRatio": log_ratio}
            for value, log_ratio in choices
        ],
    }
    if predictor.seen:
        seen = "{:g} to {:g}".format(*predictor.seen)
        field["help"] += f"; fitted on {seen}"
        field["plausible"] = predictor.plausible
        field["outside"] = (
            f"is far outside {seen}, the range that the model was fitted on. "
            "Check its unit or, if it is right, enter the nearer end of that range."
        )
    return field


def _scan_field(scan: ImagingRatio) -> dict[str, Any]:
    source = f"Column {scan.column} of" if scan.column else "From"
    return scan.model_dump() | {
        "name": "Scaled decision value",
        "help": f"{source} armsclf predict; usually −3 to 3",
        "logRatios": scan.extremes.tolist(),
        "choices": [],
        "plausible": scan.plausible,
        "outside": "is outside {:g} to {:g}, the range of a scaled decision value.".format(*scan.plausible),
    }
