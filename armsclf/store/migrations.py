"""The one place where files of older releases are brought to today's schemas.

To change a format, append a function to its list. A file's version is 1 more than the steps behind it.
"""

import hashlib
import json
from collections.abc import Callable
from pathlib import Path
from typing import Any, Literal

import numpy as np

from armsclf.errors import InputError
from armsclf.settings.sources import FEATURES, MAPS

Content = dict[str, Any]
Format = Literal["classifier", "risk model", "record", "metrics"]


def _one_svm_as_a_source(old: Content) -> Content:
    """Format 1 held one source, one SVM for each pair, and maps that were divided by their totals."""
    svm, origin, arrays = old["classifier"], old["origin"], old["arrays"]
    parts, training = (
        {name.removeprefix(folder): array for name, array in arrays.items() if name.startswith(folder)}
        for folder in ("classifier/", "training/")
    )
    digest = hashlib.sha256(json.dumps(svm, sort_keys=True).encode())
    for name in sorted(parts):
        digest.update(np.ascontiguousarray(parts[name]).data)

    candidate, no_offset = svm["candidate"], np.zeros(len(parts["intercepts"]))
    machines = parts | svm | {"gamma": candidate["gamma"], "spans_all": candidate["components"] is None}
    fitted = {"standardisation": None, **parts, "coding": svm["coding"], "machines": [machines]}
    fitted |= {"linear": parts["components"][:0], "offset": no_offset}
    source = {
        "feature_names": origin["feature_names"],
        "reference": {"fingerprints": origin["fingerprints"], "hashes_text": True},
        "training": training | {"class_scores": training["class_scores"] * parts["score_scales"]},
    }
    if old["smoothing"] is not None:
        grid = arrays["mask"].shape, arrays["affine"]
        source["space"] = {
            "grid": grid,
            "mask": arrays["mask"],
            "smoothing": old["smoothing"],
            "scaling": "global",
        }
    name = MAPS if "space" in source else FEATURES
    return {
        "format": old["format"],
        "model_id": digest.hexdigest()[:16],
        "origin": origin | {"site": origin["site"] and {"name": origin["site"]}},
        "model": {
            "sources": {name: fitted},
            "intercept": parts["intercepts"],
            "scales": parts["scales"],
            "readout": {"task": "classes", "classes": svm["classes"], "rule": svm["rule"]},
        },
        "sources": {name: source},
        "class_values": training["held_out_values"],
        "template": arrays["template"],
    }


def _one_winner_of_one_split(old: Content) -> Content:
    """Format 1's figures were those of the first split, with AUCs averaged over its folds."""
    name, kind = (FEATURES, "table") if old["input_kind"] == "features" else (MAPS, "maps")
    settings = {"selection": "best", "repeats": 1, "scaling": "global" if kind == "maps" else "none"}
    return old | {
        "task": "classes",
        "inputs": {name: {"kind": kind, "n_features": old["n_features"]}},
        "auc_within": None if old["settings"]["validation"] == "leave-one-out" else "fold",
        "settings": old["settings"] | settings,
    }


_STEPS: dict[Format, list[Callable[[Content], Content]]] = {
    "classifier": [_one_svm_as_a_source],  # its description, with the arrays under "arrays"
    "risk model": [],
    "record": [],  # provenance.json of a folder or of a scan's derivatives
    "metrics": [_one_winner_of_one_split],  # of an analysis
}


def current_version(kind: Format) -> int:
    return 1 + len(_STEPS[kind])


def upgraded(kind: Format, content: Content, path: Path) -> Content:
    """The content in today's format. A file that states no version has version 1."""
    version = content.get("format_version", 1)
    if not isinstance(version, int) or version < 1:
        return content  # for its schema to refuse
    if version > current_version(kind):
        raise InputError(
            f"{path} was written by a newer armsclf, in format {version}. "
            f"This one reads up to format {current_version(kind)}. Upgrade armsclf."
        )
    for step in _STEPS[kind][version - 1 :]:
        content = step(content)
    return content | {"format_version": current_version(kind)}
