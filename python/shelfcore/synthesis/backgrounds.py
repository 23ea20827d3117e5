"""Photos of empty shelves."""

from collections.abc import Sequence
from pathlib import Path
from typing import Self

import numpy as np

from shelfcore.batch import map_in_order
from shelfcore.errors import InputError
from shelfcore.files import PathLike
from shelfcore.images import Image, ImageSource, Size, find_images, read_image, read_size, size_of


class Backgrounds:
    """Files or arrays. Files are checked at once, but their pixels are kept only once used."""

    def __init__(self, sources: Sequence[ImageSource]) -> None:
        if len(sources) == 0:
            raise InputError("at least one background is needed")
        self.sources: tuple[Path | Image, ...] = tuple(
            read_image(source).copy() if isinstance(source, np.ndarray) else Path(source).absolute()
            for source in sources
        )
        self.sizes = tuple(map_in_order(_checked_size, self.sources))

    def __len__(self) -> int:
        return len(self.sources)

    @classmethod
    def open(cls, path: PathLike) -> Self:
        """Read a folder of images, at any depth, or one image."""
        return cls([path] if Path(path).is_file() else find_images(path))


def _checked_size(source: Path | Image) -> Size:
    return read_size(source, check_pixels=True) if isinstance(source, Path) else size_of(source)
