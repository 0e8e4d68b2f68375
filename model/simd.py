"""Vector registers for numba kernels, as wide as the CPU that numba compiles for.

`Vector` is float32 lanes with arithmetic. `product` is a register-blocked matrix product, in
float32 or in int16. All of it is generic LLVM IR but for one x86 instruction, which has a generic
twin, so it runs on any CPU.
"""

# numba's extension API is untyped, and its intrinsics are called without their first parameter.
# pyright: reportAttributeAccessIssue=false, reportArgumentType=false, reportOptionalMemberAccess=false

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils, config
from numba.core.codegen import get_host_cpu_features
from numba.extending import intrinsic, models, overload, register_model

_FEATURES = (get_host_cpu_features() if config.CPU_FEATURES is None else config.CPU_FEATURES).split(
    ","
)
if "+avx512bw" in _FEATURES:
    LANES, _PANEL_VECTORS, _PMADDWD = 16, 4, "llvm.x86.avx512.pmaddw.d.512"
elif "+avx2" in _FEATURES:
    LANES, _PANEL_VECTORS, _PMADDWD = 8, 2, "llvm.x86.avx2.pmadd.wd"
else:
    LANES, _PANEL_VECTORS, _PMADDWD = 4, 2, None

# A block of the product is BLOCK rows by PANEL columns, and fills about half the registers.
BLOCK, PANEL = 4, LANES * _PANEL_VECTORS

_I16, _I32, _I64, _F32 = ir.IntType(16), ir.IntType(32), ir.IntType(64), ir.FloatType()
_FLOATS, _INTS = ir.VectorType(_F32, LANES), ir.VectorType(_I32, LANES)
_PAIRS = ir.VectorType(_I16, 2 * LANES)
_FUSE = ("contract",)


class _VectorType(types.Type):
    def __init__(self) -> None:
        super().__init__(name="Vector")


_VECTOR = _VectorType()
Vector = Any  # for annotations


@register_model(_VectorType)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, _FLOATS)


def _instruction(define: Callable[..., Any]) -> Callable[..., Any]:
    return intrinsic(define)


def _mask(indices: Any) -> Any:
    indices = list(indices)
    return ir.Constant(ir.VectorType(_I32, len(indices)), indices)


def _splat(builder: Any, scalar: Any) -> Any:
    empty = ir.Constant(ir.VectorType(scalar.type, LANES), ir.Undefined)
    return builder.shuffle_vector(
        builder.insert_element(empty, scalar, _I32(0)), empty, _mask([0] * LANES)
    )


def _call(builder: Any, name: str, returns: Any, *arguments: Any) -> Any:
    kind = ir.FunctionType(returns, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), arguments)


def _address(context: Any, builder: Any, kind: Any, array: Any, row: Any, column: Any) -> Any:
    """&array[row, column], for a C-contiguous matrix."""
    view = context.make_array(kind)(context, builder, array)
    width = builder.extract_value(view.shape, 1)
    return builder.gep(view.data, [builder.add(builder.mul(row, width), column)])


def _read(builder: Any, address: Any, kind: Any) -> Any:
    return builder.load(builder.bitcast(address, kind.as_pointer()), align=1)


def _write(builder: Any, address: Any, value: Any) -> None:
    builder.store(value, builder.bitcast(address, value.type.as_pointer()), align=1)


@_instruction
def load(_: Any, matrix: Any, row: Any, column: Any) -> Any:
    """LANES values of a float32 or int16 matrix."""

    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        address = _address(context, builder, matrix, *arguments)
        if matrix.dtype == types.int16:
            return builder.sitofp(_read(builder, address, ir.VectorType(_I16, LANES)), _FLOATS)
        return _read(builder, address, _FLOATS)

    return _VECTOR(matrix, types.int64, types.int64), generate


@_instruction
def store(_: Any, matrix: Any, row: Any, column: Any, vector: Any) -> Any:
    """Writes to a float32 matrix, or rounds to an int16 one. The values must fit."""

    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> None:
        value = arguments[3]
        if matrix.dtype == types.int16:
            # Adding 1.5 * 2**23 leaves the rounded integer in a float's low bits.
            shifted = builder.fadd(value, _splat(builder, _F32(1.5 * 2**23)), flags=_FUSE)
            value = builder.trunc(builder.bitcast(shifted, _INTS), ir.VectorType(_I16, LANES))
        _write(builder, _address(context, builder, matrix, *arguments[:3]), value)

    return types.void(matrix, types.int64, types.int64, _VECTOR), generate


@_instruction
def prefetch(_: Any, matrix: Any, row: Any, column: Any) -> Any:
    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> None:
        address = builder.bitcast(_address(context, builder, matrix, *arguments), cgutils.voidptr_t)
        _call(builder, "llvm.prefetch.p0", ir.VoidType(), address, _I32(0), _I32(2), _I32(1))

    return types.void(matrix, types.int64, types.int64), generate


@_instruction
def splat(_: Any, value: Any) -> Any:
    """The number in every lane. A vector stays as it is."""
    if value == _VECTOR:
        return _VECTOR(_VECTOR), lambda context, builder, _, arguments: arguments[0]
    return _VECTOR(types.float32), lambda context, builder, _, arguments: _splat(
        builder, *arguments
    )


