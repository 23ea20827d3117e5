"""Boxes are float32 pixel xyxy, half-open. Ties go to the lowest index."""

from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from shelfcore import _core
from shelfcore.errors import InputError

Floats: TypeAlias = NDArray[np.float32]
Boxes: TypeAlias = NDArray[np.float32]
Indices: TypeAlias = NDArray[np.int64]


def as_floats(values: ArrayLike) -> Floats:
    try:
        return np.asarray(values, dtype=np.float32)
    except (TypeError, ValueError) as error:
        raise InputError(f"expected an array of numbers: {error}") from error


def as_boxes(xyxy: ArrayLike) -> Boxes:
    boxes = as_floats(xyxy)
    return boxes.reshape(0, 4) if boxes.shape == (0,) else boxes


def rescale_boxes(
    xyxy: ArrayLike, from_size: tuple[float, float], to_size: tuple[float, float]
) -> Boxes:
    """Move (N, 4) boxes to the same places in an image of another (width, height): equation 4."""
    return _core.rescale_boxes(as_boxes(xyxy), from_size, to_size)


def nearest_box(xyxy: ArrayLike, target: ArrayLike) -> int:
    """The index of the box whose centre is nearest that of the box `target`: equation 7."""
    return _core.nearest_box(as_boxes(xyxy), as_floats(target))


def closest_aspect(aspects: ArrayLike, target: float) -> int:
    """The index of the width / height ratio that differs least from `target`: equation 9."""
    return _core.closest_aspect(as_floats(aspects), target)
