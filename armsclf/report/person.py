"""One person's page: the result, where it lies among the training groups, and what made it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from urllib.parse import quote

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from armsclf.arrays import Volume
from armsclf.learning.patterns import PATTERN_FWHM_MM
from armsclf.report import person_findings
from armsclf.report.brain_pictures import Overlay, draw_slices
from armsclf.report.content import ModelContent, PersonContent
from armsclf.report.formats import counted, is_known, number, percent
from armsclf.report.page import render_page
from armsclf.report.person_findings import Output
from armsclf.report.prediction_findings import subject
from armsclf.report.style import DOUBLE_COLUMN, figure_style, fitted_labels, new_figure, publish
from armsclf.settings.sources import MAPS
from armsclf.store.people import AVERAGE
from armsclf.store.prediction_metrics import PredictionSummary

_PARTS_SHOWN = 10
_STRONGEST, _THRESHOLD = 0.005, 0.4


@dataclass(frozen=True)
class _Line:
    """A row of the table of contributions. Its `bar` runs from -1 to 1."""

    kind: str
    label: str
    value: float
    detail: str = ""
    bar: float = 0


@dataclass(frozen=True)
class _Strip:
    """A training group's values, as per cent of the way along the axis."""

    label: str
    detail: str
    places: list[float]


def person_page(
    summary: PredictionSummary,
    model: ModelContent,
    person: PersonContent,
    maps: Sequence[Volume],
    background: Volume | None,
    links: Mapping[str, str],
) -> str:
    """`maps` are the person's contributions to each output, if they have a map."""
    sections = [
        {
            "output": output,
            "digits": _digits(model, person, output),
            "lines": _lines(model, person, output),
            **_positions(model, person, output),
            "picture": maps
            and publish(_map_figure(maps[output.index], background, output), "map", None, summary.simulated),
        }
        for output in person_findings.outputs(summary, person)
    ]
    return render_page(
        "person.html",
        title=person.participant_id,
        simulated=summary.simulated,
        links={"Everyone’s predictions": "../report.html", **links},
        summary=summary,
        subject=subject(summary),
        model=model,
        headline=person_findings.headline(summary, person),
        tiles=list(person_findings.tiles(summary, person)),
        qualifications=list(person_findings.qualifications(summary, model, person)),
        sections=sections,
        map_file=quote(f"{summary.explained[person.participant_id]}.nii.gz"),
        fwhm=PATTERN_FWHM_MM,
        strongest=_STRONGEST,
        threshold=_THRESHOLD,
    )


def _digits(model: ModelContent, person: PersonContent, output: Output) -> int:
    """Three significant digits of the values' range, whatever the target's unit."""
    span = np.ptp(_values(model, person, output)) or 1
    return max(0, 2 - int(np.floor(np.log10(span))))


def _values(model: ModelContent, person: PersonContent, output: Output) -> list[float]:
    """All that the axis must hold."""
    of_groups = (value for group in model.groups for value in group.values[output.index])
    return [person.result[output.column], *of_groups, *([0] if output.classes else [])]


def _positions(model: ModelContent, person: PersonContent, output: Output) -> dict[str, object]:
    values = _values(model, person, output)
    ticks = MaxNLocator(6, steps=[1, 2, 5, 10]).tick_values(min(values), max(values))

    def place(value: float) -> float:
        return round(float(100 * (value - ticks[0]) / np.ptp(ticks)), 1)

    strips = [
        _Strip(
            group.name,
            f"{counted(group.n)}; {percent(person.shares[group.name][output.index], 0)} of them lie lower"
            if group.n
            else "their mean",
            [place(value) for value in group.values[output.index]],
        )
        for group in model.groups
        if not output.classes or group.name in output.classes
    ]
    return {
        "strips": strips,
        "place": place(person.result[output.column]),
        "boundary": place(0) if output.classes else None,
        "ticks": {place(tick): f"{tick:z.6g}".replace("-", "−") for tick in ticks},
    }


def _lines(model: ModelContent, person: PersonContent, output: Output) -> list[_Line]:
    table = person.contributions.rename(columns={output.column: "value"})
    is_average, of_sources = (table["part"] == AVERAGE) & table["source"].isna(), table["source"].notna()
    lines = [
        line for name, rows in table.groupby("source", sort=False) for line in _of_source(model, name, rows)
    ]
    lines += [
        _Line("source", row.part.capitalize(), row.value)
        for row in table[~of_sources & ~is_average].itertuples()
    ]
    longest = max(abs(line.value) for line in lines) or 1
    return [
        _Line("end", "The average participant", table["value"][is_average].item()),
        *(replace(line, bar=line.value / longest) for line in lines),
        _Line("end", "This participant", person.result[output.column]),
    ]


def _of_source(model: ModelContent, name: str, rows: pd.DataFrame) -> Iterator[_Line]:
    rows = rows.sort_values("value", key=abs, ascending=False, kind="stable")
    count = _PARTS_SHOWN if len(rows) > _PARTS_SHOWN + 1 else len(rows)
    yield _Line("source", f"Source: {name}", rows["value"].sum())
    for row in rows[:count].itertuples():
        detail = _of_region(model, row.deviation) if name == MAPS else _of_column(row.deviation)
        yield _Line("part", row.part, row.value, detail)
    if len(rest := rows[count:]):
        yield _Line(
            "part", f"the {len(rest):,} other {'regions' if name == MAPS else 'columns'}", rest["value"].sum()
        )


def _of_region(model: ModelContent, share: float) -> str:
    if not is_known(share):
        return ""
    amount = "relative grey matter" if model.is_relative else "grey matter"
    return f"{percent(abs(share), 0)} {'less' if share < 0 else 'more'} {amount}"


def _of_column(deviation: float) -> str:
    if not is_known(deviation):
        return "missing, so imputed"
    return f"{number(abs(deviation), 1)} SD {'lower' if deviation < 0 else 'higher'}"


@figure_style()
def _map_figure(volume: Volume, background: Volume | None, output: Output) -> Figure:
    # Scaled to its peak, a widespread pattern would show as one speck.
    sizes = np.abs(volume.data[volume.data != 0])
    relative = Volume(volume.data / (np.quantile(sizes, 1 - _STRONGEST) if len(sizes) else 1), volume.affine)
    figure = new_figure(DOUBLE_COLUMN, 1.6)
    figure.set_layout_engine(None)  # It would take longer than the drawing.
    axes = figure.add_axes((0.005, 0.03, 0.94, 0.84))
    draw_slices(axes, Overlay(relative, colormaps["RdBu_r"], 1, _THRESHOLD), background)
    higher, lower = fitted_labels([output.higher, output.lower], width=40, lines=1)
    axes.set_title(f"Toward {higher} (red), and toward {lower} (blue)", loc="left")
    return figure
