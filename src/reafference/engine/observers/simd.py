"""SIMD (single instruction, multiple data): a Numba type that computes on WIDTH numbers at once.

LLVM will not vectorise a loop that calls `exp` or iterates to a root. With this type such code
is written for one number, and runs in the processor's vector registers.
"""

import operator
from collections.abc import Callable
from math import factorial, log, sqrt
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core.cgutils import get_or_insert_function
from numba.extending import (
    intrinsic,
    lower_builtin,
    models,
    register_jitable,
    register_model,
    type_callable,
)
from scipy.special import erfcx

WIDTH = 32
Vector = Any  # WIDTH numbers, or one that stands for them all

DOUBLES, INTEGERS = (ir.VectorType(each, WIDTH) for each in (ir.DoubleType(), ir.IntType(64)))
jitable = register_jitable(error_model="numpy", fastmath={"contract"})


class VectorType(types.Type):  # type: ignore[misc]
    """The type of WIDTH doubles."""


VECTOR = VectorType("vector")
register_model(VectorType)(lambda manager, kind: models.PrimitiveModel(manager, kind, DOUBLES))


def _spread(context: Any, builder: Any, signature: Any, arguments: Any) -> list[Any]:
    """The arguments, with any plain number repeated across the width."""

    def spread(value: Any, kind: Any) -> Any:
        number = context.cast(builder, value, kind, types.float64)
        first = builder.insert_element(DOUBLES(None), number, ir.IntType(32)(0))
        return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), WIDTH)(None))

    pairs = zip(arguments, signature.args, strict=True)
    return [value if kind == VECTOR else spread(value, kind) for value, kind in pairs]


def _define(function: Any, emit: Callable[..., Any], *others: Any) -> None:
    """Teach Numba `function` of a vector, or of a vector and one of `others` in either order."""
    signatures = {each for other in others for each in ((VECTOR, other), (other, VECTOR))}

    def result(*kinds: Any) -> Any:
        return VECTOR if VECTOR in kinds else None

    typer = (lambda a, b: result(a, b)) if others else (lambda a: result(a))
    type_callable(function)(lambda context: typer)
    for kinds in signatures or [(VECTOR,)]:
        lower_builtin(function, *kinds)(lambda *call: emit(call[1], *_spread(*call)))


def _call(builder: Any, name: str, value: Any) -> Any:
    kind = ir.FunctionType(DOUBLES, [DOUBLES])
    return builder.call(
        get_or_insert_function(builder.module, kind, f"llvm.{name}.v{WIDTH}f64"), [value]
    )


# A comparison gives 1 or 0, so "and" is a product. `min` and `max` give `b` if either is NaN.
FUSED = ("contract",)
BINARY: dict[Any, Callable[..., Any]] = {
    operator.add: lambda to, a, b: to.fadd(a, b, flags=FUSED),
    operator.sub: lambda to, a, b: to.fsub(a, b, flags=FUSED),
    operator.mul: lambda to, a, b: to.fmul(a, b, flags=FUSED),
    operator.truediv: lambda to, a, b: to.fdiv(a, b),
    operator.lt: lambda to, a, b: to.uitofp(to.fcmp_ordered("<", a, b), DOUBLES),
    operator.gt: lambda to, a, b: to.uitofp(to.fcmp_ordered(">", a, b), DOUBLES),
    min: lambda to, a, b: to.select(to.fcmp_ordered("<", a, b), a, b),
    max: lambda to, a, b: to.select(to.fcmp_ordered(">", a, b), a, b),
}
for function, emit in BINARY.items():
    _define(function, emit, VECTOR, types.Number)
_define(operator.neg, lambda to, a: to.fneg(a))
_define(abs, lambda to, a: _call(to, "fabs", a))
_define(sqrt, lambda to, a: _call(to, "sqrt", a))


