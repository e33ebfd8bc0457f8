"""The suites by name."""

from eddyscope.benchmarks._aletheia._suite import Aletheia
from eddyscope.benchmarks._problem import Suite
from eddyscope.benchmarks._suites._airfrans import AirfRANS
from eddyscope.benchmarks._suites._burgers import Burgers
from eddyscope.benchmarks._suites._car import ShapeNetCar
from eddyscope.benchmarks._suites._darcy import Darcy
from eddyscope.benchmarks._suites._elasticity import Elasticity
from eddyscope.benchmarks._suites._flows import Airfoil, Pipe
from eddyscope.benchmarks._suites._navier_stokes import NavierStokes
from eddyscope.benchmarks._suites._own import OwnData
from eddyscope.benchmarks._suites._plasticity import Plasticity

OWN = "own"  # the suite of a configuration file

SUITES: dict[str, Suite] = {
    "aletheia": Aletheia(),
    "elasticity": Elasticity(),
    "plasticity": Plasticity(),
    "airfoil": Airfoil(),
    "pipe": Pipe(),
    "navier-stokes": NavierStokes(),
    "darcy": Darcy(),
    "shapenet-car": ShapeNetCar(),
    "airfrans": AirfRANS(),
    "burgers": Burgers(),
    OWN: OwnData(),
}
