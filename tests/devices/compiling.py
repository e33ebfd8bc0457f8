"""Compiles each kernel to machine code for an H100, into Triton's cache."""

import triton
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource

from eddyscope.operators.kernels._nearest import nearest
from eddyscope.operators.kernels._slicing import pool, pool_backward, read, read_backward

SIZES = {"heads": 8, "slices": 64, "channels": 16, "BLOCK": 64, "SLICES": 64, "CHANNELS": 16}
SIZES |= {"DIMENSION": 3, "COUNT": 9, "SLOTS": 16, "QUERIES": 16, "POINTS": 128}
TYPES = {"count": "i32", "size": "i32", "asked": "i32", "found": "*i64"}
for name in ("selectors", "values", "mixed"):
    TYPES |= {name: "*bf16", f"of_{name}": "*bf16"}

for kernel in (pool, pool_backward, read, read_backward, nearest):
    names = kernel.arg_names
    types = {name: "constexpr" if name in SIZES else TYPES.get(name, "*fp32") for name in names}
    source = ASTSource(kernel, types, {name: SIZES[name] for name in names if name in SIZES})
    triton.compile(source, target=GPUTarget("cuda", 90, 32))
