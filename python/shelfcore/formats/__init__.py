"""Box annotations in COCO, YOLO, Pascal VOC and SKU-110K form."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Literal, Protocol, TypeAlias

from shelfcore.errors import InputError
from shelfcore.files import PathLike, find_files, reading
from shelfcore.formats import coco, sku110k, voc, yolo
from shelfcore.formats.annotations import AnnotatedImage, Annotations

FormatName: TypeAlias = Literal["coco", "yolo", "voc", "sku110k"]


class Format(Protocol):
    """What each format's module provides."""

    @property
    def IMAGE_FOLDER(self) -> str: ...  # noqa: N802

    @property
    def FILES(self) -> tuple[str, ...]:  # noqa: N802
        """What `write` makes, the file that completes the set first."""

    def read(self, path: Path) -> Annotations: ...

    def write(
        self, folder: Path, class_names: Sequence[str], images: Iterable[AnnotatedImage]
    ) -> None: ...


FORMATS: dict[FormatName, Format] = {"coco": coco, "yolo": yolo, "voc": voc, "sku110k": sku110k}

_BY_SUFFIX: dict[str, Format] = {
    ".xml": voc,
    ".yaml": yolo,
    ".yml": yolo,
    ".json": coco,
    ".csv": sku110k,
    ".tsv": sku110k,
    ".txt": yolo,
}
_FILE_PER_IMAGE = {".xml", ".yaml", ".yml", ".txt"}


def read_annotations(path: PathLike) -> Annotations:
    """Read a file, or a set's folder, in the format that the suffixes show."""
    path = Path(path)
    with reading(path):
        path.stat()
        if not path.is_dir():
            if path.suffix.lower() not in _BY_SUFFIX:
                raise InputError(f"annotations end in one of {', '.join(_BY_SUFFIX)}")
            return _BY_SUFFIX[path.suffix.lower()].read(path)
        files = find_files(path, _BY_SUFFIX)
        for suffix, format_ in _BY_SUFFIX.items():
            found = [file for file in files if file.suffix.lower() == suffix]
            if found and suffix in _FILE_PER_IMAGE:
                return format_.read(path)
            if len(found) > 1:
                raise InputError(f"holds {len(found)} {suffix} files; name the one to read")
            if found:
                return read_annotations(found[0])
        raise InputError("holds no COCO, YOLO, Pascal VOC or SKU-110K annotations")
