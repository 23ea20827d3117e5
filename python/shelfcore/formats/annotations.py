"""What every annotation format is read into and written from."""

import logging
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path, PureWindowsPath
from typing import TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from shelfcore.boxes import Boxes, Floats, Indices, as_boxes
from shelfcore.errors import InputError
from shelfcore.files import PathLike, beside
from shelfcore.images import Size, read_size

_log = logging.getLogger(__name__)
_Key = TypeVar("_Key", bound=Hashable)

MAX_IMAGE_SIDE = 1_000_000


@dataclass(frozen=True, eq=False)
class AnnotatedImage:
    file_name: str
    size: Size
    xyxy: Boxes
    class_ids: Indices
    """Indices into the set's class names."""
    visible_fractions: Floats | None = None
    mask_runs: Sequence[NDArray[np.int32]] | None = None
    """For each box, the lengths of its mask's runs down the columns, starting with background."""
    ignored: Boxes = field(default_factory=lambda: as_boxes([]))
    """Regions whose items have no boxes of their own, such as COCO's crowds."""


@dataclass(frozen=True, eq=False)
class Annotations:
    images: list[AnnotatedImage]
    class_names: list[str]


def number_distinct(values: Iterable[_Key]) -> tuple[list[_Key], Indices]:
    """The distinct values in order of appearance, and each value's index among them."""
    numbers: dict[_Key, int] = {}
    indices = [numbers.setdefault(value, len(numbers)) for value in values]
    return list(numbers), np.array(indices, dtype=np.int64)


def image_size(annotation_file: Path, file_name: str, width: float, height: float) -> Size:
    """The size that the annotation states or, where it has none, that of the image."""
    if width and height:
        if all(1 <= side <= MAX_IMAGE_SIDE and side % 1 == 0 for side in (width, height)):
            return int(width), int(height)
        raise InputError(
            f"{file_name} cannot be {width:g} x {height:g} pixels: "
            "give whole numbers, without a thousands separator"
        )
    if path := find_image(annotation_file, file_name):
        return read_size(path)
    raise InputError(f"the size of {file_name} is not given, and that image is not here")


def find_image(annotation_file: Path, file_name: str) -> Path | None:
    """Where the name says, or else where the formats keep their images by custom."""
    name = PureWindowsPath(file_name).name
    folders = (".", "images", "JPEGImages", "../images", "../JPEGImages")
    candidates = (file_name, *(f"{folder}/{name}" for folder in folders), f"../{file_name}")
    return next(filter(Path.is_file, (beside(annotation_file, c) for c in candidates)), None)


def collect(
    source: PathLike,
    images: Sequence[tuple[str, Size]],
    class_names: list[str],
    image_ids: ArrayLike,
    class_ids: ArrayLike,
    corners: ArrayLike,
) -> Annotations:
    """Group a set's boxes by image, mend or drop the faulty ones, and say how many those were."""
    owners, classes = np.asarray(image_ids, dtype=np.int64), np.asarray(class_ids, dtype=np.int64)
    given = np.asarray(corners, dtype=np.float64).reshape(-1, 2, 2)
    sizes = np.array([size for _, size in images]).reshape(-1, 1, 2)
    ordered = np.sort(given, axis=1)
    xyxy = ordered.clip(0, sizes[owners]).astype(np.float32).reshape(-1, 4)
    empty = (xyxy[:, :2] == xyxy[:, 2:]).any(axis=1)
    repeated = _repeats(owners, classes, xyxy) & ~empty
    kept = ~(empty | repeated)
    repairs = {
        "inverted, turned round": kept & (given != ordered).any(axis=(1, 2)),
        "over the edge, clipped": kept & (abs(ordered.reshape(-1, 4) - xyxy) > 0.5).any(axis=1),
        "empty or outside the image, dropped": empty,
        "duplicated, dropped": repeated,
    }
    if counts := [f"{found.sum()} {what}" for what, found in repairs.items() if found.any()]:
        _log.warning("%s: of %d boxes, %s", source, len(xyxy), "; ".join(counts))

    order = np.flatnonzero(kept)[np.argsort(owners[kept], kind="stable")]
    bounds = np.searchsorted(owners[order], np.arange(len(images) + 1))
    xyxy, classes = xyxy[order], classes[order]
    grouped = [
        AnnotatedImage(name, size, xyxy[start:end], classes[start:end])
        for (name, size), start, end in zip(images, bounds, bounds[1:], strict=False)
    ]
    return Annotations(grouped, class_names)


def _repeats(owners: Indices, classes: Indices, xyxy: Boxes) -> NDArray[np.bool_]:
    keys = np.column_stack([xyxy.view(np.int64), owners << 32 | classes])
    order = np.lexsort(keys.T)
    repeated = np.zeros(len(keys), dtype=np.bool_)
    repeated[order[1:]] = (keys[order[1:]] == keys[order[:-1]]).all(axis=1)
    return repeated
