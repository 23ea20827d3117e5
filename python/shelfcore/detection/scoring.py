"""COCO's measures, at a cap that fits the data."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import hotcoco
import numpy as np

from shelfcore.boxes import Boxes, Indices
from shelfcore.detection.detections import Detections
from shelfcore.detection.pictures import IGNORED, RIGHT, WRONG
from shelfcore.formats.annotations import AnnotatedImage

_LEAST_CAP = 300
_AT_50, _AT_75 = 0, 5


class Scores(NamedTuple):
    """The four measures are NaN where there is no item."""

    photos: int
    items: int
    ap: float
    ap50: float
    ap75: float
    ar: float


def fitting_cap(truths: Sequence[AnnotatedImage]) -> int:
    """COCO's 100 boxes a photo would stop even a perfect detector short of a full shelf."""
    return max(_LEAST_CAP, 2 * max(len(truth.xyxy) for truth in truths))


def score(truths: Sequence[AnnotatedImage], found: Sequence[Detections], cap: int) -> Scores:
    items = sum(len(truth.xyxy) for truth in truths)
    if not items or not any(map(len, found)):
        return Scores(len(truths), items, *[0.0 if items else math.nan] * 4)
    evaluation = _match(truths, found, cap)
    evaluation.accumulate()
    precision, recall = (np.asarray(evaluation.eval[name]) for name in ("precision", "recall"))
    measures = precision, precision[_AT_50], precision[_AT_75], recall
    return Scores(len(truths), items, *(round(float(m[m >= 0].mean()), 9) for m in measures))


def verdicts(truth: AnnotatedImage, found: Detections) -> Indices:
    """WRONG, RIGHT or IGNORED for each box, at an IoU of 0.5."""
    calls = np.full(len(found), WRONG)
    for match in filter(None, _match([truth], [found], len(found)).eval_imgs if found else ()):
        matched, ignored = (np.array(match[key][_AT_50]) > 0 for key in ("dtMatches", "dtIgnore"))
        calls[np.array(match["dtIds"], np.int64) - 1] = np.where(ignored, IGNORED, matched * RIGHT)
    return calls


def _match(truths: Sequence[AnnotatedImage], found: Sequence[Detections], cap: int) -> Any:
    labels: list[dict[str, Any]] = []
    results: list[dict[str, Any]] = []
    for image, (truth, boxes) in enumerate(zip(truths, found, strict=True), start=1):
        labels += _records(image, truth.xyxy, truth.class_ids, iscrowd=0)
        for class_id in np.unique(boxes.class_ids):  # COCO's crowds hold for one class each
            labels += _records(image, truth.ignored, class_id.repeat(len(truth.ignored)), iscrowd=1)
        records = zip(_records(image, boxes.xyxy, boxes.class_ids), boxes.scores, strict=True)
        results += (record | {"score": float(score)} for record, score in records)
    classes = sorted({record["category_id"] for record in (*labels, *results)})
    truth_set = hotcoco.COCO(
        {
            "images": [
                {"id": number, "width": truth.size[0], "height": truth.size[1]}
                for number, truth in enumerate(truths, start=1)
            ],
            "categories": [{"id": number, "name": str(number)} for number in classes],
            "annotations": [label | {"id": n} for n, label in enumerate(labels, start=1)],
        }
    )
    evaluation = hotcoco.COCOeval(truth_set, truth_set.load_res(results), "bbox")
    settings = evaluation.params
    settings.max_dets, settings.area_rng, settings.area_rng_lbl = [cap], [[0, 1e18]], ["all"]
    evaluation.params = settings
    evaluation.evaluate()
    return evaluation


def _records(image: int, xyxy: Boxes, class_ids: Indices, **more: int) -> list[dict[str, Any]]:
    rows = np.hstack([xyxy[:, :2], xyxy[:, 2:] - xyxy[:, :2]]).tolist()
    return [
        {"image_id": image, "category_id": number + 1, "bbox": box, "area": box[2] * box[3], **more}
        for box, number in zip(rows, class_ids.tolist(), strict=True)
    ]
