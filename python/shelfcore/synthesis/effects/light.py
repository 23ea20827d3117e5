"""Shop lighting. Light varies slowly, so it is computed on a coarse grid and enlarged."""

from collections.abc import Sequence

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from shelfcore.images import Image, Size, size_of
from shelfcore.synthesis.effects.fixtures import Rail, clearances
from shelfcore.synthesis.effects.perspective import project, rotation

_GRID = 64
_UNIT_GAIN = 160


def shade_under_boards(image: Image, rails: Sequence[Rail]) -> None:
    """Darken, in place, the top of each space between boards."""
    for ceiling, floor in clearances(rails):
        reach = 0.4 * (floor - ceiling)
        for y in range(max(round(ceiling), 0), min(round(ceiling + reach), len(image))):
            cv2.convertScaleAbs(image[y], image[y], 0.65 + 0.35 * (y - ceiling) / reach)


def uneven_light(image: Image, strength: float, rng: Generator) -> Image:
    """Wrong exposure, bright and dim areas, dark corners and a colour cast. 1 is a poor photo."""
    xs = np.linspace(-1, 1, _GRID)
    patches = cv2.resize(rng.uniform(-0.2, 0.2, (3, 3)), (_GRID,) * 2, None, 0, 0, cv2.INTER_CUBIC)
    vignette = rng.uniform(0, 0.16) * (xs**2 + xs[:, None] ** 2)
    warmth, green = rng.uniform(-0.08, 0.14), rng.uniform(-0.03, 0.05)
    log_gain = (rng.uniform(-0.35, 0.15) + patches - vignette)[..., None] + (warmth, green, -warmth)
    gain = _enlarge(_UNIT_GAIN * np.exp(strength * log_gain), size_of(image))
    return np.asarray(cv2.multiply(image, gain, gain, 1 / _UNIT_GAIN), np.uint8)


def add_glare(
    image: Image,
    centre: tuple[float, float],
    radii: tuple[float, float],
    degrees: float,
    opacity: float,
) -> None:
    """Lay a lamp's soft reflection over the image, in place."""
    reach = 2.5 * max(radii)
    x1, y1 = (max(round(c - reach), 0) for c in centre)
    x2, y2 = (max(round(c + reach), 0) for c in centre)
    window = image[y1:y2, x1:x2]
    if window.size:
        steps = (np.arange(_GRID) + 0.5) / _GRID
        points = np.dstack(np.meshgrid(steps, steps)) * size_of(window) + (x1, y1)
        distances = np.square(project(rotation(-degrees), points - centre) / radii).sum(axis=2)
        veil = _enlarge(np.dstack([255 * opacity * np.exp(-distances)] * 3), size_of(window))
        cv2.add(window, cv2.multiply(~window, veil, scale=1 / 255), window)


def _enlarge(grid: NDArray[np.floating], size: Size) -> Image:
    return np.asarray(cv2.resize(np.rint(grid).clip(0, 255).astype(np.uint8), size), np.uint8)
