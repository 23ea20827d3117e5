"""A catalog of drawn products."""

from collections.abc import Iterator
from itertools import count, islice

import numpy as np

from shelfcore.errors import require_between
from shelfcore.images import Image
from shelfcore.synthesis.catalog import Catalog, Item
from shelfcore.synthesis.compositor import Cutout
from shelfcore.synthesis.samples.brands import FLAVOURS, Brand
from shelfcore.synthesis.samples.packs import SHAPES, draw_pack, draw_wrapper

PRODUCTS = 48
_VIEWS = ("front", "turned")
_FLAVOURS_IN_FAMILY = 3


def sample_catalog(products: int = PRODUCTS, seed: int = 0) -> Catalog:
    """Families of three flavours, in two views each. A product's category is its kind of pack."""
    return Catalog(
        [
            Item(name, Cutout(rgba), name.rpartition("/")[0], name.partition("/")[0])
            for name, rgba in draw_products(products, seed)
        ]
    )


def draw_products(products: int, seed: int) -> Iterator[tuple[str, Image]]:
    """Each view as RGBA, under the name CATEGORY/PRODUCT/VIEW.png."""
    require_between("products", products, 1, 100_000)
    return islice(_endless_views(seed), products * len(_VIEWS))


def _endless_views(seed: int) -> Iterator[tuple[str, Image]]:
    rng = np.random.default_rng(seed)
    for family in count():
        shape, brand = SHAPES[family % len(SHAPES)], Brand.invent(rng)
        for number in rng.permutation(len(FLAVOURS))[:_FLAVOURS_IN_FAMILY]:
            flavour = FLAVOURS[number]
            wrapper = draw_wrapper(shape, brand, flavour, np.random.default_rng([seed, family, 1]))
            product = f"{shape.name}/{family:02d}-{brand.name}-{flavour.name}".lower()
            for view in _VIEWS:
                yield f"{product}/{view}.png", draw_pack(shape, wrapper, view == "turned", rng)
