"""Triton kernels that pool points into slices and read states back, and their gradients.

A program serves one head of one sample, and every so many blocks of its points. It forms a block's
slice weights in registers, so they are never stored. Sums over points leave it as its own partial
sums, so no atomic addition makes a result depend on timing.

Values are (batch, points, heads, channels), and matrices (batch, heads, slices, channels).
"""

# mypy: ignore-errors
# Triton reads annotations as its own types, and knows only `constexpr`.

import triton
import triton.language as tl


@triton.jit
def _dot(left, right):
    """In float32, three products on the matrix units give all but the last bit or two."""
    return tl.dot(left.to(right.dtype), right, input_precision="tf32x3")


@triton.jit
def _matrix_places(number, slices, channels, SLICES: tl.constexpr, CHANNELS: tl.constexpr):
    rows, columns = tl.arange(0, SLICES)[:, None], tl.arange(0, CHANNELS)[None, :]
    return (number * slices + rows) * channels + columns, (rows < slices) & (columns < channels)


@triton.jit
def _point_places(block, count, heads, channels, BLOCK: tl.constexpr, CHANNELS: tl.constexpr):
    """Of the block's points in the whole batch, and of this head's channels there."""
    sample, head = tl.program_id(0) // heads, tl.program_id(0) % heads
    within, columns = block * BLOCK + tl.arange(0, BLOCK), tl.arange(0, CHANNELS)[None, :]
    points, real = sample.to(tl.int64) * count + within, within < count
    places = (points[:, None] * heads + head) * channels + columns
    return points, real, places, real[:, None] & (columns < channels)


@triton.jit
def _head(keys, bias, heads, slices, channels, SLICES: tl.constexpr, CHANNELS: tl.constexpr):
    """No point chooses a slice that is only padding."""
    head, rows = tl.program_id(0) % heads, tl.arange(0, SLICES)
    places, inside = _matrix_places(head, slices, channels, SLICES, CHANNELS)
    shifts = tl.load(bias + head * slices + rows, rows < slices, other=-float("inf"))
    return tl.load(keys + places, inside, other=0.0), shifts


@triton.jit
def _weights(selectors, keys, shifts):
    scores = _dot(selectors, tl.trans(keys.to(selectors.dtype))) + shifts[None, :]
    powers = tl.exp(scores - tl.max(scores, axis=1)[:, None])
    return powers / tl.sum(powers, axis=1)[:, None]


@triton.jit
def _store_partial(
    matrices,
    columns,
    matrix,
    column,
    slices,
    channels,
    SLICES: tl.constexpr,
    CHANNELS: tl.constexpr,
):
    number = tl.program_id(1) * tl.num_programs(0) + tl.program_id(0)
    places, inside = _matrix_places(number, slices, channels, SLICES, CHANNELS)
    tl.store(matrices + places, matrix, inside)
    rows = tl.arange(0, SLICES)
    tl.store(columns + number * slices + rows, column, rows < slices)


@triton.jit(do_not_specialize=["count"])
def pool(
    keys, bias, selectors, values, measure,
    sums, masses,
    count, heads: tl.constexpr, slices: tl.constexpr, channels: tl.constexpr,
    BLOCK: tl.constexpr, SLICES: tl.constexpr, CHANNELS: tl.constexpr,
):  # fmt: skip
    head_keys, shifts = _head(keys, bias, heads, slices, channels, SLICES, CHANNELS)
    total, mass = tl.zeros((SLICES, CHANNELS), tl.float32), tl.zeros((SLICES,), tl.float32)
    for block in range(tl.program_id(1), tl.cdiv(count, BLOCK), tl.num_programs(1)):
        points, real, places, inside = _point_places(block, count, heads, channels, BLOCK, CHANNELS)
        weights = _weights(tl.load(selectors + places, inside, other=0.0), head_keys, shifts)
        weights *= tl.load(measure + points, real, other=0.0)[:, None]
        total += _dot(tl.trans(weights), tl.load(values + places, inside, other=0.0))
        mass += tl.sum(weights, axis=0)
    _store_partial(sums, masses, total, mass, slices, channels, SLICES, CHANNELS)


