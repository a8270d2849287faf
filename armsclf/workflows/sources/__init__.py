"""Reading each kind of source: to train a model on it, and to apply one."""

from armsclf.workflows.sources.base import Reader
from armsclf.workflows.sources.maps import MapReader
from armsclf.workflows.sources.table import TableReader


def reader_for(is_table: bool) -> Reader:
    return TableReader() if is_table else MapReader()
