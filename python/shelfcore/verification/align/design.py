"""One artwork, which several identical parts may share."""

import math
from collections.abc import Sequence

import cv2
import numpy as np

from shelfcore.images import Image, resize, size_of
from shelfcore.synthesis.effects.perspective import Homography, corners, scaling, translation
from shelfcore.verification.align.reference import Reference
from shelfcore.verification.pyramid import Pyramid
from shelfcore.verification.template import Part, Template

_LEAST_TEXTURED_CELLS = 15


class Design:
    """Its coordinates are those of its first part's crop."""

    def __init__(self, template: Template, parts: Sequence[Part]) -> None:
        self.parts = tuple(parts)
        rgba = template.crop(parts[0])
        self.size = size_of(rgba)
        self.outline = corners((0, 0, *self.size))
        self.centre = self.size[0] / 2, self.size[1] / 2
        self.opaque = rgba[..., 3] >= 128
        rgb = _flattened(rgba)
        self.colour = Pyramid(rgb)
        self.grey = Pyramid(np.asarray(cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY), np.uint8))
        self.alpha = Pyramid(np.ascontiguousarray(rgba[..., 3]))
        self.coarse = Reference(self.grey, self.alpha, pixels=3500, shortest_side=10)
        self.fine = Reference(self.grey, self.alpha, pixels=14000, shortest_side=18)
        self.is_plain = self.fine.weights.sum() < _LEAST_TEXTURED_CELLS or not len(
            self.coarse.weights
        )
        self.to_template = {part.name: self._placed(template.bounds(part)) for part in parts}

    def _placed(self, bounds: tuple[int, int, int, int]) -> Homography:
        x1, y1, x2, y2 = bounds
        return translation(x1, y1) @ scaling((x2 - x1) / self.size[0], (y2 - y1) / self.size[1])


def designs_of(template: Template) -> list[Design]:
    groups: list[list[Part]] = []
    for part in template.parts:
        twins = next((group for group in groups if _are_twins(template, group[0], part)), None)
        if twins is None:
            groups.append([part])
        else:
            twins.append(part)
    return [Design(template, group) for group in groups]


def _flattened(rgba: Image) -> Image:
    """On the mean of its own colours, so that the outline makes few keypoints."""
    alpha = rgba[..., 3:] / np.float32(255)
    mean = cv2.mean(rgba, np.asarray(rgba[..., 3] >= 128, np.uint8))[:3]
    return np.asarray(rgba[..., :3] * alpha + np.float32(mean) * (1 - alpha) + 0.5, np.uint8)


def _are_twins(template: Template, first: Part, second: Part) -> bool:
    """The same picture, allowing for another size, compression, and boxes drawn by hand."""
    crops = template.crop(first), template.crop(second)
    aspects = [math.log(crop.shape[1] / crop.shape[0]) for crop in crops]
    if abs(aspects[0] - aspects[1]) > 0.15:
        return False
    height = max(12, round(48 * math.exp(-aspects[0] / 2)))
    size = max(12, round(height * math.exp(aspects[0]))), height
    a, b = (resize(_flattened(crop), size) for crop in crops)
    errors = cv2.matchTemplate(a, b[1:-1, 1:-1], cv2.TM_SQDIFF) / b[1:-1, 1:-1].size
    return bool(np.sqrt(errors.min().clip(0)) <= 2 + 0.25 * a.std(axis=(0, 1)).mean())
