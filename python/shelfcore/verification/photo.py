"""A photo, with all that several templates can share of the work on it."""

import math
from functools import cached_property

import cv2
import numpy as np

from shelfcore.images import ImageSource, read_image, size_of
from shelfcore.verification.extractors import Extractor, Features
from shelfcore.verification.keypoints import photo_features
from shelfcore.verification.pyramid import Pyramid
from shelfcore.verification.quality import retake_reason

_FIRST_LOOK_PIXELS = 1024 * 768


class Photo:
    """Pass one to several verifiers, and it is decoded and its keypoints are found only once."""

    def __init__(self, source: ImageSource) -> None:
        self.image = read_image(source)
        self.size = size_of(self.image)
        self.colour = Pyramid(self.image)
        self.grey = Pyramid(np.asarray(cv2.cvtColor(self.image, cv2.COLOR_RGB2GRAY), np.uint8))
        self.first_look = min(1.0, math.sqrt(_FIRST_LOOK_PIXELS / math.prod(self.size)))
        """The scale at which keypoints are sought first."""
        self._features: dict[tuple[Extractor, float], Features] = {}

    @cached_property
    def retake(self) -> str | None:
        return retake_reason(self.grey)

    def features(self, extractor: Extractor, scale: float | None = None) -> Features:
        """Found at this scale, and given in the photo's own pixels."""
        key = extractor, scale or self.first_look
        if key not in self._features:
            self._features[key] = photo_features(extractor, self.colour, key[1])
        return self._features[key]
