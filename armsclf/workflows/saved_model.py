"""model.armsclf: a ZIP of one JSON description and plain arrays. Opening it runs no code."""

import hashlib
import json
import zipfile
import zlib
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from armsclf.arrays import Grid
from armsclf.errors import InputError
from armsclf.learning import Model
from armsclf.learning.external import TrainingSummary
from armsclf.workflows.files import plain, replacing
from armsclf.workflows.map_matrix import MapSpace

MODEL_NAME = "model.armsclf"
FORMAT_VERSION = 1
MAX_MODEL_BYTES = 32 * 2**30
_FORMAT = "armsclf model"
_DESCRIPTION = "model.json"


@dataclass(frozen=True)
class Origin:
    """What a model was trained on, and so what it needs of new people. It names nobody."""

    target: str
    site: str | None
    feature_names: list[str]
    covariate_ranges: dict[str, list[float]]
    recipe: dict[str, Any] | None  # the imaging settings; None for tables and other programs' maps
    template_name: str | None  # the file name of the user's own template
    own_masks: bool
    fingerprints: list[str]  # sorted, of the training scans and maps, or of a table's rows
    simulated: bool
    settings: dict[str, Any]
    versions: dict[str, str]


@dataclass(frozen=True, eq=False)
class SavedModel:
    classifier: Model
    training: TrainingSummary
    origin: Origin
    space: MapSpace | None  # None for a feature table
    template: bytes = b""

    @cached_property
    def model_id(self) -> str:
        """Equal for two files exactly when they hold the same SVMs."""
        description, arrays = self.classifier.to_parts()
        digest = hashlib.sha256(json.dumps(plain(description), sort_keys=True).encode())
        for name in sorted(arrays):
            digest.update(np.ascontiguousarray(arrays[name]).data)
        return digest.hexdigest()[:16]

    def save(self, path: Path) -> None:
        classifier, arrays = self.classifier.to_parts()
        arrays = {f"classifier/{name}": array for name, array in arrays.items()}
        arrays |= {f"training/{name}": array for name, array in vars(self.training).items()}
        arrays["template"] = np.frombuffer(self.template, np.uint8)
        if self.space:
            arrays |= {"mask": self.space.mask, "affine": self.space.grid.affine}
        description = {
            "format": _FORMAT,
            "format_version": FORMAT_VERSION,
            "classifier": classifier,
            "origin": asdict(self.origin),
            "smoothing": self.space and self.space.smoothing,
        }
        # A ZipInfo carries no clock time, so the same model gives the same bytes.
        with replacing(path) as draft, zipfile.ZipFile(draft, "w") as archive:
            archive.writestr(zipfile.ZipInfo(_DESCRIPTION), json.dumps(plain(description), indent=1))
            for name, array in arrays.items():
                member = zipfile.ZipInfo(f"{name}.npy")
                member.compress_type = zipfile.ZIP_DEFLATED if array.dtype == bool else zipfile.ZIP_STORED
                with archive.open(member, "w", force_zip64=True) as file:
                    np.save(file, array, allow_pickle=False)


def load_model(path: Path) -> SavedModel:
    """Open a model file, or the one in an analysis's folder."""
    path = path / MODEL_NAME if path.is_dir() else path
    if not path.is_file():
        raise InputError(f"There is no model at {path}. `armsclf run` writes OUT/analyses/NAME/{MODEL_NAME}.")
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_MODEL_BYTES:
                raise InputError(f"{path} unpacks to more than 32 GB, which is the limit for a model.")
            description = json.loads(archive.read(_DESCRIPTION))
            if description["format"] == _FORMAT and description["format_version"] > FORMAT_VERSION:
                raise InputError(
                    f"{path} was saved by a newer armsclf, in format {description['format_version']}. "
                    f"This one reads up to format {FORMAT_VERSION}. Upgrade armsclf."
                )
            names = [name for name in archive.namelist() if name.endswith(".npy")]
            return _assemble(
                description, {name.removesuffix(".npy"): _array(archive, name) for name in names}
            )
    except InputError:
        raise
    except (
        zipfile.BadZipFile,
        zlib.error,
        EOFError,
        LookupError,
        OSError,
        RuntimeError,
        TypeError,
        ValueError,
    ):
        raise InputError(
            f"{path} is damaged, or is not a classifier saved by armsclf. Copy {MODEL_NAME} again from the "
            "analysis's folder."
        ) from None


def _array(archive: zipfile.ZipFile, name: str) -> NDArray[Any]:
    with archive.open(name) as file:
        array: NDArray[Any] = np.load(file, allow_pickle=False)
        file.read()  # The checksum is compared at the end of the member.
    return array


def _assemble(description: dict[str, Any], arrays: dict[str, NDArray[Any]]) -> SavedModel:
    def under(folder: str) -> dict[str, NDArray[Any]]:
        return {name.removeprefix(folder): array for name, array in arrays.items() if name.startswith(folder)}

    space = None
    if description["smoothing"] is not None:
        space = MapSpace(
            Grid(arrays["mask"].shape, arrays["affine"]), arrays["mask"], description["smoothing"]
        )
    return SavedModel(
        Model.from_parts(description["classifier"], under("classifier/")),
        TrainingSummary(**under("training/")),
        Origin(**description["origin"]),
        space,
        arrays["template"].tobytes(),
    )
