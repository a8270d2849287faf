"""model.armsclf: a ZIP of one JSON description and plain arrays. Opening it runs no code."""

import hashlib
import json
import zipfile
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from armsclf.arrays import Grid
from armsclf.cohort import SiteRule
from armsclf.errors import InputError
from armsclf.learning import Model
from armsclf.learning.external import TrainingSummary
from armsclf.learning.maps import MapSpace
from armsclf.screening import Reference
from armsclf.stats.records import Record
from armsclf.store.files import plain, replacing
from armsclf.store.migrations import current_version, upgraded
from armsclf.store.scans import Recipe

MODEL_NAME = "model.armsclf"
MAX_MODEL_BYTES = 32 * 2**30
_DESCRIPTION = "model.json"

Arrays = dict[str, NDArray[Any]]


class Origin(Record):
    """What a model was trained on, and so what it needs of new people. It names nobody.

    A field that older models lack needs a default, or a migration.
    """

    target: str
    site: str | None
    site_is_found: bool = False
    site_sidecar_keys: tuple[str, ...] = ()
    feature_names: list[str]
    covariate_ranges: dict[str, tuple[float, float]]
    recipe: Recipe | None  # None for tables and other programs' maps
    template_name: str | None  # the file name of the user's own template
    own_masks: bool
    simulated: bool
    settings: dict[str, Any]
    versions: dict[str, str]

    @property
    def site_rule(self) -> SiteRule | None:
        return SiteRule(self.site, self.site_is_found, self.site_sidecar_keys) if self.site else None


class _Description(Record):
    format: Literal["armsclf model"] = "armsclf model"
    format_version: int = current_version("classifier")
    classifier: dict[str, Any]
    origin: Origin
    reference: dict[str, Any]
    smoothing: float | None


@dataclass(frozen=True, eq=False)
class SavedModel:
    """`model_id` is equal for two files exactly when they hold the same SVMs."""

    model_id: str
    classifier: Model
    training: TrainingSummary
    origin: Origin
    reference: Reference
    space: MapSpace | None  # None for a feature table
    template: bytes = b""

    def save(self, path: Path) -> None:
        classifier, arrays = self.classifier.to_parts()
        arrays = {f"classifier/{name}": array for name, array in arrays.items()}
        arrays |= {f"training/{name}": array for name, array in vars(self.training).items()}
        reference, of_reference = self.reference.to_parts()
        arrays |= {f"reference/{name}": array for name, array in of_reference.items()}
        arrays["template"] = np.frombuffer(self.template, np.uint8)
        if self.space:
            arrays |= {"mask": self.space.mask, "affine": self.space.grid.affine}
        smoothing = self.space.smoothing if self.space else None
        description = _Description(
            classifier=classifier, origin=self.origin, reference=reference, smoothing=smoothing
        )
        # A ZipInfo carries no clock time, so the same model gives the same bytes.
        with replacing(path) as draft, zipfile.ZipFile(draft, "w") as archive:
            archive.writestr(zipfile.ZipInfo(_DESCRIPTION), json.dumps(plain(description), indent=1))
            for name, array in arrays.items():
                member = zipfile.ZipInfo(f"{name}.npy")
                member.compress_type = (
                    zipfile.ZIP_DEFLATED if array.dtype.kind in "bi" else zipfile.ZIP_STORED
                )
                with archive.open(member, "w", force_zip64=True) as file:
                    np.save(file, array, allow_pickle=False)


def model_id(classifier: dict[str, Any], arrays: Arrays) -> str:
    """A hash of a classifier's parts as they are stored. Risk models refer to it, so it never changes."""
    digest = hashlib.sha256(json.dumps(plain(classifier), sort_keys=True).encode())
    for name in sorted(arrays):
        digest.update(np.ascontiguousarray(arrays[name]).data)
    return digest.hexdigest()[:16]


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
            names = [name for name in archive.namelist() if name.endswith(".npy")]
            arrays = {name.removesuffix(".npy"): _array(archive, name) for name in names}
        content = upgraded("classifier", description | {"arrays": arrays}, path)
        stored_id = model_id(description["classifier"], _under("classifier/", arrays))
        return _assemble(stored_id, _Description.model_validate(content), content["arrays"])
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


def _under(folder: str, arrays: Arrays) -> Arrays:
    return {name.removeprefix(folder): array for name, array in arrays.items() if name.startswith(folder)}


def _assemble(stored_id: str, description: _Description, arrays: Arrays) -> SavedModel:
    space = None
    if description.smoothing is not None:
        space = MapSpace(Grid(arrays["mask"].shape, arrays["affine"]), arrays["mask"], description.smoothing)
    return SavedModel(
        stored_id,
        Model.from_parts(description.classifier, _under("classifier/", arrays)),
        TrainingSummary(**_under("training/", arrays)),
        description.origin,
        Reference.from_parts(description.reference, _under("reference/", arrays)),
        space,
        arrays["template"].tobytes(),
    )
