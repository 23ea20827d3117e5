"""Invented brands and flavours, and the graphics that packs and campaigns share."""

from dataclasses import dataclass
from typing import Literal, NamedTuple, Self

import numpy as np
from numpy.random import Generator

from shelfcore.synthesis.samples.canvas import (
    BLACK,
    DISC,
    PLAIN,
    WHITE,
    Canvas,
    Colour,
    Face,
    hsv,
    ink_on,
    mix,
    pick,
    star,
)

_SYLLABLES = (
    ("Br", "Dr", "Fl", "Gl", "H", "J", "Kr", "M", "Pl", "Qu", "Sn", "Tr", "V", "W", "Y", "Z"),
    ("a", "e", "i", "o", "u"),
    ("bbolo", "dwim", "fexa", "lvumi", "mbry", "nzuo", "ppuna", "rvok", "voth", "zzelo", "skep"),
)
_SMALL_PRINT = (
    "Made with real fruit and nothing else",
    "Keep cool and dry, away from sunlight",
    "Energy 182 kJ  Fat 0.4 g  Sugars 9 g",
    "Offer valid while stocks last",
    "No artificial colours or flavours",
    "Please recycle this pack after use",
    "Selected lines only, see pack for terms",
    "Best before: see the date on the base",
)
# Reds, golds, greens and blues, as on real shelves: an even spread of hues looks like neon.
_HUES = (0.0, 0.02, 0.07, 0.11, 0.14, 0.3, 0.42, 0.52, 0.58, 0.62, 0.76, 0.95)
_LEAF = (58, 132, 52)
_GLOW = (255 * np.clip(1 - 4 * np.square(np.mgrid[:32, :32] / 31 - 0.5).sum(0), 0, 1) ** 2).astype(
    np.uint8
)


class Flavour(NamedTuple):
    name: str
    colour: Colour
    fruit: Literal["whole", "sliced", "berries"]


FLAVOURS = (
    Flavour("Orange", (246, 134, 22), "sliced"),
    Flavour("Lemon", (248, 208, 36), "sliced"),
    Flavour("Lime", (118, 186, 48), "sliced"),
    Flavour("Cherry", (184, 22, 48), "berries"),
    Flavour("Blueberry", (56, 78, 170), "berries"),
    Flavour("Grape", (118, 52, 146), "berries"),
    Flavour("Apple", (214, 44, 36), "whole"),
    Flavour("Peach", (250, 160, 110), "whole"),
)


@dataclass(frozen=True, eq=False)
class Brand:
    name: str
    colour: Colour
    accent: Colour
    face: Face
    emblem: tuple[int, float]
    """The points and the inner radius of a star."""

    @classmethod
    def invent(cls, rng: Generator) -> Self:
        name, hue = "".join(pick(rng, choices) for choices in _SYLLABLES), pick(rng, _HUES)
        accent = pick(rng, [other for other in _HUES if 0.1 < abs(other - hue) < 0.9])
        return cls(
            name.upper() if rng.random() < 0.4 else name,
            hsv(hue, rng.uniform(0.7, 0.95), rng.uniform(0.35, 0.8)),
            hsv(accent, rng.uniform(0.6, 0.9), rng.uniform(0.85, 0.98)),
            Face(rng.uniform(0.025, 0.05), pick(rng, (0, 0, 0.2)), rng.uniform(0.8, 1.15)),
            (int(rng.integers(3, 10)), rng.uniform(0.45, 0.9)),
        )

    def draw_logo(self, canvas: Canvas) -> None:
        """The name on a plate, after the emblem if there is room."""
        plate = 0.5 + np.sign(DISC - 0.5) * np.abs(2 * DISC - 1) ** (self.emblem[1] - 0.3) / 2
        canvas.polygon(plate, WHITE)
        canvas.polygon(0.5 + (plate - 0.5) * (1 - 0.1 / max(canvas.aspect, 1), 0.9), self.colour)
        left = 0.09
        if canvas.aspect > 2.8:
            emblem, left = canvas.within(0.06, 0.15, 0.27, 0.85).fitted(), 0.28
            emblem.polygon(star(*self.emblem), self.accent)
            emblem.within(0.36, 0.36, 0.64, 0.64).polygon(DISC, self.colour)
        canvas.within(left, 0.24, 0.91, 0.78).text(self.name, ink_on(self.colour), self.face)


