"""Explicit SIMD vectors for the Numba kernels.

A convolution is fast only if its running sums stay in vector registers, and Numba does not achieve
that from plain loops. This module adds a vector type and operations on it, as Numba intrinsics:
functions that emit LLVM instructions while a kernel is compiled. They can be called only from
compiled code.

- A *cell* is one grid cell of 16 samples (or 16 channels): a vector of 16 float32 *lanes*.
- A value is a square of 1x1, 2x2 or 3x3 cells, stored row by row. Arithmetic is elementwise, and
  broadcasts scalars and single cells.
- Arrays are C-contiguous float32 with a last axis of 16, which indices leave out.

In NumPy's terms:

    load(a, (c, i, j))         a[c, i, j, :]
    load_2x2(a, (c, i, j))     a[c, i : i + 2, j : j + 2, :]
    total(v), maximum(v)       v.sum(axis=(0, 1)), v.max(axis=(0, 1))
    sum_lanes(v)               v.sum()

Nothing is bounds-checked. The code is portable, because LLVM splits the vectors to fit the
processor's registers.
"""

import math
import operator
from collections.abc import Callable
from functools import reduce
from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.extending import models, overload, register_model

from tradewind.learning.kernels import LANES

# Type checkers would count the typing context among an intrinsic's arguments.
intrinsic: Any = extending.intrinsic

_VECTOR = ir.VectorType(ir.FloatType(), LANES)
_INDEX = ir.IntType(32)


class _Cells(types.Type):
    """The Numba type of a square of `count` cells."""

    def __init__(self, count: int) -> None:
        self.count = count
        super().__init__(f"Cells({count})")


@register_model(_Cells)
class _CellsModel(models.PrimitiveModel):
    """Represents cells as an LLVM array of vectors: a value, which needs no memory of its own."""

    def __init__(self, manager: Any, cells: _Cells) -> None:
        super().__init__(manager, cells, ir.ArrayType(_VECTOR, cells.count))


def _shuffle(builder: Any, first: Any, second: Any, lanes: list[int]) -> Any:
    """Emit a vector of the given lanes. Numbers from 16 upward select from `second`."""
    return builder.shuffle_vector(first, second, ir.VectorType(_INDEX, LANES)(lanes))


def _vectors(context: Any, builder: Any, kind: Any, value: Any) -> list[Any]:
    """Return the vectors of an operand. A scalar is broadcast to every lane of one vector."""
    if isinstance(kind, _Cells):
        return cgutils.unpack_tuple(builder, value, kind.count)
    scalar = context.cast(builder, value, kind, types.float32)
    vector = builder.insert_element(_VECTOR(None), scalar, _INDEX(0))
    return [_shuffle(builder, vector, vector, [0] * LANES)]


