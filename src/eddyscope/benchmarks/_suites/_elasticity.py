"""Elasticity: the stress in a plate with a hole, on a cloud of points."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from eddyscope.benchmarks._problem import Published
from eddyscope.benchmarks._request import Case
from eddyscope.benchmarks._suites._download import TRANSOLVER_LINKS, Download, array_in, check_agree
from eddyscope.benchmarks._suites._sets import SIZES, is_sparse, one_cycle
from eddyscope.benchmarks._suites._standard import Standard
from eddyscope.core._field import Field, Floats, Sample


class Elasticity(Standard):
    name = "Elasticity"
    download = Download(
        TRANSOLVER_LINKS, ["Random_UnitCell_XY_10.npy", "Random_UnitCell_sigma_10.npy"]
    )
    sparse_task = "reconstruction"

    def read(self, files: Sequence[Path]) -> Floats:
        points, stress = array_in(files[0], "points", 2, 2000), array_in(files[1], "points", 2000)
        check_agree(files, points.shape[::2], stress.shape)
        rows = np.concatenate([points, stress[:, None]], axis=1).transpose(2, 0, 1)
        return rows[np.r_[:1000, 1800:2000]]

    def sample(self, rows: Floats, case: Case, number: int) -> Sample:
        stress = Field(points=rows[number, :, :2], values={"stress": rows[number, :, 2]})
        return Sample(
            observed=stress if is_sparse(case) else Field(points=stress.points), target=stress
        )

    def paper(self, case: Case) -> Published:
        schedule = one_cycle(1, decay="cosine", warm_up=0)
        return Published(schedule, SIZES, standardised=("inputs", "outputs"), seeds=4)
