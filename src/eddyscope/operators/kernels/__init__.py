"""Triton kernels, which are imported only when one is launched."""
