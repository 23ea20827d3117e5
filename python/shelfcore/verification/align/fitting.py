"""Refine a proposed place cell by cell, and measure how well the photo then agrees."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from shelfcore import _core
from shelfcore.boxes import Floats
from shelfcore.synthesis.effects.perspective import (
    Homography,
    Points,
    project,
    scaling,
    translation,
)
from shelfcore.verification.align.design import Design
from shelfcore.verification.align.proposals import Proposal
from shelfcore.verification.align.reference import Reference, distinctive, spreads
from shelfcore.verification.photo import Photo
from shelfcore.verification.pyramid import invert, jacobian, local_scale

_Array = NDArray[np.float64]

# For each step, the search radius in pixels and the score below which the place is given up.
_COARSE_STEPS = ((4, -1.0), (4, 0.15), (3, 0.25), (3, 0.3), (3, 0.3))
_FINE_STEPS = ((2, -1.0),) * 3
_SETTLED_PIXELS = 0.4
# How firmly a step is held back in shift, in stretch and in perspective. A thin strip leaves
# some of these free, and they then stay as proposed.
_DAMPING = np.diag([1e-3, 0.01, 0.01, 1e-3, 0.01, 0.01, 0.03, 0.03])
_OUTLIER_PIXELS = (2.0, 1.2, 0.8, 0.6, 0.6)

_MOST_STRETCH = 2.2
_MOST_DEPTH_RATIO = 1.8
_SMALLEST_SIDE = 5

_CELL_AGREES = 0.45
# A plain cell of the artwork disagrees if the photo shows this much of the usual detail there.
_CLUTTER = 0.7
_CHANCE_FLOOR, _CHANCE_SPREAD = 0.25, 2.2
_CHANCE_MATCHES, _PER_MATCH, _MOST_FOR_MATCHES = 5, 0.005, 0.1


class Agreement(NamedTuple):
    """At one resolution, over the cells that are in the frame."""

    share: float
    correlation: float
    in_frame: float
    cell_centres: Points
    """(N, 2), in the design."""
    cell_agrees: NDArray[np.bool_]


@dataclass(frozen=True, eq=False)
class Fit:
    design: Design
    homography: Homography
    """From the design to the photo."""
    polygon: Points
    matches: int
    score: float
    """The cells' mean correlation, at both resolutions."""
    agreement: Agreement
    """At the resolution where more cells agree: the coarse one in a blurred photo."""

    @property
    def area(self) -> float:
        return cv2.contourArea(self.polygon.astype(np.float32))

    @cached_property
    def centre(self) -> Points:
        return project(self.homography, self.design.centre)

    @cached_property
    def tangent(self) -> Homography:
        """The affine map that agrees with the fit at its centre, and is safe to extend."""
        linear = jacobian(self.homography, self.design.centre)
        shift = self.centre - linear @ self.design.centre
        return np.vstack([np.column_stack([linear, shift]), (0, 0, 1)])

    @property
    def scale(self) -> float:
        """Photo pixels to a pixel of the design."""
        return local_scale(self.homography, self.design.centre)

    @property
    def margin(self) -> float:
        """The evidence beyond what another picture reaches by chance: more with few cells."""
        cells = self.design.fine.weights.sum() * self.agreement.in_frame
        witnesses = min(_MOST_FOR_MATCHES, _PER_MATCH * max(0, self.matches - _CHANCE_MATCHES))
        return self.score + witnesses - _CHANCE_FLOOR - _CHANCE_SPREAD / math.sqrt(cells)


def fit(design: Design, proposal: Proposal, photo: Photo) -> Fit | None:
    """None as soon as the place is implausible or clearly wrong."""
    homography = proposal.homography
    for reference, steps in ((design.coarse, _COARSE_STEPS), (design.fine, _FINE_STEPS)):
        for radius, hopeless in steps:
            field, weights = _look(reference, homography, photo, radius)
            cells = _core.match_cells(reference.field, field, reference.corners, radius).astype(
                float
            )
            if cells[:, 3] @ weights <= hopeless * weights.sum():
                return None
            correction, moved = _correction(reference, cells, weights)
            homography = (
                homography @ reference.to_artwork @ correction @ invert(reference.to_artwork)
            )
            if not is_plausible(design, homography):
                return None
            if moved < _SETTLED_PIXELS:
                break
    coarse, fine = (_agreement(r, homography, photo) for r in (design.coarse, design.fine))
    if coarse is None or fine is None:
        return None
    score = max(0, (coarse.correlation + fine.correlation) / 2)
    clearer = coarse if coarse.share > fine.share else fine
    return Fit(
        design, homography, project(homography, design.outline), proposal.matches, score, clearer
    )


