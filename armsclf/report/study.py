"""The front page of an output folder: its analyses, its cohort, and its quality with the worst first.

Every job of a cluster's array rewrites this page, so it draws no figure and reads only a few pictures.
"""

import os
import re
from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

import numpy as np
import pandas as pd

from armsclf.arrays import Integers
from armsclf.report.content import StudyContent, numbers, texts
from armsclf.report.findings import INPUT_NAMES, verdict
from armsclf.report.measures import wording
from armsclf.report.page import data_address, render_page
from armsclf.report.quality_measures import MEASURES, Measure, limits_in_words, scan_limits

EMBEDDED_PICTURES = 24
STATUS_COLOURS = {"fail": "#b3400a", "warn": "#e69f00", "pass": "#8fa3b3"}
STATUSES = tuple(STATUS_COLOURS)
_STATUS_MARKS = {"fail": "×", "warn": "▲", "pass": "●"}
_BINS = 24
_JUDGED = {"scans": "scan", "maps": "map", "features": "row"}


@dataclass(frozen=True)
class _Scan:
    name: str
    status: str
    reason: str
    values: list[float]
    link: str
    picture: str


@dataclass(frozen=True)
class Histogram:
    """`counts` has a row for each of STATUSES and a column for each bin."""

    measure: Measure
    low: float
    median: float
    high: float
    counts: Integers


def study_page(content: StudyContent, out: Path, links: Mapping[str, str] | None = None) -> str:
    """The page for the folder `out`. It embeds the worst scans' pictures and links to the others."""
    quality = _worst_first(pd.DataFrame() if content.quality is None else content.quality)
    cohort = pd.DataFrame() if content.cohort is None else content.cohort
    measures = [measure for measure in MEASURES if measure.column in quality]
    excluded = cohort[texts(cohort, "included").str.lower() == "false"]
    has_scans = content.input_kind == "scans" and content.quality is not None
    # A map or row that passes has no picture to look at.
    listed = quality if has_scans else quality[texts(quality, "status") != "pass"]
    return render_page(
        "study.html",
        title="Scan quality and analyses" if has_scans else "Cohort and analyses",
        noun=_JUDGED[content.input_kind],
        n_judged=len(quality),
        simulated=content.simulated,
        links=links,
        source=INPUT_NAMES[content.input_kind],
        analyses=content.analyses,
        comparisons=content.comparisons,
        verdict=verdict,
        wording=wording,
        n_people=len(cohort),
        excluded=excluded.assign(reason=texts(excluded, "reason")).to_dict("records"),
        counts=Counter(texts(quality, "status")),
        n_waiting=texts(quality, "stage").isin(["unfinished", "stale"]).sum(),
        reasons=_common_reasons(quality),
        measures=measures,
        limits={measure.column: limits_in_words(measure.column, has_scans) for measure in measures},
        scan_limits=scan_limits() if has_scans else [],
        histograms=[
            one for one in histograms(quality) if has_scans or quality[one.measure.column].nunique() > 1
        ],
        scans=_scans(listed, measures, out.resolve()),
        statuses=STATUSES,
        colours=STATUS_COLOURS,
        marks=_STATUS_MARKS,
    )


def histograms(quality: pd.DataFrame) -> list[Histogram]:
    """The distribution of each main measure that two scans or more have."""
    measured = quality.reindex(columns=[measure.column for measure in MEASURES]).count()
    return [_histogram(quality, measure) for measure in MEASURES if measured[measure.column] > 1]


def _worst_first(quality: pd.DataFrame) -> pd.DataFrame:
    """By status, then by fit to the template. A scan that has no fit comes before those that have one."""
    fit = numbers(quality.reindex(columns=["template_fit"]), "template_fit")
    rank = np.array([STATUSES.index(status) for status in texts(quality, "status")])
    return quality.iloc[np.lexsort((np.nan_to_num(fit, nan=-np.inf), rank))]


def _scans(quality: pd.DataFrame, measures: list[Measure], out: Path) -> list[_Scan]:
    names = (texts(quality, "participant_id") + " " + texts(quality, "session_id")).str.strip()
    columns = [numbers(quality, measure.column) for measure in measures]
    rows = zip(names, *(texts(quality, name) for name in ("status", "reason", "picture")), strict=True)
    scans, embedded = [], 0
    for row, (name, status, reason, path) in enumerate(rows):
        link = quote(Path(os.path.relpath(path, out)).as_posix()) if path else ""
        picture = ""
        if path and embedded < EMBEDDED_PICTURES:
            # Another job may be replacing this scan's files.
            with suppress(FileNotFoundError):
                picture = data_address(Path(path).read_bytes(), "image/jpeg")
                embedded += 1
        scans.append(_Scan(name, status, reason, [values[row] for values in columns], link, picture))
    return scans


def _common_reasons(quality: pd.DataFrame) -> list[tuple[str, str, int]]:
    """The first sentences of the reasons, counted with their numbers blanked, so that like ones add up."""
    found = Counter(
        (status, re.sub(r"(?<![A-Za-z\d])\d+([.,]\d+)*", "…", re.split(r"[.:]\s|\.$", reason)[0]))
        for status, reason in zip(texts(quality, "status"), texts(quality, "reason"), strict=True)
        if reason
    )
    return [(status, reason, n) for (status, reason), n in found.most_common(8)]


def _histogram(quality: pd.DataFrame, measure: Measure) -> Histogram:
    values, statuses = numbers(quality, measure.column), texts(quality, "status").to_numpy()
    known = np.isfinite(values)
    edges = np.histogram_bin_edges(values[known], _BINS)
    counts = np.array([np.histogram(values[known & (statuses == status)], edges)[0] for status in STATUSES])
    return Histogram(measure, edges[0], float(np.median(values[known])), edges[-1], counts)
