"""A poor phone photo of a sharp picture."""

import numpy as np
from numpy.random import Generator

from shelfcore.images import Image
from shelfcore.synthesis.effects.camera import add_noise, defocus, recompress, shake
from shelfcore.synthesis.effects.light import add_glare, uneven_light
from shelfcore.synthesis.effects.perspective import Points
from shelfcore.verification.scenes.config import StoreSceneConfig

_BEST_QUALITY = 92


def degrade(image: Image, display: Points, config: StoreSceneConfig, rng: Generator) -> Image:
    """In the order of the light's path. Glare falls within the points of `display`."""
    image = uneven_light(image, config.light, rng)
    if config.glare and rng.random() < 0.5:
        x, y = rng.uniform(display.min(axis=0), display.max(axis=0))
        radius = np.ptp(display, axis=0).max() * rng.uniform(0.08, 0.22)
        radii = radius, radius * rng.uniform(0.25, 0.8)
        add_glare(image, (x, y), radii, rng.uniform(0, 180), config.glare * rng.uniform(0.5, 1))
    image = defocus(image, config.blur * rng.uniform(0.3, 1))
    if config.blur and rng.random() < 1 / 3:
        image = shake(image, config.blur * rng.uniform(1.5, 4), rng.uniform(0, 180))
    if config.noise:
        add_noise(image, config.noise * rng.uniform(0.25, 1), rng)
    if config.jpeg_quality == 100:
        return image
    best = max(config.jpeg_quality, _BEST_QUALITY)
    return recompress(image, int(rng.integers(config.jpeg_quality, best + 1)))
