"""The Triton kernels for one block's forward and backward pass.

`forward` equals `plain_block`. `backward` and `pass_down` together equal its gradient by autograd.
Activation, convolution, pooling and the sums for batch normalisation are fused, so `z`, the
convolution's output before pooling, exists only in registers.

Maps are (learner, group, channel, lat, lon, lane), with 32 samples in the lanes. A *task* is one
learner and one group of samples, and a *plane* is one channel of one task. The maps are not padded:
masked loads supply the zeros beyond the edge.

A Triton *program* is one instance of a kernel, and here one warp. It handles one task, `TILE`
channels and `SPAN` pooling windows. A window is a tuple of four (SPAN, 32) tensors, one for each
cell in row order. `tl.static_range` unrolls the loops over such tuples at compilation. Every
program writes its own partial sums, so there are no atomic additions, and a result is the same from
run to run.

Arguments in capitals are fixed at compilation: the grid `H` x `W`, and `CI` input and `CO` output
channels. `scale`, `shift` and `d_z` are None in the first block.
"""

import triton
import triton.language as tl

from tradewind.enso.network.block import SLOPE

LANES = tl.constexpr(32)
SPAN = tl.constexpr(4)
_SLOPE = tl.constexpr(SLOPE)


@triton.jit
def _place(batch: tl.tensor, W: tl.constexpr, C: tl.constexpr, TILE: tl.constexpr) -> tl.tuple:
    """Return this program's learner, task, first channel, windows (i, j) and mask of samples."""
    learner, group = tl.program_id(2), tl.program_id(1)
    task = (learner * tl.num_programs(1) + group).to(tl.int64)
    # Axis 0 of the launch counts both the tiles of channels (fastest) and the spans of windows.
    number = tl.program_id(0) // (C // TILE) * SPAN + tl.arange(0, SPAN)[:, None]
    live = group * LANES + tl.arange(0, LANES)[None, :] < batch
    channel = tl.program_id(0) % (C // TILE) * TILE
    return learner, task, channel, number // ((W + 1) // 2), number % ((W + 1) // 2), live


@triton.jit
def _part(task: tl.tensor, C: tl.constexpr, TILE: tl.constexpr) -> tl.tensor:
    """Return the index of this program's partial sums, which all tiles of a span share."""
    return (task * tl.num_programs(0) + tl.program_id(0)) // (C // TILE)


@triton.jit
def _cell(
    maps: tl.tensor, plane: tl.tensor, y: tl.tensor, x: tl.tensor, H: tl.constexpr, W: tl.constexpr,
) -> tl.tuple:  # fmt: skip
    """Return pointers to the cells (y, x) of one plane, and whether they are on the grid."""
    offsets = (y * W + x) * LANES + tl.arange(0, LANES)[None, :]
    return maps + plane * (H * W * LANES) + offsets, (y >= 0) & (y < H) & (x >= 0) & (x < W)


@triton.jit
def _patch(
    maps: tl.tensor, plane: tl.tensor, scale: tl.tensor, shift: tl.tensor, at: tl.tensor,
    i: tl.tensor, j: tl.tensor, H: tl.constexpr, W: tl.constexpr,
) -> tl.tuple:  # fmt: skip
    """Load the 4x4 cells that a window's convolution reads, activated if there is a `scale`."""
    if scale is not None:
        gain, level = tl.load(scale + at), tl.load(shift + at)
    patch: tl.tuple = ()
    for n in tl.static_range(16):
        pointers, inside = _cell(maps, plane, 2 * i + (n // 4 - 1), 2 * j + (n % 4 - 1), H, W)
        value = tl.load(pointers, inside, 0.0)
        if scale is not None:
            # The padding must stay zero, so it is not shifted. The maximum is LeakyReLU.
            value = value * gain + tl.where(inside, level, 0.0)
            value = tl.maximum(value, value * _SLOPE)
        patch += (value,)
    return patch


@triton.jit
def _convolve(
    maps: tl.tensor, scale: tl.tensor, shift: tl.tensor, kernel: tl.tensor, learner: tl.tensor,
    task: tl.tensor, first: tl.tensor, i: tl.tensor, j: tl.tensor, H: tl.constexpr, W: tl.constexpr,
    CI: tl.constexpr, CO: tl.constexpr, TILE: tl.constexpr,
) -> tl.tuple:  # fmt: skip
    """Return the 3x3 convolution as a tuple: `z[4 * n + cell]` for output channel `first + n`."""
    z: tl.tuple = ()
    for _ in tl.static_range(4 * TILE):
        z += (tl.zeros((SPAN, LANES), tl.float32),)
    for channel in range(CI):
        patch = _patch(maps, task * CI + channel, scale, shift, learner * CI + channel, i, j, H, W)
        weights = kernel + (learner * 9 * CI + channel) * CO + first
        sums: tl.tuple = ()
        for n in tl.static_range(4 * TILE):
            value = z[n]
            for tap in tl.static_range(9):
                weight = tl.load(weights + (tap * CI * CO + n // 4))
                # The cell's row and column in the window, plus the tap's, index the 4x4 patch.
                value += patch[(n % 4 // 2 + tap // 3) * 4 + n % 2 + tap % 3] * weight
            sums += (value,)
        z = sums
    return z


@triton.jit(do_not_specialize=["batch", "stride"])
def gather(
    maps: tl.tensor, rows: tl.tensor, staged: tl.tensor, batch: tl.tensor, stride: tl.tensor,
    SIZE: tl.constexpr,
) -> None:  # fmt: skip
    """Copy each learner's samples into the lanes. A program copies 64 cells of 32 samples.

    Parameters
    ----------
    maps
        All samples, as (sample, lat, lon).
    rows
        The sample numbers of the batch, as (learner or 1, batch).
    staged
        The output, as (learner, group, 1, lat, lon, lane). Padding lanes receive sample 0.
    batch
        The number of samples in the batch.
    stride
        The distance between two learners in `rows`, or 0 if they share one row.
    SIZE
        The number of cells in a map.
    """
    sample = tl.program_id(1) * LANES + tl.arange(0, LANES)[None, :]
    cell = tl.program_id(0) * 64 + tl.arange(0, 64)[:, None]
    row = tl.load(rows + tl.program_id(2) * stride + sample, sample < batch, 0)
    values = tl.load(maps + row * SIZE + cell, cell < SIZE)
    task = (tl.program_id(2) * tl.num_programs(1) + tl.program_id(1)).to(tl.int64)
    tl.store(
        staged + (task * SIZE + cell) * LANES + tl.arange(0, LANES)[None, :], values, cell < SIZE
    )


@triton.jit(do_not_specialize=["batch"])
def forward(
    source: tl.tensor, scale: tl.tensor, shift: tl.tensor, kernel: tl.tensor, peaks: tl.tensor,
    sums: tl.tensor, batch: tl.tensor, H: tl.constexpr, W: tl.constexpr, CI: tl.constexpr,
    CO: tl.constexpr, TILE: tl.constexpr,
) -> None:  # fmt: skip
    """Activate, convolve and pool. See `Kernels.forward`.

    Parameters
    ----------
    source, scale, shift, kernel
        The staged `Operands`.
    peaks
        The output for the 2x2 maxima of `z`.
    sums
        The output for the partial sums of `z` and of its square, as (learner, part, 2, CO).
    batch
        The number of samples. Lanes beyond it contribute to no sum.
    H, W, CI, CO, TILE
        The sizes that are fixed at compilation.
    """
    learner, task, first, i, j, live = _place(batch, W, CO, TILE)
    z = _convolve(source, scale, shift, kernel, learner, task, first, i, j, H, W, CI, CO, TILE)
    sums += _part(task, CO, TILE) * 2 * CO + first
    for n in tl.static_range(TILE):
        pointers, pooled = _cell(peaks, task * CO + first + n, i, j, H // 2, W // 2)
        top = tl.maximum(tl.maximum(z[4 * n], z[4 * n + 1]), tl.maximum(z[4 * n + 2], z[4 * n + 3]))
        tl.store(pointers, top, pooled)
        total = tl.zeros((SPAN, LANES), tl.float32)
        square = total
        for m in tl.static_range(4):
            # On an odd grid the last row or column is not pooled, but counts in the moments.
            counts = (2 * i + m // 2 < H) & (2 * j + m % 2 < W) & live
            value = tl.where(counts, z[4 * n + m], 0.0)
            total += value
            square += value * value
        tl.store(sums + n, tl.sum(total))
        tl.store(sums + CO + n, tl.sum(square))


@triton.jit(do_not_specialize=["batch"])
def backward(
    source: tl.tensor, scale: tl.tensor, shift: tl.tensor, kernel: tl.tensor, d_peaks: tl.tensor,
    offset: tl.tensor, slope: tl.tensor, d_z: tl.tensor, d_kernel: tl.tensor, batch: tl.tensor,
    H: tl.constexpr, W: tl.constexpr, CI: tl.constexpr, CO: tl.constexpr, TILE: tl.constexpr,
) -> None:  # fmt: skip
    """Compute the gradients of `z` and of the kernel. See `Kernels.backward`.

    Parameters
    ----------
    source, scale, shift, kernel
        The staged `Operands`, from which `z` is recomputed.
    d_peaks
        The gradient of the peaks.
    offset, slope
        The gradient of `z` through its moments is `offset + slope * z`. Each is (learner, CO).
    d_z
        The output for the gradient of `z`, or None if it is not needed.
    d_kernel
        The output for the kernel's gradient, as partial sums (learner, part, 3, 3, CI, CO).
    batch
        The number of samples. Lanes beyond it get a gradient of zero.
    H, W, CI, CO, TILE
        The sizes that are fixed at compilation.
    """
    learner, task, first, i, j, live = _place(batch, W, CO, TILE)
    z = _convolve(source, scale, shift, kernel, learner, task, first, i, j, H, W, CI, CO, TILE)
    d: tl.tuple = ()
    for n in tl.static_range(TILE):
        pointers, pooled = _cell(d_peaks, task * CO + first + n, i, j, H // 2, W // 2)
        left = tl.load(pointers, pooled, 0.0)
        top = tl.maximum(tl.maximum(z[4 * n], z[4 * n + 1]), tl.maximum(z[4 * n + 2], z[4 * n + 3]))
        level = tl.load(offset + learner * CO + first + n)
        gain = tl.load(slope + learner * CO + first + n)
        for m in tl.static_range(4):
            here = z[4 * n + m] == top
            value = z[4 * n + m] * gain + level + tl.where(here, left, 0.0)
            # Once placed, the peak's gradient is cleared, so a tie goes to the first cell.
            left = tl.where(here, 0.0, left)
            y, x = 2 * i + m // 2, 2 * j + m % 2
            value = tl.where((y < H) & (x < W) & live, value, 0.0)
            if d_z is not None:
                pointers, inside = _cell(d_z, task * CO + first + n, y, x, H, W)
                tl.store(pointers, value, inside)
            d += (value,)
    # The kernel's gradient is the sum over cells of `d_z` times the input under each tap.
    d_kernel += _part(task, CO, TILE) * 9 * CI * CO + first
    for channel in range(CI):
        patch = _patch(
            source, task * CI + channel, scale, shift, learner * CI + channel, i, j, H, W
        )
        for tap in tl.static_range(9):
            for k in tl.static_range(TILE):
                product = d[4 * k] * patch[tap // 3 * 4 + tap % 3]
                for c in tl.static_range(1, 4):
                    product += d[4 * k + c] * patch[(c // 2 + tap // 3) * 4 + c % 2 + tap % 3]
                tl.store(d_kernel + (tap * CI + channel) * CO + k, tl.sum(product))


@triton.jit(do_not_specialize=["batch"])
def pass_down(
    source: tl.tensor, scale: tl.tensor, shift: tl.tensor, flipped: tl.tensor, d_z: tl.tensor,
    d_source: tl.tensor, sums: tl.tensor, batch: tl.tensor, H: tl.constexpr, W: tl.constexpr,
    CI: tl.constexpr, CO: tl.constexpr, TILE: tl.constexpr,
) -> None:  # fmt: skip
    """Backpropagate `d_z` through the convolution, the activation and the normalisation.

    Parameters
    ----------
    source, scale, shift
        The block's `Operands`.
    flipped
        The kernel rotated by 180 degrees, as (learner, 3, 3, CO, CI).
    d_z
        The gradient of `z`, from `backward`.
    d_source
        The output for the gradient of the source.
    sums
        The output for the gradients of scale and shift, as partial sums (learner, part, 2, CI).
    batch
        The number of samples. `d_z` is already zero in the lanes beyond it.
    H, W, CI, CO, TILE
        The sizes that are fixed at compilation.
    """
    learner, task, first, i, j, _ = _place(batch, W, CI, TILE)
    d = _convolve(d_z, None, None, flipped, learner, task, first, i, j, H, W, CO, CI, TILE)
    sums += _part(task, CI, TILE) * 2 * CI + first
    for n in tl.static_range(TILE):
        gain = tl.load(scale + learner * CI + first + n)
        level = tl.load(shift + learner * CI + first + n)
        d_scale = tl.zeros((SPAN, LANES), tl.float32)
        d_shift = d_scale
        for m in tl.static_range(4):
            plane, y, x = task * CI + first + n, 2 * i + m // 2, 2 * j + m % 2
            pointers, inside = _cell(source, plane, y, x, H, W)
            peak = tl.load(pointers, inside, 0.0)
            value = tl.where(inside, d[4 * n + m], 0.0)
            value = tl.where(peak * gain + level > 0, value, value * _SLOPE)
            d_scale += value * peak
            d_shift += value
            tl.store(_cell(d_source, plane, y, x, H, W)[0], value * gain, inside)
        tl.store(sums + n, tl.sum(d_scale))
        tl.store(sums + CI + n, tl.sum(d_shift))
