"""The command line: arguments in, one call, exit code out."""

import argparse
import gc
import io
import os
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from importlib.metadata import version
from typing import Any, NoReturn

from pydantic.fields import FieldInfo

from armsclf import commands
from armsclf.errors import InputError, did_you_mean, listing
from armsclf.execution.environment import process_environment
from armsclf.settings.base import Settings
from armsclf.settings.keywords import grouped_fields
from armsclf.settings.risk import ONE_ANALYSIS, RiskApplySettings, RiskFitSettings
from armsclf.settings.run import DemoSettings, PredictSettings, RunSettings
from armsclf.settings.study import SECTIONS, flag

DONE, SYSTEM_FAILURE, BAD_INPUT, SOME_FAILED, INTERRUPTED = 0, 1, 2, 3, 130
RESUME = "Finished work is kept: repeat the command to go on."
_OBJECTS_BETWEEN_COLLECTIONS = 50_000
# Flags that launchers pass to every BIDS App: other names of our settings, and those that we have no use for.
_OTHER_NAMES = {
    "jobs": ("--n-cpus", "--nprocs", "--n-procs", "--nthreads"),
    "seed": ("--random-seed",),
    "participant_label": ("--participant-labels",),
}
_UNUSED_SWITCHES = ("--skip-bids-validator", "--skip-bids-validation", "--notrack", "--verbose", "-v")
_UNUSED_VALUES = ("--mem", "--mem-mb", "--mem-gb", "--omp-nthreads", "--work-dir", "-w")


@dataclass(frozen=True)
class Command:
    function: Callable[..., Any]
    settings: type[Settings]
    arguments: dict[str, str]

    @property
    def purpose(self) -> str:
        return (self.function.__doc__ or "").split("\n")[0].replace("`out`", "OUT")


_INPUT = {"INPUT": "A BIDS folder, or a manifest of scans, grey-matter maps or features."}
_TABLE = {"TABLE": "A clinical table, or a BIDS folder."}
_OUT = {"OUT": "The folder to write to."}
COMMANDS = {
    "demo": Command(commands.demo, DemoSettings, _OUT),
    "run": Command(commands.run, RunSettings, _INPUT | _OUT),
    "predict": Command(commands.predict, PredictSettings, {"MODEL": "A model.armsclf file."} | _INPUT | _OUT),
    "risk fit": Command(commands.risk_fit, RiskFitSettings, _TABLE | _OUT),
    "risk apply": Command(
        commands.risk_apply, RiskApplySettings, {"MODEL": "A model.json file."} | _TABLE | _OUT
    ),
}


def program() -> int:
    """`main` in a process of its own, which need not keep searching its libraries' objects for garbage."""
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    code = main()
    gc.freeze()  # Python would search once more on its way out.
    return code


def main(argv: Sequence[str] | None = None) -> int:
    os.environ.update(process_environment())
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # Windows redirects output in a narrow code page.
    try:
        return _dispatch(list(sys.argv[1:] if argv is None else argv))
    except InputError as error:
        for problem in error.problems:
            print(f"error: {problem}", file=sys.stderr)
        return BAD_INPUT
    except KeyboardInterrupt:
        print(f"Interrupted. {RESUME}", file=sys.stderr)
        return INTERRUPTED
    except (OSError, MemoryError) as error:
        print(f"error: {str(error) or 'Out of memory.'}\n{RESUME}", file=sys.stderr)
        return SYSTEM_FAILURE


def _dispatch(words: list[str]) -> int:
    name = " ".join(words[: 2 if words[:1] == ["risk"] else 1])
    if name == "--version":
        print(f"armsclf {version('armsclf')}")
        return DONE
    if name.removeprefix("risk ") in ("-h", "--help"):
        print(_overview())
        return DONE
    if name not in COMMANDS:
        complaint = f"'{name}' is not a command.{did_you_mean(name, COMMANDS)}" if name else "Name a command."
        raise InputError(f"{complaint}\n\n{_overview()}")

    command = COMMANDS[name]
    values = _parse(name, words[len(name.split()) :])
    places = [values.pop(argument) for argument in command.arguments]
    result = command.function(*places, **values)

    from rich.console import Console

    Console(highlight=False, markup=False, emoji=False).print(result.summary())
    return SOME_FAILED if getattr(result, "failed", ()) else DONE


def _overview() -> str:
    lines = "\n".join(f"  {name:<11} {command.purpose}" for name, command in COMMANDS.items())
    return (
        f"usage: armsclf COMMAND ...\n\n{lines}\n\n'armsclf COMMAND --help' lists a command's options, and "
        "'armsclf --version' gives the version.\nExit codes: 0 done; 2 bad usage or input; 3 done, "
        "but some participants failed."
    )


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message}. See '{self.prog} --help'.")


