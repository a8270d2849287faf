"""What all groups of settings share."""

import os
from collections.abc import Iterator, Mapping, Set, ValuesView
from pathlib import Path
from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationInfo, field_validator, model_validator

# How the name of a temporary folder starts, in which a command keeps the DataFrames that it was given.
FRAME_FOLDER = "armsclf-dataframes-"

_Item = TypeVar("_Item")


def _as_sequence(value: object) -> object:
    return value if isinstance(value, list | tuple) else (value,)


def _spell_boolean(value: object) -> object:
    return str(value).lower() if isinstance(value, bool) else value


def _spell_mapping(value: object) -> object:
    if not isinstance(value, Mapping):
        return value
    return [f"{name}{_spell_items(items)}" for name, items in value.items()]


def _spell_items(items: object) -> str:
    if items is None or items is True or items in ((), []):
        return ""
    return "=" + (",".join(map(str, items)) if isinstance(items, list | tuple) else str(items))


# One value may stand for a list of one: covariates = "age".
Several = Annotated[tuple[_Item, ...], BeforeValidator(_as_sequence)]
# {"maps": None, "clinic": ["gaf", "panss_*"]} may stand for "maps" and "clinic=gaf,panss_*".
NamedLists = Annotated[Several[str], BeforeValidator(_spell_mapping)]
# A value of a column. `positive = true` in a study file means the cell "true".
Cell = Annotated[str, BeforeValidator(_spell_boolean)]


def _built_in(value: Any) -> Any:
    """NumPy's and pandas's scalars and sequences as Python's own, and a result as its folder."""
    if hasattr(type(value), "tolist"):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {_built_in(key): _built_in(item) for key, item in value.items()}
    if isinstance(value, set | frozenset):
        value = sorted(value, key=str)
    if isinstance(value, list | tuple | range | Iterator | Set | ValuesView):
        return list(map(_built_in, value))
    return Path(value) if isinstance(value, os.PathLike) else value


class Settings(BaseModel):
    """A field's name is its flag, and its description is its help text."""

    model_config = ConfigDict(
        frozen=True, extra="forbid", coerce_numbers_to_str=True, allow_inf_nan=False, defer_build=True
    )

    @model_validator(mode="before")
    @classmethod
    def _take_arrays_and_results(cls, values: object) -> object:
        return _built_in(values) if isinstance(values, dict) else values

    @field_validator("*", mode="before")
    @classmethod
    def _refuse_true_for_one(cls, value: object, field: ValidationInfo) -> object:
        kind = repr(cls.model_fields[str(field.field_name)].annotation)
        if isinstance(value, bool) and ("int" in kind or "float" in kind):
            raise ValueError("it takes a number, not true or false")
        return value

    def part[Part: Settings](self, group: type[Part]) -> Part:
        """Just the settings of one group, for a step whose result depends on no others."""
        return group(**{name: getattr(self, name) for name in group.model_fields})
