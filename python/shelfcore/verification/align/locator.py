"""Finds a template's designs in a photo: by keypoints, then near the parts already found."""

import math
from collections.abc import Iterable, Iterator, Sequence

from shelfcore.images import Size
from shelfcore.synthesis.effects.perspective import project
from shelfcore.verification.align.design import Design
from shelfcore.verification.align.fitting import Fit, fit, is_plausible
from shelfcore.verification.align.layout import expect, overlap
from shelfcore.verification.align.proposals import Proposal, design_features, propose
from shelfcore.verification.align.search import Search
from shelfcore.verification.align.selection import SAME_SPOT, Selection, Selector, is_convincing
from shelfcore.verification.extractors import Extractor
from shelfcore.verification.photo import Photo

# No better fit is sought where this share of the cells agrees.
_SETTLED_SHARE = 0.85
# A part strays by up to this share of its distance from the one that predicts it.
_STRAY = 0.45
# While nothing is found that could guide a search, the photo is looked at more closely, until the
# thinnest part would have this many pixels in a display that spans this share of the frame.
_THINNEST_PIXELS, _SMALLEST_DISPLAY = 16, 0.25
_CLOSEST_LOOK_PIXELS = 8_000_000


class Locator:
    def __init__(self, designs: Sequence[Design], artwork_size: Size, extractor: Extractor) -> None:
        self._extractor = extractor
        self._designs = [design for design in designs if not design.is_plain]
        self._features = {design: design_features(design, extractor) for design in self._designs}
        self._searches = {design: Search(design) for design in self._designs}
        self._selector = Selector(self._designs)
        self._thinness = min(min(design.size) for design in designs) / max(artwork_size)

    def locate(self, photo: Photo) -> tuple[Selection, list[Fit]]:
        """The parts, and every place that was fitted on the way."""
        fits: list[Fit] = []
        for scale in self._scales(photo):
            seen = photo.features(self._extractor, scale)
            for design, known in self._features.items():
                _fit_each(design, propose(design, known, seen, 1 / scale), photo, fits)
            selection = self._selector.select(fits, photo)
            if not all(found.design.is_thin for found in selection.naming.fits.values()):
                break
        searched: set[tuple[str, Fit]] = set()
        # Each part that turns up may be a nearer guide to those that are still open.
        while selection.naming.fits:
            before = len(fits)
            for design in self._designs:
                _fit_each(design, self._search(design, selection, photo, searched), photo, fits)
            if not any(map(is_convincing, fits[before:])):
                break
            earlier, selection = selection, self._selector.select(fits, photo)
            if selection.naming.fits.keys() <= earlier.naming.fits.keys():
                break
        return selection, fits

    def _scales(self, photo: Photo) -> Iterator[float]:
        wanted = _THINNEST_PIXELS / (self._thinness * _SMALLEST_DISPLAY * max(photo.size))
        closest = min(1, math.sqrt(_CLOSEST_LOOK_PIXELS / math.prod(photo.size)))
        scale = photo.first_look
        yield scale
        while 1.2 * scale < min(wanted, closest):
            scale = min(2 * scale, closest)
            yield scale

    def _search(
        self, design: Design, selection: Selection, photo: Photo, searched: set[tuple[str, Fit]]
    ) -> Iterator[Proposal]:
        found = selection.naming.fits
        for name in design.to_template:
            if name in found and _is_settled(found[name]):
                continue
            expected, guide, distance = expect(design, name, found)
            if (name, guide) not in searched and is_plausible(design, expected):
                searched.add((name, guide))
                count = 2 + min(len(design.parts), 4)
                yield from self._searches[design].propose(expected, _STRAY * distance, photo, count)


def _is_settled(found: Fit) -> bool:
    return found.agreement.share >= _SETTLED_SHARE and is_convincing(found)


def _fit_each(design: Design, proposals: Iterable[Proposal], photo: Photo, fits: list[Fit]) -> None:
    for proposal in proposals:
        if not is_plausible(design, proposal.homography):
            continue
        outline = project(proposal.homography, design.outline)
        settled = (found for found in fits if found.design is design and _is_settled(found))
        is_new = all(overlap(outline, found.polygon) < SAME_SPOT for found in settled)
        if is_new and (found := fit(design, proposal, photo)):
            fits.append(found)
