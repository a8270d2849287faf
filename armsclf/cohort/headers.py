"""An image's orientation, as its header states it."""

import math
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from nibabel.openers import ImageOpener
from nibabel.quaternions import fillpositive

from armsclf.arrays import Floats
from armsclf.errors import ScanError

_QUATERNION_ROUNDING = 1e-3
_MOST_DEGREES_BETWEEN_FORMS = 10
_MOST_STRETCH_BETWEEN_FORMS = 1.03
_GOOD_RAS_FLAG = slice(28, 30)


@cache
def forgiving_rounding(image_class: Any) -> Any:
    """A NIfTI class that reads a quaternion rounded to just over length 1, which nibabel calls damaged."""

    def get_qform_quaternion(header: Any) -> Any:
        vector = np.array([header[f"quatern_{name}"] for name in "bcd"], dtype=np.float64)
        length = np.linalg.norm(vector)
        rounded_up = 1 < length < 1 + _QUATERNION_ROUNDING
        return fillpositive(vector / length if rounded_up else vector, header.quaternion_threshold)

    header_class = type("Header", (image_class.header_class,), {"get_qform_quaternion": get_qform_quaternion})
    return type(image_class.__name__, (image_class,), {"header_class": header_class})


def nifti_affine(header: Any, path: Path) -> Floats:
    """The sform if it is set, otherwise the qform."""
    forms = _forms(header)
    if not forms:
        raise ScanError(
            f"{path.name} sets neither qform nor sform, so its orientation is unknown. Convert it again."
        )
    if np.linalg.det(forms[0][:3, :3]) * np.linalg.det(forms[-1][:3, :3]) < 0:
        raise ScanError(
            f"The qform and sform of {path.name} disagree in handedness, so its left and right are unknown. "
            "Convert it again, or copy the correct form over the other."
        )
    return forms[0]


def mgh_affine(image: Any, path: Path) -> Floats:
    # nibabel fills in a default orientation and sets the flag, so the flag is read from the file.
    with ImageOpener(str(path)) as stream:
        flag = int.from_bytes(stream.read(_GOOD_RAS_FLAG.stop)[_GOOD_RAS_FLAG], "big", signed=True)
    if flag <= 0:
        raise ScanError(
            f"{path.name} does not set goodRASFlag, so its orientation is unknown. Convert it again."
        )
    return np.array(image.affine, dtype=np.float64)


def differences_between_forms(header: Any) -> list[str]:
    """How the sform and the qform disagree, if both are set. One of them was then changed after the scan."""
    forms = [form[:3, :3] for form in _forms(header)]
    if len(forms) < 2 or not np.isfinite(forms).all() or np.linalg.det(forms[1]) == 0:
        return []
    left, stretches, right = np.linalg.svd(forms[0] @ np.linalg.inv(forms[1]))
    degrees = math.degrees(math.acos(np.clip((np.trace(left @ right) - 1) / 2, -1, 1)))
    stretch = max(stretches.max(), 1 / stretches.min())
    differences = []
    if degrees > _MOST_DEGREES_BETWEEN_FORMS:
        differences.append(f"are {degrees:.0f}° apart")
    if stretch > _MOST_STRETCH_BETWEEN_FORMS:
        differences.append(f"differ in scale by {stretch - 1:.0%}")
    return differences


def _forms(header: Any) -> list[Floats]:
    coded = header.get_sform(coded=True), header.get_qform(coded=True)
    return [np.array(form, dtype=np.float64) for form, code in coded if code]
