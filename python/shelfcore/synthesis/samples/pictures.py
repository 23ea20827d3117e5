"""Abstract pictures that vary as photographs do: things of all sizes that hide each other."""

import string

import cv2
import numpy as np
from numpy.random import Generator

from shelfcore.boxes import Floats, as_floats
from shelfcore.images import Image, Size
from shelfcore.synthesis.samples.canvas import Canvas, Face, hsv, star

_LETTERS = [*string.ascii_lowercase, " ", " ", " "]


def draw_picture(size: Size, rng: Generator) -> Image:
    """Anything from a few soft shapes to a busy collage, half of the time with lettering."""
    width, height = size
    hue, contrast = rng.random(), rng.uniform(0.25, 1)
    image: Image = np.full((height, width, 3), hsv(hue, rng.random(), rng.random()), np.uint8)
    for _ in range(int(width * height / 10 ** rng.uniform(2.2, 3.6)) + 2):
        radius = min(4 / rng.uniform(0.002, 1) ** 0.7, max(size) / 2)
        outline = star(int(rng.integers(3, 12)), rng.uniform(0.5, 1), rng.uniform(0, 6))
        points = outline @ rng.normal(size=(2, 2)) * radius + rng.uniform(0, size)
        colour = hsv((hue + rng.normal(0, 0.15)) % 1, rng.random(), rng.random())
        cv2.fillPoly(image, [points.astype(np.int32)], colour, cv2.LINE_AA)
    rows, columns = np.mgrid[:height, :width]
    bend = rng.uniform(0, 8)
    places = as_floats(
        np.dstack([axis + bend * _clouds(size, 1.3, rng) for axis in (columns, rows)])
    )
    bent = cv2.remap(image, places, places[:0], cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)
    soft = as_floats(cv2.GaussianBlur(bent, (0, 0), 0.3 + rng.exponential(0.7)))
    shading = np.exp(rng.uniform(0.1, 0.5) * _clouds(size, rng.uniform(0.4, 1.2), rng))
    picture = (soft.mean() + contrast * (soft - soft.mean())) * shading[..., None]
    image = np.asarray(picture.clip(0, 255), np.uint8)
    for _ in range(rng.integers(1, 4) * rng.integers(2)):
        _write_line(Canvas(image), rng)
    return image


def _clouds(size: Size, smoothness: float, rng: Generator) -> Floats:
    """Noise of unit spread, whose broad octaves are the stronger."""
    octaves = (
        step**smoothness
        * cv2.resize(
            rng.normal(size=(size[1] // step + 2, size[0] // step + 2)),
            size,
            interpolation=cv2.INTER_CUBIC,
        )
        for step in (2, 4, 8, 16, 32, 64)
    )
    noise = as_floats(sum(octaves))
    return as_floats(noise / noise.std())


def _write_line(canvas: Canvas, rng: Generator) -> None:
    words = "".join(rng.choice(_LETTERS, rng.integers(4, 16))).strip() or "o"
    top, ink = rng.uniform(0, 0.7), hsv(rng.random(), rng.random() ** 2, rng.random() ** 0.3)
    line = canvas.band(top, top + rng.uniform(0.12, 0.3), rng.uniform(0, 0.25))
    face = Face(rng.uniform(0, 0.05), rng.choice([0, 0, 0.2]), rng.uniform(0.6, 1.3))
    line.text(words.upper() if rng.random() < 0.7 else words, ink, face)
