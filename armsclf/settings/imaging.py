"""Settings that change a participant's map."""

from pathlib import Path
from typing import Literal

from pydantic import Field

from armsclf.settings.base import Settings


class ImagingSettings(Settings):
    """Imaging"""

    template: Path | None = Field(
        None, description="A T1 brain without skull in MNI space. Default: ICBM152 2009a."
    )
    resolution: float = Field(1.5, ge=1, le=4, description="Voxel size of the maps, in millimetres.")
    register_on: Literal["intensity", "tissues"] = Field(
        "intensity", description="Warp the T1 image, or the 2009 paper's 10/150/250 tissue image."
    )
    registration: Literal["elastic", "syn"] = Field(
        "elastic", description="The built-in elastic warp, or ANTs' SyN."
    )
