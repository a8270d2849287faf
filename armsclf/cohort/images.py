"""Reading images. Everything that a header can get wrong is caught here, before any processing."""

import math
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import nibabel as nib
import numpy as np
from nibabel.filebasedimages import ImageFileError
from nibabel.freesurfer.mghformat import MGHError
from nibabel.openers import ImageOpener
from nibabel.spatialimages import HeaderDataError

from armsclf.arrays import Floats, Grid, Volume
from armsclf.cohort.headers import differences_between_forms, forgiving_rounding, mgh_affine, nifti_affine
from armsclf.cohort.scan_names import has_contrast_agent
from armsclf.errors import ScanError

MAX_VOXELS = 250_000_000
_PLAUSIBLE_SPACING_MM = (0.05, 30.0)
_MILLIMETRES_BY_UNIT_CODE = {1: 1000.0, 2: 1.0, 3: 0.001}
_MOST_TRAILING_BYTES = 1 << 22
_NIFTI_CLASSES = (nib.Nifti1Pair, nib.Nifti1Image, nib.Nifti2Pair, nib.Nifti2Image)


def read_grid(path: Path) -> Grid:
    """Return an image's grid from its header alone."""
    with _reading(path):
        return _grid(_open(path), path)


def read_volume(path: Path) -> Volume:
    """Read a scan as float32, on the file's own grid and in its axis order.

    The header's scaling is applied, NaN and infinity become 0, and negative values are kept.
    """
    with _reading(path):
        image = _open(path)
        grid = _grid(image, path)
        data = _voxels(image, path).reshape(grid.shape)
    missing = ~np.isfinite(data)
    data[missing] = 0
    if data.min() == data.max():
        raise ScanError(f"{path.name} is blank: every voxel is {data.max():g}.")
    return Volume(data, grid.affine, missing if missing.any() else None)


def read_map(path: Path) -> Volume:
    """Read a ready grey-matter map. NaN, which SPM writes for the background, is 0."""
    volume = read_volume(path)
    if volume.total_ml <= 0:
        raise ScanError(
            f"{path.name} is not a grey-matter map: its voxels do not add up to a volume above 0."
        )
    return volume


def header_warnings(path: Path) -> list[str]:
    """What a readable scan's header and name give reason to check, a sentence or two for each."""
    with _reading(path):
        image = _open(path)
        _grid(image, path)
        differences = [] if isinstance(image, nib.MGHImage) else differences_between_forms(image.header)
    warnings = []
    if differences:
        warnings.append(
            f"The header's qform and sform {' and '.join(differences)}. The sform is used: check that it is "
            "the right one."
        )
    if has_contrast_agent(path):
        warnings.append("The scan was made with a contrast agent, which brightens vessels and meninges.")
    return warnings


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except ScanError:
        raise
    except PermissionError as error:
        raise ScanError(f"{path.name} cannot be read: permission denied.") from error
    except ImageFileError as error:
        raise ScanError(f"{path.name} is not a NIfTI or MGH image, or it is truncated or damaged.") from error
    except (OSError, EOFError, zlib.error) as error:
        raise ScanError(f"{path.name} is truncated or damaged. Copy it again.") from error
    except (HeaderDataError, MGHError, ValueError, KeyError, TypeError, OverflowError) as error:
        raise ScanError(f"{path.name} has a damaged header: {error}.") from error


def _open(path: Path) -> Any:
    if path.is_symlink() and not path.exists():
        raise ScanError(f"{path.name} is a link to a missing file. In a DataLad data set, run 'datalad get'.")
    if not path.is_file():
        raise ScanError(f"{path} does not exist or is not a file.")
    if path.stat().st_size == 0:
        raise ScanError(f"{path.name} is an empty file.")
    for image_class in _NIFTI_CLASSES:
        if image_class.path_maybe_image(path)[0]:
            return forgiving_rounding(image_class).from_filename(path, mmap=False)
    image = nib.load(path, mmap=False)
    if not isinstance(image, nib.MGHImage):
        raise ScanError(f"{path.name} is not NIfTI or MGH, so its left and right are unknown. Convert it.")
    return image


def _grid(image: Any, path: Path) -> Grid:
    shape = [int(length) for length in image.shape]
    size = " x ".join(map(str, shape))
    if len(shape) < 3 or min(shape[:3]) < 2:
        raise ScanError(f"{path.name} is not a 3-D image: its size is {size}.")
    if any(length != 1 for length in shape[3:]):
        raise ScanError(f"{path.name} is 4-D ({size}). Give a single 3-D volume.")
    if math.prod(shape) > MAX_VOXELS:
        raise ScanError(f"{path.name} is too large: {size} voxels, where the limit is {MAX_VOXELS:,}.")
    if image.get_data_dtype().kind not in "iuf":
        raise ScanError(f"{path.name} holds colours or complex numbers. Give a magnitude image.")
    if isinstance(image, nib.MGHImage):
        affine = mgh_affine(image, path)
        unit = 1.0
    else:
        affine = nifti_affine(image.header, path)
        unit = _MILLIMETRES_BY_UNIT_CODE.get(int(image.header["xyzt_units"]) & 7, 1.0)
    return Grid((shape[0], shape[1], shape[2]), _in_millimetres(affine, unit, path))


def _in_millimetres(affine: Floats, declared_unit: float, path: Path) -> Floats:
    spacing = np.linalg.norm(affine[:3, :3], axis=0)
    if not np.isfinite(affine).all() or abs(np.linalg.det(affine[:3, :3])) <= 0.1 * spacing.prod():
        raise ScanError(f"{path.name} has a degenerate affine: its axes do not span a volume.")
    # Headers often misstate the unit. Units differ a thousandfold, so at most one of them fits a head.
    smallest, largest = _PLAUSIBLE_SPACING_MM
    for unit in (declared_unit, 1.0, 1000.0):
        if smallest <= unit * spacing.min() and unit * spacing.max() <= largest:
            return np.asarray(np.diag([unit, unit, unit, 1.0]) @ affine)
    size = " x ".join(f"{length * declared_unit:g}" for length in spacing)
    raise ScanError(f"{path.name} has voxels of {size} mm, which cannot be a scan of a head.")


def _voxels(image: Any, path: Path) -> Floats:
    if len(image.file_map) > 1:  # a .hdr with its .img
        return np.asarray(image.get_fdata(dtype=np.float32))
    with ImageOpener(str(path)) as stream:
        opened = type(image).from_file_map({"image": nib.FileHolder(fileobj=stream.fobj)}, mmap=False)
        data = np.asarray(opened.get_fdata(dtype=np.float32))
        # gzip compares its checksum only at the end of the stream, which nibabel stops short of.
        stream.read(_MOST_TRAILING_BYTES)
    return data
