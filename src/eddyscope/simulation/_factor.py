"""NGSolve's sparse Cholesky factors, as a function of NumPy arrays."""

from typing import Any

import ngsolve
from numpy.typing import NDArray


class Factored:
    def __init__(self, form: ngsolve.BilinearForm):
        self._form = form.Assemble()  # kept, because NGSolve frees a matrix with its form
        self._inverse = form.mat.Inverse(form.space.FreeDofs(), inverse="sparsecholesky")
        self._given, self._result = form.mat.CreateColVector(), form.mat.CreateColVector()

    def __call__(self, load: NDArray[Any]) -> NDArray[Any]:
        self._given.FV().NumPy()[:] = load
        self._result.data = self._inverse * self._given
        return self._result.FV().NumPy().copy()
