"""Where items stand in real photos."""

import logging
from dataclasses import dataclass

from shelfcore import _core
from shelfcore.boxes import Boxes
from shelfcore.errors import InputError
from shelfcore.files import PathLike
from shelfcore.formats import read_annotations
from shelfcore.images import Size

_log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Layout:
    """The boxes of one reference photo, and that photo's width and height."""

    size: Size
    xyxy: Boxes


def read_layouts(path: PathLike) -> list[Layout]:
    """A layout for each image that has boxes, from SKU-110K CSV, COCO, YOLO or Pascal VOC."""
    images = read_annotations(path).images
    for image in images:
        if len(image.xyxy) > _core.MAX_BOXES:
            problem = (
                f"{image.file_name} has {len(image.xyxy)} boxes; the limit is {_core.MAX_BOXES}"
            )
            raise InputError(problem, path)
    layouts = [Layout(image.size, image.xyxy) for image in images if len(image.xyxy)]
    if not layouts:
        raise InputError("holds no boxes", path)
    if len(layouts) < len(images):
        _log.warning(
            "%s: %d images have no boxes and give no layout", path, len(images) - len(layouts)
        )
    return layouts
