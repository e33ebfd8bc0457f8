"""An inspection model: its networks, the sound specimen they compare with, and its limits."""

from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from eddyscope.core._errors import InputError
from eddyscope.core._field import Field, Floats, Sample
from eddyscope.core._files import PathLike
from eddyscope.core._settings import MM, NonNegative, Positive, Settings
from eddyscope.core._simulation import Response
from eddyscope.core._study import Study
from eddyscope.inspection import _shape
from eddyscope.inspection._detect import phase_of
from eddyscope.inspection._features import WINDOWS, window_corners, window_means
from eddyscope.inspection._networks import Emulator, Sizer
from eddyscope.operators import HGSolver
from eddyscope.training._batch import Batch
from eddyscope.training._storage import read_model, write_model

SHIPPED = Path(__file__).parent / "shipped"

# Stored weights mean something only with the features, voxels, crop, scales and shape code that
# they were trained on. A change to any of those is a new recipe, beside which this one must stay.
RECIPE = 1

_LENGTH_UNIT = 10 * MM  # of the points that HGSolver and the sizers are given
_SOURCE_GAIN = 4.0  # brings a crack's heat source to order one
_CROP_MARGIN_MM = 2.0


class Calibration(Settings):
    """Measured on specimens that took no part in training."""

    interval_factors: dict[str, Positive]  # on each predicted error, by the shape's names
    misfit_limit: NonNegative
    background_limit: NonNegative


UNCALIBRATED = Calibration(
    interval_factors=dict.fromkeys(_shape.NAMES, 1.0), misfit_limit=1e9, background_limit=1e9
)


class _Stored(Settings):
    """What an inspection model adds to `model.json`."""

    recipe: int
    study: Study
    networks: dict[str, dict[str, Any]]
    calibration: Calibration
    scores: dict[str, Any]


class InspectionModel(nn.Module):
    """Open one with `load_inspection_model`. Of its attributes, `study` and `scores` are public."""

    sound_means: Tensor
    sound_phase: Tensor
    sound_source: Tensor

    def __init__(self, study: Study, networks: dict[str, dict[str, Any]]):
        super().__init__()
        self.study, self.networks = study, networks
        self.calibration = UNCALIBRATED
        self.scores: dict[str, Any] = {}
        self.identity: dict[str, Any] = {}
        self.source = HGSolver(**networks["source"])
        sizer = dict(networks["sizers"])
        self.sizers = nn.ModuleList(Sizer(**sizer) for _ in range(sizer.pop("count")))
        self.emulator = Emulator(**networks["emulator"])
        view = study.voxels.shape[1:]
        self.register_buffer("sound_means", torch.zeros(WINDOWS, *view))
        self.register_buffer("sound_phase", torch.zeros(view))
        self.register_buffer("sound_source", torch.zeros(study.voxels.shape))

    @property
    def code(self) -> _shape.ShapeCode:
        return _shape.ShapeCode(self.study.population)

    @property
    def window(self) -> float:
        """Seconds from the pulse's start that the model looks at."""
        return float(window_corners(self.study)[-1])

    def set_sound(self, sound: Response) -> None:
        times = self.study.frame_times - self.study.camera.before_s
        self.sound_means.copy_(torch.from_numpy(window_means(self.study, sound.rise, times)))
        self.sound_phase.copy_(torch.from_numpy(phase_of(sound.rise, times, self.window).angle))
        self.sound_source.copy_(torch.from_numpy(sound.source))

    @cached_property
    def voxel_points(self) -> NDArray[np.float32]:
        """Shape (layers, rows, columns, 3), from the middle of the view, as networks take them."""
        origin = np.array([*self.study.camera.centre_mm, 0]) * MM
        return ((self.study.voxels.centres - origin) / _LENGTH_UNIT).astype(np.float32)

    def _source_unit(self) -> NDArray[np.float64]:
        """Per layer: the source with which a voxel takes a set share of a sound pixel's power."""
        volumes = self.study.voxels.volumes
        return np.asarray(
            np.median((self.sound_source.numpy() * volumes).sum(axis=0)) / volumes / _SOURCE_GAIN
        )

    def to_excess(self, source: Floats) -> NDArray[np.float32]:
        """What HGSolver predicts: the source less the sound specimen's, scaled."""
        return np.asarray(
            (source - self.sound_source.numpy()) / self._source_unit(), dtype=np.float32
        )

    def from_excess(self, excess: Floats) -> NDArray[np.float32]:
        source = excess * self._source_unit() + self.sound_source.numpy()
        return np.asarray(source.clip(0), dtype=np.float32)

    def surface(self, images: Floats) -> Field:
        points = self.voxel_points[0].reshape(-1, 3) * np.array([1, 1, 0], np.float32)
        values = {"features": images.reshape(len(images), -1).T}
        return Field(points=points, values=values, grid_shape=images.shape[1:])

    @torch.no_grad()
    def reconstruct(self, images: Floats) -> NDArray[np.float32]:
        """The excess source in every voxel, from the features."""
        sample = Sample(
            observed=self.surface(images), target=Field(points=self.voxel_points.reshape(-1, 3))
        )
        return Batch.of([sample]).through(self.source).numpy().reshape(self.voxel_points.shape[:3])

    def crop(
        self, images: Floats, excess: Floats, middle: NDArray[np.float64]
    ) -> tuple[Sample, NDArray[np.float64]]:
        """What a sizer reads around the pixel `middle`, and the shape its answer adds to."""
        camera = self.study.camera
        half = int(
            np.ceil(
                (self.study.population.surface_length_mm[1] / 2 + _CROP_MARGIN_MM) / camera.pixel_mm
            )
        )
        row, column = np.clip(np.ceil(middle), 0, np.subtract(images.shape[1:], 1)).astype(int)
        place = np.moveaxis(self.voxel_points[0, ..., :2], -1, 0)
        stack = np.concatenate([images, np.arcsinh(excess), place, np.ones_like(place[:1])])
        window = np.pad(stack, [(0, 0), (half, half), (half, half)])[
            :, row : row + 2 * half, column : column + 2 * half
        ]
        rows, columns = np.indices(window.shape[1:]).reshape(2, -1) - half
        points = camera.position(rows + row, columns + column)
        centre = points.mean(axis=0)
        sample = Sample(
            observed=Field(
                points=(points / _LENGTH_UNIT).astype(np.float32),
                values={"images": window.reshape(len(window), -1).T},
                grid_shape=window.shape[1:],
            ),
            target=Field(points=centre[None] / _LENGTH_UNIT),
        )
        return sample, _shape.CENTRES + np.pad(centre / MM, (0, _shape.SIZE - 2))

    @torch.no_grad()
    def estimate(
        self, images: Floats, excess: Floats, middle: NDArray[np.float64]
    ) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """The crack's shape, and the half-width of each number's interval.

        An interval widens with the error that the sizers expect, and with their disagreement.
        """
        sample, origin = self.crop(images, excess, middle)
        batch = Batch.of([sample])
        means, log_errors = np.split(
            np.array([batch.through(s)[0, 0].numpy() for s in self.sizers]), 2, axis=1
        )
        doubt = np.exp(log_errors).mean(axis=0) + means.std(axis=0)
        return origin + means.mean(axis=0) * _shape.UNITS, doubt * _shape.UNITS * [
            self.calibration.interval_factors[name] for name in _shape.NAMES
        ]

    @staticmethod
    def as_point(shape: NDArray[np.float64]) -> Field:
        """What the emulator reads."""
        return Field(points=shape[None, :2], values={"shape": shape[None]})

    @torch.no_grad()
    def emulate(self, shape: NDArray[np.float64]) -> NDArray[np.float32]:
        """The features of a crack of this shape, over the whole view."""
        pixels = self.study.camera.pixel_centres / MM
        sample = Sample(observed=self.as_point(shape), target=Field(points=pixels.reshape(-1, 2)))
        return Batch.of([sample]).through(self.emulator)[0].numpy().T.reshape(-1, *pixels.shape[:2])

    def save(self, folder: Path, made_by: dict[str, Any]) -> None:
        stored = _Stored(
            recipe=RECIPE,
            study=self.study,
            networks=self.networks,
            calibration=self.calibration,
            scores=self.scores,
        )
        write_model(
            folder,
            self,
            kind="inspection",
            content=stored.model_dump(mode="json") | {"made_by": made_by},
        )


