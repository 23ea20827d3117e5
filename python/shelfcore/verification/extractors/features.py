"""What an extractor is, and what it returns."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from shelfcore.errors import InputError
from shelfcore.images import Image


@dataclass(frozen=True, eq=False)
class Features:
    """The keypoints of one image, strongest first."""

    xy: NDArray[np.float32]
    """(N, 2), in pixels. The centre of the top left pixel is (0.5, 0.5)."""
    descriptors: NDArray[np.uint8] | NDArray[np.float32]
    """(N, D), compared by Euclidean distance."""
    sizes: NDArray[np.float32] | None = None
    """(N,) diameters in pixels, from an extractor that estimates scale."""
    angles: NDArray[np.float32] | None = None
    """(N,) radians, clockwise on screen, from an extractor that estimates orientation."""

    def __post_init__(self) -> None:
        if self.descriptors.ndim != 2:
            raise InputError(f"descriptors must have shape (N, D), not {self.descriptors.shape}")
        count = len(self.descriptors)
        for name, column, shape in (
            ("xy", self.xy, (count, 2)),
            ("sizes", self.sizes, (count,)),
            ("angles", self.angles, (count,)),
        ):
            if column is not None and column.shape != shape:
                raise InputError(f"{name} must have shape {shape}, not {column.shape}")

    def __len__(self) -> int:
        return len(self.xy)


class Extractor(Protocol):
    """Finds and describes keypoints. Threads may share one."""

    name: str
    weights_digest: str
    """Tells one set of weights from another. Empty if there are none."""
    rotation_invariant: bool
    """Whether the descriptors still match when the image is turned by any angle."""

    def extract(self, image: Image, max_keypoints: int) -> Features:
        """The strongest keypoints of an RGB image, which is not resized. There may be none."""
        ...


def check_max_keypoints(max_keypoints: int) -> None:
    if max_keypoints < 1:
        raise InputError(f"max_keypoints must be at least 1, not {max_keypoints}")
