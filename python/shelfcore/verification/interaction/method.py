"""Verdicts from the network, on the same matches that the count rule counts."""

from pathlib import Path

import torch

from shelfcore.verification.extractors import Extractor
from shelfcore.verification.interaction.example import RATIO, Batch, Example
from shelfcore.verification.interaction.model import load_model
from shelfcore.verification.pairing import Pairing
from shelfcore.verification.photo import Photo
from shelfcore.verification.result import Findings, PartResult
from shelfcore.verification.template import Template

PRESENT_ABOVE = 0.5


class InteractionMethod:
    def __init__(self, template: Template, extractor: Extractor, model: Path | None) -> None:
        self._network, self._device = load_model(model, extractor)
        self._names = [part.name for part in template.parts]
        self._pairing = Pairing(template, extractor, RATIO)

    @torch.inference_mode()
    def examine(self, photo: Photo) -> Findings:
        example = Example.unlabelled(self._pairing.match(photo), self._pairing.boxes)
        (parts,), (display,) = self._network.probabilities(Batch.of([example], self._device))
        results = map(_judge, parts.tolist(), example.members.sum(axis=1).tolist())
        by_name = dict(zip(self._names, results, strict=True))
        return Findings(bool(display > PRESENT_ABOVE), by_name, len(example.descriptors))


def _judge(probability: float, matches: int) -> PartResult:
    return PartResult(
        "present" if probability > PRESENT_ABOVE else "missing",
        probability,
        f"the network gives its {matches} matches {probability:.0%}"
        if matches
        else "no keypoint matches",
        matches=matches,
    )