def untrained_model(study: Study) -> InspectionModel:
    centres = study.voxels.centres.reshape(-1, 3) - np.array([*study.camera.centre_mm, 0]) * MM
    networks: dict[str, dict[str, Any]] = {
        "source": {
            "dimension": 3,
            "in_channels": WINDOWS,
            "out_channels": 1,
            "width": 32,
            "heads": 2,
            "slices": 16,
            "encoder_layers": 1,
            "decoder_layers": 2,
            "mlp_ratio": 2,
            "coordinates": "gram_schmidt",
            "local_layers": 6,
            "grid_axes": 2,
            "neighbours": 4,
            "reach": 0.1,
            "fourier_scale": 0.25,
            "anchor_count": 64,
            "domain": (
                np.array([centres.min(axis=0), centres.max(axis=0)]) / _LENGTH_UNIT
            ).tolist(),
            "tile": 4096,
        },
        "sizers": {"count": 3, "channels": WINDOWS + study.voxels.shape[0] + 3, "width": 32},
        "emulator": {
            "channels": WINDOWS,
            "width": 96,
            "heading": _shape.ShapeCode(study.population).heading,
        },
    }
    return InspectionModel(study, networks)


def load_inspection_model(folder: PathLike | None = None) -> InspectionModel:
    """Open a folder that `build_model` wrote or, without one, the model for the default rig."""
    place = SHIPPED if folder is None else Path(folder)
    content, weights = read_model(place, kind="inspection")
    stored = _Stored.checked(
        {key: content.get(key) for key in _Stored.model_fields}, source=place / "model.json"
    )
    if stored.recipe != RECIPE:
        raise InputError(f"{place} was built by a newer eddyscope.\nUpgrade eddyscope.")
    model = InspectionModel(stored.study, stored.networks)
    model.load_state_dict(weights)
    model.calibration, model.scores = stored.calibration, stored.scores
    model.identity = {
        "name": "shipped" if folder is None else str(folder),
        "sha256": content["sha256"],
    }
    return model.eval()
