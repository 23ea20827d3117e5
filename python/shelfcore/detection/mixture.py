"""Several sets as one endless stream, in which an example depends on its number alone."""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache

import numpy as np

from shelfcore.boxes import Floats, Indices
from shelfcore.detection.augmentation import augment, fit
from shelfcore.detection.card import scale_to_fit
from shelfcore.detection.config import LONGEST_SIDES, SIDE_STEP, DetectorConfig
from shelfcore.detection.data import Example, Source
from shelfcore.errors import InputError
from shelfcore.formats.annotations import number_distinct
from shelfcore.images import Size

# Each run of this many examples has the sets in their shares.
_ROUND = 1000
_SURVEYED = 200


class Mixture:
    def __init__(self, sources: Sequence[Source], config: DetectorConfig) -> None:
        if not sources:
            raise InputError("there is nothing to train on: give a set, or items to make scenes of")
        shares = np.array(config.shares or [len(source) for source in sources])
        if len(shares) != len(sources):
            raise InputError(f"{len(sources)} sets need as many shares, not {len(shares)}")
        self.sources, self.config = sources, config
        self.quotas = np.maximum(1, np.rint(_ROUND * shares / shares.sum())).astype(np.int64)
        names = [s.class_names for s in sources]
        if config.classes == "one":
            names = [["object"] * len(given) for given in names]
        self.class_names, numbers = number_distinct(name for given in names for name in given)
        self._class_ids = np.split(numbers, np.cumsum([len(given) for given in names]))
        self._survey = [sources[s].labels(i) for s, i in map(self.pick, range(_SURVEYED))]
        self.size = config.size or self._usual_shape()

    def pick(self, number: int) -> tuple[int, int]:
        """A source and an index in it. No photo comes again before all of its set have come."""
        seed, ends = self.config.seed, np.cumsum(self.quotas)
        rounds, place = divmod(number, int(ends[-1]))
        order = _shuffled(int(ends[-1]), seed, rounds)
        sets = np.searchsorted(ends, order[: place + 1], side="right")
        which = int(sets[-1])
        drawn = rounds * int(self.quotas[which]) + int((sets[:-1] == which).sum())
        if (source := self.sources[which]).is_endless:
            return which, drawn
        epoch, place = divmod(drawn, len(source))
        return which, int(_shuffled(len(source), seed, epoch, which + 1)[place])

    def __getitem__(self, number: int) -> Example:
        which, index = self.pick(number)
        example = self.sources[which].example(index, self.size)
        example = replace(example, class_ids=self._class_ids[which][example.class_ids])
        if not self.config.augment:
            return fit(example, self.size)
        return augment(example, self.size, np.random.default_rng([number, self.config.seed]))

    def item_sides(self) -> Floats:
        """The (N, 2) widths and heights of a sample of the items, as the network sees them."""
        sides = np.concatenate(
            [(xyxy[:, 2:] - xyxy[:, :2]) * scale_to_fit(s, self.size) for s, xyxy in self._survey]
        )
        if not len(sides):
            raise InputError(f"there is no box in {_SURVEYED} of the training images")
        return sides

    def _usual_shape(self) -> Size:
        aspect = np.median([width / height for (width, height), _ in self._survey])
        steps = LONGEST_SIDES[self.config.model] / SIDE_STEP * np.minimum([aspect, 1 / aspect], 1)
        width, height = (SIDE_STEP * max(2, round(count)) for count in steps)
        return width, height


@lru_cache(64)
def _shuffled(count: int, *seed: int) -> Indices:
    return np.random.default_rng(seed).permutation(count)
