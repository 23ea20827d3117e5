"""From what was located to a verdict, with its reason, for each part."""

import cv2
import numpy as np

from shelfcore.boxes import as_floats
from shelfcore.synthesis.effects.perspective import Points, corners, project
from shelfcore.verification.align.design import Design, designs_of
from shelfcore.verification.align.exact import exact_difference
from shelfcore.verification.align.fitting import Fit, is_plausible
from shelfcore.verification.align.layout import expect, overlap
from shelfcore.verification.align.locator import Located, Locator
from shelfcore.verification.extractors import Extractor
from shelfcore.verification.photo import Photo
from shelfcore.verification.pyramid import local_scale
from shelfcore.verification.result import Findings, PartResult, Status
from shelfcore.verification.template import Part, Template

_LEAST_IN_FRAME = 0.7
_LEAST_SIDE = 10
_BLURRED = 0.45
_GLARE_SHARE = 0.5
_PARTLY = 0.35


class AlignMethod:
    def __init__(self, template: Template, extractor: Extractor) -> None:
        self.template = template
        designs = designs_of(template)
        self._design_of = {part.name: design for design in designs for part in design.parts}
        self._locator = Locator(template, designs, extractor)

    def examine(self, photo: Photo) -> Findings:
        located = self._locator.locate(photo)
        parts = {part.name: self._judge(part, located, photo) for part in self.template.parts}
        return Findings(bool(located.intact), parts, sum(part.matches for part in parts.values()))

    def _judge(self, part: Part, located: Located, photo: Photo) -> PartResult:
        found = located.anchors.get(part.name)
        if found is None:
            return _absent(self._design_of[part.name], part.name, located, photo)
        status: Status = "present"
        reason = f"{found.share:.0%} of its detail agrees with the artwork"
        if part.name in located.recoloured:
            status, reason = "missing", "the design is there, but the colours differ"
        for region in self.template.exact_in(part):
            reason += f" {exact_difference(found, part.name, self.template.bounds(region), photo)}"
        return PartResult(status, found.score, reason, as_floats(found.polygon), found.matches)


def _absent(design: Design, name: str, located: Located, photo: Photo) -> PartResult:
    if design.is_plain:
        return PartResult("unknown", 0, "the artwork is too plain to recognise")
    if not located.anchors:
        if photo.retake:
            return PartResult("unknown", 0, photo.retake)
        return PartResult("missing", 0, "the display is not in the photo")
    expected = expect(design, name, located.anchors).homography
    place = project(expected, design.outline)
    taken = [fit.polygon for fit in located.anchors.values()]
    near = [
        f
        for f in located.tried
        if f.design is design
        and overlap(f.polygon, place) > 0.3
        and all(overlap(f.polygon, other) < 0.3 for other in taken)
    ]
    best = max(near, key=lambda fit: fit.score * fit.in_frame, default=None)
    score = best.score * best.in_frame if best else 0
    if overlap(place, corners((0, 0, *photo.size))) < _LEAST_IN_FRAME:
        doubt = "its place is out of the frame"
    elif local_scale(expected, design.centre) * min(design.size) < _LEAST_SIDE:
        doubt = "it would be too small in this photo"
    elif photo.retake:
        doubt = photo.retake
    elif best and best.margin > -0.1 and best.share >= _PARTLY:
        doubt = f"only {best.share:.0%} of its detail agrees: it may be covered, or lost in glare"
    else:
        return PartResult("missing", score, "it is not at or near its place", as_floats(place))
    return PartResult("unknown", score, doubt, as_floats(place))
