"""What a real camera makes of the surface's rise."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import scipy.ndimage
from numpy.typing import NDArray

from eddyscope.core._settings import MM
from eddyscope.core.bench._camera import Camera
from eddyscope.core.bench._rig import ZERO_CELSIUS, Rig
from eddyscope.core.scenes._recording import Recording
from eddyscope.core.scenes._simulation import Simulation
from eddyscope.simulation.imaging._noise import Images, noise_of

_PATCH_SIZE = 3 * MM


def record(simulation: Simulation, *, seed: int = 0) -> list[Recording]:
    """One recording per frequency, in kelvin. They share the emissivity and the dead pixels."""
    rig = Rig(**simulation.scene.rig.model_dump())  # with every key stated, and none assumed
    camera, random = rig.camera, np.random.default_rng(seed)
    gain = _emissivity_gain(camera, random)
    if camera.coil_shadow:
        gain[shadow_of(rig)] = 0
    noise, ambient = noise_of(camera), np.float32(rig.specimen.ambient_c + ZERO_CELSIUS)
    low, high = np.add(camera.range_c, ZERO_CELSIUS).tolist()
    faults = np.random.default_rng([seed, 1])
    dead = faults.choice(gain.size, round(camera.dead_pixel_fraction * gain.size), replace=False)
    stuck = faults.choice([low, high], len(dead))
    recordings = []
    for response in simulation.responses:
        seen = scipy.ndimage.gaussian_filter(gain * response.rise, camera.blur_px, axes=(1, 2))
        frames = ambient + seen + noise(seen.shape, random)
        if camera.bits is not None:
            step = (high - low) / (2**camera.bits - 1)
            frames = low + step * np.rint((np.clip(frames, low, high) - low) / step)
        frames[:, *np.unravel_index(dead, gain.shape)] = stuck
        recordings.append(
            Recording(
                frames=frames,
                name=response.name,
                unit="kelvin",
                times=rig.frame_times,
                pixel_size=camera.pixel_size,
                frequency=response.frequency,
                pulse=rig.excitation.pulse_s,
                rig=rig,
            )
        )
    return recordings


def emissivity_patches(
    shape: tuple[int, ...], pixel_size: float | Sequence[float], random: np.random.Generator
) -> NDArray[np.float64]:
    """A smooth image that reaches 1 or -1."""
    white = random.standard_normal(shape)
    patches = scipy.ndimage.gaussian_filter(white, _PATCH_SIZE / np.asarray(pixel_size))
    return patches / np.abs(patches).max()


def _emissivity_gain(camera: Camera, random: np.random.Generator) -> Images:
    """Smooth patches about the emissivity, which depart from it by `emissivity_variation`."""
    patches = emissivity_patches((camera.rows, camera.columns), camera.pixel_size, random)
    gain = 1 + camera.emissivity_variation * patches
    return np.asarray(camera.emissivity * gain, dtype=np.float32)


def shadow_of(rig: Rig) -> NDArray[np.bool_]:
    """The pixels that see the conductor, which its cooling water keeps at ambient."""
    import shapely

    lines = [shapely.LineString(ends) for path in rig.coil.paths for ends in pairwise(path[:, :2])]
    covered = shapely.union_all(shapely.buffer(lines, rig.coil.conductor_radius_mm * MM))
    return np.asarray(shapely.contains_xy(covered, *np.moveaxis(rig.camera.pixel_centres, -1, 0)))
