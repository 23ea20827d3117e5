"""Variations that shelf photos really have. Items stay upright, and near their usual size."""

from dataclasses import replace

import cv2
import numpy as np
from numpy.random import Generator

from shelfcore.boxes import rescale_boxes
from shelfcore.detection.card import scale_to_fit
from shelfcore.detection.data import Example
from shelfcore.detection.views import PADDING, scaled
from shelfcore.images import Image, Size, size_of
from shelfcore.synthesis.effects.camera import defocus

_ZOOM, _STRETCH = 1.6, 1.6
_LEAST_IN_VIEW = 0.3
# Anything smaller is a stray click.
_LEAST_SIDE = 2
_LUMA = np.array([0.299, 0.587, 0.114])


def fit(example: Example, size: Size) -> Example:
    """The middle of the example, at the scale at which photos are searched."""
    scale = scale_to_fit(size_of(example.image), size)
    return _crop(example, size, np.array([scale, scale]), np.array([0.5, 0.5]))


def augment(example: Example, size: Size, rng: Generator) -> Example:
    scale = scale_to_fit(size_of(example.image), size) * _ZOOM ** rng.uniform(-1, 1)
    stretch = _STRETCH ** (rng.uniform(-0.5, 0.5) * np.array([1, -1]))
    example = _crop(example, size, scale * stretch, rng.random(2))
    image, xyxy = _relight(example.image, rng), example.xyxy
    if rng.random() < 0.3:
        image = defocus(image, rng.uniform(0.4, 1.2))
    if rng.random() < 0.5:
        image, xyxy = image[:, ::-1], xyxy.copy()
        xyxy[:, [0, 2]] = size[0] - xyxy[:, [2, 0]]
    return replace(example, image=image, xyxy=xyxy)


def _crop(example: Example, size: Size, scales: np.ndarray, position: np.ndarray) -> Example:
    """`position` runs from 0 to 1 on each axis, over the room that the window has.

    A smaller image is repeated: padding would waste the pixels, and give the scale away.
    """
    before = size_of(example.image)
    image = scaled(example.image, before, *scales)
    after = np.array(size_of(image))
    whole, ignored = (
        rescale_boxes(boxes, before, size_of(image)) for boxes in (example.xyxy, example.ignored)
    )
    for x1, y1, x2, y2 in ignored.clip(0).astype(int):
        image[y1:y2, x1:x2] = PADDING  # or their items would be taught as background
    columns, rows = copies = -(-np.array(size) // after)
    left, top = corner = np.rint(position * (copies * after - size)).astype(int)
    image = np.tile(image, (rows, columns, 1))[top : top + size[1], left : left + size[0]]
    shifts = np.tile(np.array([*np.ndindex(columns, rows)]) * after - corner, 2)
    whole = (whole + shifts[:, None]).reshape(-1, 4).astype(np.float32)
    xyxy = whole.clip(0, np.array(size * 2, np.float32))
    sides, whole_sides = (boxes[:, 2:] - boxes[:, :2] for boxes in (xyxy, whole))
    kept = (sides >= _LEAST_SIDE).all(1) & (sides.prod(1) >= _LEAST_IN_VIEW * whole_sides.prod(1))
    return Example(image, xyxy[kept], np.tile(example.class_ids, len(shifts))[kept])


def _relight(image: Image, rng: Generator) -> Image:
    """Saturation, white balance, exposure, tone, and the bands of shade that shelves cast."""
    saturation = rng.uniform(0.6, 1.4)
    gains = rng.uniform(0.7, 1.25) * rng.uniform(0.9, 1.1, (3, 1))
    colours = gains * (saturation * np.eye(3) + (1 - saturation) * _LUMA)
    if rng.random() < 0.5:
        colours = rng.permutation(colours)
    tones = 255 * np.linspace(0, 1, 256) ** (1.6 ** rng.uniform(-0.6, 1))
    lit = cv2.LUT(cv2.transform(image, colours), np.rint(tones).astype(np.uint8))
    cells = rng.integers(4, 24), rng.integers(2, 10), 1
    shade = 255 * (1 - rng.uniform(0, 0.8) * rng.random(cells) ** 2)
    field = cv2.resize(shade.repeat(3, axis=2).astype(np.uint8), size_of(image))
    return np.asarray(cv2.multiply(lit, field, scale=1 / 255), np.uint8)
