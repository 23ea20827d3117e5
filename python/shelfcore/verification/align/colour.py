"""Whether a part that has the right design also has the right colours.

Phones and store lights shift all colours and wash them out, but leave hues in order. So the
light is estimated first, from all parts together, and then only hues are compared.
"""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from shelfcore.matching import nearest_descriptors
from shelfcore.synthesis.effects.perspective import project
from shelfcore.verification.align.fitting import Fit
from shelfcore.verification.align.reference import OPAQUE, scale_for
from shelfcore.verification.photo import BURNT_OUT, Photo

_PIXELS = 400
# Chroma as a complex number: its angle is the hue, and grey is zero.
_CHROMA = np.array([1, -0.5 + 0.866j, -0.5 - 0.866j], np.complex64)
# Lights differ mostly from warm to cold, and less from green to magenta.
_WARMTH, _TINT = (
    axis.ravel() for axis in np.meshgrid(np.linspace(-0.6, 0.3, 10), np.linspace(-0.18, 0.18, 7))
)
_GAINS = np.exp(np.outer(_WARMTH, [1, 0, -1]) + np.outer(_TINT, [-0.5, 1, -0.5])).astype(np.float32)
_UNLIKELY_LIGHT = 9 * np.abs(_WARMTH) + 18 * np.abs(_TINT)
_OTHER_PARTS_WEIGHT = 2
_SAME_HUE, _OTHER_HUE = math.radians(35), math.radians(70)
# Lengths of chroma, where pure red has 255.
_NOISE, _VIVID, _TINTED = 12, 40, 60
_PALEST, _RICHEST = 0.35, 1.4
_CELLS_AROUND, _AGREEING_AROUND = 6, 0.5
_MOST_OTHER_HUE = 0.15

_Chroma = NDArray[np.complex64]


def recoloured_among(fits: Sequence[Fit], photo: Photo) -> frozenset[Fit]:
    chromas = [_chromas(*_sample(fit, photo)) for fit in fits]
    misfits = np.array([_misfit(*pair) for pair in chromas])
    others = (misfits.sum(axis=0) - misfits) / max(1, len(fits) - 1)
    lights = np.argmin(misfits + _OTHER_PARTS_WEIGHT * others + _UNLIKELY_LIGHT, axis=1)
    return frozenset(
        fit
        for fit, (expected, seen), light in zip(fits, chromas, lights, strict=True)
        if _other_hue_share(expected, seen[light]) > _MOST_OTHER_HUE
    )


def _sample(fit: Fit, photo: Photo) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
    """(N, 3) pixels of the artwork and of the photo, too coarse for a small misfit to matter."""
    design = fit.design
    scale = scale_for(design.size, _PIXELS, 5)
    artwork, to_design = design.colour.scaled(scale)
    height, width = artwork.shape[:2]
    seen = photo.colour.view(fit.homography @ to_design, (width, height))
    places = project(to_design, np.mgrid[:width, :height].T.reshape(-1, 2) + 0.5)
    nearest_cells = nearest_descriptors(
        places, fit.agreement.cell_centres, _CELLS_AROUND, threads=1
    ).indices
    # What covers a part, or glares off it, has other colours too.
    usable = (fit.agreement.cell_agrees[nearest_cells].mean(axis=1) >= _AGREEING_AROUND).reshape(
        height, width
    ) & (seen.min(axis=2) < BURNT_OUT)
    usable &= design.alpha.scaled(scale)[0] >= OPAQUE
    return artwork[usable].astype(np.float32), seen[usable].astype(np.float32)


def _chromas(artwork: NDArray[np.float32], seen: NDArray[np.float32]) -> tuple[_Chroma, _Chroma]:
    """The artwork's, and the photo's under each light, at the artwork's exposure."""
    exposure = np.clip((artwork.sum() + 1) / (seen.sum() + 1), 0.7, 2.5)
    return artwork @ _CHROMA, (_GAINS * _CHROMA * exposure) @ seen.T


def _misfit(expected: _Chroma, seen: _Chroma) -> NDArray[np.float32]:
    """For each light, how far the photo's colours are from paler or richer ones of the artwork."""
    saturation = ((seen * expected.conj()).real / (np.abs(expected) ** 2 + 1)).clip(
        _PALEST, _RICHEST
    )
    distances = np.abs(seen - saturation * expected).clip(max=_VIVID)
    return np.asarray(distances.sum(axis=1) / max(1, len(expected)), np.float32)


def _other_hue_share(expected: _Chroma, seen: _Chroma) -> float:
    """Vivid colours count most. Grey has no hue, but is wrong if it has turned vivid."""
    turn = np.abs(np.angle(seen * expected.conj()))
    other = ((turn - _SAME_HUE) / (_OTHER_HUE - _SAME_HUE)).clip(0, 1)
    colourful = (np.minimum(np.abs(expected), 1.5 * np.abs(seen)) - _NOISE).clip(0, _VIVID)
    tinted = (np.abs(seen) - 2 * np.abs(expected) - _TINTED).clip(0, _VIVID)
    return float(
        (other @ colourful + tinted.sum())
        / (colourful.sum() + tinted.sum() + _NOISE * len(seen) + 1)
    )
