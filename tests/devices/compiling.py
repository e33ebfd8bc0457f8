"""Compiles each kernel to machine code for an H100, into Triton's cache."""

import triton
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource

from eddyscope.operators.kernels._nearest import nearest
from eddyscope.operators.kernels._slicing import pool, pool_backward, read, read_backward
from eddyscope.operators.slicing._on_kernels import block_sizes

SEARCH = {"DIMENSION": 3, "COUNT": 9, "SLOTS": 16, "QUERIES": 16, "POINTS": 128}
SMALL_CARD = 99 * 1024  # bytes of shared memory


def build(kernel, dtype, slices=64, channels=16):
    sizes = SEARCH | {"heads": 8, "slices": slices, "channels": channels}
    sizes |= block_sizes(slices, channels)
    types = {"count": "i32", "size": "i32", "asked": "i32", "found": "*i64"}
    for name in ("selectors", "values", "mixed"):
        types |= {name: dtype, f"of_{name}": dtype}
    names = kernel.arg_names
    types = {name: "constexpr" if name in sizes else types.get(name, "*fp32") for name in names}
    source = ASTSource(kernel, types, {name: sizes[name] for name in names if name in sizes})
    options = {"num_stages": sizes["num_stages"]}
    built = triton.compile(source, target=GPUTarget("cuda", 90, 32), options=options)
    assert built.metadata.shared <= SMALL_CARD


for kernel in (pool, pool_backward, read, read_backward, nearest):
    build(kernel, "*bf16")
build(pool_backward, "*fp32", 64, 32)
build(pool_backward, "*fp32", 128, 16)
