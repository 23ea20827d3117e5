"""Packs: a flat wrapper, bent round a shape and lit."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator

from shelfcore.images import Image, size_of
from shelfcore.synthesis.samples.brands import (
    Brand,
    Flavour,
    draw_barcode,
    draw_fruit,
    draw_pattern,
    draw_small_print,
)
from shelfcore.synthesis.samples.canvas import BLACK, DISC, PLAIN, WHITE, Canvas, ink_on, mix, pick

_TALLEST = 320
_METAL = (196, 199, 204)
_FRONT = (0.2, 0.8)


@dataclass(frozen=True)
class Shape:
    name: str
    aspect: float
    height: float
    """As a share of the space between two boards."""
    outline: dict[float, float]
    """The width at each depth from the top, both as shares."""
    label: tuple[float, float]
    contents: str
    round: bool = False


# Algorithm 1 picks an item by its aspect, so each shape has its own.
_BOTTLE = {0: 0.36, 0.06: 0.38, 0.065: 0.33, 0.12: 0.35, 0.2: 0.6, 0.28: 0.9, 0.35: 1}
_JAR = {0: 0.84, 0.02: 0.88, 0.16: 0.88, 0.17: 0.8, 0.2: 0.82, 0.24: 0.95, 0.29: 1}
_BAG = {0: 0.98, 0.07: 0.97, 0.12: 0.92, 0.5: 0.97, 0.88: 0.93, 0.93: 0.98, 1: 1}
_FOOT = {0.93: 1, 0.97: 0.95, 1: 0.8}
SHAPES = (
    Shape("bottle", 0.3, 0.92, _BOTTLE | _FOOT, (0.38, 0.86), "750 ml", round=True),
    Shape("carton", 0.43, 0.84, {0: 0.94, 0.05: 0.94, 0.18: 1}, (0.18, 1), "1 litre"),
    Shape("can", 0.55, 0.6, {0: 0.84, 0.03: 0.82, 0.1: 1} | _FOOT, (0.05, 0.96), "330 ml", True),
    Shape("box", 0.68, 0.88, {0: 1}, (0, 1), "500 g"),
    Shape("bag", 0.78, 0.78, _BAG, (0, 1), "175 g"),
    Shape("jar", 0.88, 0.52, _JAR | _FOOT, (0.31, 0.9), "340 g", round=True),
)


def draw_wrapper(
    shape: Shape, brand: Brand, flavour: Flavour, rng: Generator, logo: Image | None = None
) -> Image:
    """The front between two sides. The same random state gives a family the same design."""
    height = round(_TALLEST * shape.height)
    width = round(height * shape.aspect * (1.8 if shape.round else 1.67))
    canvas = Canvas.blank((width, height), flavour.colour)
    _draw_container(canvas, shape, brand, flavour)
    label = canvas.band(*shape.label)
    ground = pick(rng, (flavour.colour, flavour.colour, brand.colour, brand.accent, WHITE))
    draw_pattern(label, ground, rng)
    ribbon = brand.colour if ground == flavour.colour else flavour.colour
    front = label.within(_FRONT[0], 0, _FRONT[1], 1)
    if logo is None:
        brand.draw_logo(front.band(0.08, 0.35, 0.04).fitted(2.1))
    else:
        front.band(0.08, 0.35, 0.04).paste(logo)
    picture = front.band(0.36, 0.78)
    picture.fitted().polygon(DISC, mix(ground, WHITE, 0.75))
    label.band(0.73, 0.87).fill(ribbon)
    front.band(0.755, 0.845, 0.14).text(flavour.name.upper(), ink_on(ribbon))
    front.band(0.89, 0.94, 0.1).text(shape.contents, ink_on(ground), PLAIN)
    draw_fruit(front.band(0.35, 0.74, 0.08), flavour, rng)
    draw_small_print(label.within(0.82, 0.1, 0.99, 0.45), ink_on(ground), 9, rng)
    draw_barcode(label.within(0.83, 0.52, 0.98, 0.68), rng)
    return canvas.pixels


def _draw_container(canvas: Canvas, shape: Shape, brand: Brand, flavour: Flavour) -> None:
    match shape.name:
        case "bottle" | "jar":
            lid = 0.063 if shape.name == "bottle" else 0.165
            canvas.fill(mix(flavour.colour, BLACK, 0.1), mix(flavour.colour, BLACK, 0.4))
            canvas.band(lid, lid + 0.07).fill((150, 160, 162), (206, 216, 216))
            canvas.band(0, lid).fill(mix(brand.colour, WHITE, 0.25), brand.colour)
            canvas.band(0.2 * lid, 0.85 * lid).pixels[:, ::5] //= 2
        case "can":
            canvas.fill(_METAL)
            canvas.band(0.02, 0.035).fill(mix(_METAL, BLACK, 0.5))
        case "carton":
            canvas.band(0, 0.05).fill(mix(brand.colour, WHITE, 0.2), mix(brand.colour, BLACK, 0.3))
            canvas.band(0.05, 0.18).fill(_METAL, WHITE)
            cap = canvas.band(0.075, 0.15, 0.43)
            cap.fill(mix(brand.colour, WHITE, 0.4), brand.colour)


def draw_pack(shape: Shape, wrapper: Image, turned: bool, rng: Generator) -> Image:
    """RGBA, from the front or turned a little to show a side."""
    height = len(wrapper)
    width = round(height * shape.aspect)
    ys = (np.arange(height, dtype=np.float32)[:, None] + 0.5) / height
    xs = (np.arange(width, dtype=np.float32) + 0.5) / width * 2 - 1
    widths = np.interp(ys, list(shape.outline), list(shape.outline.values())).astype(np.float32)
    widths = np.asarray(cv2.blur(widths, (1, 3)), np.float32)
    across = np.clip(xs / widths, -1, 1)
    alpha = np.clip((widths - np.abs(xs)) * width / 2 + 0.5, 0, 1)
    bulge = np.sqrt(1 - across**2)
    down, gloss = ys + 0 * across, 0 * across
    if shape.round:
        along = 0.5 + np.arcsin(across) * 0.25 + 0.09 * turned
        down -= 0.035 * shape.aspect * (bulge - 0.6)
        light = 0.45 + 0.58 * bulge - 0.1 * across
        gloss = 0.42 * np.exp(-(((across + 0.52) / 0.09) ** 2))
        gloss += 0.14 * np.exp(-(((across - 0.74) / 0.07) ** 2))
    elif shape.name == "bag":
        along = 0.5 + 0.3 * across + 0.05 * turned * bulge
        noise = rng.standard_normal((9, 5), np.float32)
        creases = cv2.resize(noise, (width, height), interpolation=cv2.INTER_CUBIC)
        down += 0.005 * creases
        seam = np.abs(ys - 0.5) > 0.44
        pillow = np.sqrt(bulge * np.sin(np.pi * ys))
        light = np.where(seam, 0.82 + 0.1 * np.sin(xs * 90), 0.58 + 0.45 * pillow + 0.04 * creases)
        gloss = 0.22 * np.exp(-((creases - 0.9) ** 2) * 9) * np.abs(across) * ~seam
    else:
        fold = 0.62 if turned else 1
        side = np.maximum(across - fold, 0)
        along = np.interp(across, (-1, fold, 1.001), (*_FRONT, 1 if turned else _FRONT[1]))
        down = 0.5 + (down - 0.5) * (1 + 0.12 * side)
        alpha *= np.clip((0.5 - np.abs(down - 0.5)) * height + 0.5, 0, 1)
        light = np.where(side > 0, 0.62, 0.98 - 0.05 * across - 0.12 * across**20)
    light = light * np.interp(ys, (0, 0.9, 1), (1, 0.97, 0.75))
    places = np.dstack([along, down]) * size_of(wrapper) - 0.5
    bent = cv2.remap(
        wrapper, places.astype(np.float32), None, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE
    )
    lit = bent * (light * (1 - gloss)).astype(np.float32)[..., None] + 255 * gloss[..., None]
    return np.dstack([lit, 255 * alpha]).clip(0, 255).astype(np.uint8)
