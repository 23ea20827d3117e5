"""Places where keypoints suggest that a design may be."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from shelfcore import _core
from shelfcore.matching import nearest_descriptors
from shelfcore.synthesis.effects.perspective import Homography, scaling
from shelfcore.verification.align.design import Design
from shelfcore.verification.extractors import Extractor, Features
from shelfcore.verification.keypoints import artwork_features, concatenate, turns_for

_Complex = NDArray[np.complex128]

_ARTWORK_PIXELS = 400 * 400
_ARTWORK_SHORTEST_SIDE = 32
_KEYPOINTS_PER_VIEW = 800
_MATCHES_PER_COPY = 250
_MOST_MATCHES = 2000
_DISTINCT_ENOUGH = 0.92


class Proposal(NamedTuple):
    homography: Homography
    """From the design to the photo."""
    matches: int = 0


def design_features(design: Design, extractor: Extractor) -> Features:
    scale = max(
        min(1, math.sqrt(_ARTWORK_PIXELS / math.prod(design.size))),
        _ARTWORK_SHORTEST_SIDE / min(design.size),
    )
    return concatenate(
        [
            artwork_features(
                extractor,
                design.colour,
                design.opaque,
                view @ scaling(scale, scale),
                _KEYPOINTS_PER_VIEW,
            )
            for view in turns_for(extractor)
        ]
    )


def propose(design: Design, known: Features, seen: Features, pixel: float) -> Iterator[Proposal]:
    """The best supported first. `pixel` is the size of those in which `seen` was found.

    Each keypoint keeps several neighbours, since the ratio test and mutual matching both throw
    away what a photo shows twice. Its distinctness is judged against the first one not kept.
    """
    copies = len(design.parts)
    kept = min(copies + 2, 15)
    if len(seen) <= kept or not len(known):
        return
    neighbours = nearest_descriptors(known.descriptors, seen.descriptors, kept + 1, threads=1)
    ratios = neighbours.distances[:, :-1] / (neighbours.distances[:, -1:] + 1e-6)
    best = np.argsort(ratios, axis=None, kind="stable")[
        : min(copies * _MATCHES_PER_COPY, _MOST_MATCHES)
    ]
    rows, ranks = np.divmod(best[ratios.flat[best] < _DISTINCT_ENOUGH], kept)
    columns = neighbours.indices[rows, ranks]
    source, target = _complex(known.xy[rows]), _complex(seen.xy[columns]) / pixel
    # One spot gives several keypoints, in several views or orientations, but is one witness.
    grid = 0.02 * math.sqrt(math.prod(design.size))
    spots = np.column_stack([np.round(source / grid), np.round(target / 2)]).view(np.float64)
    first = np.sort(np.unique(spots, axis=0, return_index=True)[1])
    rows, columns, source, target = rows[first], columns[first], source[first], target[first]
    if len(rows) < 2:
        return
    if known.sizes is None or known.angles is None or seen.sizes is None or seen.angles is None:
        turns = _turns_from_companions(source, target)
    else:
        angles = seen.angles[columns] - known.angles[rows]
        turns = seen.sizes[columns] / known.sizes[rows] / pixel * np.exp(1j * angles)
    matches = np.column_stack([source, target, turns]).astype(np.complex64)
    for group in _core.agreeing_groups(
        matches.view(np.float32).reshape(-1, 3, 2), 2, 3 + 4 * copies
    ):
        homography, inliers = _fit(source[group], target[group], turns[group], design)
        yield Proposal(scaling(pixel, pixel) @ homography, inliers)


def _complex(xy: NDArray[np.float32]) -> _Complex:
    return xy.astype(np.float64).view(np.complex128)[:, 0]


def _turns_from_companions(source: _Complex, target: _Complex) -> _Complex:
    """For an extractor without scale and angle: those of the step to a match close by in both."""
    steps = source - source[:, None], target - target[:, None]
    lengths = [np.abs(step) for step in steps]
    cost = sum(length / (np.median(length) + 1e-6) for length in lengths)
    usable = (lengths[0] > 4) & (lengths[1] > 8)
    pairs = np.arange(len(source)), np.where(usable, cost, np.inf).argmin(axis=1)
    turns: _Complex = np.where(usable[pairs], steps[1][pairs] / (steps[0][pairs] + 1e-9), np.nan)
    return turns


def _fit(
    source: _Complex, target: _Complex, turns: _Complex, design: Design
) -> tuple[Homography, int]:
    """An affine map, held to the keypoints' own scale and angle wherever their places leave it
    free: with few matches, or across a thin strip."""
    inliers = np.ones(len(source), dtype=np.bool_)
    if len(source) >= 4:
        start, end = (z.view(np.float64).reshape(-1, 2) for z in (source, target))
        reach = 2 + 0.04 * abs(turns[0]) * min(design.size)
        found, mask = cv2.estimateAffinePartial2D(
            start, end, ransacReprojThreshold=reach, maxIters=100, refineIters=0
        )
        if found is not None:
            inliers = mask.ravel() > 0
    source, target, turn = source[inliers], target[inliers], turns[inliers].mean()
    offsets, moved = source - source.mean(), target - target.mean()
    # z -> a z + b conj(z): a turns and scales, and b stretches.
    basis = np.column_stack([offsets, offsets.conj()])
    prior = np.diag([(8 / abs(turn)) ** 2, (16 / abs(turn)) ** 2])
    normal = basis.conj().T @ basis + prior
    a, b = np.linalg.solve(normal, basis.conj().T @ moved + prior @ [turn, 0])
    columns = np.array(
        [a + b, 1j * (a - b), target.mean() - a * source.mean() - b * source.mean().conj()]
    )
    return np.array([columns.real, columns.imag, (0, 0, 1)]), int(inliers.sum())
