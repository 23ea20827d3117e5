"""Regions such as a price, where one wrong digit fails the whole part."""

import math
from typing import Literal

import cv2
import numpy as np

from shelfcore.synthesis.effects.perspective import corners, project, scaling, translation
from shelfcore.verification.align.fitting import Fit
from shelfcore.verification.photo import Photo
from shelfcore.verification.pyramid import invert, local_scale

_HEIGHT = 40
_SLACK = 4
_LEAST_PIXELS = 10
_BLURS = (0.5, 0.9, 1.3, 1.8, 2.4, 3.2)


def exact_difference(
    fit: Fit, name: str, box: tuple[int, int, int, int], photo: Photo
) -> tuple[float, float] | None:
    x1, y1, x2, y2 = box
    scale = _HEIGHT / min(x2 - x1, y2 - y1)
    size = round(scale * (x2 - x1)), round(scale * (y2 - y1))
    to_design = (
        invert(fit.design.to_template[name]) @ translation(x1, y1) @ scaling(1 / scale, 1 / scale)
    )
    to_photo = fit.homography @ to_design
    outline = project(to_photo, corners((0, 0, *size)))
    if (
        (outline < 0).any()
        or (outline > photo.size).any()
        or local_scale(to_photo, (0, 0)) * _HEIGHT < _LEAST_PIXELS
    ):
        return None
    padded = size[0] + 2 * _SLACK, size[1] + 2 * _SLACK
    pad = translation(-_SLACK, -_SLACK)
    artwork = fit.design.grey.view(to_design @ pad, padded).astype(np.float32)
    seen = photo.grey.view(to_photo @ pad, padded).astype(np.float32)
    inner = np.s_[_SLACK:-_SLACK, _SLACK:-_SLACK]
    soft = cv2.GaussianBlur(artwork, (0, 0), 1.2)[inner]
    _, _, _, (x, y) = cv2.minMaxLoc(cv2.matchTemplate(seen, soft, cv2.TM_CCOEFF_NORMED))
    seen = cv2.GaussianBlur(seen, (0, 0), 0.8)[y : y + size[1], x : x + size[0]].ravel()
    xs, ys = (axis.ravel() for axis in np.meshgrid(*(np.linspace(-1, 1, side) for side in size)))
    best = (math.inf, 0.0, 0.0)
    for blur in _BLURS:
        soft = cv2.GaussianBlur(artwork, (0, 0), math.hypot(blur, 0.8))
        dy, dx = (d[inner].ravel() for d in np.gradient(soft))
        value = soft[inner].ravel() - soft[inner].mean()
        basis = np.column_stack(
            [
                value,
                value * xs,
                value * ys,
                dx,
                dy,
                dx * xs,
                dy * ys,
                dx * ys,
                dy * xs,
                xs,
                ys,
                np.ones_like(xs),
            ]
        )
        weights = np.linalg.solve(basis.T @ basis + 1e-3 * np.eye(12), basis.T @ seen)
        residual = seen - basis @ weights
        worst = math.sqrt(cv2.GaussianBlur(residual.reshape(size[::-1]) ** 2, (0, 0), 2.5).max())
        best = min(best, (residual.std(), worst / max(abs(weights[0]) * value.std(), 1), blur))
    return best[1], best[2]
