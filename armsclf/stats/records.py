"""The base of every result that is written as JSON and read back."""

import math
from functools import cache
from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray
from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    PlainSerializer,
    PlainValidator,
    SerializerFunctionWrapHandler,
    model_serializer,
    model_validator,
)

from armsclf.arrays import Floats
from armsclf.stats.estimates import Estimate


def _nan_for_null(value: Any) -> Any:
    return math.nan if value is None else value


# JSON has no NaN, and writes null.
Number = Annotated[float, BeforeValidator(_nan_for_null)]
Numbers = Annotated[
    Floats, PlainValidator(lambda values: np.array(values, dtype=float)), PlainSerializer(np.ndarray.tolist)
]


def _finite_array(array: object) -> object:
    if not isinstance(array, np.ndarray) or array.dtype.kind not in "biuf" or not np.isfinite(array).all():
        raise ValueError("it must be an array of finite numbers")
    return array


# Stays an array when its record is dumped, so that a model's file can hold it as one.
Array = Annotated[NDArray[Any], PlainValidator(_finite_array), PlainSerializer(lambda array: array)]


class Record(BaseModel):
    """In JSON, an `Estimate` called x becomes the number x and the interval x_ci."""

    model_config = ConfigDict(frozen=True, defer_build=True, protected_namespaces=())

    @model_validator(mode="before")
    @classmethod
    def _join_intervals(cls, fields: Any) -> Any:
        if not isinstance(fields, dict):
            return fields
        return fields | {
            name: Estimate(*map(_nan_for_null, [fields[name], *(fields.get(f"{name}_ci") or ())]))
            for name in _estimate_names(cls)
            if name in fields and not isinstance(fields[name], Estimate)
        }

    @model_serializer(mode="wrap")
    def _split_intervals(self, dump: SerializerFunctionWrapHandler) -> dict[str, Any]:
        fields: dict[str, Any] = {}
        for name, value in dump(self).items():
            if isinstance(estimate := getattr(self, name, None), Estimate):
                fields |= {name: estimate.value, f"{name}_ci": estimate.bounds}
            else:
                fields[name] = value
        return fields


@cache
def _estimate_names(record: type[Record]) -> list[str]:
    return [name for name, field in record.model_fields.items() if field.annotation is Estimate]