@triton.jit(do_not_specialize=["count"])
def pool_backward(
    keys, bias, selectors, values, measure, of_sums, of_masses,
    of_keys, of_bias, of_selectors, of_values, of_measure,
    count, heads: tl.constexpr, slices: tl.constexpr, channels: tl.constexpr,
    BLOCK: tl.constexpr, SLICES: tl.constexpr, CHANNELS: tl.constexpr,
):  # fmt: skip
    head_keys, shifts = _head(keys, bias, heads, slices, channels, SLICES, CHANNELS)
    kind = selectors.dtype.element_ty
    rows = tl.arange(0, SLICES)
    matrix, within = _matrix_places(tl.program_id(0), slices, channels, SLICES, CHANNELS)
    of_total = tl.load(of_sums + matrix, within, other=0.0).to(kind)
    of_mass = tl.load(of_masses + tl.program_id(0) * slices + rows, rows < slices, other=0.0)
    to_keys, to_bias = tl.zeros((SLICES, CHANNELS), tl.float32), tl.zeros((SLICES,), tl.float32)
    for block in range(tl.program_id(1), tl.cdiv(count, BLOCK), tl.num_programs(1)):
        points, real, places, inside = _point_places(block, count, heads, channels, BLOCK, CHANNELS)
        choosing = tl.load(selectors + places, inside, other=0.0)
        weights = _weights(choosing, head_keys, shifts)
        weighted = weights * tl.load(measure + points, real, other=0.0)[:, None]
        pooled = tl.load(values + places, inside, other=0.0)
        of_weighted = _dot(pooled, tl.trans(of_total)) + of_mass[None, :]
        mean = tl.sum(weights * of_weighted, axis=1)
        of_scores = weighted * (of_weighted - mean[:, None])
        tl.store(of_measure + points * heads + tl.program_id(0) % heads, mean, real)
        tl.store(of_values + places, _dot(weighted, of_total), inside)
        tl.store(of_selectors + places, _dot(of_scores, head_keys.to(kind)), inside)
        to_keys += _dot(tl.trans(of_scores), choosing)
        to_bias += tl.sum(of_scores, axis=0)
    _store_partial(of_keys, of_bias, to_keys, to_bias, slices, channels, SLICES, CHANNELS)


@triton.jit(do_not_specialize=["count"])
def read(
    keys, bias, selectors, states,
    mixed,
    count, heads: tl.constexpr, slices: tl.constexpr, channels: tl.constexpr,
    BLOCK: tl.constexpr, SLICES: tl.constexpr, CHANNELS: tl.constexpr,
):  # fmt: skip
    head_keys, shifts = _head(keys, bias, heads, slices, channels, SLICES, CHANNELS)
    matrix, within = _matrix_places(tl.program_id(0), slices, channels, SLICES, CHANNELS)
    head_states = tl.load(states + matrix, within, other=0.0).to(selectors.dtype.element_ty)
    for block in range(tl.program_id(1), tl.cdiv(count, BLOCK), tl.num_programs(1)):
        _, _, places, inside = _point_places(block, count, heads, channels, BLOCK, CHANNELS)
        weights = _weights(tl.load(selectors + places, inside, other=0.0), head_keys, shifts)
        tl.store(mixed + places, _dot(weights, head_states), inside)


@triton.jit(do_not_specialize=["count"])
def read_backward(
    keys, bias, selectors, states, of_mixed,
    of_keys, of_bias, of_selectors, of_states,
    count, heads: tl.constexpr, slices: tl.constexpr, channels: tl.constexpr,
    BLOCK: tl.constexpr, SLICES: tl.constexpr, CHANNELS: tl.constexpr,
):  # fmt: skip
    head_keys, shifts = _head(keys, bias, heads, slices, channels, SLICES, CHANNELS)
    kind = selectors.dtype.element_ty
    matrix, within = _matrix_places(tl.program_id(0), slices, channels, SLICES, CHANNELS)
    head_states = tl.load(states + matrix, within, other=0.0).to(kind)
    to_keys, to_bias = tl.zeros((SLICES, CHANNELS), tl.float32), tl.zeros((SLICES,), tl.float32)
    to_states = tl.zeros((SLICES, CHANNELS), tl.float32)
    for block in range(tl.program_id(1), tl.cdiv(count, BLOCK), tl.num_programs(1)):
        _, _, places, inside = _point_places(block, count, heads, channels, BLOCK, CHANNELS)
        choosing = tl.load(selectors + places, inside, other=0.0)
        weights = _weights(choosing, head_keys, shifts)
        gradient = tl.load(of_mixed + places, inside, other=0.0)
        of_weights = _dot(gradient, tl.trans(head_states))
        of_scores = weights * (of_weights - tl.sum(weights * of_weights, axis=1)[:, None])
        tl.store(of_selectors + places, _dot(of_scores, head_keys.to(kind)), inside)
        to_states += _dot(tl.trans(weights), gradient)
        to_keys += _dot(tl.trans(of_scores), choosing)
        to_bias += tl.sum(of_scores, axis=0)
    _store_partial(of_keys, of_bias, to_keys, to_bias, slices, channels, SLICES, CHANNELS)
    number = tl.program_id(1) * tl.num_programs(0) + tl.program_id(0)
    partial, within = _matrix_places(number, slices, channels, SLICES, CHANNELS)
    tl.store(of_states + partial, to_states, within)
