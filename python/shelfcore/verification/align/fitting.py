"""Refine a proposed place cell by cell, and measure how well the photo then agrees."""

import math
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from shelfcore import _core
from shelfcore.synthesis.effects.perspective import (
    Homography,
    Points,
    project,
    scaling,
    translation,
)
from shelfcore.verification.align.design import Design
from shelfcore.verification.align.proposals import Proposal
from shelfcore.verification.align.reference import Reference, gradients
from shelfcore.verification.photo import Photo
from shelfcore.verification.pyramid import invert, jacobian

_Array = NDArray[np.float64]

_AGREES = 0.45
_CHANCE_FLOOR, _CHANCE_SPREAD = 0.25, 2.2
_SETTLED_PIXELS = 0.4
_MOST_STRETCH = 2.2
_MOST_DEPTH_RATIO = 1.8
_SMALLEST_SIDE = 5
# How firmly a step is held back in shift, in stretch and in perspective.
_DAMPING = np.diag([1e-3, 0.01, 0.01, 1e-3, 0.01, 0.01, 0.03, 0.03])


@dataclass(frozen=True, eq=False)
class Fit:
    """A place in the photo. Its figures cover the cells that are in the frame."""

    design: Design
    homography: Homography
    """From the design to the photo."""
    polygon: Points
    matches: int
    score: float
    """The cells' mean correlation, at both resolutions."""
    share: float
    """Of the cells, those that agree, at the resolution where more do."""
    in_frame: float
    blur: float
    """How much of the coarse correlation is lost at the fine resolution."""

    @property
    def area(self) -> float:
        return cv2.contourArea(self.polygon.astype(np.float32))

    @property
    def margin(self) -> float:
        """The score above the best that another picture reaches, which is more with few cells."""
        cells = self.design.fine.weights.sum() * self.in_frame
        return self.score - _CHANCE_FLOOR - _CHANCE_SPREAD / math.sqrt(cells)


def fit(design: Design, proposal: Proposal, photo: Photo) -> Fit | None:
    """None as soon as the place is implausible or clearly wrong."""
    homography = proposal.homography
    for reference, radius, steps in ((design.coarse, 4, 5), (design.fine, 2, 3)):
        for step in range(steps):
            if not is_plausible(design, homography):
                return None
            cells, weights = _match(reference, homography, photo, radius)
            if (
                step > 0
                and reference is design.coarse
                and cells[:, 3] @ weights < min(0.3, 0.1 * step + 0.05) * weights.sum()
            ):
                return None
            correction, moved = _correction(reference, cells, weights)
            homography = (
                homography @ reference.to_artwork @ correction @ invert(reference.to_artwork)
            )
            if moved < _SETTLED_PIXELS:
                break
    if not is_plausible(design, homography):
        return None
    means, shares = [], []
    for reference in (design.coarse, design.fine):
        cells, weights = _match(reference, homography, photo, 0)
        if not weights.any():
            return None
        means.append(float(np.average(cells[:, 3], weights=weights)))
        shares.append(float(np.average(cells[:, 3] > _AGREES, weights=weights)))
    return Fit(
        design,
        homography,
        project(homography, design.outline),
        proposal.matches,
        score=max(0, sum(means) / 2),
        share=max(shares),
        in_frame=float(weights.sum() / design.fine.weights.sum()),
        blur=1 - means[1] / max(means[0], 0.01),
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


def _match(
    reference: Reference, homography: Homography, photo: Photo, radius: int
) -> tuple[_Array, _Array]:
    to_photo = homography @ reference.to_artwork
    width, height = reference.size
    view = photo.grey.view(
        to_photo @ translation(-radius, -radius), (width + 2 * radius, height + 2 * radius)
    )
    cells = _core.match_cells(reference.field, gradients(view), reference.corners, radius)
    centres = project(to_photo, reference.centres)
    in_frame = ((centres >= 0) & (centres < photo.size)).all(axis=1)
    return cells.astype(np.float64), reference.weights * in_frame


def _correction(reference: Reference, cells: _Array, weights: _Array) -> tuple[Homography, float]:
    """The small homography that best explains the cells' offsets, and how far it moves them."""
    half = max(reference.size) / 2
    to_unit = scaling(1 / half, 1 / half) @ translation(
        -reference.size[0] / 2, -reference.size[1] / 2
    )
    x, y = project(to_unit, reference.centres).T
    one, zero = np.ones_like(x), np.zeros_like(x)
    rows = [
        [one, x, y, zero, zero, zero, -x * x, -x * y],
        [zero, zero, zero, one, x, y, -x * y, -y * y],
    ]
    basis = np.array(rows).transpose(2, 0, 1)
    pinned = reference.tensors @ basis
    offsets = cells[:, :2]
    trust = weights * cells[:, 2].clip(0) ** 4
    trust /= trust.max() + 1e-9
    flat_basis, robust = basis.reshape(-1, 8), trust
    for tolerance in (2.0, 1.2, 0.8, 0.6, 0.6):
        weighted = (pinned * robust[:, None, None]).reshape(-1, 8)
        step = np.linalg.solve(weighted.T @ flat_basis + _DAMPING, weighted.T @ offsets.ravel())
        misses = offsets - basis @ step
        squared = np.einsum("ni,nij,nj->n", misses, reference.tensors, misses)
        robust = trust / (1 + squared / tolerance**2) ** 2
    tx, a, b, ty, c, d, g, h = step / half
    small = np.array([(1 + a, b, tx), (c, 1 + d, ty), (g, h, 1)])
    return invert(to_unit) @ small @ to_unit, float(np.abs(basis @ step).max())