@_instruction
def total(_: Any, vector: Any) -> Any:
    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        value, half = arguments[0], LANES // 2
        while half:
            low, high = (_mask(range(start, start + half)) for start in (0, half))
            value = builder.fadd(*(builder.shuffle_vector(value, value, m) for m in (low, high)))
            half //= 2
        return builder.extract_element(value, _I32(0))

    return types.float32(_VECTOR), generate


def _lanewise(emit: Callable[..., Any]) -> Callable[..., Any]:
    """An operation on two vectors, either of which may be a number."""

    def define(_: Any, left: Any, right: Any) -> Any:
        kinds = [kind if kind == _VECTOR else types.float32 for kind in (left, right)]

        def generate(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
            vectors = [
                each if each.type == _FLOATS else _splat(builder, each) for each in arguments
            ]
            return emit(builder, *vectors)

        return _VECTOR(*kinds), generate

    return intrinsic(define)


def _define_operator(symbol: Any, instruction: str) -> None:
    apply = _lanewise(lambda builder, a, b: getattr(builder, instruction)(a, b, flags=_FUSE))

    @overload(symbol)
    def _(left, right):  # noqa: ANN001, ANN202 (numba wants the signature of the lambda)
        return (lambda left, right: apply(left, right)) if _VECTOR in (left, right) else None


for _symbol, _name in (("add", "fadd"), ("sub", "fsub"), ("mul", "fmul"), ("truediv", "fdiv")):
    _define_operator(getattr(operator, _symbol), _name)

# Written as a select, a running maximum becomes a masked store, which AMD's CPUs do slowly.
maximum = _lanewise(
    lambda builder, *both: _call(builder, f"llvm.maxnum.v{LANES}f32", _FLOATS, *both)
)
minimum = _lanewise(
    lambda builder, *both: _call(builder, f"llvm.minnum.v{LANES}f32", _FLOATS, *both)
)
at_least = _lanewise(
    lambda builder, a, b: builder.uitofp(builder.fcmp_ordered(">=", a, b), _FLOATS)
)


def _multiply_pairs(builder: Any, left: Any, right: Any) -> Any:
    """Multiplies int16 lanes and adds neighbours. LLVM makes it one vpdpwssd where there is one."""
    left, right = builder.bitcast(left, _PAIRS), builder.bitcast(right, _PAIRS)
    if _PMADDWD:
        return _call(builder, _PMADDWD, _INTS, left, right)
    wide = ir.VectorType(_I32, 2 * LANES)
    both = builder.mul(builder.sext(left, wide), builder.sext(right, wide))
    even, odd = (_mask(range(first, 2 * LANES, 2)) for first in (0, 1))
    return builder.add(*(builder.shuffle_vector(both, both, lanes) for lanes in (even, odd)))


def _product(rows: int) -> Callable[..., Any]:
    """out[row : row + rows, one panel] = x[row : row + rows] @ weights[panel], from `pack`."""

    def define(_: Any, x: Any, row: Any, weights: Any, panel: Any, out: Any) -> Any:
        whole = x.dtype == types.int16
        lane, lanes, per_step = (_I32, _INTS, 2) if whole else (_F32, _FLOATS, 1)

        def generate(context: Any, builder: Any, _: Any, arguments: Any) -> None:
            x_value, first, weights_value, panel, out_value = arguments
            shape = context.make_array(weights)(context, builder, weights_value).shape
            steps = builder.udiv(builder.extract_value(shape, 1), _I64(PANEL))
            places = [(r, v) for r in range(rows) for v in range(_PANEL_VECTORS)]
            sums = {
                at: cgutils.alloca_once_value(builder, ir.Constant(lanes, None)) for at in places
            }
            with cgutils.for_range(builder, steps) as loop:
                start = builder.mul(loop.index, _I64(PANEL))
                address = _address(context, builder, weights, weights_value, panel, start)
                columns = [
                    _read(builder, builder.gep(address, [_I64(v * LANES)]), lanes)
                    for v in range(_PANEL_VECTORS)
                ]
                depth = builder.mul(loop.index, _I64(per_step))
                for r in range(rows):
                    at = _address(context, builder, x, x_value, builder.add(first, _I64(r)), depth)
                    factor = _splat(builder, _read(builder, at, lane))
                    for v, column in enumerate(columns):
                        so_far = builder.load(sums[r, v])
                        if whole:
                            value = builder.add(so_far, _multiply_pairs(builder, factor, column))
                        else:
                            term = builder.fmul(factor, column, flags=_FUSE)
                            value = builder.fadd(so_far, term, flags=_FUSE)
                        builder.store(value, sums[r, v])
            for r, v in places:
                column = builder.add(builder.mul(panel, _I64(PANEL)), _I64(v * LANES))
                at = _address(context, builder, out, out_value, builder.add(first, _I64(r)), column)
                value = builder.load(sums[r, v])
                _write(builder, at, builder.sitofp(value, _FLOATS) if whole else value)

        return types.void(x, types.int64, weights, types.int64, out), generate

    return intrinsic(define)


block_product, row_product = _product(BLOCK), _product(1)
