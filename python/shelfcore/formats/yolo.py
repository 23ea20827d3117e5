"""YOLO's text files: one for each image, with centres and sizes as shares of the image."""

import math
from collections.abc import Iterable, Sequence
from pathlib import Path, PurePosixPath
from typing import Annotated

import msgspec
import numpy as np
import yaml

from shelfcore.errors import InputError
from shelfcore.files import find_files, read_text, reading, write_atomically
from shelfcore.formats.annotations import AnnotatedImage, Annotations, collect
from shelfcore.images import IMAGE_SUFFIXES, read_size

IMAGE_FOLDER = "images"
FILES = ("data.yaml", "labels/{stem}.txt")

NOMINAL_SIZE = (1000, 1000)
"""Stands in for an image that is not there. A layout needs only the proportions."""
_MAX_CLASSES = 1_000_000
_NOT_LABELS = ("readme", "license", "train", "val", "valid", "test")


class _Settings(msgspec.Struct):
    names: list[str] | dict[Annotated[int, msgspec.Meta(ge=0, lt=_MAX_CLASSES)], str] = []


def read(path: Path) -> Annotations:
    """`path` is the set's folder, its folder of labels, its data.yaml or one label file."""
    root = path if path.is_dir() else path.parent
    files = [path] if path.suffix.lower() == ".txt" else _label_files(root)
    top = root.resolve()
    top = next((p.parent for p in (top, top.parent) if p.name == "labels"), top)
    pictures = {picture.with_suffix(""): picture for picture in find_files(top, IMAGE_SUFFIXES)}
    images, image_ids, class_ids, corners = [], [], [], []
    for image_id, file in enumerate(files):
        stem = (root.resolve() / file.relative_to(root)).relative_to(top).with_suffix("")
        twin = Path(*("images" if part == "labels" else part for part in stem.parts))
        picture = pictures.get(top / twin) or pictures.get(top / stem)
        width, height = read_size(picture) if picture else NOMINAL_SIZE
        name = (picture.relative_to(top) if picture else twin).as_posix()
        images.append((name, (width, height)))
        for class_id, (x1, y1, x2, y2) in _read_boxes(file):
            image_ids.append(image_id)
            class_ids.append(class_id)
            corners.append((x1 * width, y1 * height, x2 * width, y2 * height))
    names = _read_names(
        path if path.suffix.lower() in {".yaml", ".yml"} else top / "data.yaml", root
    )
    names += map(str, range(len(names), max(class_ids, default=0) + 1))
    # Six decimals miss a whole pixel by a hair.
    return collect(path, images, names, image_ids, class_ids, np.round(corners, 2))


def _label_files(root: Path) -> list[Path]:
    files = find_files(root, {".txt"})
    files = [file for file in files if file.stem.lower() != "classes"]
    # In a folder of labels, test.txt belongs to test.jpg. Elsewhere it lists a split.
    return [file for file in files if "labels" in (root.name, *file.relative_to(root).parts)] or [
        file for file in files if file.name.partition(".")[0].lower() not in _NOT_LABELS
    ]


def _read_boxes(file: Path) -> Iterable[tuple[int, tuple[float, float, float, float]]]:
    for row, line in enumerate(read_text(file).splitlines(), start=1):
        if not line.strip():
            continue
        try:
            class_id, *values = map(float, line.replace(",", ".").split())
        except ValueError:
            class_id, values = math.nan, []
        if len(values) < 4 or not (0 <= class_id < _MAX_CLASSES and class_id.is_integer()):
            raise InputError(f"expected 'class x y width height', not {line[:60]!r}", file, row)
        if not all(-0.5 <= value <= 1.5 for value in values):
            raise InputError(f"expected shares of the image, 0 to 1, not {line[:60]!r}", file, row)
        if len(values) % 2:  # a confidence
            values.pop()
        if len(values) == 4:
            x, y, width, height = values
            values = [x - width / 2, y - height / 2, x + width / 2, y + height / 2]
        xs, ys = values[0::2], values[1::2]
        yield int(class_id), (min(xs), min(ys), max(xs), max(ys))


def _read_names(settings: Path, root: Path) -> list[str]:
    if settings.is_file():
        return _names_in_settings(settings)
    listings = (root / "classes.txt", root / "obj.names", settings.with_name("classes.txt"))
    listing = next(filter(Path.is_file, listings), None)
    return read_text(listing).strip().splitlines() if listing else []


def _names_in_settings(file: Path) -> list[str]:
    with reading(file):
        try:
            # The base loader keeps every scalar as text: the product 007 is not the number 7.
            given = yaml.load(read_text(file), yaml.BaseLoader)
            names = msgspec.convert(given, _Settings, strict=False).names
        except (yaml.YAMLError, msgspec.ValidationError, RecursionError) as error:
            raise InputError(" ".join(f"is no YOLO data file: {error}".split())) from error
    if isinstance(names, list):
        return names
    return [names.get(number, str(number)) for number in range(max(names, default=-1) + 1)]


def write(folder: Path, class_names: Sequence[str], images: Iterable[AnnotatedImage]) -> None:
    (folder / "labels").mkdir(exist_ok=True)
    for image in images:
        shares = image.xyxy.astype(np.float64) / np.tile(image.size, 2)
        start, end = shares[:, :2], shares[:, 2:]
        rows = np.column_stack([image.class_ids, (start + end) / 2, end - start])
        with write_atomically(folder / f"labels/{PurePosixPath(image.file_name).stem}.txt") as file:
            file.write(b"%d %.6f %.6f %.6f %.6f\n" * len(rows) % tuple(rows.ravel().tolist()))
    settings = {"train": IMAGE_FOLDER, "val": IMAGE_FOLDER, "names": dict(enumerate(class_names))}
    with write_atomically(folder / "data.yaml") as file:
        file.write(b"# Point val at real photos before you trust a score.\n")
        yaml.safe_dump(settings, file, encoding="utf-8", allow_unicode=True, sort_keys=False)
