"""Pascal VOC's XML: a file for each image, with corners that count from 1 and are inclusive."""

import math
from collections.abc import Iterable, Sequence
from html import escape
from pathlib import Path, PurePosixPath
from xml.etree import ElementTree

import numpy as np

from shelfcore.errors import InputError
from shelfcore.files import find_files, reading, write_atomically
from shelfcore.formats.annotations import (
    AnnotatedImage,
    Annotations,
    collect,
    image_size,
    number_distinct,
)

IMAGE_FOLDER = "JPEGImages"
FILES = ("ImageSets/Main/train.txt", "Annotations/{stem}.xml")

_TRUNCATED_BELOW = 0.85
_CORNERS = ("xmin", "ymin", "xmax", "ymax")
_HEAD = """<annotation>
  <folder>{}</folder>
  <filename>{}</filename>
  <size><width>{}</width><height>{}</height><depth>3</depth></size>
"""
_OBJECT = """  <object>
    <name>{}</name><pose>Unspecified</pose><truncated>{:d}</truncated><difficult>0</difficult>
    <visible_fraction>{:.4f}</visible_fraction>
    <bndbox><xmin>{}</xmin><ymin>{}</ymin><xmax>{}</xmax><ymax>{}</ymax></bndbox>
  </object>
"""


def read(path: Path) -> Annotations:
    """A set with a corner at 0, or with fractions, comes from a tool that counts from 0."""
    images, image_ids, names, corners = [], [], [], []
    for image_id, file in enumerate(find_files(path, {".xml"}) if path.is_dir() else [path]):
        with reading(file):
            root = _parse(file)
            name = (root.findtext("filename") or f"{file.stem}.jpg").strip()
            sides = (_number(root, f"size/{side}", "0") for side in ("width", "height"))
            images.append((name, image_size(file, name, *sides)))
            for number, item in enumerate(root.iterfind("object"), start=1):
                image_ids.append(image_id)
                names.append((item.findtext("name") or "object").strip())
                corners.append(
                    [_number(item, f"bndbox/{c}", where=f"object {number}: ") for c in _CORNERS]
                )
    xyxy = np.array(corners).reshape(-1, 4)
    if (xyxy >= 1).all() and (xyxy % 1 == 0).all():
        xyxy[:, :2] -= 1
    class_names, class_ids = number_distinct(names)
    return collect(path, images, class_names, image_ids, class_ids, xyxy)


def _parse(file: Path) -> ElementTree.Element:
    try:
        root = ElementTree.parse(file).getroot()
    except ElementTree.ParseError as error:
        raise InputError(f"is not well-formed XML: {error}", file, error.position[0]) from error
    except (LookupError, ValueError) as error:  # an encoding that Python or expat lacks
        raise InputError(f"{error}; save it as UTF-8") from error
    if root.tag != "annotation":
        raise InputError(f"is not Pascal VOC: it holds <{root.tag}>, not <annotation>")
    return root


def _number(parent: ElementTree.Element, field: str, default: str = "", where: str = "") -> float:
    text = parent.findtext(field) or default
    try:
        if math.isfinite(value := float(text)):
            return value
    except ValueError:
        pass
    raise InputError(f"{where}{field} is {text!r}, not a number")


def write(folder: Path, class_names: Sequence[str], images: Iterable[AnnotatedImage]) -> None:
    names = [escape(name) for name in class_names]
    for subfolder in ("Annotations", "ImageSets/Main"):
        (folder / subfolder).mkdir(parents=True, exist_ok=True)
    with write_atomically(folder / "ImageSets/Main/train.txt") as listing:
        for image in images:
            picture = PurePosixPath(image.file_name)
            corners = np.rint(image.xyxy + np.array([1, 1, 0, 0])).astype(np.int64).tolist()
            fractions = image.visible_fractions
            shares = [1.0] * len(corners) if fractions is None else fractions.tolist()
            objects = "".join(
                _OBJECT.format(names[class_id], share < _TRUNCATED_BELOW, share, *box)
                for class_id, share, box in zip(
                    image.class_ids.tolist(), shares, corners, strict=True
                )
            )
            head = _HEAD.format(IMAGE_FOLDER, escape(picture.name), *image.size)
            with write_atomically(folder / f"Annotations/{picture.stem}.xml") as file:
                file.write(f"{head}{objects}</annotation>\n".encode())
            listing.write(f"{picture.stem}\n".encode())