def draw_pattern(canvas: Canvas, colour: Colour, rng: Generator) -> None:
    """A ground of rays, waves, stripes or confetti."""
    canvas.fill(mix(colour, WHITE, 0.12), mix(colour, BLACK, 0.18))
    tint, square = mix(colour, WHITE, 0.28), np.array([1 / canvas.aspect, 1])
    match rng.integers(4):
        case 0:
            centre, rays = rng.uniform(0.3, 0.7, 2), star(int(rng.integers(9, 18))) - 0.5
            for pair in np.split(rays * 4 * max(canvas.aspect, 1) * square, len(rays) // 2):
                canvas.polygon([centre, *(centre + pair)], tint)
        case 1:
            xs = np.linspace(0, 1, 80)
            for level, shade in ((0.45, tint), (0.65, colour), (0.85, mix(colour, BLACK, 0.3))):
                phases = xs * rng.uniform(3, 7) * max(canvas.aspect / 2, 1) + rng.uniform(0, 6)
                crest = np.column_stack([xs, level + 0.08 * np.sin(phases)])
                canvas.polygon([*crest, (1, 1), (0, 1)], shade)
        case 2:
            lean = rng.uniform(0.3, 1) * square[0]
            for x in np.arange(-lean, 1, lean * 0.5):
                stripe = np.array([(0, 1), (0.2, 1), (1.2, 0), (1, 0)]) * (lean, 1) + (x, 0)
                canvas.polygon(stripe, tint)
        case _:
            shape = (
                (pick(rng, (DISC, star(5, 0.5), star(2))) - 0.5) * square * min(canvas.aspect, 1)
            )
            for _ in range(30):
                canvas.polygon(rng.random(2) + shape * rng.uniform(0.05, 0.25), tint)


def draw_fruit(canvas: Canvas, flavour: Flavour, rng: Generator) -> None:
    """A small heap of it, with leaves."""
    canvas, colour = canvas.fitted(1.15), flavour.colour
    for side in (-1, 1):
        leaf = np.array([(0, 0), (0.05, -0.2), (0.2, -0.32), (0.4, -0.34), (0.33, -0.14), (0.2, 0)])
        canvas.polygon(leaf * (side, 1) * rng.uniform(0.7, 1.1) + (0.5, 0.38), _LEAF)
    count, width = (8, 0.32) if flavour.fruit == "berries" else (3, 0.52)
    for number, spot in enumerate(star(count)[::2] + rng.uniform(-0.03, 0.03, (count, 2))):
        x, y = np.clip(spot * (1 - 0.4 * (number % 2) * (count > 3)), 0, 1) * (
            1 - width,
            0.85 - width,
        )
        fruit = canvas.within(x, y + 0.12, x + width, y + 0.12 + 1.15 * width).fitted()
        fruit.polygon(DISC, mix(colour, BLACK, 0.35))
        fruit.within(0.03, 0.02, 0.94, 0.92).polygon(DISC, colour)
        if flavour.fruit == "sliced" and number:
            fruit.within(0.09, 0.08, 0.88, 0.86).polygon(DISC, mix(colour, WHITE, 0.8))
            rim = (star(27)[:, None] - 0.5).reshape(9, 6, 2) * 0.7
            for segment in rim:
                fruit.polygon(np.add([*segment, segment[2] * 0.15], (0.485, 0.47)), colour)
        else:
            fruit.within(0.1, 0.06, 0.66, 0.62).stencil(_GLOW, mix(colour, WHITE, 0.75))


def draw_small_print(canvas: Canvas, colour: Colour, lines: int, rng: Generator) -> None:
    for line in range(lines):
        row = canvas.band(line / lines, (line + 0.8) / lines)
        row.text(pick(rng, _SMALL_PRINT), colour, PLAIN, "left")


def draw_barcode(canvas: Canvas, rng: Generator) -> None:
    canvas.fill(WHITE)
    canvas.band(0.1, 0.9, 0.08).stencil(255 * rng.integers(2, size=(1, 36), dtype=np.uint8), BLACK)


def invent_price(rng: Generator, last_digit: int = 9) -> str:
    return f"{rng.integers(1, 10)}.{rng.integers(10)}{last_digit}"
