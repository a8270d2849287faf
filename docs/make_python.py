"""The reference at the end of python.md, from the docstrings. make_options.py writes it."""

import inspect
import re
from functools import cached_property
from pathlib import Path

from make_stub import FUNCTIONS

import armsclf
from armsclf.workflows.demo import DemoResult
from armsclf.workflows.predict.results import PredictResult
from armsclf.workflows.risk import RiskApplyResult, RiskFitResult
from armsclf.workflows.run.results import AnalysisResult, RunResult

MARK = "<!-- The rest is written by docs/make_options.py. -->\n"
RESULTS = RunResult, AnalysisResult, PredictResult, RiskFitResult, RiskApplyResult, DemoResult
ESTIMATORS = armsclf.ArmsClassifier, armsclf.ArmsRegressor, armsclf.ArmsSurvival
_FOR_THE_COMMANDS = {"opened", "content"}


def python_page():
    by_hand = Path(__file__).with_name("python.md").read_text("utf-8").partition(MARK)[0]
    parts = ["## Functions", *map(_function, FUNCTIONS), "## Results", *map(_result, RESULTS)]
    parts += ["## Estimators", *map(_estimator, ESTIMATORS)]
    return by_hand + MARK + "\n" + "\n\n".join(parts) + "\n"


def _function(function):
    signature = inspect.signature(function)
    names = [name for name, one in signature.parameters.items() if one.kind is not one.KEYWORD_ONLY]
    has_keywords = len(names) < len(signature.parameters)
    heading = f"### `{function.__name__}({', '.join([*names, '...'] if has_keywords else names)})`"
    # Only simulate_cohort has no command, so options.md lacks its keywords.
    sections = ["Parameters", "Other Parameters"] if function is armsclf.simulate_cohort else ["Parameters"]
    entries = [entry for section in sections for entry in _entries(function, section)]
    returned = "" if function is armsclf.load else f" Returns a `{signature.return_annotation}`."
    summary = _summary(function) + returned
    return "\n\n".join([heading, summary, _table("Parameter", entries)])


def _result(kind):
    return "\n\n".join([f"### `{kind.__name__}`", _summary(kind), _table("Attribute", _members(kind))])


def _estimator(kind):
    fitted = [entry for entry in _entries(kind, "Attributes") if entry[1]]
    tables = (
        _table("Parameter", _entries(kind, "Parameters")),
        _table("Attribute", [*_members(kind), *fitted]),
    )
    return "\n\n".join([f"### `{kind.__name__}`", _summary(kind), *tables])


def _summary(public):
    return " ".join(inspect.getdoc(public).partition("\n\nParameters\n")[0].split())


def _entries(public, section):
    """The names and meanings in one section of a NumPy-style docstring."""
    text = inspect.getdoc(public).partition(f"\n\n{section}\n{'-' * len(section)}\n")[2].partition("\n\n")[0]
    entries = re.findall(r"^(\w[^:\n]*?)(?: : .*)?$((?:\n {4}.*)*)", text, re.MULTILINE)
    return [(name, " ".join(meaning.split())) for name, meaning in entries]


def _members(kind):
    """Those with a docstring, which armsclf itself defines."""
    ours = [base for base in kind.__mro__ if base.__module__.startswith("armsclf")]
    members = {name: member for base in reversed(ours) for name, member in vars(base).items()}
    for name, member in sorted(members.items()):
        is_described = isinstance(member, property | cached_property) or inspect.isfunction(member)
        if is_described and member.__doc__ and not name.startswith("_") and name not in _FOR_THE_COMMANDS:
            arguments = list(inspect.signature(member).parameters)[1:] if callable(member) else None
            yield name if arguments is None else f"{name}({', '.join(arguments)})", _summary(member)


def _table(title, rows):
    return "\n".join(
        [f"| {title} | Meaning |", "|---|---|", *(f"| `{name}` | {text} |" for name, text in rows)]
    )