def _operation(emit: Callable[..., list[Any]], count: int | None = None) -> Any:
    """Make an intrinsic from `emit(builder, *operands)`, where each is a list of vectors.

    The result has `count` cells, or by default as many as the largest operand.
    """

    @intrinsic
    def operation(_: Any, *operands: Any) -> Any:
        kinds = types.StarArgTuple.from_types(operands)
        size = max(kind.count if isinstance(kind, _Cells) else 1 for kind in kinds)

        def generate(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
            values = zip(kinds, cgutils.unpack_tuple(builder, arguments[0]), strict=True)
            lists = [_vectors(context, builder, kind, value) for kind, value in values]
            return cgutils.pack_array(
                builder, emit(builder, *(v * (size // len(v)) for v in lists))
            )

        # An intrinsic returns its signature and the function that generates its code.
        return _Cells(count or size)(kinds), generate

    return operation


def _cellwise(emit: Callable[..., Any]) -> Any:
    """Make an intrinsic that applies `emit(builder, *vectors)` to each cell in turn."""
    return _operation(lambda b, *lists: [emit(b, *cell) for cell in zip(*lists, strict=True)])


def _fma(builder: Any, *operands: Any) -> Any:
    kind = ir.FunctionType(_VECTOR, [_VECTOR] * 3)
    # `fmuladd` is one fused instruction if the processor has it, and otherwise two.
    function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.fmuladd.v{LANES}f32")
    return builder.call(function, operands)


def _larger(builder: Any, first: Any, second: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", first, second), first, second)


def _at_first_maximum(builder: Any, cells: list[Any], values: list[Any]) -> list[Any]:
    top = reduce(lambda first, second: _larger(builder, first, second), cells)
    # `left` is cleared in a lane once it has been placed, so a tie goes to the first cell, as in
    # the gradient of torch's `max_pool2d`.
    left, placed = values[0], []
    for cell in cells:
        here = builder.fcmp_ordered("==", cell, top)
        placed.append(builder.select(here, left, _VECTOR(None)))
        left = builder.select(here, _VECTOR(None), left)
    return placed


cell = _cellwise(lambda b, value: value)
"""Broadcast a scalar to every lane of one cell."""
window = _operation(lambda b, value: value * 4, count=4)
"""Broadcast a scalar to every lane of 2x2 cells: a pooling window."""
fma = _cellwise(_fma)
"""Multiply and add: `a * b + c`."""
where_positive = _cellwise(
    lambda b, test, yes, no: b.select(b.fcmp_ordered(">", test, _VECTOR(None)), yes, no)
)
"""Select as `np.where(a > 0, b, c)` does."""
total = _operation(lambda b, cells: [reduce(b.fadd, cells)], count=1)
"""Sum the cells of a square, lane by lane."""
maximum = _operation(lambda b, cells: [reduce(lambda x, y: _larger(b, x, y), cells)], count=1)
"""Take the largest of the cells of a square, lane by lane: max pooling."""
at_first_maximum = _operation(_at_first_maximum)
"""Put the second argument in the first largest cell and zero elsewhere: max pooling's gradient."""


def _overload(symbol: Any, operation: Any) -> None:
    """Give a Python operator its meaning in compiled code when its left operand is cells."""

    @overload(symbol)
    def choose(first, second):  # type: ignore[no-untyped-def]  # noqa: ANN001, ANN202
        if isinstance(first, _Cells):
            return lambda first, second: operation(first, second)
        return None


_overload(operator.add, _cellwise(lambda b, x, y: b.fadd(x, y)))
_overload(operator.sub, _cellwise(lambda b, x, y: b.fsub(x, y)))
_overload(operator.mul, _cellwise(lambda b, x, y: b.fmul(x, y)))


@intrinsic
def sum_lanes(_: Any, value: Any) -> Any:
    """Return the sum of a cell's lanes, as a float32.

    Parameters
    ----------
    value
        A single cell. Reduce a larger square with `total` first.
    """

    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        vector = builder.extract_value(arguments[0], 0)
        # Adding lanes 8, 4, 2 and 1 apart leaves the total in every lane.
        for step in (8, 4, 2, 1):
            partners = [lane ^ step for lane in range(LANES)]
            vector = builder.fadd(vector, _shuffle(builder, vector, vector, partners))
        return builder.extract_element(vector, _INDEX(0))

    return (types.float32(value), generate) if value == _Cells(1) else None


def _pointers(context: Any, builder: Any, signature: Any, arguments: Any, side: int) -> list[Any]:
    """Emit pointers to a square of cells. Its corner is `array[index]`, the first two arguments."""
    array = context.make_array(signature.args[0])(context, builder, arguments[0])
    *shape, _ = cgutils.unpack_tuple(builder, array.shape)
    index = cgutils.unpack_tuple(builder, arguments[1])
    # The corner's row-major offset, counted in cells.
    corner = shape[0].type(0)
    for size, position, kind in zip(shape, index, signature.args[1], strict=True):
        position = context.cast(builder, position, kind, types.intp)
        corner = builder.add(builder.mul(corner, size), position)
    start = builder.gep(builder.bitcast(array.data, _VECTOR.as_pointer()), [corner])
    lines = [builder.gep(start, [builder.mul(shape[-1], corner.type(i))]) for i in range(side)]
    return [builder.gep(line, [corner.type(j)]) for line in lines for j in range(side)]


def _holds_cells(array: Any) -> bool:
    return array.layout == "C" and array.dtype == types.float32


def _loader(side: int) -> Any:
    @intrinsic
    def loader(_: Any, array: Any, index: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            pointers = _pointers(context, builder, signature, arguments, side)
            return cgutils.pack_array(builder, [builder.load(p, align=4) for p in pointers])

        # Returning None makes Numba reject any other kind of array at compilation.
        return (_Cells(side * side)(array, index), generate) if _holds_cells(array) else None

    return loader


load, load_2x2, load_3x3 = _loader(1), _loader(2), _loader(3)


@intrinsic
def store(_: Any, array: Any, index: Any, value: Any) -> Any:
    """Write a square of cells to an array.

    Parameters
    ----------
    array
        C-contiguous float32, with a last axis of 16.
    index
        The position of the square's top left cell, without the last axis.
    value
        The 1x1, 2x2 or 3x3 cells to write.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        pointers = _pointers(context, builder, signature, arguments, math.isqrt(value.count))
        for number, pointer in enumerate(pointers):
            builder.store(builder.extract_value(arguments[2], number), pointer, align=4)

    return (types.none(array, index, value), generate) if _holds_cells(array) else None


@intrinsic
def store_transposed(_: Any, array: Any, index: Any, flat: Any, starts: Any, offset: Any) -> Any:
    """Copy 16 consecutive values of each of 16 samples into 16 cells along a row.

    This turns sample-major maps into the kernels' layout with vector loads and stores only.

    Parameters
    ----------
    array
        The destination: C-contiguous float32, with a last axis of 16.
    index
        The position of the first cell to fill, without the last axis.
    flat
        The float32 values of all samples, in one dimension.
    starts
        For each lane, the position in `flat` where its sample begins.
    offset
        Lane `n` of the `k`th cell receives `flat[starts[n] + offset + k]`.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        values = context.make_array(flat)(context, builder, arguments[2]).data
        table = context.make_array(starts)(context, builder, arguments[3]).data
        vectors = []
        for lane in range(LANES):
            start = builder.add(builder.load(builder.gep(table, [_INDEX(lane)])), arguments[4])
            pointer = builder.bitcast(builder.gep(values, [start]), _VECTOR.as_pointer())
            vectors.append(builder.load(pointer, align=4))
        # Four perfect shuffles transpose a 16 x 16 matrix.
        zipped = [lane // 2 + LANES * (lane % 2) for lane in range(LANES)]
        for _ in range(4):
            vectors = [
                _shuffle(builder, vectors[n], vectors[n + 8], [lane + half for lane in zipped])
                for n in range(8)
                for half in (0, 8)
            ]
        (first,) = _pointers(context, builder, signature, arguments, 1)
        for number, vector in enumerate(vectors):
            builder.store(vector, builder.gep(first, [_INDEX(number)]), align=4)

    return types.none(array, index, flat, starts, types.intp), generate
