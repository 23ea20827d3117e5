"""Runs a detector over many photos, into one COCO results file or CSV table."""

import shutil
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass, field, replace
from itertools import chain
from pathlib import Path
from typing import BinaryIO, TypeAlias

import msgspec

from shelfcore.batch import RunOptions, run_job
from shelfcore.detection.config import DetectionConfig
from shelfcore.detection.detector import Detector
from shelfcore.detection.pictures import picture_name, save_picture
from shelfcore.errors import InputError, OutputError
from shelfcore.files import PathLike, digest, write_atomically
from shelfcore.formats.table import write_table
from shelfcore.images import find_photos
from shelfcore.training.config import Precision
from shelfcore.training.model_card import CARD, WEIGHTS

_Box: TypeAlias = tuple[int, tuple[float, float, float, float], float, int]
"""A photo's number, xyxy, a score and a class."""

PICTURE_FOLDER = "-detections"
_HEADER = "image", "x1", "y1", "x2", "y2", "class", "score"
# The network spreads over the cores by itself. A second worker decodes meanwhile.
_WORKERS = 2


@dataclass
class DetectionSummary:
    photos: int = 0
    boxes: int = 0
    errors: list[str] = field(default_factory=list)
    """A line for each photo that could not be read."""


def detect_photos(
    model: PathLike,
    photos: Iterable[PathLike],
    out: PathLike,
    config: DetectionConfig | None = None,
    options: RunOptions | None = None,
    *,
    pictures: bool = False,
    device: str | None = None,
    precision: Precision = "auto",
) -> DetectionSummary:
    """Write `out`, a .json or .csv file. The same call resumes an interrupted run."""
    model, out, options = Path(model), Path(out), options or RunOptions()
    if out.suffix.lower() not in {".json", ".csv"}:
        raise OutputError("must end in .json or .csv", out)
    if out.exists() and not options.overwrite:
        raise OutputError("exists; choose another name, or pass --overwrite", out)
    paths = find_photos(photos, f"*{PICTURE_FOLDER}")
    detector = Detector.load(model, config, device=device, precision=precision)
    job = _DetectionJob(detector, model, paths, out, pictures)
    summary = run_job(job, replace(options, workers=options.workers or _WORKERS))
    shutil.rmtree(job.out)
    return summary


class _Found(msgspec.Struct, array_like=True):
    xyxy: list[tuple[float, float, float, float]] = []
    scores: list[float] = []
    class_ids: list[int] = []
    error: str | None = None


class _DetectionJob:
    title = "Detecting"
    tasks_per_chunk = 1
    record_type = _Found

    def __init__(
        self, detector: Detector, model: Path, photos: Sequence[Path], file: Path, pictures: bool
    ) -> None:
        self.detector, self.model, self.photos, self.file = detector, model, photos, file
        self.pictures = file.with_name(file.stem + PICTURE_FOLDER) if pictures else None
        # The folder of the results is the user's, so the journal gets one of its own.
        self.out = file.with_name(f".{file.name}.run")
        self.task_count = len(photos)

    def fingerprint(self) -> dict[str, str]:
        files = [self.model / CARD, self.model / WEIGHTS] if self.model.is_dir() else [self.model]
        return {
            "model": digest(files),
            "photos": digest(f"{p} {p.stat().st_size}".encode() for p in self.photos),
            "pictures": str(bool(self.pictures)),
            **{name: str(value) for name, value in asdict(self.detector.config).items()},
        }

    def outputs(self) -> list[str]:
        return []

    def run(self, index: int) -> _Found:
        photo = self.photos[index]
        try:
            found = self.detector.detect(photo)
            if self.pictures:
                save_picture(self.pictures / picture_name(index, photo), photo, found)
        except InputError as error:
            return _Found(error=str(error))
        xyxy, scores = found.xyxy.astype(float).round(2), found.scores.astype(float).round(4)
        return _Found(xyxy.tolist(), scores.tolist(), found.class_ids.tolist())

    def is_intact(self, index: int, record: _Found) -> bool:
        name = picture_name(index, self.photos[index])
        return bool(record.error) or not self.pictures or (self.pictures / name).is_file()

    def collect(self, records: Iterable[_Found]) -> DetectionSummary:
        summary = DetectionSummary(self.task_count)

        def boxes() -> Iterator[_Box]:
            for number, record in enumerate(records):
                summary.boxes += len(record.scores)
                summary.errors += filter(None, [record.error])
                for row in zip(record.xyxy, record.scores, record.class_ids, strict=True):
                    yield number, *row

        write = self._write_csv if self.file.suffix.lower() == ".csv" else self._write_coco
        with write_atomically(self.file) as file:
            write(file, boxes())
        return summary

    def _write_csv(self, file: BinaryIO, boxes: Iterable[_Box]) -> None:
        names = self.detector.class_names
        rows = ((self.photos[n].as_posix(), *xyxy, names[c], score) for n, xyxy, score, c in boxes)
        write_table(file, chain([_HEADER], rows))

    def _write_coco(self, file: BinaryIO, boxes: Iterable[_Box]) -> None:
        file.write(b"[")
        for row, (number, (x1, y1, x2, y2), score, class_id) in enumerate(boxes):
            result = {
                "image_id": number + 1,
                "file_name": self.photos[number].as_posix(),
                "category_id": class_id + 1,
                "bbox": (x1, y1, round(x2 - x1, 2), round(y2 - y1, 2)),
                "score": score,
            }
            file.write(b",\n" * (row > 0) + msgspec.json.encode(result))
        file.write(b"]\n")
