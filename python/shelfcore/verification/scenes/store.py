"""The stocked shelves on which a display is mounted."""

from collections.abc import Sequence
from functools import cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from shelfcore.images import Image, Size, size_of
from shelfcore.synthesis.catalog import Catalog
from shelfcore.synthesis.compositor import Cutout, composite
from shelfcore.synthesis.effects.fixtures import Rail, clearances, empty_shelves, stand_in_row
from shelfcore.synthesis.effects.light import shade_under_boards
from shelfcore.synthesis.samples import sample_catalog
from shelfcore.synthesis.samples.artwork import LOGO_ASPECT, STRIP_ASPECT
from shelfcore.synthesis.samples.brands import FLAVOURS, Brand
from shelfcore.synthesis.samples.canvas import pick
from shelfcore.synthesis.samples.packs import SHAPES, draw_pack, draw_wrapper
from shelfcore.synthesis.samples.shelves import price_tags
from shelfcore.verification.scenes.placement import Places, extent, sides
from shelfcore.verification.template import Template

_PITCH_IN_RAILS = 7.5
_MOST_BOARDS = 40
_PACKS_IN_ROW = 12


class Pack(NamedTuple):
    cutout: Cutout
    height: float
    """As a share of the space between two boards."""


def catalog_packs(catalog: Catalog | None) -> list[Pack]:
    heights = {shape.name: shape.height for shape in SHAPES}
    items = (catalog or _default_catalog()).items
    return [
        Pack(item.cutout, heights.get(item.category, 0.85) / max(item.cutout.aspect, 1))
        for item in items
    ]


@cache
def _default_catalog() -> Catalog:
    return sample_catalog()


def logo_packs(template: Template) -> list[Pack]:
    """Packs that carry the start of the longest part, where a strip has its logo."""
    crop = max(map(template.crop, template.parts), key=lambda crop: np.divide(*size_of(crop)))
    logo = crop[:, : min(round(LOGO_ASPECT * len(crop)), crop.shape[1] // 3)]
    logo = logo[: logo.shape[1]]
    rng, packs = np.random.default_rng(0), []
    for shape in SHAPES[1:5]:
        wrapper = draw_wrapper(shape, Brand.invent(rng), pick(rng, FLAVOURS), rng, logo)
        packs.append(Pack(Cutout(draw_pack(shape, wrapper, False, rng)), shape.height))
    return packs


def is_strip(boxes: Places) -> list[bool]:
    return [width >= STRIP_ASPECT * height for width, height in sides(boxes)]


def rails_for(strips: Places, boxes: Places, size: Size, rng: Generator) -> list[Rail]:
    """A rail behind each strip, and more at a like pitch over the height of the wall."""
    rails: list[Rail] = []
    for _, top, _, bottom in sorted(strips.tolist(), key=lambda box: box[1]):
        if not rails or top >= rails[-1].bottom:
            rails.append(Rail(top, bottom))
    pitch = np.sqrt(sides(extent(boxes)).prod()) / rng.uniform(3, 5)
    if rails:
        pitch = _PITCH_IN_RAILS * np.median([rail.bottom - rail.top for rail in rails])
    pitch = max(pitch, max(size) / _MOST_BOARDS)
    thickness = pitch / _PITCH_IN_RAILS
    tops = [rail.top for rail in rails] or [rng.uniform(0, pitch)]
    more = [
        *np.arange(tops[0] - pitch * bool(rails), -pitch, -pitch),
        *np.arange(tops[-1] + pitch, size[1] + pitch, pitch),
    ]
    for upper, lower in pairwise(tops):
        more += np.linspace(upper, lower, round((lower - upper) / pitch) + 1)[1:-1].tolist()
    return sorted(rails + [Rail(top, top + thickness) for top in more])


def stocked_shelves(
    size: Size,
    rails: Sequence[Rail],
    packs: Sequence[Pack],
    branded: Sequence[Pack],
    branded_share: float,
    rng: Generator,
) -> Image:
    cutouts, boxes = price_tags(size[0], rails, rng)
    for (ceiling, floor), rail in zip(clearances(rails), rails, strict=True):
        if floor - ceiling < 2 * (rail.bottom - rail.top):
            continue
        offered = [
            pick(rng, branded if rng.random() < branded_share else packs)
            for _ in range(_PACKS_IN_ROW)
        ]
        heights = [pack.height * (floor - ceiling) * rng.uniform(0.92, 1.04) for pack in offered]
        sizes = [(h * pack.cutout.aspect, h) for pack, h in zip(offered, heights, strict=True)]
        chosen, row = stand_in_row(sizes, size[0], floor, rng)
        cutouts += [offered[number].cutout for number in chosen]
        boxes += row.tolist()
    wall = composite(empty_shelves(size, rails, rng), cutouts, boxes).image
    shade_under_boards(wall, rails)
    return wall
