"""One style for every figure, and the two forms that a figure takes: journal files and a picture in a page.

Nothing here touches pyplot, the backend or the user's own matplotlib settings.
"""

import textwrap
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache
from io import BytesIO
from math import ceil, inf
from pathlib import Path
from typing import Any

import matplotlib.style
from matplotlib import font_manager
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.backend_bases import RendererBase
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.legend import Legend

from armsclf.errors import InputError, did_you_mean
from armsclf.report.formats import printable, series
from armsclf.report.page import FIGURES_FOLDER, Picture, data_address

# Journal columns of 89 and 183 mm, in inches.
SINGLE_COLUMN = 3.5
DOUBLE_COLUMN = 7.2
DPI = 300

# Okabe and Ito's colours stay apart under colour blindness; the markers do so in grey print too.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9")
MARKERS = ("o", "s", "^", "D", "v", "P")
INK = "#222222"
GREY = "#767676"
LIGHT_GREY = "#C8C8C8"

_PAGE_PIXELS_PER_INCH = 125
_WIDER_SCRIPTS = ("Noto Sans CJK JP", "Arial Unicode MS", "Microsoft YaHei", "WenQuanYi Zen Hei")
# A copy of DejaVu Sans with few letters comes first, since a PDF embeds it in a fraction of the time.
_LEAN_FONT = "DejaVu Sans Latin"
for _file in Path(__file__).with_name("fonts").glob("*.ttf"):
    font_manager.fontManager.addfont(_file)
_FONTS = [_LEAN_FONT, "DejaVu Sans", *sorted(set(_WIDER_SCRIPTS) & set(font_manager.get_font_names()))]
_STYLE = {
    "font.family": _FONTS,
    "font.size": 7,
    "axes.titlesize": 7.5,
    "axes.labelsize": 7.5,
    "axes.linewidth": 0.6,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.prop_cycle": f"cycler(color={COLOURS})",
    "xtick.major.width": 0.6,
    "ytick.major.width": 0.6,
    "xtick.major.size": 2.5,
    "ytick.major.size": 2.5,
    "lines.linewidth": 1.2,
    "lines.markersize": 3.5,
    "legend.frameon": False,
    "legend.fontsize": 6.5,
    "text.parse_math": False,
    "pdf.fonttype": 42,
    "ps.fonttype": 42,
    "savefig.dpi": DPI,
}


@contextmanager
def figure_style() -> Iterator[None]:
    """Decorate each function that draws with this. Text is then drawn literally, `$` included."""
    with matplotlib.style.context(["default", _STYLE]):
        yield


class StyledFigure(Figure):
    """A figure that keeps its style wherever it is drawn or saved, and shows itself in a notebook."""

    def draw(self, renderer: RendererBase) -> None:
        # Tick labels are only made now.
        with matplotlib.rc_context(_STYLE):  # type: ignore[arg-type]
            super().draw(renderer)

    def savefig(self, *args: Any, **options: Any) -> None:
        with figure_style():
            super().savefig(*args, **options)

    def _repr_png_(self) -> tuple[bytes, dict[str, int]]:
        return _png(self, dpi=2 * _PAGE_PIXELS_PER_INCH), {"width": _page_width(self)}


def new_figure(width: float = SINGLE_COLUMN, height: float = 2.7) -> Figure:
    """An empty figure, its size in inches, that lays out its own axes."""
    return StyledFigure(figsize=(width, height), layout="constrained")


def new_panels(count: int, row_height: float, **sharing: Any) -> tuple[Figure, list[Axes]]:
    """One panel at the width of a column, or several in rows of up to three at the width of the page."""
    columns = 2 if count == 4 else min(count, 3)
    rows = ceil(count / columns)
    figure = new_figure(*((SINGLE_COLUMN, 2.9) if count == 1 else (DOUBLE_COLUMN, rows * row_height + 0.3)))
    panels = list(figure.subplots(rows, columns, squeeze=False, **sharing).flat)
    for spare in panels[count:]:
        spare.remove()
    return figure, panels[:count]