def is_plausible(design: Design, homography: Homography) -> bool:
    """Whether a camera could see a flat part so: not mirrored, folded, squashed or a speck."""
    depths = design.outline @ homography[2, :2] + homography[2, 2]
    if not (np.isfinite(homography).all() and 0 < depths.max() < _MOST_DEPTH_RATIO * depths.min()):
        return False
    (a, b), (c, d) = jacobian(homography, design.centre).tolist()
    turned, stretched = abs(complex(a + d, c - b)) / 2, abs(complex(a - d, c + b)) / 2
    least, most = turned - stretched, turned + stretched
    return bool(most < _MOST_STRETCH * least and most * min(design.size) >= _SMALLEST_SIDE)


def _look(
    reference: Reference, homography: Homography, photo: Photo, radius: int
) -> tuple[Floats, _Array]:
    """The photo's gradients, and each cell's weight, which is 0 out of the frame."""
    to_photo = homography @ reference.to_artwork
    padded = reference.size[0] + 2 * radius, reference.size[1] + 2 * radius
    field = _core.gradients(photo.grey.view(to_photo @ translation(-radius, -radius), padded))
    return field, reference.weights * photo.contains(project(to_photo, reference.centres))


def _agreement(reference: Reference, homography: Homography, photo: Photo) -> Agreement | None:
    field, weights = _look(reference, homography, photo, 0)
    field = distinctive(field, reference.size)
    cells = _core.match_cells(reference.distinctive, field, reference.corners, 0)
    agrees = (cells[:, 3] > _CELL_AGREES) & (weights > 0)
    if not agrees.any():
        return None
    # Without this, a logo on a pack would pass for a plain sign with that logo.
    usual = np.median(spreads(field, reference.corners[agrees]))
    cluttered = np.count_nonzero(spreads(field, reference.plain_corners) > _CLUTTER * usual)
    return Agreement(
        share=float(agrees @ weights / (weights.sum() + cluttered)),
        correlation=float(cells[:, 3] @ weights / weights.sum()),
        in_frame=float(weights.sum() / reference.weights.sum()),
        cell_centres=project(reference.to_artwork, reference.centres),
        cell_agrees=agrees,
    )


def _correction(reference: Reference, cells: _Array, weights: _Array) -> tuple[Homography, float]:
    """The small homography that best explains the cells' offsets, and how far it moves them."""
    width, height = reference.size
    half = max(width, height) / 2
    to_unit = scaling(1 / half, 1 / half) @ translation(-width / 2, -height / 2)
    x, y = project(to_unit, reference.centres).T
    one, zero = np.ones_like(x), np.zeros_like(x)
    across = [one, x, y, zero, zero, zero, -x * x, -x * y]
    down = [zero, zero, zero, one, x, y, -x * y, -y * y]
    basis = np.array([across, down]).transpose(2, 0, 1)
    pinned, offsets = reference.directions @ basis, cells[:, :2]
    trust = weights * cells[:, 2].clip(0) ** 4
    robust = trust = trust / (trust.max() + 1e-9)
    for tolerance in _OUTLIER_PIXELS:
        weighted = (pinned * robust[:, None, None]).reshape(-1, 8).T
        step = np.linalg.solve(
            weighted @ basis.reshape(-1, 8) + _DAMPING, weighted @ offsets.ravel()
        )
        misses = offsets - basis @ step
        squared = np.einsum("ni,nij,nj->n", misses, reference.directions, misses)
        robust = trust / (1 + squared / tolerance**2) ** 2
    shift_x, a, b, shift_y, c, d, g, h = step / half
    small = np.array([(1 + a, b, shift_x), (c, 1 + d, shift_y), (g, h, 1)])
    return invert(to_unit) @ small @ to_unit, float(np.abs(basis @ step).max())
