"""What a real camera makes of the surface's rise."""

import numpy as np
import scipy.ndimage
from numpy.typing import NDArray

from eddyscope.core._recording import Recording
from eddyscope.core._rig import ZERO_CELSIUS, Camera, Rig
from eddyscope.core._settings import MM
from eddyscope.core._simulation import Simulation

_PATCH_SIZE = 3 * MM


def record(simulation: Simulation, *, seed: int = 0) -> list[Recording]:
    """One recording per frequency, in kelvin. They share the surface's emissivity."""
    rig = Rig(**simulation.scene.rig.model_dump())  # with every key stated, and none assumed
    random = np.random.default_rng(seed)
    gain = _emissivity_gain(rig.camera, random)
    ambient = np.float32(rig.specimen.ambient_c + ZERO_CELSIUS)
    recordings = []
    for response in simulation.responses:
        noise = random.standard_normal(response.rise.shape, dtype=np.float32)
        recordings.append(
            Recording(
                frames=ambient + gain * response.rise + noise * (rig.camera.noise_mk / 1e3),
                name=response.name,
                unit="kelvin",
                times=rig.frame_times,
                pixel_size=rig.camera.pixel_size,
                frequency=response.frequency,
                pulse=rig.excitation.pulse_s,
                rig=rig,
            )
        )
    return recordings


def _emissivity_gain(camera: Camera, random: np.random.Generator) -> NDArray[np.float32]:
    """Smooth patches about 1, whose furthest departure is `emissivity_variation`."""
    white = random.standard_normal((camera.rows, camera.columns))
    patches = scipy.ndimage.gaussian_filter(white, _PATCH_SIZE / camera.pixel_size)
    gain = 1 + camera.emissivity_variation * patches / np.abs(patches).max()
    return np.asarray(gain, dtype=np.float32)
