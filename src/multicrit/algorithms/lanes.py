"""Four float64 values that a kernel works on at once, one for each of four rating columns.

Numba vectorises long loops, but not the same few operations on a few columns at scattered addresses. These map to
LLVM's portable vector type, so they are right on any processor. Use them only inside kernels; `+ - * /` work too.
Against plain loops, they make `predict` of `rough` about twice as fast, and `fit` of `factors+regression` 1.35 times.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core.cgutils import get_or_insert_function
from numba.extending import models, overload, register_model

WIDTH = 4
_DOUBLES, _FLOATS = ir.VectorType(ir.DoubleType(), WIDTH), ir.VectorType(ir.FloatType(), WIDTH)
_ZEROS = ir.Constant(_DOUBLES, [0.0] * WIDTH)
_INT32 = ir.IntType(32)


class _LanesType(types.Type):
    pass


_LANES = _LanesType("lanes")
register_model(_LanesType)(lambda manager, lanes: models.PrimitiveModel(manager, lanes, _DOUBLES))


def _intrinsic(typer: Callable[..., Any]) -> Callable[..., Any]:
    """Numba's own annotations keep the typer's first argument, which callers do not pass."""
    return extending.intrinsic(typer)


def _address(context: Any, builder: Any, array_type: Any, array: Any, offset: Any) -> Any:
    return builder.gep(context.make_array(array_type)(context, builder, array).data, [offset])


def _all(builder: Any, value: Any) -> Any:
    first = builder.insert_element(ir.Constant(ir.VectorType(value.type, WIDTH), ir.Undefined), value, _INT32(0))
    return builder.shuffle_vector(first, first, ir.Constant(ir.VectorType(_INT32, WIDTH), [0] * WIDTH))


@_intrinsic
def load(_: Any, array: Any, offset: Any) -> Any:
    """The four values of a C-ordered float32 or float64 array from a flat offset on. All four must exist."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vector = _FLOATS if array.dtype == types.float32 else _DOUBLES
        address = builder.bitcast(_address(context, builder, array, *arguments), vector.as_pointer())
        values = builder.load(address, align=4)
        return values if vector is _DOUBLES else builder.fpext(values, _DOUBLES)

    return (_LANES(array, types.intp), build) if array.layout == "C" else None


@_intrinsic
def load_within(_: Any, row: Any, offset: Any) -> Any:
    """Up to four values of a contiguous float32 row from an offset on, with 0 in place of those past its end."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        left = builder.sub(context.make_array(row)(context, builder, arguments[0]).nitems, arguments[1])
        lane = ir.Constant(ir.VectorType(_INT32, WIDTH), list(range(WIDTH)))
        mask = builder.icmp_signed("<", lane, _all(builder, builder.trunc(left, _INT32)))
        address = builder.bitcast(_address(context, builder, row, *arguments), _FLOATS.as_pointer())
        operands = address, _INT32(4), mask, ir.Constant(_FLOATS, None)
        declared = ir.FunctionType(_FLOATS, [operand.type for operand in operands])
        function = get_or_insert_function(builder.module, declared, f"llvm.masked.load.v{WIDTH}f32.p0")
        return builder.fpext(builder.call(function, operands), _DOUBLES)

    return (_LANES(row, types.intp), build) if row.layout == "C" and row.dtype == types.float32 else None


@_intrinsic
def store(_: Any, array: Any, offset: Any, values: Any) -> Any:
    """Write four values to a C-ordered float64 array from a flat offset on."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        address = _address(context, builder, array, *arguments[:2])
        builder.store(arguments[2], builder.bitcast(address, _DOUBLES.as_pointer()), align=8)

    return (
        (types.void(array, types.intp, _LANES), build) if array.layout == "C" and array.dtype == types.float64 else None
    )


def _operation(result: Any, operands: tuple[Any, ...], emit: Callable[..., Any]) -> Any:
    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return emit(builder, *arguments)

    typers: dict[int, Callable[..., Any]] = {
        1: lambda _, a: (result(*operands), build),
        2: lambda _, a, b: (result(*operands), build),
        3: lambda _, a, b, c: (result(*operands), build),
    }
    return _intrinsic(typers[len(operands)])


def _kept_where(comparison: str) -> Any:
    return _operation(
        _LANES,
        (_LANES,) * 3,
        lambda builder, a, b, kept: builder.select(builder.fcmp_ordered(comparison, a, b), kept, _ZEROS),
    )


def _built_in(name: str, arity: int) -> Any:
    def emit(builder: Any, *operands: Any) -> Any:
        signature = ir.FunctionType(_DOUBLES, [_DOUBLES] * arity)
        function = get_or_insert_function(builder.module, signature, f"llvm.{name}.v{WIDTH}f64")
        return builder.call(function, operands, fastmath=("nnan", "nsz") if arity == 2 else ())

    return _operation(_LANES, (_LANES,) * arity, emit)


def _any_above(builder: Any, a: Any, b: Any) -> Any:
    bits = builder.bitcast(builder.fcmp_ordered(">", a, b), ir.IntType(WIDTH))
    return builder.icmp_unsigned("!=", bits, bits.type(0))


repeat = _operation(_LANES, (types.float64,), _all)
sqrt = _built_in("sqrt", 1)
to_single = _operation(_LANES, (_LANES,), lambda builder, a: builder.fpext(builder.fptrunc(a, _FLOATS), _DOUBLES))
higher, lower = _built_in("maxnum", 2), _built_in("minnum", 2)  # of numbers, never NaN
any_above = _operation(types.boolean, (_LANES,) * 2, _any_above)
# if_above(a, b, kept) is `kept` where a > b, and 0 elsewhere. A comparison with NaN is false.
if_above, if_equal = _kept_where(">"), _kept_where("==")


def _define(symbol: Any, instruction: str) -> None:
    apply = _operation(_LANES, (_LANES,) * 2, lambda builder, a, b: getattr(builder, instruction)(a, b))
    overload(symbol)(lambda a, b: (lambda a, b: apply(a, b)) if a == b == _LANES else None)


for _pair in {operator.add: "fadd", operator.sub: "fsub", operator.mul: "fmul", operator.truediv: "fdiv"}.items():
    _define(*_pair)