@intrinsic
def where(typing: Any, condition: Any, yes: Any, no: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        condition, yes, no = _spread(context, builder, signature, arguments)
        return builder.select(builder.fcmp_ordered("!=", condition, DOUBLES(None)), yes, no)

    return VECTOR(condition, yes, no), generate


@intrinsic
def vector(typing: Any, values: Any) -> Any:
    """From one number, or from a contiguous array of WIDTH."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        if not isinstance(values, types.Array):
            return _spread(context, builder, signature, arguments)[0]
        data = context.make_array(values)(context, builder, arguments[0]).data
        return builder.load(builder.bitcast(data, DOUBLES.as_pointer()), align=8)

    return VECTOR(values), generate


@intrinsic
def total(typing: Any, values: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        kind = ir.FunctionType(ir.DoubleType(), [ir.DoubleType(), DOUBLES])
        add = get_or_insert_function(builder.module, kind, f"llvm.vector.reduce.fadd.v{WIDTH}f64")
        return builder.call(add, [ir.DoubleType()(0), *arguments], fastmath=("reassoc",))

    return types.float64(VECTOR), generate


@intrinsic
def item(typing: Any, values: Any, place: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.extract_element(*arguments)

    return types.float64(VECTOR, types.int64), generate


def _polynomial(builder: Any, coefficients: Any, x: Any) -> Any:
    """Even and odd powers apart, so that neither sum waits for the other."""
    add, multiply = BINARY[operator.add], BINARY[operator.mul]
    square, halves = multiply(builder, x, x), []
    for half in coefficients[::2], coefficients[1::2]:
        value = DOUBLES(float(half[-1]))
        for coefficient in half[-2::-1]:
            value = add(builder, multiply(builder, value, square), DOUBLES(float(coefficient)))
        halves.append(value)
    return add(builder, halves[0], multiply(builder, halves[1], x))


@intrinsic
def exp(typing: Any, x: Any) -> Any:
    """To 13 digits, as 2^n exp(rest). Its argument is held within 700 of zero."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        x = BINARY[min](builder, BINARY[max](builder, arguments[0], DOUBLES(-700)), DOUBLES(700))
        # Adding this rounds to a whole number, and leaves 2^n's exponent in the lowest bits.
        rounder = DOUBLES(1.5 * 2**52 + 1023)
        rounded = builder.fadd(builder.fmul(x, DOUBLES(1 / log(2))), rounder)
        whole = builder.fmul(builder.fsub(rounded, rounder), DOUBLES(log(2)), flags=FUSED)
        rest = builder.fsub(x, whole, flags=FUSED)
        power = builder.shl(builder.bitcast(rounded, INTEGERS), INTEGERS(52))
        series = _polynomial(builder, [1 / factorial(k) for k in range(12)], rest)
        return builder.fmul(series, builder.bitcast(power, DOUBLES))

    return VECTOR(VECTOR), generate


@intrinsic
def _mills(typing: Any, u: Any) -> Any:
    """A scaled Mills ratio: the normal tail over exp(-x^2 / 2), given u = (4 - x) / (4 + x)."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        fitted = np.polynomial.Chebyshev.interpolate(
            lambda u: erfcx(4 * (1 - u) / (1 + u) / sqrt(2)) / 2, 17
        )
        return _polynomial(builder, np.polynomial.chebyshev.cheb2poly(fitted.coef), arguments[0])

    return VECTOR(VECTOR), generate


@jitable
def normal_between(low: Vector, high: Vector) -> Vector:
    """The probability of a standard normal draw between finite limits, precise in either tail."""
    a, b = abs(low), abs(high)
    beyond_a = exp(-0.5 * a * a) * _mills((4 - a) / (4 + a))
    beyond_b = exp(-0.5 * b * b) * _mills((4 - b) / (4 + b))
    probability = where(low * high < 0, 1 - beyond_a - beyond_b, abs(beyond_a - beyond_b))
    return where(low < high, probability, 0)
