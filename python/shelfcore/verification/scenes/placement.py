"""Where the parts hang, and where the photographer stands. Boxes here are float64 xyxy."""

from typing import TypeAlias

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from shelfcore.synthesis.effects.perspective import (
    Homography,
    camera_view,
    corners,
    project,
    scaling,
    translation,
    unproject,
)
from shelfcore.verification.scenes.config import StoreSceneConfig

Places: TypeAlias = NDArray[np.float64]

_ATTEMPTS = 12
_FRAME_SHARE = (0.55, 0.9)


def sides(boxes: Places) -> Places:
    return boxes[..., 2:] - boxes[..., :2]


def centres(boxes: Places) -> Places:
    return (boxes[..., :2] + boxes[..., 2:]) / 2


def extent(boxes: Places) -> Places:
    """The box around boxes or points."""
    points = boxes.reshape(-1, 2)
    return np.concatenate([points.min(axis=0), points.max(axis=0)])


def overlaps(box: Places, boxes: Places) -> NDArray[np.bool_]:
    return np.asarray(((box[:2] < boxes[:, 2:]) & (boxes[:, :2] < box[2:])).all(axis=1))


def scatter(boxes: Places, config: StoreSceneConfig, rng: Generator) -> Places:
    """Shift and scale each part, never onto another. Parts that overlap already stay together."""
    free = [overlaps(box, boxes).sum() == 1 for box in boxes]
    spread = rng.uniform(0, 3 * config.shift, 2) * all(free)
    placed = boxes + np.tile(centres(boxes) * spread, 2)
    for number in rng.permutation(np.flatnonzero(free)):
        others = np.delete(placed, number, axis=0)
        for _ in range(_ATTEMPTS):
            shift = rng.uniform(-1, 1, 2) * config.shift * sides(extent(boxes)).min()
            centre = centres(placed[number]) + shift
            half = sides(boxes[number]) / 2 * (1 + rng.uniform(-1, 1) * config.scale)
            box = np.concatenate([centre - half, centre + half])
            if not overlaps(box, others).any():
                placed[number] = box
                break
    return placed


def beside(box: Places, taken: Places, rng: Generator) -> Places:
    """A place for a second copy, at the same height, left or right of all that is taken."""
    left, _, right, _ = extent(taken)
    gap = rng.uniform(0.02, 0.08) * sides(box).max()
    shift = right + gap - box[0] if rng.random() < 0.5 else left - gap - box[2]
    return np.asarray(box + shift * np.array([1, 0, 1, 0]))


def cover(box: Places, share: float, from_start: bool) -> Places:
    """The box of a card that hides this share of a part, from one end of its longer side."""
    along = int(sides(box).argmax())
    length, overhang = sides(box)[along], 0.08 * sides(box).min()
    card: Places = box + overhang * np.array([-1, -1, 1, 1])
    if from_start:
        card[along + 2] = box[along] + share * length
    else:
        card[along] = box[along + 2] - share * length
    return card


def aim(boxes: Places, config: StoreSceneConfig, rng: Generator) -> tuple[Homography, Homography]:
    """From the boxes' units to an upright wall of about the photo's resolution, and on to it."""
    roll = rng.uniform(-1, 1) * config.roll
    if rng.random() < config.any_rotation:
        roll += 90 * rng.integers(1, 4) if rng.random() < 0.6 else rng.uniform(0, 360)
    view = camera_view(config.size, rng.uniform(0, config.perspective), rng.uniform(0, 360), roll)
    whole, frame = extent(boxes), np.array(config.size)
    thinnest = boxes[sides(boxes)[:, 1] <= sides(boxes)[:, 1].min() * (1 + 3 * config.scale)]
    closeness, offset = rng.random(), rng.uniform(-0.45, 0.45, 2)
    zoom, centre = 0.5 * frame.min() / sides(whole).max(), np.zeros(2)
    for _ in range(6):  # under perspective, the size depends on the place and the place on the size
        to_wall = translation(*centre) @ scaling(zoom, zoom) @ translation(*-centres(whole))
        seen = extent(project(view @ to_wall, corners(whole)))
        if config.strip_height is None:
            growth = np.interp(closeness, (0, 1), _FRAME_SHARE) / (sides(seen) / frame).max()
        else:
            quads = project(view @ to_wall, [corners(box) for box in thinnest])
            heights = np.linalg.norm(quads[:, :2] - quads[:, :1:-1], axis=2).mean(axis=1)
            limits = np.divide(config.strip_height, (heights.min(), heights.max()))
            growth = np.interp(closeness, (0, 1), limits)
        # Nearer than this, a corner of the display could lie behind the camera.
        zoom = min(zoom * growth, 1.5 * frame.max() / sides(whole).max())
        target = frame / 2 + offset * np.maximum(frame - sides(seen) * growth, 0)
        centre += np.subtract(*unproject(view, [target, centres(seen)]))
    return to_wall, view
