"""A photo, with all that several templates can share of the work on it."""

import math
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from shelfcore.images import ImageSource, read_image, size_of
from shelfcore.verification.extractors import Extractor, Features
from shelfcore.verification.keypoints import photo_features
from shelfcore.verification.pyramid import Pyramid, to_grey
from shelfcore.verification.quality import retake_reason

BURNT_OUT = 240
"""From this level on, a pixel may be lost to glare."""
_FIRST_LOOK_PIXELS = 1024 * 768


class Photo:
    """Pass one to several verifiers, and it is decoded and its keypoints are found only once."""

    def __init__(self, source: ImageSource) -> None:
        self.image = read_image(source)
        self.size = size_of(self.image)
        self.colour = Pyramid(self.image)
        self.grey = Pyramid(to_grey(self.image))
        self.first_look = min(1.0, math.sqrt(_FIRST_LOOK_PIXELS / math.prod(self.size)))
        """The scale at which keypoints are sought first."""
        self._features: dict[tuple[Extractor, float], Features] = {}

    @cached_property
    def retake(self) -> str | None:
        return retake_reason(self.grey)

    def contains(self, points: NDArray[np.float64]) -> NDArray[np.bool_]:
        return np.asarray(((points >= 0) & (points < self.size)).all(axis=-1))

    def features(self, extractor: Extractor, scale: float | None = None) -> Features:
        """Found at this scale, and given in the photo's own pixels."""
        key = extractor, scale or self.first_look
        if key not in self._features:
            self._features[key] = photo_features(extractor, self.colour, key[1])
        return self._features[key]
