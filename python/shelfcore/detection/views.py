"""The parts of a photo that the network is shown, the same in training and in use."""

import math

import cv2
import numpy as np

from shelfcore.detection.config import SIDE_STEP
from shelfcore.images import Image, Size, size_of

# ImageNet's mean, which the network sees as zero.
PADDING = (124, 116, 104)


def scaled(image: Image, photo: Size, across: float, down: float) -> Image:
    """`image` shows a photo of that size, perhaps reduced. The scales are of the photo."""
    size = max(1, round(photo[0] * across)), max(1, round(photo[1] * down))
    # Bilinear sampling is several times faster, and skips no pixel until it halves.
    method = cv2.INTER_AREA if 2 * size[0] < image.shape[1] else cv2.INTER_LINEAR
    return np.asarray(cv2.resize(image, size, interpolation=method), np.uint8)


def window(image: Image, corner: tuple[int, int], size: Size) -> Image:
    """A copy of a rectangle that overlaps the image, padded where it leaves it."""
    (left, top), (width, height) = corner, size
    inside = image[max(top, 0) : top + height, max(left, 0) : left + width]
    above, before = max(-top, 0), max(-left, 0)
    borders = above, height - above - inside.shape[0], before, width - before - inside.shape[1]
    padded = cv2.copyMakeBorder(inside, *borders, cv2.BORDER_CONSTANT, value=PADDING)
    return np.asarray(padded, np.uint8)


def tiles(image: Image, longest: int, overlap: int) -> tuple[Size, list[tuple[int, int]]]:
    """The size and the corners of the fewest equal tiles that cover the image."""
    sides, starts = [], []
    for length in size_of(image):
        count = max(1, math.ceil((length - overlap) / (longest - overlap)))
        side = SIDE_STEP * math.ceil((overlap + (length - overlap) / count) / SIDE_STEP)
        sides.append(side)
        starts.append(np.linspace(0, max(length - side, 0), count).round().astype(int).tolist())
    return (sides[0], sides[1]), [(left, top) for top in starts[1] for left in starts[0]]
