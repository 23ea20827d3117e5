"""The paper's baseline (sections III-A and III-B1): count the matches, in all and in each part."""

import math

import numpy as np

from shelfcore.images import read_image
from shelfcore.matching import count_in_boxes, match_descriptors
from shelfcore.synthesis.effects.perspective import rotation, scaling
from shelfcore.verification.config import VerifierConfig
from shelfcore.verification.extractors import Extractor
from shelfcore.verification.keypoints import artwork_features
from shelfcore.verification.photo import Photo
from shelfcore.verification.pyramid import Pyramid
from shelfcore.verification.result import Findings, PartResult
from shelfcore.verification.template import Template

_ARTWORK_PIXELS = 1024 * 768
_MOST_KEYPOINTS = 4096
_RATIO = 0.8


class CountMethod:
    def __init__(self, template: Template, extractor: Extractor, config: VerifierConfig) -> None:
        self.template = template
        self.extractor = extractor
        self.config = config
        artwork, opaque = Pyramid(read_image(template.image)), template.image[..., 3] >= 128
        scale = min(1, math.sqrt(_ARTWORK_PIXELS / opaque.size))
        # Turning the artwork once is cheaper than turning every photo.
        self._turns = [
            artwork_features(
                extractor, artwork, opaque, rotation(turn) @ scaling(scale, scale), _MOST_KEYPOINTS
            )
            for turn in ((0,) if extractor.rotation_invariant else (0, 90, 180, 270))
        ]

    def examine(self, photo: Photo) -> Findings:
        seen = photo.features(self.extractor).descriptors
        matched = (
            turn.xy[match_descriptors(turn.descriptors, seen, ratio=_RATIO, threads=1).pairs[:, 0]]
            for turn in self._turns
        )
        points = max(matched, key=len)
        counts = count_in_boxes(points, np.array([part.box for part in self.template.parts]))
        names = (part.name for part in self.template.parts)
        parts = dict(zip(names, map(self._judge, counts.tolist()), strict=True))
        return Findings(len(points) > self.config.display_threshold, parts, len(points))

    def _judge(self, count: int) -> PartResult:
        threshold = self.config.part_threshold
        return PartResult(
            "present" if count > threshold else "missing",
            count / (count + threshold + 1),
            f"{count} keypoints match, and more than {threshold} must",
            matches=count,
        )
