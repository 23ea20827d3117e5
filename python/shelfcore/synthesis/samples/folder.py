"""The samples as files, in the form that `shelfcore synth` reads."""

from pathlib import Path

import PIL.Image

from shelfcore.files import PathLike, write_atomically
from shelfcore.formats.table import write_table
from shelfcore.images import encode_jpeg
from shelfcore.synthesis.samples.products import PRODUCTS, draw_products
from shelfcore.synthesis.samples.shelves import BACKGROUNDS, draw_backgrounds, sample_layouts

_LAYOUT_COLUMNS = ("image", "x1", "y1", "x2", "y2", "class", "image_width", "image_height")


def write_samples(folder: PathLike, seed: int = 0) -> None:
    """Write items/CATEGORY/PRODUCT/VIEW.png, backgrounds/ and layouts.csv, over any so named."""
    folder = Path(folder)
    for name, rgba in draw_products(PRODUCTS, seed):
        path = folder / "items" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        with write_atomically(path) as file:
            PIL.Image.fromarray(rgba).save(file, "PNG", compress_level=1)
    (folder / "backgrounds").mkdir(exist_ok=True)
    for number, picture in enumerate(draw_backgrounds(BACKGROUNDS, seed)):
        with write_atomically(folder / "backgrounds" / f"shelves-{number}.jpg") as file:
            file.write(encode_jpeg(picture, 95))
    rows = [
        (f"layout-{number}", *box, "object", *layout.size)
        for number, layout in enumerate(sample_layouts(seed=seed))
        for box in layout.xyxy.astype(int).tolist()
    ]
    with write_atomically(folder / "layouts.csv") as file:
        write_table(file, [_LAYOUT_COLUMNS, *rows])
