"""What becomes of each part in one store."""

from functools import lru_cache
from typing import Literal, TypeAlias

import cv2
import numpy as np
from numpy.random import Generator

from shelfcore.images import Image, Size, size_of
from shelfcore.synthesis.samples.artwork import Campaign, draw_price
from shelfcore.synthesis.samples.brands import invent_price
from shelfcore.synthesis.samples.canvas import Canvas, hsv
from shelfcore.verification.scenes.config import StoreSceneConfig
from shelfcore.verification.template import Part, Template

Kind: TypeAlias = Literal[
    "same", "covered", "hidden", "removed", "other", "recoloured", "wrong-price", "out-of-frame"
]

_RIVALS = 6
_LEAST_COLOUR_CHANGE = 25


def choose_kinds(template: Template, config: StoreSceneConfig, rng: Generator) -> list[Kind]:
    if rng.random() < config.absent:
        everywhere: Kind = "removed" if rng.random() < 0.5 else "other"
        return [everywhere] * len(template.parts)
    kinds: list[Kind] = []
    for part in template.parts:
        chances: dict[Kind, float] = {
            "removed": config.missing,
            "covered": config.covered * 0.7,
            "hidden": config.covered * 0.3,
            "other": config.replaced,
            "recoloured": config.recoloured,
            "wrong-price": config.wrong_price if template.exact_in(part) else 0,
            "same": np.inf,
        }
        drawn = np.searchsorted(np.cumsum(list(chances.values())), rng.random(), "right")
        kinds.append(list(chances)[drawn])
    return kinds


def print_part(template: Template, part: Part, kind: Kind, rival: int, rng: Generator) -> Image:
    """RGBA of what hangs in the part's place. `rival` picks the other campaign."""
    rgba = template.crop(part).copy()
    if kind == "other":
        rgba[..., :3] = _rival_artwork(rival % _RIVALS, size_of(rgba))
    elif kind == "recoloured":
        rgba[..., :3] = _recolour(rgba[..., :3], rng)
    elif kind == "wrong-price":
        for region in template.exact_in(part):
            window = _window(rgba, template.bounds(part), template.bounds(region))[..., :3]
            red, green, blue = np.median(window[0], axis=0).astype(int).tolist()
            # Drawn campaigns' prices end in 9, so this one is never right by chance.
            draw_price(Canvas(window), invent_price(rng, last_digit=5), (red, green, blue))
    for inner in template.parts:
        # Or a part within this one would still show after its removal.
        if inner is not part and _lies_in(template.bounds(inner), template.bounds(part)):
            _window(rgba, template.bounds(part), template.bounds(inner))[..., :3] = 235
    return rgba


def _lies_in(inner: tuple[int, ...], outer: tuple[int, ...]) -> bool:
    margins = np.subtract(inner, outer) * (1, 1, -1, -1)
    return bool(margins.min() >= 0 and margins.any())


def _window(crop: Image, crop_box: tuple[int, ...], box: tuple[int, ...]) -> Image:
    x1, y1, x2, y2 = np.maximum(np.subtract(box, crop_box[:2] * 2), 0)
    return crop[y1:y2, x1:x2]


def _recolour(rgb: Image, rng: Generator) -> Image:
    turned = cv2.cvtColor(rgb, cv2.COLOR_RGB2HSV_FULL)
    turned[..., 0] += np.uint8(rng.integers(64, 192))
    result = np.asarray(cv2.cvtColor(turned, cv2.COLOR_HSV2RGB_FULL), np.uint8)
    if cv2.absdiff(result, rgb).mean() < _LEAST_COLOUR_CHANGE:  # grey has no hue to turn
        return rgb // 2 + np.array(hsv(rng.random(), 1, 0.5), np.uint8)
    return result


@lru_cache(maxsize=64)
def _rival_artwork(number: int, size: Size) -> Image:
    rng = np.random.default_rng(np.random.SeedSequence(number, spawn_key=[1]))  # no template's seed
    return Campaign.invent(rng).draw(size, rng).image
