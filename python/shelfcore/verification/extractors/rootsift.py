"""SIFT (Lowe, 2004) with the square-root descriptors of Arandjelović and Zisserman (2012)."""

import cv2
import numpy as np
from numpy.typing import NDArray

from shelfcore.images import Image, read_image
from shelfcore.verification.extractors.features import Features, check_max_keypoints

_LENGTH = 128
_NORM = 512  # as in SIFT itself: values above a half, which would be clipped, are very rare


class RootSift:
    name = "rootsift"
    weights_digest = ""
    rotation_invariant = True

    def extract(self, image: Image, max_keypoints: int) -> Features:
        check_max_keypoints(max_keypoints)
        grey = cv2.cvtColor(read_image(image), cv2.COLOR_RGB2GRAY)
        # One detector a call, so that threads share nothing. OpenCV's default upscaling would
        # shift every point by a quarter of a pixel.
        sift = cv2.SIFT.create(min(max_keypoints, grey.size), enable_precise_upscale=True)
        keypoints, histograms = sift.detectAndCompute(grey, None)
        rows = [(*point.pt, point.size, point.angle, -point.response) for point in keypoints]
        table = np.array(rows, np.float32).reshape(-1, 5)
        # OpenCV exceeds the limit when responses tie, and returns None in place of no rows.
        strongest = np.lexsort(table.T)[:max_keypoints]
        histograms = np.asarray(histograms if keypoints else [], np.float32).reshape(-1, _LENGTH)
        return Features(
            xy=table[strongest, :2] + np.float32(0.5),
            descriptors=_square_roots(histograms[strongest]),
            sizes=table[strongest, 2],
            angles=np.radians(table[strongest, 3]),
        )


def _square_roots(histograms: NDArray[np.float32]) -> NDArray[np.uint8]:
    shares = histograms / np.maximum(histograms.sum(axis=1, keepdims=True), 1)
    roots: NDArray[np.float32] = np.rint(np.sqrt(shares) * _NORM)
    return roots.clip(max=255).astype(np.uint8)
