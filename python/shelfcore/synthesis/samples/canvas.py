"""Drawing in shares of a rectangle, so that one design suits any size."""

import colorsys
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal, NamedTuple, Self, TypeAlias, TypeVar

import cv2
import numpy as np
import PIL.Image
from numpy.random import Generator
from numpy.typing import ArrayLike, NDArray
from PIL import ImageDraw, ImageFont

from shelfcore.images import Image, Size, size_of

Colour: TypeAlias = tuple[int, int, int]
_T = TypeVar("_T")

WHITE: Colour = (252, 251, 246)
BLACK: Colour = (28, 26, 30)
_SUBPIXEL_BITS = 4


class Face(NamedTuple):
    """A variation on Pillow's built-in font."""

    weight: float = 0.03
    slant: float = 0.0
    stretch: float = 1.0


BOLD = Face()
PLAIN = Face(weight=0)


def pick(rng: Generator, choices: Sequence[_T]) -> _T:
    return choices[int(rng.integers(len(choices)))]


def hsv(hue: float, saturation: float, value: float) -> Colour:
    red, green, blue = (round(255 * c) for c in colorsys.hsv_to_rgb(hue % 1, saturation, value))
    return red, green, blue


def mix(first: Colour, second: Colour, share: float) -> Colour:
    red, green, blue = (round(a + share * (b - a)) for a, b in zip(first, second, strict=True))
    return red, green, blue


def ink_on(colour: Colour) -> Colour:
    return BLACK if np.dot(colour, (0.3, 0.6, 0.1)) > 150 else WHITE


def star(points: int, inner: float = 1.0, turn: float = 0.0) -> NDArray[np.float64]:
    """An outline in the unit square, with every other corner drawn in to the radius `inner`."""
    angles = np.arange(2 * points) * np.pi / points + turn
    radii = np.resize([0.48, 0.48 * inner], 2 * points)
    return np.column_stack([0.5 + radii * np.sin(angles), 0.5 - radii * np.cos(angles)])


DISC = star(24)


@dataclass(frozen=True, eq=False)
class Canvas:
    """A window on RGB pixels. Coordinates run from 0 to 1 across it."""

    pixels: Image

    @classmethod
    def blank(cls, size: Size, colour: Colour) -> Self:
        canvas = cls(np.empty((size[1], size[0], 3), np.uint8))
        canvas.fill(colour)
        return canvas

    @property
    def aspect(self) -> float:
        width, height = size_of(self.pixels)
        return width / height

    def bounds(self, x1: float, y1: float, x2: float, y2: float) -> tuple[int, int, int, int]:
        """A box in whole pixels, of which it has one at least."""
        width, height = size_of(self.pixels)
        left, top = min(round(x1 * width), width - 1), min(round(y1 * height), height - 1)
        return left, top, max(round(x2 * width), left + 1), max(round(y2 * height), top + 1)

    def within(self, x1: float, y1: float, x2: float, y2: float) -> Self:
        left, top, right, bottom = self.bounds(x1, y1, x2, y2)
        return type(self)(self.pixels[top:bottom, left:right])

    def band(self, top: float, bottom: float, margin: float = 0.0) -> Self:
        return self.within(margin, top, 1 - margin, bottom)

    def fitted(self, aspect: float = 1.0, align: float = 0.5) -> Self:
        """The largest window of this aspect, from the left at `align` 0 to the right at 1."""
        width, height = min(aspect / self.aspect, 1), min(self.aspect / aspect, 1)
        left = (1 - width) * align
        return self.within(left, (1 - height) / 2, left + width, (1 + height) / 2)

    def fill(self, top: Colour, bottom: Colour | None = None) -> None:
        column = np.linspace(top, bottom or top, len(self.pixels)).astype(np.uint8)[:, None]
        self.pixels[:] = cv2.repeat(column, 1, self.pixels.shape[1])

    def polygon(self, points: ArrayLike, colour: Colour) -> None:
        fixed = (np.asarray(points) * size_of(self.pixels) - 0.5) * 2**_SUBPIXEL_BITS
        cv2.fillPoly(self.pixels, [fixed.astype(np.int32)], colour, cv2.LINE_AA, _SUBPIXEL_BITS)

    def stencil(self, mask: Image, colour: Colour) -> None:
        """Paint through a grey mask, stretched over the window."""
        picture = PIL.Image.fromarray(self.pixels)
        picture.paste(colour, mask=_stretched(mask, picture.size))
        self.pixels[:] = np.asarray(picture)

    def paste(self, rgba: Image) -> None:
        """Centred, and as large as fits."""
        window = self.fitted(rgba.shape[1] / rgba.shape[0]).pixels
        picture, layer = PIL.Image.fromarray(window), _stretched(rgba, size_of(window))
        picture.paste(layer, mask=layer)
        window[:] = np.asarray(picture)

    def text(
        self,
        text: str,
        colour: Colour,
        face: Face = BOLD,
        align: Literal["left", "centre"] = "centre",
        shadow: Colour | None = None,
    ) -> None:
        """One line, as large as fits."""
        height = min(len(self.pixels), 2 * self.pixels.shape[1] // len(text))
        mask = _lettering(text, face, 1 << max(height.bit_length(), 4))  # few sizes, to reuse them
        aspect = face.stretch * mask.shape[1] / mask.shape[0]
        window = self.fitted(aspect, 0 if align == "left" else 0.5)
        if shadow:
            window.within(0.06 / max(aspect, 1), 0.06, 1, 1).stencil(mask, shadow)
            window = window.within(0, 0, 1 - 0.06 / max(aspect, 1), 0.94)
        window.stencil(mask, colour)


def _stretched(image: Image, size: Size) -> PIL.Image.Image:
    return PIL.Image.fromarray(image).resize(size, PIL.Image.Resampling.BILINEAR)


@lru_cache(maxsize=512)
def _lettering(text: str, face: Face, size: int) -> Image:
    picture = PIL.Image.new("L", (size * (len(text) + 2), 2 * size))
    ImageDraw.Draw(picture).text((size, size // 4), text, 255, ImageFont.load_default(size))
    mask = np.asarray(picture)
    if face.weight:
        pen = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (round(2 * face.weight * size) + 1,) * 2)
        mask = cv2.dilate(mask, pen)
    if face.slant:
        shear = np.array([(1, -face.slant, 0), (0, 1, 0)])
        mask = cv2.warpAffine(mask, shear, picture.size)
    x, y, width, height = cv2.boundingRect(mask)
    return mask[y : y + height, x : x + width].copy()
