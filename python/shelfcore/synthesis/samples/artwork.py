"""The artwork of invented campaigns."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from numpy.random import Generator

from shelfcore.images import Image, Size
from shelfcore.synthesis.samples.brands import (
    FLAVOURS,
    Brand,
    draw_fruit,
    draw_pattern,
    draw_small_print,
    invent_price,
)
from shelfcore.synthesis.samples.canvas import (
    BLACK,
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
from shelfcore.synthesis.samples.packs import SHAPES, Shape, draw_pack, draw_wrapper

STRIP_ASPECT = 10
"""Anything longer for its height is a shelf strip."""
LOGO_ASPECT = 3.6
"""A strip starts with the logo, over this many times its height."""

_VERBS = ("Taste", "Share", "Grab", "Meet", "Unwrap", "Discover", "Pick", "Enjoy", "Chase", "Find")
_ARTICLES = ("the", "our", "your", "more", "that")
_ADJECTIVES = ("bold", "golden", "wild", "crisp", "bright", "juicy", "smooth", "zesty", "cool")
_NOUNS = ("summer", "harvest", "mornings", "crunch", "weekend", "sparkle", "orchard", "moments")
_CASES: tuple[Callable[[str], str], ...] = (str.upper, str.title, str)
_CALLS = ("NEW", "WIN", "2 for 1", "Try me", "Save", "Bonus", "Limited", "Fresh", "+20%", "Today")


class Panel(NamedTuple):
    image: Image
    price_box: tuple[int, int, int, int] | None = None


@dataclass(frozen=True, eq=False)
class Campaign:
    brand: Brand
    ground: Colour
    face: Face
    headline: tuple[str, str]
    shape: Shape
    price: str

    @classmethod
    def invent(cls, rng: Generator) -> Self:
        brand = Brand.invent(rng)
        case = pick(rng, _CASES)
        lines = (
            f"{pick(rng, _VERBS)} {pick(rng, _ARTICLES)}",
            f"{pick(rng, _ADJECTIVES)} {pick(rng, _NOUNS)}",
        )
        return cls(
            brand,
            hsv(rng.random(), rng.uniform(0.55, 0.95), rng.uniform(0.45, 0.98)),
            Face(rng.uniform(0.015, 0.05), pick(rng, (0, 0, 0.22)), rng.uniform(0.75, 1.2)),
            (case(lines[0]), case(lines[1])),
            pick(rng, SHAPES),
            invent_price(rng),
        )

    def draw(self, size: Size, rng: Generator) -> Panel:
        """A strip, a header or a side panel, whichever suits the size."""
        canvas = Canvas.blank(size, self.ground)
        if canvas.aspect >= STRIP_ASPECT:
            return self._draw_strip(canvas, rng)
        draw_pattern(canvas, self.ground, rng)
        return self._draw_header(canvas, rng) if canvas.aspect > 1 else self._draw_side(canvas, rng)

    def _draw_strip(self, canvas: Canvas, rng: Generator) -> Panel:
        canvas.band(0.9, 1).fill(self.brand.accent)
        repeats, flavour = max(1, round(canvas.aspect / rng.uniform(10, 15))), pick(rng, FLAVOURS)
        motif = canvas.within(0, 0, 1 / repeats, 1)
        logo_end, fruit_start = LOGO_ASPECT / motif.aspect, 1 - 1.5 / motif.aspect
        self.brand.draw_logo(motif.within(0, 0.02, logo_end, 0.98))
        slogan = motif.within(logo_end + 0.02, 0.16, fruit_start, 0.8)
        slogan.text(" ".join(self.headline), ink_on(self.ground), self.face)
        draw_fruit(motif.within(fruit_start, 0, 1, 0.9), flavour, rng)
        canvas.pixels[:] = np.tile(motif.pixels, (1, repeats + 1, 1))[:, : canvas.pixels.shape[1]]
        return Panel(canvas.pixels)

    def _draw_header(self, canvas: Canvas, rng: Generator) -> Panel:
        widths, order = np.array([0.48, 0.28, 0.18]), rng.permutation(3)
        rights = np.cumsum(widths[order] + 0.015)[np.argsort(order)]
        words, packs, offer = zip(rights - widths, rights, strict=True)
        column = canvas.within(words[0], 0, words[1], 1)
        logo, headline = pick(rng, ((0.05, 0.38), (0.56, 0.06)))
        self.brand.draw_logo(column.band(logo, logo + 0.29).fitted(3.6, rng.random()))
        self._draw_headline(column.band(headline, headline + 0.47))
        draw_small_print(column.band(0.88, 0.98), ink_on(self.ground), 2, rng)
        self._draw_packs(canvas.within(packs[0], 0.06, packs[1], 0.96), 3, rng)
        top = rng.uniform(0.03, 0.25)
        burst = canvas.within(offer[0], top, offer[1], top + 0.72)
        burst.fitted().polygon(star(int(rng.integers(10, 24)), 0.86), self.brand.accent)
        half_height = 0.17 * min(0.72, 0.18 * canvas.aspect)
        half_width, x, y = 2 * half_height / canvas.aspect, sum(offer) / 2, top + 0.36
        box = (x - half_width, y - half_height, x + half_width, y + half_height)
        draw_price(canvas.within(*box), self.price, self.brand.accent)
        return Panel(canvas.pixels, canvas.bounds(*box))

    def _draw_side(self, canvas: Canvas, rng: Generator) -> Panel:
        heights, order = np.array([0.14, 0.3, 0.17, 0.16]), rng.permutation(4)
        bottoms = (0.13 + np.cumsum(heights[order] + 0.01))[np.argsort(order)]
        words, packs, fruit, call = (
            canvas.band(bottom - height, bottom, 0.06)
            for bottom, height in zip(bottoms, heights, strict=True)
        )
        self.brand.draw_logo(canvas.band(0.02, 0.12, 0.05).fitted(2.4))
        self._draw_headline(words)
        self._draw_packs(packs, int(rng.integers(1, 3)), rng)
        draw_fruit(fruit, pick(rng, FLAVOURS), rng)
        badge = call.fitted()
        badge.polygon(star(int(rng.integers(3, 14)), rng.uniform(0.8, 1)), self.brand.accent)
        badge.band(0.36, 0.64, 0.16).text(pick(rng, _CALLS), ink_on(self.brand.accent), self.face)
        draw_small_print(canvas.band(0.95, 0.99, 0.06), ink_on(self.ground), 2, rng)
        return Panel(canvas.pixels)

    def _draw_headline(self, canvas: Canvas) -> None:
        lines = self.headline if canvas.aspect > 2.5 else " ".join(self.headline).rsplit(" ", 2)
        ink = ink_on(self.ground)
        shadow = mix(self.ground, BLACK if ink == WHITE else WHITE, 0.6)
        for number, line in enumerate(lines):
            row = canvas.band(number / len(lines), (number + 0.9) / len(lines))
            row.text(line, ink, self.face, shadow=shadow)

    def _draw_packs(self, canvas: Canvas, count: int, rng: Generator) -> None:
        width = min(1, 1.3 / count)
        for left in np.linspace(0, 1 - width, count):
            wrapper = draw_wrapper(self.shape, self.brand, pick(rng, FLAVOURS), rng)
            pack = draw_pack(self.shape, wrapper, rng.random() < 0.5, rng)
            canvas.within(left, rng.uniform(0, 0.12), left + width, 1).paste(pack)


def draw_price(canvas: Canvas, price: str, ground: Colour) -> None:
    canvas.fill(ground)
    canvas.band(0.08, 0.92, 0.04).text(price, ink_on(ground))


def draw_notice(size: Size, rng: Generator) -> Image:
    """A shop's own card, of the kind that gets stuck over a display."""
    card = Canvas.blank(size, pick(rng, (WHITE, (255, 226, 60), (196, 160, 116))))
    card.band(0, 0.3).fill((204, 32, 36))
    card.band(0.05, 0.25, 0.1).text(pick(rng, _CALLS).upper(), WHITE)
    card.band(0.38, 0.78, 0.1).text(invent_price(rng), BLACK)
    draw_small_print(card.band(0.84, 0.97, 0.08), BLACK, 2, rng)
    return card.pixels
