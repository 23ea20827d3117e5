"""SKU-110K's CSV: a row for each box, and no header."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path, PurePosixPath

import numpy as np

from shelfcore.errors import InputError
from shelfcore.files import write_atomically
from shelfcore.formats.annotations import (
    AnnotatedImage,
    Annotations,
    collect,
    image_size,
    number_distinct,
)
from shelfcore.formats.table import Column, read_table, write_table

IMAGE_FOLDER = "images"
FILES = ("annotations.csv",)

_COLUMNS = (
    Column("image", ("image_name", "file", "file_name", "image_path", "path")),
    Column("x1", ("xmin", "left")),
    Column("y1", ("ymin", "top")),
    Column("x2", ("xmax", "right")),
    Column("y2", ("ymax", "bottom")),
    Column("class", ("class_name", "label", "category"), required=False),
    Column("image_width", ("width",), required=False),
    Column("image_height", ("height",), required=False),
)


def read(path: Path) -> Annotations:
    table = read_table(path, _COLUMNS)
    corners = np.column_stack([table.numbers(name) for name in ("x1", "y1", "x2", "y2")])
    sides = np.column_stack(
        [
            table.numbers(name) if name in table else np.zeros(len(corners))
            for name in ("image_width", "image_height")
        ]
    )
    names, image_ids = number_distinct(name.replace("\\", "/") for name in table.text("image"))
    _, firsts = np.unique(image_ids, return_index=True)
    for record in np.flatnonzero((sides != sides[firsts][image_ids]).any(axis=1))[:1]:
        image = image_ids[record]
        raise table.error(
            record, f"{names[image]} has another size here than in row {table.rows[firsts[image]]}"
        )
    images = []
    for name, record in zip(names, firsts, strict=True):
        try:
            images.append((name, image_size(path, name, *sides[record])))
        except InputError as error:
            raise table.error(record, str(error)) from error
    class_names, class_ids = number_distinct(table.text("class", default="object"))
    return collect(path, images, class_names, image_ids, class_ids, corners)


def write(folder: Path, class_names: Sequence[str], images: Iterable[AnnotatedImage]) -> None:
    def rows() -> Iterator[tuple[object, ...]]:
        for image in images:
            name = PurePosixPath(image.file_name).name
            corners = np.rint(image.xyxy).astype(np.int64).tolist()
            for box, class_id in zip(corners, image.class_ids.tolist(), strict=True):
                yield name, *box, class_names[class_id], *image.size

    with write_atomically(folder / "annotations.csv") as file:
        write_table(file, rows())
