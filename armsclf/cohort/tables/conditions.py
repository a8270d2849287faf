"""Conditions as users type them, such as age<40 or site=Munich,Basel, and who meets them."""

import operator
import re
from typing import NamedTuple

import pandas as pd

from armsclf.cohort.tables.numbers import number_readings
from armsclf.cohort.tables.people import People
from armsclf.errors import InputError

NOT_ELIGIBLE = "does not meet"
ORDERINGS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_CONDITION = re.compile(r"\s*([^<>=]+?)\s*(<=|>=|!=|==|=|<|>)\s*([^<>=]*[^<>=\s])\s*")
# A category may begin with a sign, as in cannabis=<weekly. Before a digit, that is a mistyped <= or >=.
_SIGNED_CATEGORY = re.compile(r"\s*([^<>=]+?)\s*(=)\s*([<>](?![\d\s.,+-]+$)[^=]*\S)\s*")


class Condition(NamedTuple):
    """`sign` is =, != or one of ORDERINGS. `flag` is the option that it came with."""

    column: str
    sign: str
    value: str
    flag: str

    @classmethod
    def parse(cls, typed: str, flag: str, example: str) -> "Condition":
        if not (parts := _CONDITION.fullmatch(typed) or _SIGNED_CATEGORY.fullmatch(typed)):
            raise InputError(
                f"{flag} cannot read '{typed}'. Write a column, a sign and a value, as in {example}. "
                "Give each condition on its own."
            )
        column, sign, value = parts.groups()
        return cls(column, "=" if sign == "==" else sign, value, flag)

    def number(self, text: str) -> float:
        """The value, or one of its listed values, as a number."""
        readings = number_readings(text)
        if not readings or ("," in text and len(readings) > 1):
            raise InputError(
                f"{self.flag} '{self.column}{self.sign}{self.value}' needs a plain number, such as 1234.5, "
                f"in place of '{text}'."
            )
        return readings["."] if "." in readings else readings[","]


def parse_where(typed: str) -> Condition:
    return Condition.parse(typed, "--where", "'age<40', 'sex!=F' or 'site=Munich,Basel'")


def failing(people: People, typed: str) -> dict[str, str]:
    """Who does not meet a condition of --where, and why. A missing value meets no condition."""
    condition = parse_where(typed)
    name, sign, value, _ = condition
    column = people.column(people.resolve(name, "--where"))
    listed = [value] if value in column.cells else [one.strip().strip("'\"") for one in value.split(",")]
    if sign in ORDERINGS:
        values, limit = people.numbers(name), condition.number(value)
        meets = ORDERINGS[sign](values, limit)
    else:
        if column.is_numeric and all(map(number_readings, listed)):
            values = pd.Series(column.numbers(), index=people.index)
            is_listed = values.isin([condition.number(one) for one in listed])
        else:
            values = people.categories(name, listed)
            is_listed = values.isin([column.category(one, "--where") for one in listed])
        meets = values.notna() & (~is_listed if sign == "!=" else is_listed)
    return {
        one: f"{name} is missing, so {typed} is not met" if missing else f"{NOT_ELIGIBLE} {typed}"
        for one, missing in values[~meets].isna().items()
    }
