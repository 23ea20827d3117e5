"""What a phone's lens, sensor and encoder lose."""

import math

import cv2
import numpy as np
from numpy.random import Generator

from shelfcore.images import Image, encode_jpeg

_NOISE_TILE = 256


def defocus(image: Image, sigma: float) -> Image:
    if sigma <= 0:
        return image
    side = 2 * math.ceil(2.5 * sigma) + 1
    return np.asarray(cv2.GaussianBlur(image, (side, side), sigma), np.uint8)


def shake(image: Image, length: float, degrees: float) -> Image:
    """Smear along a line of this many pixels, as much to either side, so that nothing moves."""
    reach = math.ceil(length / 2)
    kernel = np.zeros((2 * reach + 1,) * 2, np.float32)
    step = np.array([math.sin(math.radians(degrees)), math.cos(math.radians(degrees))])
    taps = np.rint(np.outer(np.linspace(-length / 2, length / 2, 16), step)).astype(int) + reach
    np.add.at(kernel, tuple(taps.T), 1 / len(taps))
    return np.asarray(cv2.filter2D(image, -1, kernel), np.uint8)


def add_noise(image: Image, sigma: float, rng: Generator) -> None:
    """Add grain of `sigma` grey levels in place, more in brightness than in colour."""
    # Windows on one small field cost far less than a number for each pixel, and do not repeat.
    field = rng.standard_normal((2 * _NOISE_TILE, 2 * _NOISE_TILE, 4), np.float32)
    grain = np.rint(sigma * (0.8 * field[..., :1] + 0.6 * field[..., 1:])).astype(np.int16)
    for top in range(0, image.shape[0], _NOISE_TILE):
        for left in range(0, image.shape[1], _NOISE_TILE):
            tile = image[top : top + _NOISE_TILE, left : left + _NOISE_TILE]
            y, x = rng.integers(_NOISE_TILE, size=2)
            cv2.add(
                tile, grain[y : y + tile.shape[0], x : x + tile.shape[1]], tile, None, cv2.CV_8U
            )


def recompress(image: Image, quality: int) -> Image:
    """The image as it comes back from a JPEG file."""
    data = np.frombuffer(encode_jpeg(image, quality), np.uint8)
    return np.asarray(cv2.imdecode(data, cv2.IMREAD_COLOR_RGB), np.uint8)
