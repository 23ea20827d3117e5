"""What the parts already found say about where the others are, and which twin is which."""

import itertools
import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import cv2
import numpy as np

from shelfcore.synthesis.effects.perspective import Homography, Points, project
from shelfcore.verification.align.design import Design
from shelfcore.verification.align.fitting import Fit, is_plausible
from shelfcore.verification.pyramid import invert, jacobian

_MOST_NAMINGS = 200


class Expectation(NamedTuple):
    homography: Homography
    """From the design to the photo."""
    distance: float
    """To the part that it was told from, in the design's pixels."""


def expect(design: Design, name: str, found: Mapping[str, Fit]) -> Expectation:
    """From the nearest part found, since parts shift and scale against each other."""
    placed = design.to_template[name]
    centre = project(placed, design.centre)

    def distance(other: str) -> float:
        return math.dist(_template_outline(other, found[other]).mean(axis=0), centre)

    # A thin part's fit says little about what lies to either side of it.
    nearest = min(found, key=lambda other: distance(other) / min(found[other].design.size) ** 0.5)
    anchor = found[nearest]
    from_anchor = invert(anchor.design.to_template[nearest]) @ placed
    homography = anchor.homography @ from_anchor
    if distance(nearest) > 4 * min(anchor.design.size) or not is_plausible(design, homography):
        homography = _tangent(anchor) @ from_anchor
    return Expectation(homography, distance(nearest) / placed[0, 0])


def name_fits(fits: Sequence[Fit]) -> dict[str, Fit]:
    """Give each fit to one part of its design, the way that best keeps the artwork's layout."""
    named: dict[str, Fit] = {}
    by_design: dict[Design, list[Fit]] = {}
    for fit in fits:
        by_design.setdefault(fit.design, []).append(fit)
    # Designs with the fewest choices go first, and anchor the rest.
    for design in sorted(
        by_design, key=lambda d: math.perm(len(d.parts), min(len(d.parts), len(by_design[d])))
    ):
        namings = _namings(design, by_design[design])
        named |= (
            namings[0]
            if len(namings) == 1
            else min(namings, key=lambda naming: _strain(named | naming))
        )
    return named


def _namings(design: Design, fits: Sequence[Fit]) -> list[dict[str, Fit]]:
    names = list(design.to_template)
    count = min(len(names), len(fits))
    if math.perm(max(len(names), len(fits)), count) <= _MOST_NAMINGS:
        chosen = itertools.product(
            itertools.combinations(names, count), itertools.permutations(fits, count)
        )
    else:
        # Too many to try: keep the order along the line on which the twins lie.
        centres = np.array([project(design.to_template[name], design.centre) for name in names])
        axis = int(np.ptp(centres, axis=0).argmax())
        names = [names[at] for at in np.argsort(centres[:, axis], kind="stable")]
        upright = invert(_tangent(fits[0]))
        ordered = sorted(fits, key=lambda fit: project(upright, fit.polygon.mean(axis=0))[axis])
        choices = itertools.product(
            itertools.combinations(names, count), itertools.combinations(ordered, count)
        )
        chosen = itertools.islice(choices, _MOST_NAMINGS)
    return [dict(zip(some_names, some_fits, strict=True)) for some_names, some_fits in chosen]


def _strain(named: Mapping[str, Fit]) -> float:
    """How far the parts lie from where the others put them, as a share of the distance."""
    total = 0.0
    for name, fit in named.items():
        to_template = fit.design.to_template[name] @ invert(_tangent(fit))
        own = _template_outline(name, fit).mean(axis=0)
        for other_name, other in named.items():
            if other is not fit:
                place = _template_outline(other_name, other).mean(axis=0)
                seen = project(to_template, project(other.homography, other.design.centre))
                total += math.dist(seen, place) ** 2 / (
                    math.dist(seen, own) + math.dist(place, own) + 1
                )
    return total


def overlap(first: Points, second: Points) -> float:
    """The share of the smaller of two convex polygons that lies in the other."""
    a, b = first.astype(np.float32), second.astype(np.float32)
    common, _ = cv2.intersectConvexConvex(a, b)
    return common / max(min(cv2.contourArea(a), cv2.contourArea(b)), 1e-6)


def _template_outline(name: str, fit: Fit) -> Points:
    return project(fit.design.to_template[name], fit.design.outline)


def _tangent(fit: Fit) -> Homography:
    """The affine map that agrees with the fit at its centre, and is safe to extend."""
    linear = jacobian(fit.homography, fit.design.centre)
    shift = project(fit.homography, fit.design.centre) - linear @ fit.design.centre
    return np.vstack([np.column_stack([linear, shift]), (0, 0, 1)])
