"""What a scan's file name tells about it, by its BIDS entities."""

import re
from pathlib import Path

# ACPC alignment is rigid, so it keeps volumes.
_OWN_SPACES = ("t1w", "orig", "native", "fsnative", "individual", "scanner", "acpc")
_NO_AGENT = re.compile(r"no|none|false|native|(no|non|pre|un)(ce|gad|gd|contrast|enhanced)?")
_AGENT_IN_ACQUISITION = re.compile(r"(post)?(gad|gd|contrast)")


def entities_of(path: Path) -> dict[str, str]:
    return dict(re.findall(r"_([a-z]+)-([^_.]+)", path.name))


def standard_space(path: Path) -> str | None:
    """The template that the image has been resampled to, such as MNI152NLin2009cAsym, if any."""
    space = entities_of(path).get("space")
    return None if not space or space.lower() in _OWN_SPACES else space


def has_contrast_agent(path: Path) -> bool:
    entities = entities_of(path)
    agent, acquisition = entities.get("ce", "none").lower(), entities.get("acq", "").lower()
    return not _NO_AGENT.fullmatch(agent) or bool(_AGENT_IN_ACQUISITION.fullmatch(acquisition))
