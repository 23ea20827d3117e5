"""Shelving seen from the front, and where packs stand on it."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from shelfcore.boxes import Boxes, Indices, as_boxes
from shelfcore.images import Image, Size

_PANELS = ((226, 224, 218), (200, 204, 210), (222, 208, 184), (92, 96, 104), (176, 146, 112))
_RAILS = ((238, 238, 234), (206, 210, 214), (62, 64, 70), (186, 42, 40), (40, 84, 150))
_GAP_PROBABILITY = 0.04


class Rail(NamedTuple):
    """The front edge of a board, in pixels. Packs stand on its top."""

    top: float
    bottom: float


def clearances(rails: Sequence[Rail]) -> Iterator[tuple[float, float]]:
    """The ceiling and the floor of the space above each rail, from the top down."""
    return zip([0.0, *(rail.bottom for rail in rails)], (rail.top for rail in rails), strict=False)


def empty_shelves(size: Size, rails: Sequence[Rail], rng: Generator) -> Image:
    """A back panel, perforated or plain, with uprights, and a board behind each rail."""
    width, height = size
    panel, edge = (np.array(tones[rng.integers(len(tones))]) for tones in (_PANELS, _RAILS))
    unit = max(8, round(float(np.median([rail.bottom - rail.top for rail in rails])) * 0.8))
    ys = np.arange(height) + 0.5
    from_hole = np.hypot((ys % unit - unit / 2)[:, None], np.arange(unit) - unit / 2)
    holes = np.clip(0.11 * unit - from_hole + 0.5, 0, 1)[..., None]
    # Only one narrow column of each kind is computed; the wall repeats them.
    plain = panel * (1 - rng.choice([0, 0.45, 0.45]) * holes)
    upright = panel * (0.8 - 0.6 * np.maximum(holes, np.roll(holes, unit // 5, axis=0)))
    upright[:, [0, -1]] *= 0.6
    columns = np.hstack([plain, upright])
    for (ceiling, floor), rail in zip(clearances(rails), rails, strict=True):
        depth = (ys - ceiling) / max(floor - ceiling, 1)
        space = (depth >= 0) & (depth < 1)
        light = np.interp(depth[space], (0, 0.4, 0.88), (0.5, 0.85, 0.92))
        columns[space] *= light[:, None, None]
        board = space & (depth > 0.88)
        columns[board] = np.interp(depth[board], (0.88, 1), (150, 226))[:, None, None]
        across = (ys - rail.top) / (rail.bottom - rail.top)
        front = (across >= 0) & (across < 1)
        gloss = np.interp(across[front], (0, 0.1, 0.16, 0.85, 1), (1.2, 0.8, 1.02, 0.92, 0.6))
        columns[front] = gloss[:, None, None] * edge
    plain, upright = np.hsplit(columns.clip(0, 255).astype(np.uint8), 2)
    bay = np.hstack([upright, np.tile(plain, (1, int(rng.integers(28, 42)), 1))])
    return np.hstack([bay[:, : width - left] for left in range(0, width, bay.shape[1])])


def stand_in_row(
    sizes: Sequence[tuple[float, float]], width: float, floor: float, rng: Generator
) -> tuple[Indices, Boxes]:
    """Fill a board with blocks of facings: which of the packs' sizes each box has, and the box."""
    chosen, boxes = [], []
    left = rng.uniform(0.1, 0.4) * sizes[0][0]
    while left < width:
        pack = int(rng.integers(len(sizes)))
        pack_width, pack_height = sizes[pack]
        for _ in range(rng.integers(2, 6)):
            if left + pack_width <= width and rng.random() > _GAP_PROBABILITY:
                chosen.append(pack)
                boxes.append((left, floor - pack_height, left + pack_width, floor))
            left += pack_width * rng.uniform(1.01, 1.07)
    return np.array(chosen, dtype=np.int64), as_boxes(boxes)
