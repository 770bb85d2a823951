"""The few machine operations that numba has no spelling for."""

from collections.abc import Callable
from typing import Any, TypeAlias, cast

import numba
from llvmlite import ir
from numba.core import cgutils, types

Floats: TypeAlias = Any  # a pointer to float32, indexed like an array

FLOATS = types.CPointer(types.float32)


def intrinsic(definition: Callable[..., Any]) -> Callable[..., Any]:
    return cast(Callable[..., Any], numba.extending.intrinsic(prefer_literal=True)(definition))


def emit_fma(builder: Any, a: Any, b: Any, c: Any) -> Any:
    """Emit a * b + c with one rounding, for scalars or vectors."""
    if isinstance(a.type, ir.VectorType):
        suffix = f"v{a.type.count}{a.type.element.intrinsic_name}"
    else:
        suffix = a.type.intrinsic_name
    signature = ir.FunctionType(a.type, [a.type] * 3)
    function = cgutils.get_or_insert_function(builder.module, signature, f"llvm.fma.{suffix}")
    return builder.call(function, [a, b, c])


@intrinsic
def _fma(_context: Any, a: Any, _b: Any, _c: Any) -> Any:
    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return emit_fma(builder, *arguments)

    return a(a, a, a), generate


fma = cast(Callable[[float, float, float], float], _fma)
"""a * b + c with one rounding, in the precision of a."""


@intrinsic
def stack_floats(_context: Any, count: Any) -> Any:
    """Uninitialised scratch space, for the duration of the calling function."""

    def generate(_context: Any, builder: Any, _signature: Any, _arguments: Any) -> Any:
        return cgutils.alloca_once(builder, ir.FloatType(), size=count.literal_value)

    return FLOATS(count), generate


@intrinsic
def skip_floats(_context: Any, _floats: Any, _count: Any) -> Any:
    """The pointer `count` floats further on."""

    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return builder.gep(arguments[0], [arguments[1]])

    return FLOATS(FLOATS, types.intp), generate


@intrinsic
def call_driver(
    _context: Any, _code: Any, cockpit: Any, _start: Any, _stop: Any, _parameters: Any
) -> Any:
    """Call the callback at address `code`, with the floats at address `parameters`."""

    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> None:
        code, *passed = arguments
        passed[-1] = builder.inttoptr(passed[-1], ir.FloatType().as_pointer())
        signature = ir.FunctionType(ir.VoidType(), [argument.type for argument in passed])
        builder.call(builder.inttoptr(code, signature.as_pointer()), passed)

    return types.void(types.uintp, cockpit, types.uintp, types.uintp, types.uintp), generate
