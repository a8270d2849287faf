"""From what a Python caller gives (paths, results, DataFrames) to the paths that workflows take."""

import os
import sys
import tempfile
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from armsclf.errors import InputError
from armsclf.settings.base import FRAME_FOLDER
from armsclf.settings.cohort import TableSettings
from armsclf.settings.keywords import TABLE_TYPES

if TYPE_CHECKING:
    from pandas import DataFrame

# A result is a Place too: it stands for its folder.
type Place = str | os.PathLike[str]
type Table = Place | DataFrame
type Label = str | float
type Values = Label | Iterable[Any]


def path_of(place: object, argument: str, expected: str = "a path") -> Path:
    if not isinstance(place, str | os.PathLike):
        raise InputError(f"`{argument}` should be {expected}, but its type is {type(place).__name__}.")
    return Path(place).expanduser()


def optional_path(place: object, argument: str) -> Path | None:
    return None if place is None else path_of(place, argument)


def analysis_of(result: Any) -> Any:
    """Where one analysis is needed, the result of a run stands for the one that it made."""
    return getattr(result, "analysis", result)


class Frames:
    """Turns one command's DataFrames into files, so that they are read exactly as files are.

    The files are private and temporary. A copy in OUT would pass on every column to whoever gets the results.
    """

    def __init__(self) -> None:
        self.has_text_ids = False
        self._frames: dict[Path, DataFrame] = {}
        self._folder: tempfile.TemporaryDirectory[str] | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: object, traceback: object) -> None:
        if self._folder:
            self._folder.cleanup()
            if isinstance(error, InputError):  # The folder would mean nothing to the caller.
                error.problems = tuple(one.replace(self._folder.name + os.sep, "") for one in error.problems)

    def among(self, settings: Mapping[str, Any]) -> dict[str, Any]:
        """The settings, with a path in the place of each DataFrame."""
        return {
            name: self._with_paths(value, f"DataFrame-{name}") if name in TABLE_TYPES else value
            for name, value in settings.items()
        }

    def written(self, main: Table, argument: str, settings: TableSettings) -> Path:
        """Write all the files, now that the column of IDs is known, and return the path of the main table."""
        place = self._reserve(main, "DataFrame") if _is_frame(main) else main
        path = path_of(place, argument, "a path or a DataFrame")
        for file, frame in self._frames.items():
            from armsclf.cohort.tables.frames import write_frame
            from armsclf.execution.progress import step

            with step(f"Reading {file.name}"):
                has_text_ids = write_frame(frame, file, settings.id_column)
            if file == path:
                self.has_text_ids = has_text_ids
        return path

    def _with_paths(self, value: Any, name: str) -> Any:
        if isinstance(value, list | tuple):
            return [self._with_paths(item, f"{name}-{number}") for number, item in enumerate(value, 1)]
        return self._reserve(value, name) if _is_frame(value) else value

    def _reserve(self, frame: "DataFrame", name: str) -> Path:
        self._folder = self._folder or tempfile.TemporaryDirectory(prefix=FRAME_FOLDER)
        path = Path(self._folder.name) / name
        self._frames[path] = frame
        return path


def _is_frame(value: object) -> bool:
    """Whoever has a DataFrame has imported pandas."""
    return "pandas" in sys.modules and isinstance(value, sys.modules["pandas"].DataFrame)
