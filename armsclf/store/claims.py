"""Whether a command may write to a folder. It asks before any work, and writes nothing by asking."""

from collections.abc import Iterator
from pathlib import Path
from typing import Literal

from armsclf.errors import InputError
from armsclf.settings.base import Settings
from armsclf.store.dataset import is_begun_by, is_our_dataset
from armsclf.store.output import OutputFolder
from armsclf.store.results import finished_analyses, refuse_other_results, results_record

Command = Literal["run", "predict", "risk fit", "risk apply"]

# Outputs whose names an input may well have. Listing one only brings its refusal forward.
_LIKELY_CLASHES: dict[Command, list[str]] = {
    "run": ["cohort.tsv", "qc.tsv"],
    "predict": ["cohort.tsv", "qc.tsv", "predictions.tsv"],
    "risk fit": ["probabilities.tsv", "predictors.tsv", "combinations.tsv", "comparisons.tsv"],
    "risk apply": ["probabilities.tsv"],
}


def claim(folder: Path, command: Command, *inputs: Path | Settings) -> OutputFolder:
    """The folder to write to, unless it is another command's. Every path among settings is an input too."""
    refuse_other_results(folder, command)
    if part := _part_of_a_study(folder, command):
        raise InputError(f"{folder} holds {part}. Give `armsclf {command}` a folder of its own.")
    out = OutputFolder(folder, (path for one in inputs for path in _files_of(one)))
    names = _LIKELY_CLASHES[command]
    out.refuse_obstacles([*names, "report.html"])
    out.refuse_inputs(name for name in names if out.is_input(name) and not out.wrote(name))
    return out


def is_study(folder: Path) -> bool:
    """Whether `run` has done more there than a dry run."""
    has_overview = is_our_dataset(folder) and OutputFolder(folder).wrote("report.html")
    return is_begun_by(folder, "run") or has_overview or bool(finished_analyses(folder))


def _part_of_a_study(folder: Path, command: Command) -> str:
    """What `command` would take over. Empty if nothing."""
    if results_record(folder):
        return "one analysis of a study" if command == "run" else ""
    if command == "run":
        return ""
    if is_study(folder):
        return "the results of `armsclf run`"
    if is_our_dataset(folder) and command != "predict":
        return "the unfinished work of `armsclf run` or `armsclf predict`"
    return ""


def _files_of(value: object) -> Iterator[Path]:
    if isinstance(value, Path):
        yield value
        if value.is_file():
            yield value.with_suffix(".json")  # A table's sidecar is read with it.
    elif isinstance(value, Settings | tuple):  # Settings iterate as tuples of name and value.
        for item in value:
            yield from _files_of(item)
