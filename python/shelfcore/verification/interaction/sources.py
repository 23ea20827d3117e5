"""Where examples come from: generated scenes, whose every match is known, and labelled photos."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Protocol

import numpy as np

from shelfcore.files import digest
from shelfcore.synthesis.effects.perspective import project
from shelfcore.verification.audit.inputs import find_templates
from shelfcore.verification.evaluation.labels import RECOLOURED, Label, read_labels
from shelfcore.verification.extractors import Extractor
from shelfcore.verification.interaction.config import ExampleConfig
from shelfcore.verification.interaction.example import RATIO, UNLABELLED, Example
from shelfcore.verification.interaction.posters import draw_posters
from shelfcore.verification.pairing import Pairing
from shelfcore.verification.photo import Photo
from shelfcore.verification.scenes import StoreScene, StoreSceneConfig, StoreScenes, draw_template
from shelfcore.verification.template import Template

# Keypoints cannot tell colours or prices, so those faults are left out.
SCENES = StoreSceneConfig(
    size=(720, 540),
    absent=0.15,
    replaced=0.15,
    recoloured=0,
    wrong_price=0,
    logo_packs=0.01,
    perspective=35,
    any_rotation=0.5,
    glare=0.85,
    blur=2,
)
_ONE_CAMPAIGN_IN = 5
_TRUE_WITHIN_PIXELS = 4


class Source(Protocol):
    """All the examples of one template."""

    @property
    def artwork(self) -> str:
        """Equal for sources that show the same artwork, which must not straddle the split."""

    @property
    def keys(self) -> Sequence[str]:
        """For each example, a name for all that it depends on."""

    def examples(self, wanted: Sequence[int], extractor: Extractor) -> Iterator[Example]: ...


@dataclass
class SceneSource:
    artwork: str
    contents: str
    load: Callable[[], Template]
    count: int

    @property
    def keys(self) -> list[str]:
        return [f"{self.contents} {SCENES} {index}" for index in range(self.count)]

    def examples(self, wanted: Sequence[int], extractor: Extractor) -> Iterator[Example]:
        template = self.load()
        scenes, pairing = StoreScenes(template, SCENES), Pairing(template, extractor, RATIO)
        return (_scene_example(scenes[index], pairing) for index in wanted)


@dataclass
class PhotoSource:
    path: Path
    labels: dict[Path, list[Label]]
    """By photo."""

    @cached_property
    def artwork(self) -> str:
        return _artwork_digest(self.path)

    @cached_property
    def keys(self) -> list[str]:
        template = f"{self.artwork} {digest([self.path])}"
        return [
            f"{template} {digest([photo])} {[(x.part, x.present, x.kind) for x in labels]}"
            for photo, labels in self.labels.items()
        ]

    def examples(self, wanted: Sequence[int], extractor: Extractor) -> Iterator[Example]:
        template, photos = Template.open(self.path), list(self.labels)
        pairing, names = Pairing(template, extractor, RATIO), [part.name for part in template.parts]
        for photo in map(photos.__getitem__, wanted):
            example = Example.unlabelled(pairing.match(Photo(photo)), pairing.boxes)
            for label in self.labels[photo]:
                if label.kind != RECOLOURED:
                    example.part_labels[names.index(label.part)] = label.present
            # Any match on an absent part is false. On a present one, nobody knows.
            on = {x: example.members[example.part_labels == x].any(axis=0) for x in (0, 1)}
            example.match_labels[on[0] & ~on[1]] = 0
            yield example


def sources_of(config: ExampleConfig) -> list[Source]:
    sources: list[Source] = []
    for seed in range(config.drawn):
        draw = (
            draw_posters
            if (seed + 1) % _ONE_CAMPAIGN_IN
            else partial(draw_template, strips=1, strip_aspect=14)
        )
        sources.append(
            SceneSource(f"drawn {seed}", f"drawn {seed}", partial(draw, seed), config.scenes)
        )
    for path in find_templates(config.templates) if config.templates else ():
        artwork = _artwork_digest(path)
        sources.append(
            SceneSource(
                artwork, f"{artwork} {digest([path])}", partial(Template.open, path), config.scenes
            )
        )
    by_template = defaultdict[Path, dict[Path, list[Label]]](dict)
    for label in read_labels(config.labels) if config.labels else ():
        by_template[label.template].setdefault(label.photo, []).append(label)
    return sources + [PhotoSource(path, labels) for path, labels in by_template.items()]


def _artwork_digest(path: Path) -> str:
    return digest([Template.open(path).image.tobytes()])


def _scene_example(scene: StoreScene, pairing: Pairing) -> Example:
    pairs = pairing.match(Photo(scene.image))
    example = Example.unlabelled(pairs, pairing.boxes)
    example.match_labels[:] = 0
    for number, truth in enumerate(scene.parts.values()):
        # What still shows of these is the right artwork, so they teach nothing.
        sliver = truth.kind in ("hidden", "out-of-frame")
        example.part_labels[number] = UNLABELLED if sliver else truth.present
        for homography in (truth.homography, truth.repeat) if truth.present or sliver else ():
            if homography is not None:
                misses = np.hypot(*(project(homography, pairs.artwork.xy) - pairs.photo.xy).T)
                example.match_labels[example.members[number] & (misses < _TRUE_WITHIN_PIXELS)] = 1
    return example
