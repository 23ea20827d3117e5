"""What a detector finds in one photo."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from shelfcore import _core
from shelfcore.boxes import Boxes, Floats, Indices, as_boxes, as_floats
from shelfcore.errors import InputError


@dataclass(frozen=True, eq=False)
class Detections:
    """A detector gives them best first."""

    xyxy: Boxes
    """(N, 4), in the pixels of the upright photo."""
    scores: Floats
    class_ids: Indices
    """(N,), indices into `Detector.class_names`."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "xyxy", as_boxes(self.xyxy))
        object.__setattr__(self, "scores", as_floats(self.scores))
        object.__setattr__(self, "class_ids", np.asarray(self.class_ids, np.int64))
        shapes, count = (self.xyxy.shape, self.scores.shape, self.class_ids.shape), self.scores.size
        if shapes != ((count, 4), (count,), (count,)):
            raise InputError(f"detections need the shapes (N, 4), (N,) and (N,), not {shapes}")

    def __len__(self) -> int:
        return len(self.scores)

    def __getitem__(self, rows: NDArray[np.bool_] | Indices | slice) -> Self:
        return type(self)(self.xyxy[rows], self.scores[rows], self.class_ids[rows])

    @property
    def sides(self) -> Floats:
        """(N, 2) widths and heights."""
        return self.xyxy[:, 2:] - self.xyxy[:, :2]


def merge(parts: list[Detections], max_iou: float) -> Detections:
    """Suppression ignores the class, because an item is only one product."""
    columns = zip(*((part.xyxy, part.scores, part.class_ids) for part in parts), strict=True)
    found = Detections(*map(np.concatenate, columns))
    return found[_core.suppress_overlaps(found.xyxy, found.scores, max_iou)]
