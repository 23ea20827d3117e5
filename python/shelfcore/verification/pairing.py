"""The paper's first step: match the whole artwork's keypoints with the photo's."""

import math
from dataclasses import dataclass

import numpy as np

from shelfcore.boxes import Floats, as_floats
from shelfcore.images import read_image
from shelfcore.matching import match_descriptors, nearest_descriptors
from shelfcore.synthesis.effects.perspective import scaling
from shelfcore.verification.extractors import Extractor, Features
from shelfcore.verification.keypoints import artwork_features, select, turns_for
from shelfcore.verification.photo import Photo
from shelfcore.verification.pyramid import Pyramid
from shelfcore.verification.template import Template

_ARTWORK_PIXELS = 1024 * 768
_MOST_KEYPOINTS = 4096


@dataclass(frozen=True, eq=False)
class Pairs:
    """Row by row, a keypoint of the artwork and its match in the photo."""

    artwork: Features
    photo: Features
    candidates: Features
    """All of the photo's keypoints."""

    def __len__(self) -> int:
        return len(self.artwork)

    def ratios(self) -> Floats:
        """Of each match's distance to that of the second nearest keypoint."""
        sets = self.artwork.descriptors, self.candidates.descriptors
        distances = nearest_descriptors(*sets, 2, threads=1).distances
        return as_floats(
            distances.min(axis=1, initial=np.inf) / distances.max(axis=1, initial=1e-6)
        )


class Pairing:
    def __init__(self, template: Template, extractor: Extractor, ratio: float) -> None:
        self.ratio = ratio
        self.extractor = extractor
        self.boxes = np.array([part.box for part in template.parts], np.float32)
        artwork, opaque = Pyramid(read_image(template.image)), template.image[..., 3] >= 128
        scale = min(1, math.sqrt(_ARTWORK_PIXELS / opaque.size))
        views = (turn @ scaling(scale, scale) for turn in turns_for(extractor))
        self._turns = [
            artwork_features(extractor, artwork, opaque, view, _MOST_KEYPOINTS) for view in views
        ]

    def match(self, photo: Photo) -> Pairs:
        """Mutual nearest neighbours that pass the ratio test, at the turn that gives the most."""
        seen = photo.features(self.extractor)
        candidates = (
            (
                known,
                match_descriptors(known.descriptors, seen.descriptors, ratio=self.ratio, threads=1),
            )
            for known in self._turns
        )
        known, matches = max(candidates, key=lambda candidate: len(candidate[1]))
        return Pairs(select(known, matches.pairs[:, 0]), select(seen, matches.pairs[:, 1]), seen)
