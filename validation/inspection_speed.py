"""The time and memory of inspecting 300 frames of 480 x 640, beside one FFT of them along time.

    python -m validation.inspection_speed

The recording is a simulated crack, enlarged to pixels of 0.05 mm, with fresh noise. It is inspected
from its file to its report: once as the model's rig, and once as another, which keeps every pixel.
"""

import pkgutil
import resource
import tempfile
import time
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import scipy.ndimage

from eddyscope.core import Camera, Crack, Recording, Scene
from eddyscope.formats import read_recording, write_recording
from eddyscope.formats._content import LazyFrames
from eddyscope.jobs._isolation import call_isolated
from eddyscope.simulation import simulate

USUAL_FRAMES = 300
INSPECT = "eddyscope.inspection:inspect_files"
_ZOOM, _FPS = 10, 50
_MODULE = "validation.inspection_speed"


def large_recording(count: int) -> Recording:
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
    frames = read_recording(path).frames[:]
    start = time.perf_counter()
    np.fft.fft(frames, axis=0)
    return time.perf_counter() - start


class Cost(NamedTuple):
    seconds: float
    imports: float  # seconds before those
    gigabytes: float
    result: Any


def cost_here(function: str, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Cost:
    start = time.perf_counter()
    call = pkgutil.resolve_name(function)
    imported = time.perf_counter()
    result = call(*arguments, **keywords)
    gigabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9
    return Cost(time.perf_counter() - imported, imported - start, gigabytes, result)


def cost(function: str, *arguments: Any, **keywords: Any) -> Cost:
    """Of `module:function`, in a fresh process with one thread."""
    return call_isolated(f"{_MODULE}:cost_here", function, arguments, keywords, timeout=None)


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        write_recording(large_recording(USUAL_FRAMES), path := Path(folder) / "large.h5")
        fft = min(call_isolated(f"{_MODULE}:fft_seconds", path, timeout=None) for _ in range(2))
        print(f"One FFT: {fft:.2f} s")
        for name, khz in [("The model's rig", 25), ("Another rig", 300)]:
            own = cost(INSPECT, [path], path.parent / "out", frequency_khz=khz)
            print(
                f"{name}: {own.seconds:.1f} s, {own.seconds / fft:.1f} times the FFT, after "
                f"{own.imports:.1f} s of imports; {own.gigabytes:.2f} GB. {own.result[0].verdict}"
            )


if __name__ == "__main__":
    main()
