"""A part's artwork at one resolution, cut into the cells that are compared with the photo."""

import math

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from shelfcore._core import CELL
from shelfcore.boxes import Floats, as_floats
from shelfcore.images import Image, size_of
from shelfcore.verification.pyramid import Pyramid

# The spread of the compressed gradient below which a cell shows only noise, and from which it
# counts in full.
_PLAIN, _TEXTURED = 0.7, 1.6


def gradients(grey: Image) -> Floats:
    """(H - 2, W - 2, 2). The length is a square root, so that no single edge dominates a cell."""
    across, down = (cv2.Sobel(grey, cv2.CV_32F, *axis, scale=1 / 8) for axis in ((1, 0), (0, 1)))
    softening = cv2.sqrt(cv2.magnitude(across, down) + 1)
    return as_floats(cv2.merge([across / softening, down / softening])[1:-1, 1:-1].copy())


class Reference:
    def __init__(self, grey: Pyramid, alpha: Pyramid, pixels: int, shortest_side: int) -> None:
        self.scale = max(math.sqrt(pixels / math.prod(grey.size)), shortest_side / min(grey.size))
        image, self.to_artwork = grey.scaled(self.scale)
        self.size = size_of(image)
        self.field = gradients(image)

        xs, ys = (_cell_starts(side) for side in size_of(self.field))
        cells = sliding_window_view(self.field, (CELL, CELL), axis=(0, 1))[ys][:, xs]
        cells = cells.reshape(-1, 2, CELL * CELL)
        cells = cells - cells.mean(axis=2, keepdims=True)
        tensors = cells @ cells.transpose(0, 2, 1) / CELL**2
        energy = tensors[:, 0, 0] + tensors[:, 1, 1]
        opacity = sliding_window_view(alpha.scaled(self.scale)[0], (CELL + 2, CELL + 2))[ys][:, xs]
        opaque = opacity.min(axis=(2, 3)).ravel() >= 192
        weights = np.clip((np.sqrt(energy) - _PLAIN) / (_TEXTURED - _PLAIN), 0, 1) * opaque

        kept = weights > 0
        self.corners = np.stack(np.meshgrid(xs, ys), axis=-1).reshape(-1, 2)[kept].astype(np.uint32)
        self.centres = self.corners + (1.0 + CELL / 2)
        """(N, 2), in this resolution's pixels."""
        self.weights = weights[kept].astype(np.float64)
        """(N,), from 0 to 1 by how much there is to see."""
        self.tensors = tensors[kept].astype(np.float64) / energy[kept, None, None]
        """(N, 2, 2), the directions in which a cell pins the fit: an edge pins only one."""


def _cell_starts(side: int) -> np.ndarray:
    return np.linspace(0, side - CELL, max(1, round(side / CELL))).round().astype(np.intp)
