"""Many labelled pictures on one sheet, to check a set by eye."""

import math
from collections.abc import Iterable

import numpy as np
import PIL.Image
from PIL import ImageDraw

from shelfcore.boxes import rescale_boxes
from shelfcore.images import Image, size_of
from shelfcore.synthesis.compositor import Composite

_CELL = 480
_GAP = 8
_COLUMNS = 4
_PAPER = (32, 32, 36)
_IN_FULL_VIEW = (0, 255, 80)
_PARTLY_HIDDEN = (255, 0, 255)


def contact_sheet(scenes: Iterable[Composite]) -> Image:
    """Boxes are green, or magenta where over a tenth of the item is out of view."""
    thumbnails = list(map(_thumbnail, scenes))
    width, height = (max(sides) + _GAP for sides in zip(*(t.size for t in thumbnails), strict=True))
    columns = min(_COLUMNS, len(thumbnails))
    rows = math.ceil(len(thumbnails) / columns)
    sheet = PIL.Image.new("RGB", (columns * width + _GAP, rows * height + _GAP), _PAPER)
    for place, thumbnail in enumerate(thumbnails):
        row, column = divmod(place, columns)
        sheet.paste(thumbnail, (column * width + _GAP, row * height + _GAP))
    return np.asarray(sheet)


def _thumbnail(scene: Composite) -> PIL.Image.Image:
    scale = _CELL / max(size_of(scene.image))
    width, height = (max(1, round(side * scale)) for side in size_of(scene.image))
    thumbnail = PIL.Image.fromarray(scene.image).resize((width, height), reducing_gap=1.5)
    draw = ImageDraw.Draw(thumbnail)
    boxes = rescale_boxes(scene.xyxy, size_of(scene.image), thumbnail.size)
    for box, visible in zip(boxes.tolist(), scene.visible_fractions, strict=True):
        draw.rectangle(box, outline=_IN_FULL_VIEW if visible >= 0.9 else _PARTLY_HIDDEN)
    return thumbnail
