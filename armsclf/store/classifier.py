"""model.armsclf: a ZIP of one JSON description and plain arrays. Opening it runs no code."""

import json
import zipfile
import zlib
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import ConfigDict, FiniteFloat, model_validator

from armsclf.cohort import Needs, SiteRule
from armsclf.cohort.tables.sheets import without_repeats
from armsclf.errors import InputError
from armsclf.learning import Model
from armsclf.learning.external import TrainingSummary
from armsclf.learning.held_out import CrossValidated, TrainingGroup
from armsclf.learning.maps import MapSpace
from armsclf.learning.pairs import describe_pairs
from armsclf.learning.residuals import SITE
from armsclf.learning.targets.classes import ClassReadout
from armsclf.screening import Reference
from armsclf.stats.records import Array, Record
from armsclf.store.files import plain, replacing
from armsclf.store.hashes import array_hash, content_hash
from armsclf.store.migrations import current_version, upgraded
from armsclf.store.scans import Recipe

MODEL_NAME = "model.armsclf"
MAX_MODEL_BYTES = 32 * 2**30
_DESCRIPTION = "model.json"
_ARRAY = "$array"
_DAMAGE = (
    zipfile.BadZipFile,
    zlib.error,
    EOFError,
    AttributeError,
    LookupError,
    OSError,
    RuntimeError,
    TypeError,
    ValueError,
)

Arrays = dict[str, NDArray[Any]]


class Origin(Record):
    """What a model was trained on, and so what it needs of new people. It names nobody.

    A field that older models lack needs a default, or a migration.
    """

    target: str
    follow_up: str | None = None
    event_labels: tuple[str, ...] = ()  # as --classes named them
    site: SiteRule | None
    covariate_ranges: dict[str, tuple[FiniteFloat, FiniteFloat]]
    measured: tuple[str, ...] = ()  # the covariates and features that are volumes measured by armsclf
    measured_as_sums: bool = False
    recipe: Recipe | None  # None for tables and other programs' maps
    template_name: str | None  # the file name of the user's own template
    own_masks: bool
    simulated: bool
    settings: dict[str, Any]
    versions: dict[str, str]


class SavedSource(Record):
    """How new people's data are read and judged. A table has `feature_names`, and maps have a `space`."""

    model_config = ConfigDict(arbitrary_types_allowed=True, allow_inf_nan=True)

    feature_names: list[str] = []
    space: MapSpace | None = None
    reference: Reference
    training: TrainingSummary

    @property
    def n_features(self) -> int:
        return int(self.space.mask.sum()) if self.space else len(self.feature_names)


class SavedModel(Record):
    """Models with one `model_id` were fitted alike. Risk models refer to it, so it never changes."""

    format: Literal["armsclf model"] = "armsclf model"
    format_version: int = current_version("classifier")
    model_id: str
    origin: Origin
    model: Model
    sources: dict[str, SavedSource]
    class_values: Array  # (classes, outputs): each class's mean scaled value in cross-validation
    cross_validation: CrossValidated | None = None  # Format 1 has neither this nor the groups.
    groups: list[TrainingGroup] = []
    corrected_from: int = 0  # the number of local controls by whom a scanner's shift is corrected
    template: Array  # the bytes of the user's own

    @model_validator(mode="after")
    def _parts_agree(self) -> Self:
        widths = {name: len(source.centre) for name, source in self.model.sources.items()}
        if widths != {name: source.n_features for name, source in self.sources.items()}:
            raise ValueError("the sources do not match the model")
        if self.class_values.shape != (len(self.classes), len(self.model.scales)):
            raise ValueError("the classes do not match the model")
        if any(
            group.values.ndim != 2 or len(group.values) != len(self.model.scales) for group in self.groups
        ):
            raise ValueError("the groups do not match the model")
        return self

    @property
    def classes(self) -> list[str]:
        return self.model.readout.classes if isinstance(self.model.readout, ClassReadout) else []

    @property
    def value_columns(self) -> list[str]:
        """The column of each output in predictions.tsv."""
        single = "predicted" if self.model.readout.task == "regression" else "risk_score"
        return [pair.column for pair in describe_pairs(self.classes)] or [single]

    @property
    def training_groups(self) -> list[TrainingGroup]:
        means = zip(self.classes, self.class_values * self.model.scales, strict=True)
        return self.groups or [TrainingGroup(name=name, n=0, values=mean[:, None]) for name, mean in means]

    @property
    def needs_images(self) -> bool:
        return bool(self.origin.measured) or any(source.space for source in self.sources.values())

    @property
    def needs(self) -> Needs:
        covariates: dict[str, list[str] | None] = {}
        moments: dict[str, Any] = {}
        for name, source in self.model.sources.items():
            covariates |= dict.fromkeys(source.coding.numeric)
            for column, levels in source.coding.levels.items():
                covariates[column] = sorted({*levels, *(covariates.get(column) or ())})
            moments |= source.coding.numeric
            if source.standardisation is not None:
                moments |= zip(
                    self.sources[name].feature_names, source.standardisation.T.tolist(), strict=True
                )
        covariates.pop(SITE, None)
        return Needs(
            self.model.readout.task,
            self.classes or self.origin.event_labels,
            {name: source.feature_names for name, source in self.sources.items()},
            covariates,
            self.origin.site,
            {name: (mean - 3 * sd, mean + 3 * sd) for name, (mean, sd) in moments.items()},
        )

    def save(self, path: Path) -> None:
        arrays: Arrays = {}
        description = _without_arrays(self.model_dump(), arrays)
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


def model_id(model: Model) -> str:
    arrays: Arrays = {}
    return content_hash([_without_arrays(model.model_dump(), arrays), *map(array_hash, arrays.values())])[:16]


def load_model(path: Path) -> SavedModel:
    """Open a model file, or the one in an analysis's folder."""
    path = path / MODEL_NAME if path.is_dir() else path
    if not path.is_file():
        raise InputError(f"There is no model at {path}. `armsclf run` writes OUT/analyses/NAME/{MODEL_NAME}.")
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_MODEL_BYTES:
                raise InputError(f"{path} unpacks to more than 32 GB, which is the limit for a model.")
            names = [name for name in archive.namelist() if name.endswith(".npy")]
            arrays = {name.removesuffix(".npy"): _array(archive, name) for name in names}

            def with_arrays(pairs: list[tuple[str, Any]]) -> Any:
                fields = without_repeats(path, pairs)
                return arrays[fields[_ARRAY]] if isinstance(fields.get(_ARRAY), str) else fields

            description = json.loads(archive.read(_DESCRIPTION), object_pairs_hook=with_arrays)
        return SavedModel.model_validate(upgraded("classifier", description | {"arrays": arrays}, path))
    except InputError:
        raise
    except _DAMAGE:
        raise InputError(
            f"{path} is damaged, or is not a classifier saved by armsclf. Copy {MODEL_NAME} again from the "
            "analysis's folder."
        ) from None


def _array(archive: zipfile.ZipFile, name: str) -> NDArray[Any]:
    with archive.open(name) as file:
        array: NDArray[Any] = np.load(file, allow_pickle=False)
        file.read()  # The checksum is compared at the end of the member.
    return array


def _without_arrays(value: Any, arrays: Arrays, field: str = "") -> Any:
    """Move each array into `arrays`, and leave its name in its place."""
    if isinstance(value, np.ndarray):
        arrays[name := f"{len(arrays)}-{field}"] = value
        return {_ARRAY: name}
    if isinstance(value, dict):
        return {key: _without_arrays(item, arrays, key) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_without_arrays(item, arrays, field) for item in value]
    return value
