"""The two filters of detection: one takes the background off, and one follows lines."""

import math
from functools import cache

import numpy as np
import scipy.fft
import scipy.ndimage

from eddyscope.inspection.preprocessing._course import Array, Images, Mask

LINE_ANGLES = np.linspace(0, np.pi, 12, endpoint=False)

_HALF_A_LINE = 0.45  # diffusion lengths


def smooth(image: Images, width: float, mode: str = "nearest") -> Images:
    return scipy.ndimage.gaussian_filter(image, width, mode=mode, truncate=3, axes=(-2, -1))


class Sharpening:
    """Takes a local plane off twice, which leaves nothing of a background up to the third degree.

    The planes are fitted to what is `seen` alone, so a slope leaves no line at the view's rim.
    """

    def __init__(self, seen: Mask, reach: float):
        self._seen = seen.astype(np.float32)
        self._fine, self._broad = max(0.08 * reach, 0.5), max(0.35 * reach, 1)
        mass, down, right, *second = self._moments(
            self._seen, (0, 0), (1, 0), (0, 1), (2, 0), (1, 1), (0, 2)
        )
        a, b, c = second[0] + 0.01 * mass + 1e-6, second[1], second[2] + 0.01 * mass + 1e-6
        cofactors = np.array([a * c - b * b, b * right - c * down, b * down - a * right])
        whole = np.sum(cofactors * (mass, down, right), axis=0)
        self._shares = cofactors / np.maximum(whole, 1e-9)

    def _moments(self, image: Images, *powers: tuple[int, int]) -> list[Images]:
        offsets = np.arange(-(half := math.ceil(3 * self._broad)), half + 1) / self._broad
        bell = np.exp(-(offsets**2) / 2) / np.exp(-(offsets**2) / 2).sum()

        def along(values: Images, axis: int, power: int) -> Images:
            return scipy.ndimage.correlate1d(values, bell * offsets**power, axis, mode="constant")

        return [along(along(image, 0, i), 1, j) for i, j in powers]

    def __call__(self, image: Images) -> Images:
        sums, weights = smooth(np.array([image * self._seen, self._seen]), self._fine, "constant")
        sharp = sums / np.maximum(weights, 1e-6) * self._seen
        for _ in range(2):
            plane = np.sum(self._shares * self._moments(sharp, (0, 0), (1, 0), (0, 1)), axis=0)
            sharp = (sharp - plane) * self._seen
        return sharp


def line_kernel(half: float, angle: float) -> Array:
    """The mean along a line whose normal has this angle, from down towards the right."""
    down, right = np.indices([2 * math.ceil(half + 1) + 1] * 2) - math.ceil(half + 1)
    across = down * math.cos(angle) + right * math.sin(angle)
    along = right * math.cos(angle) - down * math.sin(angle)
    kernel = (half + 0.5 - np.abs(along)).clip(0, 1) * (1 - np.abs(across)).clip(0)
    return np.asarray(kernel / kernel.sum())


def convolved(image: Images, kernels: list[Array]) -> Images:
    """With each of several kernels of one odd size. Beyond the image there is nothing."""
    half = len(kernels[0]) // 2
    shape = [scipy.fft.next_fast_len(side + 2 * half, real=True) for side in image.shape]
    spectra = scipy.fft.rfft2(image, shape) * scipy.fft.rfft2(np.array(kernels, "f4"), shape)
    inside = np.s_[:, half : half + image.shape[0], half : half + image.shape[1]]
    return np.asarray(scipy.fft.irfft2(spectra, shape)[inside])


def along_lines(image: Images, reach: float) -> Images:
    """Shape (angles, rows, columns): the mean along a short line through each pixel."""
    return convolved(image, [line_kernel(max(_HALF_A_LINE * reach, 1), a) for a in LINE_ANGLES])


@cache
def noise_gains(reach: float) -> tuple[float, float]:
    """What is left of a pixel's noise in the sharpened image, and along a line of that."""
    point = np.pad(np.ones((1, 1), np.float32), math.ceil(2 * reach) + 6)
    sharp = Sharpening(np.ones(point.shape, bool), reach)(point)
    return float(np.linalg.norm(sharp)), float(np.linalg.norm(along_lines(sharp, reach)[0]))
