"""The settings of a detector: for training it, and for running it."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, TypeAlias, get_args

from shelfcore.errors import InputError, require_between, require_one_of, require_whole
from shelfcore.images import Size, as_size
from shelfcore.synthesis.config import Method
from shelfcore.synthesis.dataset import Classes
from shelfcore.training.config import TrainingConfig

ModelName: TypeAlias = Literal["d0", "d1", "d2", "d3", "tiny"]

SIDE_STEP = 32
LONGEST_SIDES: dict[ModelName, int] = {"d0": 512, "d1": 640, "d2": 768, "d3": 896, "tiny": 128}


@dataclass(frozen=True, kw_only=True)
class DetectorConfig(TrainingConfig):
    """What is trained, and on how much of each set.

    Attributes:
        model: The size of EfficientDet. `tiny` is for trying things out in seconds.
        weights: A file or run to start from, such as a COCO checkpoint of effdet's. By default
            the backbone's ImageNet weights are downloaded, except for `tiny`.
        size: Width and height of the training images, in multiples of 32. By default the
            model's own longest side, in the shape of the data.
        classes: One class for all items, as in the paper, or the classes that the data names.
        shares: How often each set is drawn from, such as 8 1. By default by their sizes.
        frozen_stages: So many of the backbone's 7 stages keep their pretrained weights.
        augment: Vary scale, position, mirroring, light, colour and sharpness.
    """

    steps: int = 400
    batch_size: int = 8
    learning_rate: float = 4e-3
    model: ModelName = "d0"
    weights: Path | None = None
    size: Size | None = None
    classes: Classes = "one"
    shares: tuple[float, ...] = ()
    frozen_stages: int = 5
    augment: bool = True

    def __post_init__(self) -> None:
        super().__post_init__()
        require_one_of("model", self.model, LONGEST_SIDES)
        require_one_of("classes", self.classes, get_args(Classes))
        require_whole("frozen_stages", self.frozen_stages, 0, 7)
        if not all(0 < share < math.inf for share in self.shares):
            raise InputError(f"shares must be positive, not {self.shares}")
        if self.size is not None:
            object.__setattr__(self, "size", as_size("size", self.size, 4096))
            if any(side % SIDE_STEP for side in self.size):
                raise InputError(f"size must be in multiples of {SIDE_STEP}, not {self.size}")


@dataclass(frozen=True, kw_only=True)
class DetectionConfig:
    """How photos are searched.

    Attributes:
        min_score: Boxes with a lower score are left out.
        max_iou: Of two boxes that overlap by more, the weaker is left out.
        zoom: Also look at tiles, at up to this many times the scale of training. 1 never does.
            By default a photo is enlarged while its items look too small.
    """

    min_score: float = 0.4
    max_iou: float = 0.5
    zoom: Literal[1, 2, 4, 8, 16] | None = None

    def __post_init__(self) -> None:
        require_between("min_score", self.min_score, 0, 1)
        require_between("max_iou", self.max_iou, 0, 1)
        require_one_of("zoom", str(self.zoom or 1), ("1", "2", "4", "8", "16"))


@dataclass(frozen=True, kw_only=True)
class EvaluationConfig:
    """What counts, and how photos are grouped.

    Attributes:
        groups: A CSV of photo and group, such as the camera angle. By default, by folder.
        ignore: Annotations, in any format, of regions in which nothing counts. COCO's crowd
            regions are always ignored.
        whole_items: Leave out items and boxes that touch the frame, as the paper does.
    """

    groups: Path | None = None
    ignore: Path | None = None
    whole_items: bool = False


@dataclass(frozen=True, kw_only=True)
class ComparisonConfig:
    """Which trainings are compared.

    Attributes:
        methods: The ways of making scenes. By default all.
        seeds: Trainings for each method.
    """

    methods: tuple[Method, ...] = get_args(Method)
    seeds: int = 3

    def __post_init__(self) -> None:
        require_whole("seeds", self.seeds, 1, 1000)
        for method in self.methods or [""]:
            require_one_of("each method", method, get_args(Method))
