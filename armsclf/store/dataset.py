"""The files that make a folder a BIDS data set."""

from contextlib import suppress
from pathlib import Path
from typing import Any

from armsclf.errors import InputError
from armsclf.store.derivatives import RECORD_ENDING
from armsclf.store.files import read_json, write_json, write_text
from armsclf.store.output import OutputFolder
from armsclf.store.provenance import versions

DESCRIPTION_NAME = "dataset_description.json"
_NOT_IN_BIDS = [
    "/*.html",
    "/*.tsv",
    f"/{RECORD_ENDING}",
    "/analyses",
    "/earlier-*",
    "/logs",
    "/risk",
    "/risk-applied",
    "/validation",
    "/volumes.json",
    "/metrics.json",
    "/model.armsclf",
    "/people",
    "/sub-*[^a-zA-Z0-9]*",  # IDs that BIDS does not allow, such as sub-HC_01
    "/sub-*/ses-*[^a-zA-Z0-9]*",
    "/figures",
    f"*_{RECORD_ENDING}",
    "*_desc-quality_T1w.jpg",
    "*_ravens.json",
    "*_ravens.nii.gz",
    "*_xfm.nii.gz",
]


def read_description(folder: Path) -> dict[str, Any]:
    """Empty if the folder has none that can be read."""
    with suppress(OSError, ValueError, TypeError):
        return dict(read_json(folder / DESCRIPTION_NAME))
    return {}


def is_simulated(source: Path) -> bool:
    """Whether a BIDS folder, or the folder of a table, says that its data are simulated."""
    return bool(read_description(source if source.is_dir() else source.parent).get("Simulated"))


def is_our_dataset(folder: Path) -> bool:
    try:
        return bool(read_description(folder)["GeneratedBy"][0]["Name"] == "armsclf")
    except (LookupError, TypeError):
        return False


def is_begun_by(folder: Path, command: str) -> bool:
    """Known even if the command was cut off at once. 0.1.0 did not say."""
    makers = read_description(folder)["GeneratedBy"] if is_our_dataset(folder) else [{}]
    return bool(makers[0].get("Description") == f"armsclf {command}")


def refuse_foreign_dataset(out: Path) -> None:
    """Raw data and other pipelines' derivatives have files with the same names as ours."""
    if (out / DESCRIPTION_NAME).exists() and not is_our_dataset(out):
        raise InputError(
            f"{out} is a BIDS data set that armsclf did not make. "
            "Choose another folder for the output, such as derivatives/armsclf in the data set."
        )


def describe_dataset(out: OutputFolder, command: str) -> None:
    """Write dataset_description.json and .bidsignore, keeping what the user has added to them."""
    refuse_foreign_dataset(out.path)
    earlier = read_description(out.path)
    ours, *others = earlier.get("GeneratedBy", [{"Name": "armsclf", "Description": f"armsclf {command}"}])
    description: dict[str, Any] = {
        "Name": "Grey-matter maps and classifiers from armsclf",
        "BIDSVersion": "1.10.0",
        "DatasetType": "derivative",
        **earlier,
        "GeneratedBy": [ours | {"Version": versions()["armsclf"]}, *others],
    }
    ignored = out.path / ".bidsignore"
    lines = ignored.read_text(encoding="utf-8", errors="replace").splitlines() if ignored.exists() else []
    missing = [pattern for pattern in _NOT_IN_BIDS if pattern not in lines]
    with out.draft() as draft:
        if description != earlier:
            write_json(draft / DESCRIPTION_NAME, description)
        if missing:
            write_text(draft / ignored.name, "".join(f"{line}\n" for line in (*lines, *missing)))
