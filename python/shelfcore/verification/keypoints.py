"""Keypoints found in a transformed picture, and given in the original's coordinates."""

import math
from collections.abc import Sequence

import numpy as np

from shelfcore.boxes import as_floats
from shelfcore.images import Image
from shelfcore.synthesis.effects.perspective import Homography, corners, project, translation
from shelfcore.verification.extractors import Extractor, Features
from shelfcore.verification.pyramid import Pyramid, invert, local_scale

_MARGIN = 8


def extract_view(extractor: Extractor, view: Image, back: Homography, limit: int) -> Features:
    """`back` is the affine map from the view to the original."""
    found = extractor.extract(view, limit)
    sizes, angles = found.sizes, found.angles
    if sizes is not None and angles is not None:
        sizes = sizes * np.float32(local_scale(back, (0, 0)))
        directions = back[:2, :2] @ np.array([np.cos(angles), np.sin(angles)])
        angles = as_floats(np.arctan2(directions[1], directions[0]))
    return Features(as_floats(project(back, found.xy)), found.descriptors, sizes, angles)


def artwork_features(
    extractor: Extractor, rgb: Pyramid, opaque: np.ndarray, to_view: Homography, limit: int
) -> Features:
    """Keypoints on the opaque pixels of an artwork, as seen under a linear map."""
    outline = project(to_view, corners((0, 0, *rgb.size)))
    start = outline.min(axis=0) - _MARGIN
    width, height = (math.ceil(side) for side in outline.max(axis=0) + _MARGIN - start)
    back = invert(translation(*-start) @ to_view)
    found = extract_view(extractor, rgb.view(back, (width, height)), back, limit)
    within = np.flatnonzero(((found.xy >= 0) & (found.xy < rgb.size)).all(axis=1))
    x, y = found.xy[within].astype(np.intp).T
    return select(found, within[opaque[y, x]])


def select(features: Features, rows: np.ndarray) -> Features:
    columns = features.xy, features.descriptors, features.sizes, features.angles
    xy, descriptors, sizes, angles = (
        None if column is None else column[rows] for column in columns
    )
    return Features(xy, descriptors, sizes, angles)


def concatenate(sets: Sequence[Features]) -> Features:
    columns = zip(*((f.xy, f.descriptors, f.sizes, f.angles) for f in sets), strict=True)
    xy, descriptors, sizes, angles = (None if c[0] is None else np.concatenate(c) for c in columns)
    return Features(xy, descriptors, sizes, angles)
