"""Whether a photo is too poor to judge a display by."""

import math

import cv2
import numpy as np

from shelfcore.boxes import Floats
from shelfcore.images import Image
from shelfcore.verification.pyramid import Pyramid

# Blur is judged on the whole frame as a screen shows it, whatever the camera's resolution.
_PIXELS = 512 * 384
_SMALLEST_SIDE = 64
_HIGHLIGHT_SHARE = 0.05  # more than a lamp or a reflection fills
_DARKEST_HIGHLIGHTS = 56
_LEAST_CONTRAST = 4
_LEAST_SHARPNESS = 1.38


def retake_reason(grey: Pyramid) -> str | None:
    if min(grey.size) < _SMALLEST_SIDE:
        return "the photo is too small"
    small, _ = grey.scaled(min(1, math.sqrt(_PIXELS / math.prod(grey.size))))
    if np.count_nonzero(small >= _DARKEST_HIGHLIGHTS) < _HIGHLIGHT_SHARE * small.size:
        return "the photo is too dark"
    if cv2.meanStdDev(small)[1].item() < _LEAST_CONTRAST:
        return "the photo is blank"
    # Blurring again takes much from a sharp edge, and little from one that is already soft.
    # A shaken photo stays sharp across the shake, so one soft direction is enough.
    edges, softened = _edge_strengths(small, 0.6), _edge_strengths(small, 2)
    return "the photo is blurred" if (edges < _LEAST_SHARPNESS * softened).any() else None


def _edge_strengths(image: Image, sigma: float) -> Floats:
    """In four directions. Fourth powers let the edges outweigh grain and empty wall."""
    smooth = cv2.GaussianBlur(image.astype(np.float32), (0, 0), sigma)
    across, down = (cv2.Sobel(smooth, cv2.CV_32F, x, 1 - x) for x in (1, 0))
    slopes = across, down, across + down, across - down
    return np.sqrt(np.array([cv2.norm(slope * slope) for slope in slopes], np.float32))
