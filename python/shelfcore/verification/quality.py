"""Whether a photo is too poor to judge a display by."""

import cv2
import numpy as np

from shelfcore.verification.pyramid import Pyramid

_SIDE = 512
_DARKEST_HIGHLIGHTS = 50
_LEAST_SHARPNESS = 0.45


def retake_reason(grey: Pyramid) -> str | None:
    small, _ = grey.scaled(min(1, _SIDE / max(grey.size)))
    if np.percentile(small, 98) < _DARKEST_HIGHLIGHTS:
        return "the photo is too dark"
    # Blurring again takes much from a sharp edge, and little from one that is already soft.
    edges, softened = (
        np.percentile(
            cv2.magnitude(cv2.Sobel(x, cv2.CV_32F, 1, 0), cv2.Sobel(x, cv2.CV_32F, 0, 1)), 99.5
        )
        for x in (small, cv2.GaussianBlur(small, (0, 0), 2))
    )
    return "the photo is blurred" if edges <= (1 + _LEAST_SHARPNESS) * softened else None
