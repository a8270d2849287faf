"""The filter on participants: conditions such as age<40 or site=Munich,Basel."""

import operator
import re

from armsclf.cohort.cells import number_readings
from armsclf.cohort.people import People
from armsclf.errors import InputError

_ORDERINGS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_CONDITION = re.compile(r"\s*([^<>=]+?)\s*(<=|>=|!=|==|=|<|>)\s*([^<>=]*[^<>=\s])\s*")


def failing(people: People, condition: str) -> dict[str, str]:
    """Who does not meet the condition, and why. A missing value meets no condition."""
    if not (parts := _CONDITION.fullmatch(condition)):
        raise InputError(
            f"--where cannot read '{condition}'. Write a column, one of = != < <= > >=, and a value, as in "
            "'age<40' or 'site=Munich,Basel'. Give each condition on its own."
        )
    name, sign, value = parts.groups()
    column = people.column(people.resolve(name, "--where"))
    listed = [value] if value in column.cells else [one.strip().strip("'\"") for one in value.split(",")]
    if sign in _ORDERINGS:
        values, limit = people.numbers(name), _number(value, condition)
        meets = _ORDERINGS[sign](values, limit)
    else:
        if column.is_numeric and all(map(number_readings, listed)):
            values = people.numbers(name)
            is_listed = values.isin([_number(one, condition) for one in listed])
        else:
            values = people.categories(name)
            is_listed = values.isin([column.category(one, "--where") for one in listed])
        meets = values.notna() & (~is_listed if sign == "!=" else is_listed)
    return {
        one: f"{name} is missing, so {condition} is not met" if missing else f"does not meet {condition}"
        for one, missing in values[~meets].isna().items()
    }


def _number(text: str, condition: str) -> float:
    values = number_readings(text)
    if not values or ("," in text and len(values) > 1):
        raise InputError(f"--where '{condition}' needs a plain number, such as 1234.5, in place of '{text}'.")
    return values.get(".", values.get(",", 0.0))
