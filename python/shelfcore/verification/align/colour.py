"""Whether a part that has the right design also has the right colours.

Phones and store lights shift all colours and wash them out, but leave hues in order. So the
light is estimated first, from all parts together, and then only hues are compared.
"""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from shelfcore.synthesis.effects.perspective import project
from shelfcore.verification.align.fitting import Fit
from shelfcore.verification.photo import Photo

_PIXELS = 400
# Chroma as a complex number: its angle is the hue, and grey is zero.
_CHROMA = np.array([1, -0.5 + 0.866j, -0.5 - 0.866j], np.complex64)
# Lights differ mostly from warm to cold, and less from green to magenta.
_WARMTH, _TINT = (
    axis.ravel() for axis in np.meshgrid(np.linspace(-0.6, 0.3, 10), np.linspace(-0.18, 0.18, 7))
)
_GAINS = np.exp(np.outer(_WARMTH, [1, 0, -1]) + np.outer(_TINT, [-0.5, 1, -0.5])).astype(np.float32)
_UNLIKELY_LIGHT = 6 * np.abs(_WARMTH) + 12 * np.abs(_TINT)
_OTHER_PARTS_SAY = 1.0
_SAME_HUE, _OTHER_HUE = math.radians(35), math.radians(70)
_NOISE = 6
_VIVID = 40

_Chroma = NDArray[np.complex64]


def colour_differences(fits: Sequence[Fit], photo: Photo) -> list[float]:
    """For each fit, from 0 to 1: the share of its colour that has another hue in the photo."""
    return _differences([_sample(fit, photo) for fit in fits])


def _differences(samples: Sequence[tuple[NDArray[np.float32], NDArray[np.float32]]]) -> list[float]:
    chromas = [_chromas(*sample) for sample in samples]
    misfits = np.array([_misfit(*pair) for pair in chromas])
    differences = []
    for (expected, seen), own in zip(chromas, misfits, strict=True):
        others = (misfits.sum(axis=0) - own) / max(1, len(samples) - 1)
        light = np.argmin(own + _OTHER_PARTS_SAY * others + _UNLIKELY_LIGHT)
        differences.append(_other_hue_share(expected, seen[light]))
    return differences


def _sample(fit: Fit, photo: Photo) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
    """(N, 3) pixels of the artwork and of the photo, too coarse for a small misfit to matter."""
    design = fit.design
    scale = max(math.sqrt(_PIXELS / math.prod(design.size)), 5 / min(design.size))
    artwork, to_design = design.colour.scaled(scale)
    height, width = artwork.shape[:2]
    seen = photo.colour.view(fit.homography @ to_design, (width, height))
    places = project(fit.homography @ to_design, np.mgrid[:width, :height].T + 0.5)
    usable = ((places >= 0) & (places < photo.size)).all(axis=2) & (
        design.alpha.scaled(scale)[0] >= 192
    )
    return artwork[usable].astype(np.float32), seen[usable].astype(np.float32)


def _chromas(artwork: NDArray[np.float32], seen: NDArray[np.float32]) -> tuple[_Chroma, _Chroma]:
    """The artwork's, and the photo's under each light, at the artwork's exposure."""
    exposure = np.clip((artwork.sum() + 1) / (seen.sum() + 1), 0.7, 2.5)
    return artwork @ _CHROMA, (_GAINS * _CHROMA * exposure) @ seen.T


def _misfit(expected: _Chroma, seen: _Chroma) -> NDArray[np.float32]:
    """For each light, how far the photo's colours are from paler or richer ones of the artwork."""
    saturation = ((seen * expected.conj()).real / (np.abs(expected) ** 2 + 1)).clip(0.35, 1.4)
    distances = np.abs(seen - saturation * expected).clip(max=_VIVID)
    return np.asarray(distances.sum(axis=1) / max(1, len(expected)), np.float32)


def _other_hue_share(expected: _Chroma, seen: _Chroma) -> float:
    turn = np.abs(np.angle(seen * expected.conj()))
    other = ((turn - _SAME_HUE) / (_OTHER_HUE - _SAME_HUE)).clip(0, 1)
    colourful = (np.minimum(np.abs(expected), 1.5 * np.abs(seen)) - _NOISE).clip(0, _VIVID)
    tinted = (np.abs(seen) - 2 * np.abs(expected) - _VIVID).clip(0, _VIVID)
    return float(
        (other @ colourful + tinted.sum()) / (colourful.sum() + tinted.sum() + 3 * len(seen) + 1)
    )
