"""Filling the templates: each page is one HTML file that needs nothing else."""

import os
from base64 import b64encode
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from html import escape
from pathlib import Path
from typing import Any
from urllib.parse import quote

from jinja2 import Environment, PackageLoader, StrictUndefined

from armsclf.report import formats
from armsclf.stats.significance import can_be_significant, is_significant
from armsclf.store.provenance import versions

FIGURES_FOLDER = "figures"
_LIBRARIES = ("numpy", "scipy", "scikit-learn", "nibabel", "nilearn", "antspyx", "numba")
_FILTERS = (
    formats.number,
    formats.percent,
    formats.auc,
    formats.interval,
    formats.percent_interval,
    formats.p_value,
    formats.p_statement,
    formats.counted,
    formats.series,
)


@dataclass(frozen=True)
class Picture:
    """An embedded image, its width in the page's pixels, and the stem of its files in figures/, if any."""

    address: str
    width: int
    stem: str | None = None


def render_page(
    template: str,
    *,
    title: str,
    simulated: bool = False,
    links: Mapping[str, str] | None = None,
    **content: Any,
) -> str:
    """Fill a template that extends base.html. Every value is escaped. `links` come from `related_pages`."""
    page = _environment().get_template(template)
    return page.render(title=title, simulated=simulated, links=links, **content)


def related_pages(folder: Path, pages: Mapping[str, Path]) -> dict[str, str]:
    """For each of `pages` that exists, its address from a page in `folder`. Moving both keeps the link."""
    links = {}
    for text, page in pages.items():
        if page.is_file():
            with suppress(ValueError):  # Windows has no path from one drive to another.
                links[text] = quote(Path(os.path.relpath(page.resolve(), folder.resolve())).as_posix())
    return links


def notebook_frame(page: str, height: int = 640) -> str:
    """A page as `_repr_html_` should return it: in a frame, apart from the notebook's styles and scripts."""
    # Without this base, a link to a section would load the notebook into the frame.
    page = page.replace("<head>", '<head><base href="about:srcdoc"><style>.file{display:none}</style>', 1)
    style = f"width:100%;height:{height}px;border:1px solid #ccc;background:#fff"
    return f'<iframe sandbox="allow-scripts" title="Report" style="{style}" srcdoc="{escape(page)}"></iframe>'


def data_address(content: bytes, media_type: str) -> str:
    return f"data:{media_type};base64,{b64encode(content).decode()}"


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("armsclf.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update({function.__name__: function for function in _FILTERS})
    environment.tests["known"] = formats.is_known
    environment.globals.update(
        release=versions()["armsclf"],
        libraries={"Python": versions()["python"]}
        | {name: versions()[name] for name in _LIBRARIES if name in versions()},
        figures_folder=FIGURES_FOLDER,
        can_be_significant=can_be_significant,
        is_significant=is_significant,
    )
    return environment
