"""The time and memory of inspecting 300 frames of 480 x 640, beside one FFT of them along time.

    python -m validation.inspection_speed [--frames 3000]

The recording is a simulated crack, enlarged to pixels of 0.05 mm, with fresh noise. It is inspected
from its file to its report: once as the model's rig, and once as another, which keeps every pixel.
"""

import argparse
import resource
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
import scipy.ndimage

from eddyscope.core import Camera, Crack, Recording, Scene
from eddyscope.formats import read_recording, write_recording
from eddyscope.formats._content import LazyFrames
from eddyscope.jobs._isolation import call_isolated
from eddyscope.simulation import simulate

_ZOOM, _USUAL_FRAMES, _FPS = 10, 300, 50
_MODULE = "validation.inspection_speed"


def _recording(count: int) -> Recording:
    camera = Camera(before_s=1, after_s=count / _FPS - 1.6)
    scene = Scene(cracks=(Crack(depth_mm=2, dip_deg=40),), camera=camera)
    rise, random = simulate(scene).responses[0].rise, np.random.default_rng(0)

    def enlarged(frame: Any) -> Any:
        large = scipy.ndimage.zoom(frame, _ZOOM, order=1, grid_mode=True, mode="nearest")
        return 293.15 + large + 0.03 * random.standard_normal(large.shape, np.float32)

    shape = count, camera.rows * _ZOOM, camera.columns * _ZOOM
    frames = LazyFrames(shape, rise.dtype, lambda run: np.array(list(map(enlarged, rise[run]))))
    pixel = camera.pixel_size / _ZOOM
    return Recording(frames=frames, unit="kelvin", times=scene.frame_times, pixel_size=pixel)


def fft_seconds(path: Path) -> float:
    frames = read_recording(path).frames[:_USUAL_FRAMES]
    start = time.perf_counter()
    np.fft.fft(frames, axis=0)
    return time.perf_counter() - start


def inspected(path: Path, frequency_khz: float) -> tuple[float, float, float, str]:
    start = time.perf_counter()
    from eddyscope.inspection import inspect_files

    imported = time.perf_counter()
    [outcome] = inspect_files([path], path.parent / "out", frequency_khz=frequency_khz)
    gigabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9
    return time.perf_counter() - imported, imported - start, gigabytes, outcome.verdict


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--frames", type=int, default=_USUAL_FRAMES)
    count = parser.parse_args().frames
    with tempfile.TemporaryDirectory() as folder:
        write_recording(_recording(count), path := Path(folder) / "large.h5")
        fft = min(call_isolated(f"{_MODULE}:fft_seconds", path, timeout=None) for _ in range(2))
        print(f"One FFT of {_USUAL_FRAMES} frames: {fft:.2f} s")
        for name, khz in [("The model's rig", 25), ("Another rig", 300)]:
            seconds, imports, gigabytes, verdict = call_isolated(
                f"{_MODULE}:inspected", path, khz, timeout=None
            )
            print(
                f"{name}: {seconds:.1f} s, {seconds / fft:.1f} times the FFT, after "
                f"{imports:.1f} s of imports; {gigabytes:.2f} GB. {verdict}"
            )


if __name__ == "__main__":
    main()
