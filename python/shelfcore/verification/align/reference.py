"""A part's artwork at one resolution, cut into the cells that are compared with the photo."""

import math

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from shelfcore._core import CELL, gradients
from shelfcore.boxes import Floats, as_floats
from shelfcore.images import Size, size_of
from shelfcore.verification.pyramid import Pyramid

OPAQUE = 192
_THIN = 8
_BAND_LENGTH = 13
# Spreads of a cell's gradients: below the first it is only noise, from the second it counts fully.
_PLAIN, _TEXTURED = 0.7, 1.6


def distinctive(field: Floats, size: Size) -> Floats:
    """For an artwork of this size that is thin, the field less the bands that run along it, which
    any rail or card has too."""
    if not is_thin(size):
        return field
    window = (_BAND_LENGTH, 1) if size[0] > size[1] else (1, _BAND_LENGTH)
    return as_floats(cv2.subtract(field, cv2.blur(field, window)))


def is_thin(size: Size) -> bool:
    return max(size) > _THIN * min(size)


def spreads(field: Floats, corners: NDArray[np.uint32]) -> Floats:
    """How much there is to see in each cell."""
    return as_floats(np.sqrt(_covariances(field, corners).trace(axis1=1, axis2=2)))


class Reference:
    """Has about this many pixels, unless that would make it thinner than `shortest_side`."""

    def __init__(self, grey: Pyramid, alpha: Pyramid, pixels: int, shortest_side: int) -> None:
        scale = scale_for(grey.size, pixels, shortest_side)
        image, self.to_artwork = grey.scaled(scale)
        self.size = size_of(image)
        self.field = gradients(image)
        self.distinctive = distinctive(self.field, self.size)

        starts = (
            np.linspace(0, side - CELL, round(side / CELL)).round() for side in size_of(self.field)
        )
        corners = np.stack(np.meshgrid(*starts), axis=-1).reshape(-1, 2).astype(np.uint32)
        windows = sliding_window_view(alpha.scaled(scale)[0], (CELL + 2, CELL + 2))
        corners = corners[windows[corners[:, 1], corners[:, 0]].min(axis=(1, 2)) >= OPAQUE]
        spread = spreads(self.field, corners).astype(np.float64)
        textured = spread > _PLAIN

        self.plain_corners = corners[~textured]
        self.corners = corners[textured]
        self.centres = self.corners + (1.0 + CELL / 2)
        """(N, 2), in this resolution's pixels."""
        self.weights = ((spread[textured] - _PLAIN) / (_TEXTURED - _PLAIN)).clip(max=1)
        self.directions = _covariances(self.field, self.corners) / spread[textured, None, None] ** 2
        """(N, 2, 2), in which each cell pins the fit: a straight edge pins only one."""


def scale_for(size: Size, pixels: int, shortest_side: int) -> float:
    return max(math.sqrt(pixels / math.prod(size)), shortest_side / min(size))


def _covariances(field: Floats, corners: NDArray[np.uint32]) -> Floats:
    windows = sliding_window_view(field, (CELL, CELL), axis=(0, 1))
    cells = windows[corners[:, 1], corners[:, 0]].reshape(-1, 2, CELL * CELL)
    cells = cells - cells.mean(axis=2, keepdims=True)
    return as_floats(cells @ cells.transpose(0, 2, 1) / CELL**2)