def legend(parent: Axes | Figure, handles: Sequence[Artist], labels: Sequence[str], **options: Any) -> Legend:
    """A legend that keeps labels that start with an underscore."""
    box = parent.legend(handles, ["label"] * len(labels), **options)
    for text, label in zip(box.get_texts(), labels, strict=True):
        text.set_text(label)
    return box


def draw_chance(axes: Axes, level: float) -> Artist:
    return axes.axhline(level, color=INK, linestyle=":", linewidth=0.9)


def zoom_to(axes: Axes, values: Sequence[float], of_percentages: bool) -> None:
    """Fit the y axis to the values with a margin. Percentages get no tick beyond 0 or 100."""
    low, high = min(values), max(values)
    margin = 0.12 * (high - low) or 0.05 * abs(high) or 1
    floor, ceiling = (-1, 101) if of_percentages else (-inf, inf)
    axes.set_ylim(max(low - margin, floor), min(high + margin, ceiling))


def fitted_labels(labels: Sequence[str], width: int = 20, lines: int = 2) -> list[str]:
    """Wrap users' labels, and cut the middle out of long ones. Labels that then look alike are numbered."""
    fitted = [_fitted(label, width, lines) for label in labels]
    if len(set(fitted)) == len(fitted):
        return fitted
    return [f"{position}: {label}" for position, label in enumerate(fitted, 1)]


def chosen_figure(figures: Mapping[str, Callable[[], Figure]], kind: str | None) -> Figure:
    """Draw the figure that a user asked a result for, or else the first."""
    if not figures:
        raise InputError("This result has no figure, since no outcome is known.")
    kind = kind or next(iter(figures))
    if kind not in figures:
        raise InputError(
            f"This result has no figure '{kind}'.{did_you_mean(kind, figures)} It has {series(figures)}."
        )
    return figures[kind]()


def publish(figure: Figure, name: str, folder: Path | None = None, simulated: bool = False) -> Picture:
    """The figure as a page's picture. Given the page's folder, also save figures/NAME.pdf and .png."""
    if simulated:  # A figure's file travels without the page's banner.
        with figure_style():
            figure.text(0.997, 0.003, "Simulated data", ha="right", va="bottom", size=5, color=GREY)
    _settle_layout(figure)
    png = _png(figure, DPI)
    if folder is not None:
        files = folder / FIGURES_FOLDER
        files.mkdir(parents=True, exist_ok=True)
        (files / f"{name}.png").write_bytes(png)
        figure.savefig(files / f"{name}.pdf", metadata={"CreationDate": None})
    return Picture(data_address(png, "image/png"), _page_width(figure), name if folder else None)


@figure_style()
def _settle_layout(figure: Figure) -> None:
    """Once for both files. Left to `savefig`, it would cost a further drawing of the figure each time."""
    FigureCanvasAgg(figure)
    figure.set_dpi(DPI)
    if engine := figure.get_layout_engine():
        engine.execute(figure)
    figure.set_layout_engine(None)


def _fitted(label: str, width: int, lines: int) -> str:
    # Letters that no font has would all be drawn as the same box.
    label = "".join(
        letter if ord(letter) in _drawable() else ascii(letter)[1:-1] for letter in printable(label)
    )
    room = width * lines
    if len(label) > room:
        label = f"{label[: room // 2]}…{label[1 - room // 2 :]}"
    return textwrap.fill(label, width)


@cache
def _drawable() -> set[int]:
    fonts = (font_manager.get_font(font_manager.findfont(name)) for name in _FONTS)
    return {code for font in fonts for code in font.get_charmap()}


def _png(figure: Figure, dpi: int) -> bytes:
    file = BytesIO()
    figure.savefig(file, format="png", dpi=dpi)
    return file.getvalue()


def _page_width(figure: Figure) -> int:
    return round(figure.get_figwidth() * _PAGE_PIXELS_PER_INCH)
