"""What the parts already found say about where the others are, and which twin is which."""

import itertools
import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import cv2
import numpy as np

from shelfcore.images import Size
from shelfcore.synthesis.effects.perspective import Homography, Points, project
from shelfcore.verification.align.design import Design
from shelfcore.verification.align.fitting import Fit, is_plausible
from shelfcore.verification.pyramid import invert

_MOST_NAMINGS = 200
# Namings whose strain is within this share of the twins' own size cannot be told apart.
_UNSURE = 0.05
# People aim at a display, which breaks such ties.
_AIM_WEIGHT = 0.02


class Expectation(NamedTuple):
    homography: Homography
    """From the design to the photo."""
    guide: Fit
    distance: float
    """To the guide, in the design's pixels."""


@dataclass
class Naming:
    fits: dict[str, Fit] = field(default_factory=dict)
    unsure: set[str] = field(default_factory=set)
    """Parts that could as well be the missing ones of their twins."""


def expect(design: Design, name: str, found: Mapping[str, Fit]) -> Expectation:
    """From the nearest part found, since parts shift and scale against each other."""
    placed = design.to_template[name]

    def distance(other: str) -> float:
        return math.dist(found[other].design.centres[other], design.centres[name])

    # A thin part's fit says little about what lies to either side of it.
    nearest = min(found, key=lambda other: distance(other) / min(found[other].design.size) ** 0.5)
    anchor = found[nearest]
    from_anchor = invert(anchor.design.to_template[nearest]) @ placed
    homography = anchor.homography @ from_anchor
    if distance(nearest) > 4 * min(anchor.design.size) or not is_plausible(design, homography):
        homography = anchor.tangent @ from_anchor
    return Expectation(homography, anchor, distance(nearest) / placed[0, 0])


def name_fits(fits: Sequence[Fit], photo_size: Size) -> Naming:
    """Give each fit to one part of its design, the way that best keeps the artwork's layout."""
    by_design: dict[Design, list[Fit]] = {}
    for fit in fits:
        by_design.setdefault(fit.design, []).append(fit)
    options = {design: _namings(design, copies) for design, copies in by_design.items()}
    naming = Naming()
    # Designs with the fewest choices go first, and anchor the rest.
    for design in sorted(options, key=lambda design: len(options[design])):
        choices = options[design]
        costs = [
            _strain(choice, naming.fits) + _AIM_WEIGHT * _off_aim(choice, photo_size)
            for choice in choices
        ]
        best = choices[int(np.argmin(costs))]
        for choice, cost in zip(choices, costs, strict=True):
            if cost - min(costs) < _UNSURE * max(design.size):
                naming.unsure |= best.keys() - choice.keys()
        naming.fits |= best
    return naming


def _namings(design: Design, fits: Sequence[Fit]) -> list[dict[str, Fit]]:
    names = list(design.to_template)
    count = min(len(names), len(fits))
    chosen: Iterable[tuple[tuple[str, ...], tuple[Fit, ...]]]
    if math.perm(max(len(names), len(fits)), count) <= _MOST_NAMINGS:
        chosen = itertools.product(
            itertools.combinations(names, count), itertools.permutations(fits, count)
        )
    else:
        # Too many to try: keep the order along the line on which the twins lie.
        centres = np.array([*design.centres.values()])
        axis = int(np.ptp(centres, axis=0).argmax())
        names = [names[at] for at in np.argsort(centres[:, axis], kind="stable")]
        upright = fits[0].from_photo
        ordered = sorted(fits, key=lambda fit: project(upright, fit.centre)[axis])
        choices = itertools.product(
            itertools.combinations(names, count), itertools.combinations(ordered, count)
        )
        chosen = itertools.islice(choices, _MOST_NAMINGS)
    return [dict(zip(some_names, some_fits, strict=True)) for some_names, some_fits in chosen]


def _strain(choice: Mapping[str, Fit], settled: Mapping[str, Fit]) -> float:
    """How far the parts lie from where the others put them. Far ones may stray more."""
    named = {**settled, **choice}
    places = np.array([fit.design.centres[name] for name, fit in named.items()])
    in_photo = np.array([fit.centre for fit in named.values()])
    total = 0.0
    for name, fit in named.items():
        seen = project(fit.design.to_template[name] @ fit.from_photo, in_photo)
        misses, *spans = (
            np.hypot(*step.T)
            for step in (
                seen - places,
                seen - fit.design.centres[name],
                places - fit.design.centres[name],
            )
        )
        total += np.sum(misses**2 / (sum(spans) + 1))
    return total


def _off_aim(choice: Mapping[str, Fit], photo_size: Size) -> float:
    """How far the middle of the photo is from the middle of the artwork."""
    name, fit = next(iter(choice.items()))
    aim = project(fit.design.to_template[name] @ fit.from_photo, np.divide(photo_size, 2))
    return math.dist(aim, fit.design.template_centre)


def overlap(first: Points, second: Points) -> float:
    """The share of the smaller of two convex polygons that lies in the other."""
    a, b = first.astype(np.float32), second.astype(np.float32)
    common, _ = cv2.intersectConvexConvex(a, b)
    return common / max(min(cv2.contourArea(a), cv2.contourArea(b)), 1e-6)
