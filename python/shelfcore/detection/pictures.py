"""Boxes drawn on their photo."""

from pathlib import Path

import numpy as np
import PIL.Image
from PIL import ImageDraw

from shelfcore.boxes import Indices
from shelfcore.detection.detections import Detections
from shelfcore.files import write_atomically, writing
from shelfcore.images import encode_jpeg, read_image

WRONG, RIGHT, IGNORED = range(3)
_COLOURS = {RIGHT: (0, 255, 0), WRONG: (255, 0, 0), IGNORED: (160, 160, 160)}


def picture_name(number: int, photo: Path) -> str:
    """Numbered from 1, because photos of different folders may share a name."""
    return f"{number + 1:06d}-{photo.stem}.jpg"


def save_picture(
    path: Path, photo: Path, found: Detections, verdicts: Indices | None = None
) -> None:
    picture = PIL.Image.fromarray(read_image(photo))
    draw, line = ImageDraw.Draw(picture), max(1, round(max(picture.size) / 500))
    for row, box in enumerate(found.xyxy.tolist()):
        draw.rectangle(box, None, _COLOURS[RIGHT if verdicts is None else verdicts[row]], line)
    with writing(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        with write_atomically(path) as file:
            file.write(encode_jpeg(np.asarray(picture)))