class _Once(argparse.Action):
    """argparse would keep the last of two values, and drop the first without a word."""

    def __call__(self, parser: Any, namespace: Any, values: Any, option_string: str | None = None) -> None:
        if (first := getattr(namespace, self.dest)) not in (None, values):
            way_out = ONE_ANALYSIS if self.dest == "imaging" else "Keep one"
            parser.error(f"{flag(self.dest)} takes one value, but has '{first}' and '{values}'. {way_out}")
        setattr(namespace, self.dest, values)


def _parse(name: str, words: list[str]) -> dict[str, Any]:
    """Only what was typed: defaults come later, so that a study file can take their place."""
    command = COMMANDS[name]
    is_run = command.settings is RunSettings
    places = [*command.arguments, *(["[participant|group]"] if is_run else [])]
    parser = _Parser(
        prog=f"armsclf {name}",
        usage=f"%(prog)s {' '.join(places)} [options]",
        description=command.purpose,
        allow_abbrev=False,
    )
    for argument, meaning in command.arguments.items():
        parser.add_argument(argument, help=meaning)
    if is_run:
        parser.add_argument(
            "level", nargs="?", help="Only make the maps, or only analyse them. Default: both."
        )
    if command.settings in SECTIONS:
        parser.add_argument(
            "--study", action=_Once, metavar="FILE", help="A TOML file of settings. Flags override it."
        )
    for title, fields in grouped_fields(command.settings).items():
        group = parser.add_argument_group(title)
        for setting, field in fields.items():
            group.add_argument(flag(setting), help=help_text(field).replace("%", "%%"), **_shape(field))
    if command.settings in (RunSettings, PredictSettings):
        _accept_flags_of_bids_apps(parser, command.settings)

    words = [_hyphenated(word) for word in words]
    parsed, unknown = parser.parse_known_intermixed_args(words)
    if unknown:
        flags = [*map(flag, command.settings.model_fields), "--study", "--help"]
        strays = [word.split("=")[0] for word in unknown if word.startswith("-")] or unknown
        raise InputError(*(f"armsclf {name} does not take '{w}'.{did_you_mean(w, flags)}" for w in strays))
    if opposed := [
        word for word in words if word.startswith("--no-") and word.replace("no-", "", 1) in words
    ]:
        parser.error(f"{opposed[0]} and its opposite are both given. Keep one")
    if unused := [word for word in words if word.partition("=")[0] in (*_UNUSED_SWITCHES, *_UNUSED_VALUES)]:
        print(f"armsclf has no use for {listing(unused)}, and goes on without.", file=sys.stderr)
    return {key: value for key, value in vars(parsed).items() if value is not None and key != "unused"}


def _accept_flags_of_bids_apps(parser: argparse.ArgumentParser, model: type[Settings]) -> None:
    for setting, names in _OTHER_NAMES.items():
        if field := model.model_fields.get(setting):
            parser.add_argument(*names, dest=setting, help=argparse.SUPPRESS, **_shape(field))
    parser.add_argument(*_UNUSED_SWITCHES, dest="unused", action="store_true", help=argparse.SUPPRESS)
    parser.add_argument(*_UNUSED_VALUES, dest="unused", help=argparse.SUPPRESS)


def _hyphenated(word: str) -> str:
    """BIDS Apps spell flags with underscores."""
    name, equals, value = word.partition("=")
    return name.replace("_", "-") + equals + value if word.startswith("--") else word


def _shape(field: FieldInfo) -> dict[str, Any]:
    if field.annotation is bool:
        return {"action": argparse.BooleanOptionalAction if field.default else "store_true", "default": None}
    metavar = "PATH" if "Path" in repr(field.annotation) else "VALUE"
    if "tuple[" in repr(field.annotation):
        return {"nargs": "+", "action": "extend", "metavar": metavar}
    return {"action": _Once, "metavar": metavar}


def help_text(field: FieldInfo) -> str:
    choices = getattr(field.annotation, "__args__", ())
    text = field.description or ""
    if choices and all(isinstance(choice, str) for choice in choices):
        text += f" One of: {', '.join(choices)}."
    if field.is_required() or field.default is None or field.default is False or field.default == ():
        return text
    default = (
        field.default
        if isinstance(field.default, tuple)
        else ["on" if field.default is True else field.default]
    )
    return f"{text} Default: {' '.join(map(str, default))}."
