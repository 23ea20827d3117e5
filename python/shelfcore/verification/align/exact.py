"""Regions such as a price, where one wrong digit fails the whole part.

The artwork is blurred, shaded and nudged until it looks most like the photo. None of that can
turn one digit into another, so what is left at the worst spot tells.
"""

import math
from enum import Enum, auto

import cv2
import numpy as np

from shelfcore.boxes import Floats, as_floats
from shelfcore.images import read_image
from shelfcore.synthesis.effects.perspective import (
    Homography,
    corners,
    project,
    scaling,
    translation,
)
from shelfcore.verification.photo import Photo
from shelfcore.verification.pyramid import Pyramid, local_scale, to_grey
from shelfcore.verification.template import Region, Template

# The region is compared with its shorter side at this many pixels; the rest are in those.
_SIDE = 40
_SLACK = 4
_DENOISING = 0.8
_BLURS = (0.5, 0.9, 1.3, 1.8, 2.4, 3.2, 4.2)
_SPOT = 2.5
_INNER = np.s_[_SLACK:-_SLACK, _SLACK:-_SLACK]

_LEAST_PHOTO_PIXELS = 10
_LEGIBLE_BLUR = 3.2
_MOST_RESIDUAL = 0.5


class Likeness(Enum):
    SAME = auto()
    DIFFERENT = auto()
    ILLEGIBLE = auto()


class ExactRegion:
    def __init__(self, template: Template, region: Region) -> None:
        self.name = region.name
        x1, y1, x2, y2 = template.bounds(region)
        step = min(x2 - x1, y2 - y1) / _SIDE
        self._size = round((x2 - x1) / step), round((y2 - y1) / step)
        self._to_template = translation(x1, y1) @ scaling(step, step)
        artwork = self._padded_view(Pyramid(to_grey(read_image(template.image))), self._to_template)
        self._blurred = [
            as_floats(cv2.GaussianBlur(artwork, (0, 0), math.hypot(blur, _DENOISING)))
            for blur in _BLURS
        ]

    def compare(self, template_to_photo: Homography, photo: Photo) -> Likeness:
        to_photo = template_to_photo @ self._to_template
        in_frame = photo.contains(project(to_photo, corners((0, 0, *self._size)))).all()
        if not in_frame or local_scale(to_photo, (0, 0)) * _SIDE < _LEAST_PHOTO_PIXELS:
            return Likeness.ILLEGIBLE
        padded = cv2.GaussianBlur(self._padded_view(photo.grey, to_photo), (0, 0), _DENOISING)
        *_, (x, y) = cv2.minMaxLoc(
            cv2.matchTemplate(padded, self._blurred[1][_INNER], cv2.TM_CCOEFF_NORMED)
        )
        seen = as_floats(padded[y : y + self._size[1], x : x + self._size[0]])
        _, worst, blur = min(
            (*_residual(artwork, seen), blur)
            for artwork, blur in zip(self._blurred, _BLURS, strict=True)
        )
        if worst > _MOST_RESIDUAL:
            return Likeness.DIFFERENT
        return Likeness.SAME if blur <= _LEGIBLE_BLUR else Likeness.ILLEGIBLE

    def _padded_view(self, image: Pyramid, to_image: Homography) -> Floats:
        size = self._size[0] + 2 * _SLACK, self._size[1] + 2 * _SLACK
        return as_floats(image.view(to_image @ translation(-_SLACK, -_SLACK), size))


def _residual(artwork: Floats, seen: Floats) -> tuple[float, float]:
    """What no light or small motion explains: overall, and at the worst spot over the contrast."""
    x, y = np.meshgrid(*(np.linspace(-1, 1, side) for side in seen.shape[::-1]))
    down, across = (np.gradient(artwork, axis=axis)[_INNER] for axis in (0, 1))
    value = artwork[_INNER] - artwork[_INNER].mean()
    terms = [term * ramp for term in (value, across, down, 1) for ramp in (np.ones_like(x), x, y)]
    basis = np.reshape(terms, (len(terms), -1))
    weights = np.linalg.solve(basis @ basis.T + 1e-3 * np.eye(len(terms)), basis @ seen.ravel())
    residual = seen - (weights @ basis).reshape(seen.shape)
    worst = math.sqrt(cv2.GaussianBlur(residual**2, (0, 0), _SPOT).max())
    return float(residual.std()), worst / max(weights[0] * float(value.std()), 4)
