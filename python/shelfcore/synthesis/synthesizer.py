"""Scenes by index."""

import operator
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import SupportsIndex

import numpy as np
from numpy.typing import NDArray

from shelfcore import _core
from shelfcore.boxes import Boxes, Floats, Indices
from shelfcore.errors import InputError
from shelfcore.files import digest
from shelfcore.formats.annotations import number_distinct
from shelfcore.images import Image, read_image, resize
from shelfcore.synthesis.backgrounds import Backgrounds
from shelfcore.synthesis.catalog import Catalog
from shelfcore.synthesis.compositor import Composite
from shelfcore.synthesis.config import SynthesisConfig
from shelfcore.synthesis.embeddings import describe
from shelfcore.synthesis.layouts import Layout

_BACKGROUND_CACHE_BYTES = 512 * 2**20


@dataclass(frozen=True, eq=False)
class Scene(Composite):
    """A picture with a label for each item that is visible enough, in the order of pasting."""

    item_ids: Indices
    """(N,), indices into `Catalog.items`."""
    product_ids: Indices
    """(N,), indices into `Catalog.products`."""


@dataclass(frozen=True, eq=False)
class Plan:
    """What a scene pastes, in order: the arguments of `composite`."""

    background: int
    layout: int
    item_ids: Indices
    xyxy: Boxes
    degrees: Floats


class Synthesizer:
    """An endless sequence of scenes, of which `len` counts the first `config.count`.

    A scene depends on the inputs, the config and its index alone. Threads may share a
    synthesizer, and it can be pickled or forked at any time.
    """

    def __init__(
        self,
        catalog: Catalog,
        backgrounds: Backgrounds,
        layouts: Sequence[Layout],
        config: SynthesisConfig | None = None,
    ) -> None:
        self.catalog = catalog
        self.backgrounds = backgrounds
        self.layouts = tuple(layouts)
        self.config = config or SynthesisConfig()
        self.scene_sizes = [self.config.size or size for size in backgrounds.sizes]
        for source, (width, height) in zip(backgrounds.sources, self.scene_sizes, strict=True):
            if max(width, height) > _core.MAX_SIDE:
                raise InputError(
                    f"a background of {width} x {height} is over {_core.MAX_SIDE} pixels a side; "
                    "give a size for the scenes",
                    source if isinstance(source, Path) else None,
                )
        self._composer = _core.Composer(
            [item.cutout.sprite for item in catalog.items],
            _similarity(catalog, self.config),
            self.scene_sizes,
            [(layout.size, layout.xyxy) for layout in self.layouts],
            self.config,
        )
        # Backgrounds are drawn uniformly, so keeping the first that fit is as good as any policy,
        # and needs no lock for a fork to copy.
        total_bytes = np.cumsum([3 * width * height for width, height in self.scene_sizes])
        self._cacheable = max(1, int((total_bytes <= _BACKGROUND_CACHE_BYTES).sum()))
        self._cache: dict[int, Image] = {}

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        return type(self), (self.catalog, self.backgrounds, self.layouts, self.config)

    def __len__(self) -> int:
        return self.config.count

    def __iter__(self) -> Iterator[Scene]:
        return map(self.__getitem__, range(len(self)))

    def __getitem__(self, index: SupportsIndex) -> Scene:
        number = self._scene_number(index)
        image = self._background(self._composer.background(number)).copy()
        items, xyxy, fractions, owners = self._composer.render(number, image)
        return Scene(image, xyxy, fractions, owners, items, self.catalog.product_ids[items])

    def plan(self, index: SupportsIndex) -> Plan:
        """The choices behind a scene, without drawing it."""
        return Plan(*self._composer.plan(self._scene_number(index)))

    def fingerprint(self) -> dict[str, str]:
        """Each setting, and a hash of each input."""
        items, sources = self.catalog.items, self.backgrounds.sources
        return {
            "items": digest(item.cutout.sprite.premultiplied().tobytes() for item in items),
            "products": digest(f"{i.product, i.category, i.cutout.size}".encode() for i in items),
            "embeddings": digest([np.asarray(self.catalog.embeddings, np.float32).tobytes()]),
            "backgrounds": digest(
                s if isinstance(s, Path) else f"{s.shape}".encode() + s.tobytes() for s in sources
            ),
            "layouts": digest(f"{x.size}".encode() + x.xyxy.tobytes() for x in self.layouts),
            **{name: str(value) for name, value in asdict(self.config).items()},
        }

    def _scene_number(self, index: SupportsIndex) -> int:
        number = operator.index(index)
        if not -len(self) <= number < 2**64:
            raise IndexError(f"scene {number} is not from {-len(self)} to 2**64 - 1")
        return number + len(self) if number < 0 else number

    def _background(self, number: int) -> Image:
        image = self._cache.get(number)
        if image is None:
            image = resize(read_image(self.backgrounds.sources[number]), self.scene_sizes[number])
            if number < self._cacheable:
                self._cache[number] = image
        return image


def _similarity(catalog: Catalog, config: SynthesisConfig) -> NDArray[np.uint32] | Floats:
    """An embedding or a group number for each item."""
    kind = config.similarity or ("product" if catalog.embeddings is None else "features")
    if kind == "product":
        return catalog.product_ids.astype(np.uint32)
    if kind == "category":
        for item in catalog.items:
            if not item.category:
                raise InputError(
                    f"{item.name} has no category: give one in a manifest, "
                    "or file the items as CATEGORY/PRODUCT/VIEW.png"
                )
        return number_distinct(item.category for item in catalog.items)[1].astype(np.uint32)
    if catalog.embeddings is not None:
        return catalog.embeddings
    return np.stack([describe(item.cutout) for item in catalog.items])
