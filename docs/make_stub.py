"""armsclf/__init__.pyi, from which editors complete the commands' keywords. make_options.py writes it."""

import inspect
import json
import textwrap

import armsclf

HEAD = """# Written by docs/make_options.py from the commands and their settings. Do not edit.

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Literal

from armsclf.arguments import Label, Place, Table, Values
from armsclf.errors import InputError, ScanError
from armsclf.learning.estimators import ArmsClassifier, ArmsRegressor, ArmsSurvival
from armsclf.workflows.demo import DemoResult
from armsclf.workflows.load import Result
from armsclf.workflows.predict.results import PredictResult
from armsclf.workflows.risk import RiskApplyResult, RiskFitResult
from armsclf.workflows.run.results import RunResult
"""
FUNCTIONS = [one for name in armsclf.__all__ if inspect.isfunction(one := getattr(armsclf, name))]


def stub():
    names = "".join(f'    "{name}",\n' for name in armsclf.__all__)
    return "\n".join([HEAD, f"__all__ = [\n{names}]\n", *map(_definition, FUNCTIONS)])


def _definition(function):
    signature, lines, kind = inspect.signature(function), [], None
    for one in signature.parameters.values():
        if kind is one.POSITIONAL_ONLY and one.kind is not kind:
            lines.append("/,")
        if one.kind is one.KEYWORD_ONLY and one.kind is not kind:
            lines.append("*,")
        annotation = one.annotation.replace("'", '"')
        lines.append(f"{one.name}: {annotation}{_default(one)},")
        kind = one.kind
    if kind is inspect.Parameter.POSITIONAL_ONLY:
        lines.append("/,")
    parameters = textwrap.indent("\n".join(lines), "    ")
    docstring = textwrap.indent(f'"""{inspect.getdoc(function)}\n"""', "    ")
    return f"def {function.__name__}(\n{parameters}\n) -> {signature.return_annotation}:\n{docstring}\n"


def _default(parameter):
    if parameter.default is parameter.empty:
        return ""
    is_text = isinstance(parameter.default, str | dict)
    return f" = {json.dumps(parameter.default) if is_text else parameter.default}"
