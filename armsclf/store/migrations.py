"""The one place where files of older releases are brought to today's schemas.

To change a format, append a function to its list. A file's version is 1 more than the steps behind it.
"""

from collections.abc import Callable
from pathlib import Path
from typing import Any, Literal

from armsclf.errors import InputError

Content = dict[str, Any]
Format = Literal["classifier", "risk model", "record", "metrics"]


def _fingerprints_into_reference(model: Content) -> Content:
    origin = dict(model["origin"])
    return model | {"reference": {"fingerprints": origin.pop("fingerprints")}, "origin": origin}


_STEPS: dict[Format, list[Callable[[Content], Content]]] = {
    "classifier": [_fingerprints_into_reference],  # its description, with the arrays under "arrays"
    "risk model": [],
    "record": [],  # provenance.json of a folder or of a scan's derivatives
    "metrics": [],  # of an analysis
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
