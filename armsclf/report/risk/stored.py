"""A risk result as its folder shows it, whichever release wrote it."""

from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rich.console import Group, RenderableType
from rich.text import Text

from armsclf.errors import InputError
from armsclf.report.formats import counted, printable
from armsclf.report.page import FIGURES_FOLDER
from armsclf.report.terminal import heading_text

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def stored_summary(metrics: Mapping[str, Any], report: Path) -> RenderableType:
    """No figure of merit: it belongs with its cautions, and only the report has those."""
    return Group(
        heading_text("Risk model", counted(metrics["n"]), metrics["simulated"]),
        Text(f"Report: {printable(str(report))}", overflow="fold"),
    )


def stored_figure(folder: Path, kind: str) -> "Figure":
    from armsclf.report.style import chosen_figure

    pictures = sorted(folder.glob(f"{FIGURES_FOLDER}/*.png"))
    if not pictures:
        raise InputError(f"{folder} no longer has its figures. Repeat the command that made it.")
    return chosen_figure({path.stem: partial(_framed, path) for path in pictures}, kind)


def _framed(path: Path) -> "Figure":
    from matplotlib.image import imread

    from armsclf.report.style import DPI, new_figure

    pixels = imread(path)
    figure = new_figure(pixels.shape[1] / DPI, pixels.shape[0] / DPI)
    figure.set_layout_engine("none")
    axes = figure.add_axes((0, 0, 1, 1))
    axes.imshow(pixels)
    axes.set_axis_off()
    return figure
