"""The settings as their users meet them: in a command's help, and as the keywords of its function."""

import inspect
import re
import textwrap
from collections.abc import Callable
from pathlib import Path
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from pydantic.fields import FieldInfo

from armsclf.settings.base import Settings

_WIDTH = 100
# Types are written as text, with the aliases of `arguments`, so that a signature needs no pandas.
TABLE_TYPES = {"table": "Table | Iterable[Table]", "atlas_labels": "Table | None"}
_TYPE_NAMES = {NoneType: "None", Path: "Place", str: "Label"}


def takes[Function: Callable[..., Any]](model: type[Settings]) -> Callable[[Function], Function]:
    """Show a function's `**settings` as the keywords of `model`, in its signature and its docstring."""

    def spelt_out(function: Function) -> Function:
        signature, groups = inspect.signature(function), grouped_fields(model).values()
        fields = {name: field for group in groups for name, field in group.items()}
        own = [one for one in signature.parameters.values() if one.kind is not one.VAR_KEYWORD]
        keywords = [_keyword(name, field) for name, field in fields.items()]
        function.__signature__ = signature.replace(parameters=[*own, *keywords])  # type: ignore[attr-defined]
        entries = "\n".join(_entry(one, fields[one.name]) for one in keywords)
        function.__doc__ = f"{inspect.getdoc(function)}\n\nOther Parameters\n----------------\n{entries}"
        return function

    return spelt_out


def grouped_fields(model: type[Settings]) -> dict[str, dict[str, FieldInfo]]:
    """A command's settings, under the title of the group that defines each."""
    groups: dict[str, dict[str, FieldInfo]] = {}
    for group in model.__mro__:
        names = [name for name in inspect.get_annotations(group) if name in model.model_fields]
        if names:
            groups[(group.__doc__ or "").split("\n")[0]] = {name: model.model_fields[name] for name in names}
    return groups


def _keyword(name: str, field: FieldInfo) -> inspect.Parameter:
    annotation = TABLE_TYPES.get(name) or _type_name(field.annotation)
    default = field.get_default(call_default_factory=True)
    return inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=annotation)


def _entry(keyword: inspect.Parameter, field: FieldInfo) -> str:
    default = "" if keyword.default in (None, ()) else f", default {keyword.default!r}"
    meaning = re.sub(r"--([a-z-]+)", lambda flag: f"`{flag[1].replace('-', '_')}`", field.description or "")
    heading = textwrap.fill(f"{keyword.name} : {keyword.annotation}{default}", _WIDTH)
    return f"{heading}\n{textwrap.indent(textwrap.fill(meaning, _WIDTH), '    ')}"


def _type_name(annotation: Any) -> str:
    origin, parts = get_origin(annotation), get_args(annotation)
    if origin is Annotated:
        return _type_name(parts[0])
    if origin in (Union, UnionType):
        return " | ".join(map(_type_name, parts))
    if origin is Literal:
        return "Literal[{}]".format(", ".join(f'"{part}"' for part in parts))
    if origin is tuple:
        return "Values"
    if origin is dict:
        return f"Mapping[str, {_type_name(parts[1])}]"
    return _TYPE_NAMES.get(annotation) or str(annotation.__name__)
