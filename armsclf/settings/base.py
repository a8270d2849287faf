"""What all groups of settings share."""

from typing import Annotated, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationInfo, field_validator

_Part = TypeVar("_Part", bound="Settings")
_Item = TypeVar("_Item")


def _as_sequence(value: object) -> object:
    return value if isinstance(value, list | tuple) else (value,)


# One value may stand for a list of one: covariates = "age".
Several = Annotated[tuple[_Item, ...], BeforeValidator(_as_sequence)]


class Settings(BaseModel):
    """A field's name is its flag, and its description is its help text."""

    model_config = ConfigDict(
        frozen=True, extra="forbid", coerce_numbers_to_str=True, allow_inf_nan=False, defer_build=True
    )

    @field_validator("*", mode="before")
    @classmethod
    def _refuse_true_for_one(cls, value: object, field: ValidationInfo) -> object:
        kind = repr(cls.model_fields[str(field.field_name)].annotation)
        if isinstance(value, bool) and ("int" in kind or "float" in kind):
            raise ValueError("it takes a number, not true or false")
        return value

    def part(self, group: type[_Part]) -> _Part:
        """Just the settings of one group, for a step whose result depends on no others."""
        return group(**{name: getattr(self, name) for name in group.model_fields})
