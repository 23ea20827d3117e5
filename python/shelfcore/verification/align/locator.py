"""Finds a template's designs in a photo: by keypoints, then near the parts already found."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from shelfcore.images import size_of
from shelfcore.synthesis.effects.perspective import project
from shelfcore.verification.align.colour import colour_differences
from shelfcore.verification.align.design import Design
from shelfcore.verification.align.fitting import Fit, fit, is_plausible
from shelfcore.verification.align.layout import expect, name_fits, overlap
from shelfcore.verification.align.proposals import Proposal, design_features, propose
from shelfcore.verification.align.search import Search
from shelfcore.verification.extractors import Extractor
from shelfcore.verification.photo import Photo
from shelfcore.verification.template import Template

_LEAST_SHARE = 0.5
_LEAST_IN_FRAME = 0.5
# A part with no other to vouch for it must clear chance by this much more.
_MARGIN_ALONE = 0.08
_CERTAIN_SHARE = 0.85
_RECOLOURED = 0.3
_SAME_SPOT = 0.6
# A part strays by up to this share of its distance from the one that predicts it.
_STRAY = 0.45
# A closer look must give the thinnest part this many pixels, if the display spans that share.
_THINNEST_PIXELS, _SMALLEST_DISPLAY = 16, 0.25
_CLOSEST_LOOK_PIXELS = 8_000_000


@dataclass
class Located:
    intact: dict[str, Fit] = field(default_factory=dict)
    recoloured: dict[str, Fit] = field(default_factory=dict)
    tried: list[Fit] = field(default_factory=list)
    """Every place that was fitted, whatever came of it."""

    @property
    def anchors(self) -> dict[str, Fit]:
        return self.recoloured | self.intact


class Locator:
    def __init__(self, template: Template, designs: Sequence[Design], extractor: Extractor) -> None:
        self.extractor = extractor
        self.designs = [design for design in designs if not design.is_plain]
        self._features = {design: design_features(design, extractor) for design in self.designs}
        self._searches = {design: Search(design) for design in self.designs}
        thinnest = min(min(design.size) for design in designs)
        self._thinness = thinnest / max(size_of(template.image))
        outlines = [
            (d, project(placed, d.outline)) for d in designs for placed in d.to_template.values()
        ]
        self._stacked = {
            (a, b)
            for a, first in outlines
            for b, second in outlines
            if a is not b and overlap(first, second) > 0.1
        }

    def locate(self, photo: Photo) -> Located:
        tried: list[Fit] = []
        located = Located()
        for scale in self._scales(photo):
            seen = photo.features(self.extractor, scale)
            for design in self.designs:
                self._try(
                    design, propose(design, self._features[design], seen, 1 / scale), photo, tried
                )
            located = self._choose(tried, photo)
            if located.anchors:
                break
        searched_from: set[str] = set()
        # Each part that turns up is a nearer guide to those that are still open.
        while located.anchors.keys() - searched_from:
            searched_from |= located.anchors.keys()
            before = len(tried)
            for design in self.designs:
                self._search(design, located, photo)
            if any(map(_is_convincing, tried[before:])):
                located = self._choose(tried, photo)
        return located

    def _scales(self, photo: Photo) -> list[float]:
        wanted = _THINNEST_PIXELS / (self._thinness * _SMALLEST_DISPLAY * max(photo.size))
        closest = min(1, math.sqrt(_CLOSEST_LOOK_PIXELS / math.prod(photo.size)))
        scales = [photo.first_look]
        while 1.2 * scales[-1] < min(wanted, closest):
            scales.append(min(2 * scales[-1], closest))
        return scales

    def _search(self, design: Design, located: Located, photo: Photo) -> None:
        for name in design.to_template:
            known = located.intact.get(name)
            if name not in located.recoloured and (known is None or known.share < _CERTAIN_SHARE):
                expected, distance = expect(design, name, located.anchors)
                if is_plausible(design, expected):
                    proposals = self._searches[design].propose(
                        expected, _STRAY * distance, photo, 2 + min(len(design.parts), 4)
                    )
                    self._try(design, proposals, photo, located.tried)

    def _try(
        self, design: Design, proposals: Iterable[Proposal], photo: Photo, tried: list[Fit]
    ) -> None:
        for proposal in proposals:
            outline = project(proposal.homography, design.outline)
            settled = (
                f
                for f in tried
                if f.design is design and f.share >= _CERTAIN_SHARE and _is_convincing(f)
            )
            if is_plausible(design, proposal.homography) and all(
                overlap(outline, f.polygon) < _SAME_SPOT for f in settled
            ):
                if found := fit(design, proposal, photo):
                    tried.append(found)

    def _choose(self, tried: list[Fit], photo: Photo) -> Located:
        """One spot of the photo serves one part."""
        convincing = [f for f in tried if _is_convincing(f)]
        if all(f.margin < _MARGIN_ALONE for f in convincing):
            return Located(tried=tried)
        # By agreeing area, so that a header keeps its logo from a part that is only that logo.
        convincing.sort(key=lambda f: -f.score * f.in_frame * f.area)
        distinct = self._without_conflicts(convincing, same_design_only=True)
        wrong = [difference > _RECOLOURED for difference in colour_differences(distinct, photo)]
        recoloured = {f for f, is_wrong in zip(distinct, wrong, strict=True) if is_wrong}
        chosen = self._without_conflicts(sorted(distinct, key=recoloured.__contains__))
        for design in self.designs:
            if sum(f.design is design and f not in recoloured for f in chosen) >= len(design.parts):
                chosen = [f for f in chosen if f.design is not design or f not in recoloured]
        named = name_fits(chosen)
        return Located(
            {name: f for name, f in named.items() if f not in recoloured},
            {name: f for name, f in named.items() if f in recoloured},
            tried,
        )

    def _without_conflicts(self, fits: Sequence[Fit], same_design_only: bool = False) -> list[Fit]:
        def conflict(a: Fit, b: Fit) -> bool:
            if a.design is b.design:
                return overlap(a.polygon, b.polygon) > 0.2
            return (
                not same_design_only
                and (a.design, b.design) not in self._stacked
                and overlap(a.polygon, b.polygon) > _SAME_SPOT
            )

        kept: list[Fit] = []
        for candidate in fits:
            if not any(conflict(candidate, other) for other in kept):
                kept.append(candidate)
        return kept


def _is_convincing(found: Fit) -> bool:
    return found.margin > 0 and found.share >= _LEAST_SHARE and found.in_frame >= _LEAST_IN_FRAME
