"""From a study file and the caller's overrides to checked settings."""

import re
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from armsclf.errors import InputError, Problems, did_you_mean, listing
from armsclf.settings.base import Settings
from armsclf.settings.risk import RiskApplySettings, RiskFitSettings
from armsclf.settings.run import AnalysisSettings, PredictSettings, RunSettings

MAX_STUDY_BYTES = 1_000_000
SECTIONS: dict[type[Settings], str] = {
    RunSettings: "run",
    PredictSettings: "predict",
    RiskFitSettings: "risk.fit",
    RiskApplySettings: "risk.apply",
}
_Values = dict[str, Any]


def settings_for[Command: Settings](
    command: type[Command], study: Path | None, overrides: Mapping[str, Any]
) -> Command:
    """The settings of one command. The caller's win over the study's section, and that over its top level."""
    return checked(command, _Study(study).values_for(command) | dict(overrides))


def analyses_for(study: Path | None, overrides: Mapping[str, Any]) -> list[RunSettings]:
    """The settings of each analysis that `run` is to make. They differ only in `AnalysisSettings`."""
    content = _Study(study)
    analyses = content.analyses or [{}]
    names = [str(analysis.get("name")) for analysis in analyses]
    if len(analyses) > 1 and (wanted := overrides.get("name")) is not None:
        if wanted not in names:
            raise InputError(
                f"{study} has no analysis '{wanted}'.{did_you_mean(wanted, names)} It has {listing(names)}."
            )
        analyses = [analyses[names.index(wanted)]]
    problems, found = Problems(), []
    for analysis in analyses:
        with problems.gathering():
            found.append(checked(RunSettings, content.values_for(RunSettings) | analysis | dict(overrides)))
    problems.raise_if_any()
    return found


def checked[Command: Settings](model: type[Command], values: Mapping[str, Any]) -> Command:
    """Build settings, or raise every complaint in the words of flags and study files."""
    try:
        return model(**values)
    except ValidationError as error:
        complaints: dict[str, list[str]] = {}
        for found in error.errors():
            name = str(found["loc"][0]) if found["loc"] else ""
            complaints.setdefault(name, []).append(found["msg"].removeprefix("Value error, "))
        raise InputError(*(_complaint(model, values, *item) for item in complaints.items())) from None


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def _complaint(model: type[Settings], values: Mapping[str, Any], name: str, messages: list[str]) -> str:
    if not name:
        return " ".join(messages)
    if name not in model.model_fields:
        return f"There is no setting '{name}'.{did_you_mean(name, model.model_fields)}"
    if name not in values:
        return f"{flag(name)} is needed. {model.model_fields[name].description}"
    kinds = (message.removeprefix("Input should be ").split(", unable to")[0] for message in messages)
    expected = ", or ".join(dict.fromkeys(kinds))
    quoted = [word for message in messages for word in message.split("'")[1::2]]
    verb = "should be " if messages[0].startswith("Input should be ") else "is not valid: "
    hint = did_you_mean(str(values[name]), quoted)
    return f"{flag(name)} {verb}{expected.rstrip('.')}. It is {values[name]!r}.{hint}"


class _Study:
    """A TOML file: shared settings, then a section for each command, and any number of analyses."""

    def __init__(self, path: Path | None) -> None:
        self.path = path
        self.problems = Problems()
        top = _read_toml(path) if path else {}
        risk = self._table(top.pop("risk", {}), "[risk]")
        self.sections = {
            model: self._settings(
                (risk if "." in name else top).pop(name.split(".")[-1], {}), [model], f"[{name}]"
            )
            for model, name in SECTIONS.items()
        }
        self.shared_by_risk = self._settings(risk, [RiskFitSettings, RiskApplySettings], "[risk]")
        self.analyses = [
            self._settings(analysis, [AnalysisSettings], "an analysis")
            for key in ("analyses", "analysis")
            for analysis in self._listed(top.pop(key, []))
        ]
        self.shared = self._settings(top, list(SECTIONS), "the top level")
        self.problems.raise_if_any()

    def values_for(self, command: type[Settings]) -> _Values:
        shared = self.shared | (self.shared_by_risk if SECTIONS[command].startswith("risk") else {})
        return {key: shared[key] for key in shared if key in command.model_fields} | self.sections[command]

    def _listed(self, analyses: object) -> list[Any]:
        """Take [[analyses]] entries as they are, and name [analyses.NAME] tables by their heading."""
        if isinstance(analyses, dict) and all(isinstance(entry, dict) for entry in analyses.values()):
            return [{"name": name} | entry for name, entry in analyses.items()]
        return analyses if isinstance(analyses, list) else [analyses]

    def _table(self, content: object, place: str) -> _Values:
        if isinstance(content, dict):
            return content
        self.problems.add(f"{self.path}: {place} should be a table of settings. It is {content!r}.")
        return {}

    def _settings(self, content: object, models: list[type[Settings]], place: str) -> _Values:
        fields = {name: field for model in models for name, field in model.model_fields.items()}
        values: _Values = {}
        for key, value in self._table(content, place).items():
            name = key.replace("-", "_")
            if name in values:
                self.problems.add(f"{self.path}: {place} sets '{name}' twice. Keep one.")
            elif name in fields:
                values[name] = self._beside_study(value) if "Path" in repr(fields[name].annotation) else value
            elif models == [AnalysisSettings] and name in RunSettings.model_fields:
                self.problems.add(
                    f"{self.path}: '{key}' holds for every analysis. Move it above the first one."
                )
            else:
                hint = did_you_mean(name, [*fields, "analyses", "run", "predict", "risk"])
                self.problems.add(f"{self.path}: {place} has the unknown key '{key}'.{hint}")
        return values

    def _beside_study(self, value: object) -> object:
        if isinstance(value, list):
            return [self._beside_study(item) for item in value]
        return self.path.parent / Path(value).expanduser() if self.path and isinstance(value, str) else value


def _read_toml(path: Path) -> _Values:
    try:
        if path.stat().st_size > MAX_STUDY_BYTES:
            raise InputError(f"{path} is too large for a study file. The limit is 1 MB.")
        text = path.read_text(encoding="utf-8-sig")
        return tomllib.loads(text)
    except OSError as error:
        raise InputError(f"The study file {path} cannot be read: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text, which TOML requires. Save it as UTF-8.") from None
    except tomllib.TOMLDecodeError as error:
        # ascii() shows what the eye misses: curly quotes and no-break spaces.
        lines = [ascii(text.split("\n")[int(n) - 1][:200]) for n in re.findall(r"at line (\d+)", str(error))]
        raise InputError(
            f"{path} is not valid TOML: {' '.join([str(error), *lines])}. "
            'A line looks like target = "group", with straight quotes and plain spaces.'
        ) from None
