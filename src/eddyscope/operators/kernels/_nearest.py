"""A Triton kernel that compares every query with every point, and stores none of the distances."""

# mypy: ignore-errors
# Triton reads annotations as its own types, and knows only `constexpr`.

import triton
import triton.language as tl


@triton.jit(do_not_specialize=["size", "asked"])
def nearest(
    cloud, queries, found, size, asked,
    DIMENSION: tl.constexpr, COUNT: tl.constexpr, SLOTS: tl.constexpr,
    QUERIES: tl.constexpr, POINTS: tl.constexpr,
):  # fmt: skip
    """Each query keeps its nearest points so far, and a nearer one replaces the farthest."""
    blocks, rounds = tl.cdiv(asked, QUERIES), tl.cdiv(size, POINTS)
    sample = (tl.program_id(0) // blocks).to(tl.int64)
    rows = tl.program_id(0) % blocks * QUERIES + tl.arange(0, QUERIES)[:, None]
    real, rows = rows < asked, sample * asked + tl.minimum(rows, asked - 1)
    slots, columns = tl.arange(0, SLOTS)[None, :], tl.arange(0, POINTS)[None, :]
    far = float("inf")
    kept = tl.where(slots < COUNT, tl.full((QUERIES, SLOTS), far, tl.float32), -1.0)
    numbers = tl.zeros((QUERIES, SLOTS), tl.int32)
    worst = tl.max(kept, axis=1)
    for first in range(rounds):
        # Each round spans the cloud, since in a mesh's own order the points keep coming nearer.
        points = first + columns * rounds
        squared = tl.zeros((QUERIES, POINTS), tl.float32)
        for axis in tl.static_range(DIMENSION):
            places = cloud + (sample * size + points) * DIMENSION + axis
            apart = tl.load(places, points < size, far) - tl.load(queries + rows * DIMENSION + axis)
            squared += apart * apart
        least = tl.min(squared, axis=1)
        while tl.max((least < worst).to(tl.int32), axis=0) > 0:
            column = tl.min(tl.where(squared == least[:, None], columns, POINTS), axis=1)[:, None]
            slot = tl.min(tl.where(kept == worst[:, None], slots, SLOTS), axis=1)[:, None]
            replaced = (least < worst)[:, None] & (slots == slot)
            kept = tl.where(replaced, least[:, None], kept)
            numbers = tl.where(replaced, first + column * rounds, numbers)
            squared = tl.where(columns == column, far, squared)
            least, worst = tl.min(squared, axis=1), tl.max(kept, axis=1)
    for place in tl.static_range(COUNT):
        slot = tl.min(tl.where(kept == tl.max(kept, axis=1)[:, None], slots, SLOTS), axis=1)
        farthest = slots == slot[:, None]
        number = tl.sum(tl.where(farthest, numbers, 0), axis=1)[:, None]
        tl.store(found + rows * COUNT + COUNT - 1 - place, number, real)
        kept = tl.where(farthest, -1.0, kept)


@triton.jit
def greet(flag):
    tl.store(flag, 1)
