"""The one picture of a processed scan: its brain mask, its volumes and its warp."""

from pathlib import Path
from typing import Any

import numpy as np
from nibabel.affines import from_matvec
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont
from scipy import ndimage

from armsclf.arrays import Booleans, Floats, Grid, Volume
from armsclf.imaging import Morphometry, Template, undo_overflow
from armsclf.imaging.atlas import labels_of
from armsclf.imaging.filters import as_float32
from armsclf.imaging.sampling import resample

# The axis that each slice cuts, and where, in MNI millimetres.
_SLICES = ((0, -6), (0, 36), (1, -60), (1, -12), (2, -26), (2, 14))
_FIRST_MM, _LENGTHS_MM = (-88, -122, -96), (176, 208, 208)
_ORANGE, _SKY, _BLUE, _YELLOW = (230, 159, 0), (225, 240, 255), (0, 114, 178), (240, 228, 66)
_GREEN, _PINK = (0, 200, 120), (255, 120, 200)
_CAPTIONS = (
    "Brain mask (yellow). Left is on the left.",
    "Grey matter (orange), white matter (white), CSF (blue), ventricles (green), TIV (pink outline){}",
    "Warped to the template, with the template's outline and white matter",
)
_NO_SKULL = ". The scan has no skull, so the TIV is estimated from the brain."
_CAPTION_HEIGHT = 18


def save_scan_picture(t1: Volume, morphometry: Morphometry, template: Template, path: Path) -> None:
    """Write three rows of six slices, in the format that the suffix names. A JPEG takes about 150 kB."""
    scan = Volume(as_float32(undo_overflow(t1).data), t1.affine)
    darkest, white = np.percentile(scan.data[::3, ::3, ::3], 1), _white_signal(scan, morphometry.labels)
    warped, affine = morphometry.warp.to_template(scan), morphometry.warp.affine

    def shade(values: Floats) -> Floats:
        return np.repeat(
            255 * np.clip((values - darkest) / (1.25 * (white - darkest)), 0, 1)[..., None], 3, 2
        )

    head, mask = shade(_slices(scan, affine)), _slices(morphometry.mask, affine)
    target = _slices(template.t1)
    fit = _outline(shade(_slices(warped)), ndimage.binary_fill_holes(target > 0.3), _YELLOW)
    rows = (
        _outline(head, mask > 0.5, _YELLOW),
        _tissues(head, morphometry),
        _outline(fit, target > 0.88, _BLUE),
    )

    padded = [np.pad(row, ((_CAPTION_HEIGHT, 0), (0, 0), (0, 0))) for row in rows]
    picture = Image.fromarray(np.clip(np.vstack(padded), 0, 255).astype(np.uint8))
    pen = ImageDraw.Draw(picture)
    for number, caption in enumerate(_CAPTIONS):
        text = caption.format("" if morphometry.has_skull else _NO_SKULL)
        pen.text((6, 3 + number * len(padded[0])), text, "white", ImageFont.load_default(13))
    picture.save(path, quality=65)


def _tissues(head: Floats, morphometry: Morphometry) -> NDArray[Any]:
    """What the volumes count, over the darkened head."""
    affine, labels = morphometry.warp.affine, morphometry.labels
    is_ventricle = np.isin(np.arange(256), labels_of("ventricle"))[morphometry.regions.data]
    grey, cavity = _slices(morphometry.grey, affine), _slices(morphometry.intracranial, affine)
    white, ventricles = (_slices(Volume(x, labels.affine), affine) for x in (labels.data == 2, is_ventricle))
    white = np.minimum(white, 1 - grey)
    fluid = np.maximum(cavity - grey - white, 0)
    shares = np.stack([grey, white, fluid * (ventricles < 0.3), fluid * (ventricles >= 0.3)], axis=-1)
    colours = head * (1 - cavity[..., None]) * 0.7 + shares @ np.array([_ORANGE, _SKY, _BLUE, _GREEN])
    return _outline(colours, ndimage.binary_dilation(cavity > 0.5), _PINK)


def _white_signal(scan: Volume, labels: Volume) -> float:
    white = scan.data[labels.data == 2]
    return float(np.median(white) if len(white) else scan.data.max())


def _slices(volume: Volume, affine: Floats | None = None) -> Floats:
    """The six slices side by side, at 1 mm a pixel. `affine` takes MNI space to the volume's."""
    volume = Volume(as_float32(volume.data), volume.affine)
    panels = []
    for axis, position in _SLICES:
        x, y, z = (1 if n == axis else length for n, length in enumerate(_LENGTHS_MM))
        start = [position if n == axis else first for n, first in enumerate(_FIRST_MM)]
        panel = resample(volume, Grid((x, y, z), from_matvec(np.eye(3), start)), affine)
        panels.append(panel.data.squeeze(axis).T[::-1])
    return np.hstack(panels)


def _outline(image: NDArray[Any], region: Booleans, colour: tuple[int, int, int]) -> NDArray[Any]:
    return np.where((region & ~ndimage.binary_erosion(region))[..., None], colour, image)
