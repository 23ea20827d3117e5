"""A part's pixels, prepared for comparing."""

import cv2
import numpy as np

from shelfcore.boxes import as_floats
from shelfcore.images import Image, size_of
from shelfcore.synthesis.effects.perspective import corners
from shelfcore.verification.align.reference import Reference, is_thin
from shelfcore.verification.pyramid import Pyramid, to_grey

# With fewer cells, other pictures agree by chance as well as a photo of this one does.
_LEAST_TEXTURED_CELLS = 15


class Artwork:
    def __init__(self, rgba: Image) -> None:
        self.size = size_of(rgba)
        self.outline = corners((0, 0, *self.size))
        self.centre = self.size[0] / 2, self.size[1] / 2
        self.opaque = rgba[..., 3] >= 128
        rgb = flattened(rgba)
        self.colour = Pyramid(rgb)
        self.grey = Pyramid(to_grey(rgb))
        self.alpha = Pyramid(np.ascontiguousarray(rgba[..., 3]))
        self.coarse = Reference(self.grey, self.alpha, pixels=3500, shortest_side=10)
        self.fine = Reference(self.grey, self.alpha, pixels=14000, shortest_side=18)
        self.is_thin = is_thin(self.size)
        textured = float(self.fine.weights.sum())
        self.is_plain = textured < _LEAST_TEXTURED_CELLS or not len(self.coarse.weights)


def flattened(rgba: Image) -> Image:
    """On the mean of its own colours, so that the outline makes few keypoints."""
    if rgba[..., 3].min() == 255:
        return np.asarray(cv2.cvtColor(rgba, cv2.COLOR_RGBA2RGB), np.uint8)
    alpha = rgba[..., 3:] / np.float32(255)
    mean = cv2.mean(rgba, np.asarray(rgba[..., 3] >= 128, np.uint8))[:3]
    return np.asarray(rgba[..., :3] * alpha + as_floats(mean) * (1 - alpha) + 0.5, np.uint8)
