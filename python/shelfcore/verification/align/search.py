"""Places for a part that keypoints missed, by correlation near where it is expected."""

import math
from collections.abc import Iterator

import cv2
import numpy as np

from shelfcore._core import gradients
from shelfcore.boxes import Floats
from shelfcore.images import size_of
from shelfcore.synthesis.effects.perspective import Homography, scaling, translation
from shelfcore.verification.align.design import Design
from shelfcore.verification.align.proposals import Proposal
from shelfcore.verification.align.reference import OPAQUE, distinctive, scale_for
from shelfcore.verification.photo import Photo

_PIXELS = 1000
_SHORTEST_SIDE = 10
_LONGEST_PIECE = 48
_MOST_PIECES = 3
_MOST_REACH = 160
_SCALES = 1.075 ** np.arange(-5, 6)
_WEAKEST_PEAK = 0.25


class Search:
    """A long part is sought piece by piece: whole, an error of one degree would hide it."""

    def __init__(self, design: Design) -> None:
        self.design = design
        self.scale = scale_for(design.size, _PIXELS, _SHORTEST_SIDE)
        self._pieces: list[tuple[Floats, Homography]] = []
        for scale in _SCALES:
            image, back = design.grey.scaled(self.scale * scale)
            field = distinctive(gradients(image), design.size) * (
                design.alpha.scaled(self.scale * scale)[0][1:-1, 1:-1, None] >= OPAQUE
            )
            for x, y, piece in _pieces(field, round(_LONGEST_PIECE * scale)):
                to_piece = translation(-x - 1, -y - 1) @ scaling(1 / back[0, 0], 1 / back[1, 1])
                self._pieces.append((piece, to_piece))

    def propose(
        self, expected: Homography, reach: float, photo: Photo, count: int
    ) -> Iterator[Proposal]:
        """The best first, within `reach` of the design's own pixels from the expected place."""
        margins = [
            min(_MOST_REACH, math.ceil(self.scale * (reach + 0.2 * side))) + 2
            for side in self.design.size
        ]
        width, height = (
            math.ceil(self.scale * side) + 2 * margin
            for side, margin in zip(self.design.size, margins, strict=True)
        )
        to_photo = (
            expected
            @ scaling(1 / self.scale, 1 / self.scale)
            @ translation(-margins[0], -margins[1])
        )
        field = distinctive(gradients(photo.grey.view(to_photo, (width, height))), self.design.size)
        energy = cv2.integral(cv2.transform(field * field, np.ones((1, 2))), sdepth=cv2.CV_32F)
        peaks = []
        for piece, to_piece in self._pieces:
            w, h = size_of(piece)
            if w > field.shape[1] or h > field.shape[0]:
                continue
            lengths = energy[h:, w:] - energy[:-h, w:] - energy[h:, :-w] + energy[:-h, :-w]
            scores = cv2.matchTemplate(field, piece, cv2.TM_CCORR) / np.sqrt(
                lengths.clip(0) + 0.05 * w * h
            )
            for _ in range(count):
                _, best, _, (x, y) = cv2.minMaxLoc(scores)
                if best < _WEAKEST_PEAK:
                    break
                peaks.append((best, translation(x + 1, y + 1) @ to_piece))
                scores[max(0, y - h // 2) : y + h // 2 + 1, max(0, x - w // 2) : x + w // 2 + 1] = 0
        taken: list[np.ndarray] = []
        for _, to_view in sorted(peaks, key=lambda peak: -peak[0]):
            centre = to_view[:2] @ (*self.design.centre, 1)
            apart = 0.1 * self.scale * np.array(self.design.size) + 2
            if all((abs(centre - other) > apart).any() for other in taken):
                taken.append(centre)
                yield Proposal(to_photo @ to_view)
                if len(taken) == count:
                    return


def _pieces(field: Floats, longest: int) -> Iterator[tuple[int, int, Floats]]:
    """Of unit length, each with its corner."""
    width, height = size_of(field)
    length = max(width, height)
    count = 1 if length <= 1.5 * longest else min(_MOST_PIECES, round(length / longest))
    for middle in (np.arange(count) + 0.5) / count * length:
        start, end = (
            (0, length)
            if count == 1
            else (max(0, round(middle - longest / 2)), round(middle + longest / 2))
        )
        x, y, piece = (
            (start, 0, field[:, start:end]) if width >= height else (0, start, field[start:end])
        )
        yield x, y, np.asarray(piece / (np.linalg.norm(piece) + 1e-6), np.float32)
