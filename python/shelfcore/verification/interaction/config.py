"""The network's shape and its training data. Nothing here imports torch."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal, TypeAlias, get_args

from shelfcore.errors import InputError, require_between, require_one_of
from shelfcore.verification.extractors import ExtractorName

Aggregation: TypeAlias = Literal["difference", "product", "similarity", "concatenation", "ratio"]
Loss: TypeAlias = Literal["part", "display", "embedding"]


@dataclass(frozen=True, kw_only=True)
class NetworkConfig:
    """The switches of the paper's Table II.

    Attributes:
        aggregations: What the network is told of each match's two descriptors. ratio, that of
            the ratio test, is not the paper's.
        losses: Which of the three cross-entropies are added up.
        width: The length of queries, keys, values and embeddings.
    """

    aggregations: tuple[Aggregation, ...] = ("difference", "product", "similarity")
    losses: tuple[Loss, ...] = ("part", "display", "embedding")
    width: int = 32

    def __post_init__(self) -> None:
        for name, choices in (("aggregations", Aggregation), ("losses", Loss)):
            if not getattr(self, name):
                raise InputError(f"{name} needs at least one of {', '.join(get_args(choices))}")
            for chosen in getattr(self, name):
                require_one_of(f"each of {name}", chosen, get_args(choices))
        require_between("width", self.width, 1, 4096)


@dataclass(frozen=True, kw_only=True)
class ExampleConfig:
    """What the network learns from.

    Attributes:
        extractor: The keypoints. The model will work with these alone.
        weights: A learned extractor's weights, in place of a download.
        drawn: How many templates to draw, and make scenes of. 0 for none.
        templates: A folder of your own templates to make scenes of.
        scenes: Scenes for each template.
        labels: A labels.csv of your own photos.
        validation_share: Of the templates, those that are kept out of training to validate on.
        cache: Where matches are kept for later runs. By default a folder in the output.
    """

    extractor: ExtractorName = "rootsift"
    weights: Path | None = None
    drawn: int = 150
    templates: Path | None = None
    scenes: int = 8
    labels: Path | None = None
    validation_share: float = 0.15
    cache: Path | None = None

    def __post_init__(self) -> None:
        require_one_of("extractor", self.extractor, get_args(ExtractorName))
        require_between("drawn", self.drawn, 0, 10**6)
        require_between("scenes", self.scenes, 1, 10**6)
        require_between("validation_share", self.validation_share, 0.01, 0.9)

    def cache_for(self, out: Path) -> Path:
        return self.cache or out / "cache"
