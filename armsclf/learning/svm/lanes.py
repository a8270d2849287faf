"""Vectors of 16 numbers as a numba type.

The solver's loops are two or three vectors long, too short for LLVM to vectorise on its own. LLVM splits
these vectors to suit any CPU, and since nothing is fused or reordered every CPU gives the same bits.
The functions here can be called only from compiled code.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

LANES = 16

# An intrinsic is called without its first argument, the typing context, which no annotation can express.
intrinsic: Callable[[Any], Any] = extending.intrinsic

_INT = ir.IntType(32)
_FLOATS = ir.VectorType(ir.FloatType(), LANES)
_INTS = ir.VectorType(_INT, LANES)


class Lanes(types.Type):
    def __init__(self, element: str) -> None:
        self.element = element
        super().__init__(name=f"Lanes({element})")


@register_model(Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: Lanes) -> None:
        layouts = {"float": _FLOATS, "int": _INTS, "bool": ir.VectorType(ir.IntType(1), LANES)}
        super().__init__(manager, lanes, layouts[lanes.element])  # type: ignore[no-untyped-call]


floats, ints, booleans = Lanes("float"), Lanes("int"), Lanes("bool")


def _define(function: Any, operand: Lanes, result: Lanes, build: Callable[[Any, Any, Any], Any]) -> None:
    type_callable(function)(lambda _: lambda a, b: result if a == b == operand else None)
    lower_builtin(function, operand, operand)(lambda _, builder, __, args: build(builder, *args))


_define(operator.add, floats, floats, lambda code, a, b: code.fadd(a, b))
_define(operator.sub, floats, floats, lambda code, a, b: code.fsub(a, b))
_define(operator.mul, floats, floats, lambda code, a, b: code.fmul(a, b))
_define(operator.truediv, floats, floats, lambda code, a, b: code.fdiv(a, b))
_define(operator.lt, floats, booleans, lambda code, a, b: code.fcmp_ordered("<", a, b))
_define(operator.lt, ints, booleans, lambda code, a, b: code.icmp_signed("<", a, b))
_define(operator.eq, ints, booleans, lambda code, a, b: code.icmp_signed("==", a, b))


def _address(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    kind = signature.args[0]
    matrix = context.make_array(kind)(context, builder, args[0])
    pointer = cgutils.get_item_pointer(context, builder, kind, matrix, args[1:3])
    return builder.bitcast(pointer, _FLOATS.as_pointer())


def _is_matrix(kind: Any) -> bool:
    return (kind.dtype, kind.ndim, kind.layout) == (types.float32, 2, "C")


def _repeat(builder: Any, value: Any) -> Any:
    empty = ir.Constant(ir.VectorType(value.type, LANES), ir.Undefined)
    return builder.shuffle_vector(builder.insert_element(empty, value, _INT(0)), empty, _INTS(None))


@intrinsic
def load(_: Any, matrix: Any, row: Any, column: Any) -> Any:
    """`matrix[row, column : column + 16]` of a C-ordered float32 matrix. Bounds are not checked."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_address(context, builder, signature, args), align=4)

    return (floats(matrix, types.intp, types.intp), build) if _is_matrix(matrix) else None


@intrinsic
def store(_: Any, matrix: Any, row: Any, column: Any, values: Any) -> Any:
    """The reverse of `load`."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(args[3], _address(context, builder, signature, args), align=4)

    return (types.void(matrix, types.intp, types.intp, floats), build) if _is_matrix(matrix) else None


@intrinsic
def spread(_: Any, value: Any) -> Any:
    """One number in every lane."""
    signature = floats(types.float32) if isinstance(value, types.Float) else ints(types.int32)
    return signature, lambda _, builder, __, args: _repeat(builder, args[0])


@intrinsic
def count_from(_: Any, start: Any) -> Any:
    """start, start + 1, ..., start + 15."""
    steps = _INTS(list(range(LANES)))
    return ints(types.int32), lambda _, builder, __, args: builder.add(_repeat(builder, args[0]), steps)


@intrinsic
def where(_: Any, condition: Any, yes: Any, no: Any) -> Any:
    return yes(booleans, yes, yes), lambda _, builder, __, args: builder.select(*args)


@intrinsic
def ranked(_: Any, values: Any, positions: Any, mask: Any) -> Any:
    """Integers in the order of `values`, whose bits under `mask` hold `positions`.

    One maximum over them finds both the largest value and where it is.
    """

    def build(_: Any, builder: Any, __: Any, args: Any) -> Any:
        bits = builder.bitcast(args[0], _INTS)
        # Negative floats run backwards when read as integers.
        flip = builder.lshr(builder.ashr(bits, _INTS([31] * LANES)), _INTS([1] * LANES))
        kept = builder.and_(builder.xor(bits, flip), _repeat(builder, builder.not_(args[2])))
        return builder.or_(kept, args[1])

    return ints(floats, ints, types.int32), build


def _reduction(name: str) -> Any:
    def build(_: Any, builder: Any, __: Any, args: Any) -> Any:
        kind = ir.FunctionType(_INT, [_INTS])
        symbol = f"llvm.vector.reduce.{name}.v{LANES}i32"
        return builder.call(cgutils.get_or_insert_function(builder.module, kind, symbol), args)

    return intrinsic(lambda _, values: (types.int32(ints), build))


largest = _reduction("smax")
smallest = _reduction("smin")
