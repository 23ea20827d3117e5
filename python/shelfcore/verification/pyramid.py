"""An image that can be looked at under any homography without aliasing."""

import math

import cv2
import numpy as np

from shelfcore.images import Image, Size, size_of
from shelfcore.synthesis.effects.perspective import Homography, project, scaling, warp


class Pyramid:
    def __init__(self, image: Image) -> None:
        self.size = size_of(image)
        self._levels = {0: image}

    def level(self, halvings: int) -> Image:
        if halvings not in self._levels:
            larger = self.level(halvings - 1)
            half = tuple(max(1, side // 2) for side in size_of(larger))
            # Dropping an odd last row keeps OpenCV on its fast path, and the scale exact.
            even = larger[: 2 * half[1], : 2 * half[0]]
            smaller = cv2.resize(even, half, interpolation=cv2.INTER_AREA)
            self._levels[halvings] = np.asarray(smaller, np.uint8)
        return self._levels[halvings]

    def view(self, to_image: Homography, size: Size) -> Image:
        """A picture of `size` whose point p shows this image at `to_image` p."""
        step = local_scale(to_image, (size[0] / 2, size[1] / 2))
        halvings = max(
            0, min(math.floor(math.log2(max(step, 1)) + 0.25), min(self.size).bit_length() - 1)
        )
        to_level = scaling(0.5**halvings, 0.5**halvings) @ to_image
        return warp(self.level(halvings), invert(to_level), size)

    def scaled(self, scale: float) -> tuple[Image, Homography]:
        """The whole image at about this scale, and the way back from it."""
        width, height = (max(1, round(side * scale)) for side in self.size)
        back = scaling(self.size[0] / width, self.size[1] / height)
        return (
            self.level(0) if (width, height) == self.size else self.view(back, (width, height))
        ), back


def to_grey(rgb: Image) -> Image:
    return np.asarray(cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY), np.uint8)


def invert(homography: Homography) -> Homography:
    return np.asarray(np.linalg.inv(homography), np.float64)


def jacobian(homography: Homography, point: tuple[float, float]) -> Homography:
    """The 2 x 2 linear map that the homography applies around a point."""
    depth = homography[2, 0] * point[0] + homography[2, 1] * point[1] + homography[2, 2]
    linear: Homography = (
        homography[:2, :2] - np.outer(project(homography, point), homography[2, :2])
    ) / depth
    return linear


def local_scale(homography: Homography, point: tuple[float, float]) -> float:
    (a, b, _), (c, d, _), (g, h, i) = rows = homography.tolist()
    (_, _, x), (_, _, y), _ = rows
    determinant = a * (d * i - y * h) - b * (c * i - y * g) + x * (c * h - d * g)
    return math.sqrt(abs(determinant / (g * point[0] + h * point[1] + i) ** 3))
