"""Keypoints found in a transformed picture, and given in the original's coordinates."""

import math
from collections.abc import Sequence
from itertools import pairwise, product

import numpy as np
from numpy.typing import NDArray

from shelfcore.boxes import as_floats
from shelfcore.images import Image, size_of
from shelfcore.synthesis.effects.perspective import (
    Homography,
    corners,
    project,
    rotation,
    translation,
)
from shelfcore.verification.extractors import Extractor, Features
from shelfcore.verification.pyramid import Pyramid, invert, local_scale

_MARGIN = 8
_TILE, _OVERLAP = 1024, 32
_PIXELS_PER_KEYPOINT = 100


def extract_view(extractor: Extractor, view: Image, back: Homography, limit: int) -> Features:
    """`back` is the affine map from the view to the original."""
    found = extractor.extract(view, limit)
    sizes, angles = found.sizes, found.angles
    if sizes is not None and angles is not None:
        sizes = sizes * np.float32(local_scale(back, (0, 0)))
        directions = back[:2, :2] @ np.array([np.cos(angles), np.sin(angles)])
        angles = as_floats(np.arctan2(directions[1], directions[0]))
    return Features(as_floats(project(back, found.xy)), found.descriptors, sizes, angles)


def photo_features(extractor: Extractor, photo: Pyramid, scale: float) -> Features:
    """Tile by tile, which bounds memory and keeps one busy corner from taking every keypoint."""
    image, back = photo.scaled(scale)
    width, height = size_of(image)
    tile_size = _TILE if width * height > _TILE**2 else max(width, height)
    sets = []
    for (top, bottom), (left, right) in product(
        _spans(height, tile_size), _spans(width, tile_size)
    ):
        x, y = max(0, left - _OVERLAP), max(0, top - _OVERLAP)
        tile = image[y : bottom + _OVERLAP, x : right + _OVERLAP]
        limit = math.ceil(math.prod(size_of(tile)) / _PIXELS_PER_KEYPOINT)
        found = extract_view(extractor, tile, back @ translation(x, y), limit)
        start, end = project(back, [(left, top), (right, bottom)])
        sets.append(select(found, ((found.xy >= start) & (found.xy < end)).all(axis=1)))
    return concatenate(sets)


def _spans(length: int, longest: int) -> list[tuple[int, int]]:
    count = math.ceil(length / longest)
    return list(pairwise(length * step // count for step in range(count + 1)))


def turns_for(extractor: Extractor) -> list[Homography]:
    """Turning the artwork once is cheaper than turning every photo."""
    return [
        rotation(degrees) for degrees in range(0, 360, 360 if extractor.rotation_invariant else 45)
    ]


def artwork_features(
    extractor: Extractor, rgb: Pyramid, opaque: NDArray[np.bool_], to_view: Homography, limit: int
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


def select(features: Features, rows: NDArray[np.bool_ | np.intp]) -> Features:
    return Features(
        **{n: column[rows] for n, column in vars(features).items() if column is not None}
    )


def concatenate(sets: Sequence[Features]) -> Features:
    names = (name for name, column in vars(sets[0]).items() if column is not None)
    return Features(**{name: np.concatenate([getattr(f, name) for f in sets]) for name in names})
