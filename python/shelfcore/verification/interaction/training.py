"""Train the network, once or for each row of the paper's Table II."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, replace
from functools import lru_cache
from pathlib import Path

import numpy as np
import torch
from torch import nn

from shelfcore.batch import RunOptions
from shelfcore.errors import InputError
from shelfcore.files import PathLike, digest
from shelfcore.training.config import TrainingConfig
from shelfcore.training.loop import train
from shelfcore.training.runtime import Runtime
from shelfcore.verification.audit.workers import with_default_workers
from shelfcore.verification.evaluation import Scores
from shelfcore.verification.extractors import load_extractor
from shelfcore.verification.interaction.cache import ExampleCache, read_example
from shelfcore.verification.interaction.config import ExampleConfig, NetworkConfig
from shelfcore.verification.interaction.example import UNLABELLED, Batch
from shelfcore.verification.interaction.method import PRESENT_ABOVE
from shelfcore.verification.interaction.model import KIND, Card
from shelfcore.verification.interaction.network import InteractionNetwork
from shelfcore.verification.interaction.sources import Source, sources_of

_VALIDATION_BATCH = 32


def train_verifier(
    out: PathLike,
    examples: ExampleConfig | None = None,
    network: NetworkConfig | None = None,
    training: TrainingConfig | None = None,
    options: RunOptions | None = None,
) -> dict[str, float]:
    """Leave a model in `out`, and return its figures on the validation templates.

    After an interruption, the same call resumes.
    """
    examples, training = examples or ExampleConfig(), training or TrainingConfig()
    options = with_default_workers(options, examples.extractor)
    task = InteractionTask(examples, Path(out), network or NetworkConfig(), training.seed, options)
    return train(task, Path(out), training, options)


class InteractionTask:
    kind = KIND
    gains_from_bfloat16_on_cpu = False

    def __init__(
        self,
        examples: ExampleConfig,
        out: Path,
        network: NetworkConfig,
        seed: int,
        options: RunOptions,
    ) -> None:
        self.network, self.seed, self.options = network, seed, options
        self.cache = ExampleCache(
            examples.cache_for(out), load_extractor(examples.extractor, examples.weights)
        )
        self.sources = sources_of(examples)
        self.training_files, self.validation_files = (
            [file for source in side for file in self.cache.files(source)]
            for side in split(self.sources, examples.validation_share)
        )
        self._order = lru_cache(2)(self._shuffled)

    def fingerprint(self) -> dict[str, str]:
        sides = (
            " ".join(file.name for file in files)
            for files in (self.training_files, self.validation_files)
        )
        settings = {name: str(value) for name, value in asdict(self.network).items()}
        return {"examples": digest(side.encode() for side in sides), **settings}

    def prepare(self, runtime: Runtime) -> None:
        options = replace(self.options, quiet=self.options.quiet or not runtime.is_first)
        self.cache.fill(self.sources[runtime.rank :: runtime.world_size], options)
        runtime.wait_for_all()

    def build(self) -> InteractionNetwork:
        return InteractionNetwork(self.network, self._descriptor_length())

    def batches(self, numbers: Iterator[range], device: torch.device) -> Iterator[Batch]:
        for chosen in numbers:
            places = (divmod(number, len(self.training_files)) for number in chosen)
            files = (self.training_files[self._order(epoch)[place]] for epoch, place in places)
            yield Batch.of([read_example(file) for file in files], device)

    def validate(self, model: nn.Module, device: torch.device) -> dict[str, float]:
        assert isinstance(model, InteractionNetwork)
        return score(model, self.validation_files, device)

    def card(self, best: Mapping[str, float]) -> Card:
        extractor = self.cache.extractor
        return Card(
            extractor.name,
            extractor.weights_digest,
            self._descriptor_length(),
            self.network,
            dict(best),
        )

    def _descriptor_length(self) -> int:
        return int(read_example(self.training_files[0]).descriptors.shape[2])

    def _shuffled(self, epoch: int) -> list[int]:
        order: list[int] = (
            np.random.default_rng([self.seed, epoch]).permutation(len(self.training_files)).tolist()
        )
        return order


def split(sources: Sequence[Source], validation_share: float) -> tuple[list[Source], list[Source]]:
    """By artwork, and whatever the seed, so that runs can be compared."""
    artworks = sorted(
        {source.artwork for source in sources}, key=lambda name: digest([name.encode()])
    )
    if len(artworks) < 2:
        raise InputError(
            "training needs at least 2 different artworks, one of them to validate on, "
            f"not {len(artworks)}"
        )
    held_out = set(artworks[: min(math.ceil(validation_share * len(artworks)), len(artworks) - 1)])
    return [s for s in sources if s.artwork not in held_out], [
        s for s in sources if s.artwork in held_out
    ]


def score(
    network: InteractionNetwork, files: Sequence[Path], device: torch.device
) -> dict[str, float]:
    """Part F1 first. A part with no match counts as not found, as in the paper's Table III."""
    parts: list[tuple[bool, bool]] = []
    displays: list[tuple[bool, bool]] = []
    for start in range(0, len(files), _VALIDATION_BATCH):
        batch = Batch.of(
            [read_example(f) for f in files[start : start + _VALIDATION_BATCH]], device
        )
        labels = batch.part_labels, batch.part_labels.amax(dim=1)
        for cases, truth, chance in zip(
            (parts, displays), labels, network.probabilities(batch), strict=True
        ):
            known = truth != UNLABELLED
            cases += zip(
                (truth[known] == 1).tolist(), (chance[known] > PRESENT_ABOVE).tolist(), strict=True
            )
    of_parts = Scores.of(parts)
    figures = {
        "f1": of_parts.f1,
        "precision": of_parts.precision,
        "recall": of_parts.recall,
        "accuracy": of_parts.accuracy,
        "display_f1": Scores.of(displays).f1,
    }
    return {name: round(float(np.nan_to_num(value)), 4) for name, value in figures.items()}
