"""Reading each kind of source: to train a model on it, and to apply one."""

from collections.abc import Iterable

from armsclf.settings.sources import MAPS
from armsclf.workflows.sources.base import Reader
from armsclf.workflows.sources.maps import MapReader
from armsclf.workflows.sources.table import TableReader


def readers(sources: Iterable[str]) -> dict[str, Reader]:
    """The maps come first, since reading them can still leave people out."""
    return {
        name: MapReader() if name == MAPS else TableReader(name)
        for name in sorted(sources, key=lambda name: name != MAPS)
    }
