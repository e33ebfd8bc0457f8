"""An inspection model: its networks, its calibration, and what it was built for."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from eddyscope.core._errors import InputError
from eddyscope.core._files import PathLike
from eddyscope.core._model_folder import read_model_folder, write_model_folder
from eddyscope.core._settings import Positive, Settings
from eddyscope.core.bench._camera import Camera
from eddyscope.core.scenes._study import Study
from eddyscope.inspection.model._intervals import IntervalCalibration, tangle
from eddyscope.inspection.preprocessing._course import Array, Images
from eddyscope.inspection.preprocessing._facts import BenchFacts, Span, Steel, steel_of

if TYPE_CHECKING:
    from eddyscope.inspection.model._networks import Networks

SHIPPED = Path(__file__).parents[1] / "shipped"

# Weights mean something only with the windows, the profile and the answers that they were trained
# on. A change to any of those is a new recipe, and needs a migration from this one.
RECIPE = 5
_FOR_ONE_RIG = 2  # the recipe whose networks read one rig's pixels

_LEAST_STEEL_TOLERANCE = 0.03


class Scope(Settings):
    """What a model has learned. Lengths are in diffusion lengths."""

    diffusivity: tuple[Positive, Positive]  # in m²/s, of a steel that is not stated
    heat_capacity: Positive  # in J/(m³ K), for the unit of the source
    ferritic: bool
    skins: tuple[float, Positive]
    thickness: Positive
    depths: tuple[Positive, Positive]  # an interval that passes one of these is open there
    slant: Positive  # and so is one that passes this slant length,
    aspect: Positive  # or so many times the crack's surface length
    families: tuple[str, ...]

    @property
    def spread(self) -> float:
        """Half the range of the diffusion length's logarithm."""
        return math.log(self.diffusivity[1] / self.diffusivity[0]) / 4

    def diffusivity_under(self, accounts: Iterable[BenchFacts]) -> Span:
        """The range that holds what each of them allows."""
        spans = [facts.steel.diffusivity or self.diffusivity for facts in accounts]
        return min(span[0] for span in spans), max(span[1] for span in spans)

    @property
    def usual_diffusivity(self) -> float:
        return math.sqrt(self.diffusivity[0] * self.diffusivity[1])


class _Stored(Settings):
    """What an inspection model adds to `model.json`."""

    study: Study | None
    scope: Scope
    networks: dict[str, dict[str, Any]]
    calibration: IntervalCalibration
    field_calibration: IntervalCalibration | None
    scores: dict[str, Any]


class _StoredForOneRig(Settings):
    study: Study
    bench_camera: Camera
    scores: dict[str, Any]


@dataclass(frozen=True, kw_only=True, eq=False)
class InspectionModel:
    """Open one with `load_inspection_model`.

    `study` is the rig and the cracks that it was built for, or None if it is for any rig. `scores`
    are those that its build measured.
    """

    study: Study | None
    scores: dict[str, Any] = field(default_factory=dict)
    scope: Scope
    sizes: dict[str, dict[str, Any]]  # of the networks
    weights: bytes = field(repr=False)
    calibration: IntervalCalibration = field(default_factory=IntervalCalibration)
    field_calibration: IntervalCalibration | None = None  # of a field's cracks, if it learned those
    identity: dict[str, Any] = field(default_factory=dict)
    sized_by: "InspectionModel | None" = None  # where the networks are another model's

    @property
    def networks(self) -> "Networks":
        return _networks(self)

    def read(
        self, bands: Images, circumstances: Images, calibration: IntervalCalibration
    ) -> tuple[Array, Array, Array]:
        """The calibrated quantiles, the scalar outputs and the novelty score of each profile."""
        quantiles, singles, strangeness = self.networks.read(bands, circumstances)
        return calibration.stretched(quantiles, tangle(singles)), singles, strangeness

    @property
    def built_for(self) -> tuple[Study, Steel] | None:
        return None if self.study is None else (self.study, steel_in(self.study))

    @property
    def remedy(self) -> str:
        """For a bench that is outside its scope."""
        if self.sized_by is not None:
            name = self.identity["name"]
            return f"Run eddyscope build-model {name} --out NEW, and pass --model NEW."
        if self.study is not None:
            return "Leave out --model, or build one for this rig."
        return "Run eddyscope build-model with your rig file, and pass --model."

    def save(self, folder: Path, made_by: dict[str, Any]) -> None:
        parts = {key: getattr(self, key) for key in _Stored.model_fields if key != "networks"}
        stored = _Stored(networks=self.sizes, **parts).model_dump(mode="json")
        content = {"recipe": RECIPE} | stored | {"made_by": made_by}
        write_model_folder(folder, self.weights, kind="inspection", content=content)


@lru_cache(maxsize=2)
def _networks(model: InspectionModel) -> "Networks":
    """They are made when first needed, since PyTorch takes longer to import than an inspection."""
    from eddyscope.inspection.model._networks import Networks

    return Networks(model.sizes, model.weights)


def steel_in(study: Study) -> Steel:
    material = type(study.specimen.material)(**study.specimen.material.model_dump())
    return steel_of(material, max(study.tolerances.thermal_conductivity, _LEAST_STEEL_TOLERANCE))


def load_inspection_model(folder: PathLike | None = None) -> InspectionModel:
    """Open a folder that `build_model` wrote or, without one, the shipped model for any rig."""
    place = SHIPPED if folder is None else Path(folder)
    content, weights = read_model_folder(place, kind="inspection")
    identity = {"name": "shipped" if folder is None else str(folder), "sha256": content["sha256"]}

    def checked(kind: Any) -> Any:
        parts = {key: content.get(key) for key in kind.model_fields}
        return kind.checked(parts, source=place / "model.json")

    if content.get("recipe") == _FOR_ONE_RIG:
        return _migrated(checked(_StoredForOneRig), identity)
    if content.get("recipe") != RECIPE:
        raise InputError(
            f"{place} is of recipe {content.get('recipe')}, and this eddyscope reads recipes "
            f"{_FOR_ONE_RIG} and {RECIPE}.\nUpgrade eddyscope, or build the model again."
        )
    stored = dict(checked(_Stored))
    return InspectionModel(
        sizes=stored.pop("networks"), weights=weights, identity=identity, **stored
    )


def _migrated(stored: _StoredForOneRig, identity: dict[str, Any]) -> InspectionModel:
    """Its rig, steel and population are taken over, and the shipped networks do the sizing."""
    shipped = load_inspection_model()
    return replace(
        shipped,
        study=stored.study.model_copy(update={"camera": stored.bench_camera}),
        scores=stored.scores,
        identity=identity | {"sized_by": shipped.identity["sha256"]},
        sized_by=shipped,
    )
