"""A trained network on disk, and the extractor that it belongs to."""

from pathlib import Path

import msgspec
import torch

from shelfcore.errors import InputError
from shelfcore.training.model_card import WEIGHTS, read_card
from shelfcore.verification.extractors import Extractor
from shelfcore.verification.extractors.weights import load_network, read_weights
from shelfcore.verification.interaction.config import NetworkConfig
from shelfcore.verification.interaction.network import InteractionNetwork

KIND = "interaction"
_SHIPPED = Path(__file__).with_name("models")


class Card(msgspec.Struct):
    extractor: str
    extractor_weights: str
    """A digest, or nothing for an extractor that has no weights."""
    descriptor_length: int
    network: NetworkConfig
    validation: dict[str, float]


def load_model(
    folder: Path | None, extractor: Extractor
) -> tuple[InteractionNetwork, torch.device]:
    """Without a folder, the model that ships for this extractor."""
    advice = "make one with `shelfcore verifier train`"
    if folder is None:
        folder = _SHIPPED / extractor.name
        if not folder.is_dir():
            raise InputError(f"no interaction model ships for {extractor.name}; {advice}")
    card = read_card(folder, KIND, Card)
    if card.extractor != extractor.name:
        raise InputError(
            f"is a model for {card.extractor}, not for {extractor.name}; {advice}", folder
        )
    if card.extractor_weights != extractor.weights_digest:
        raise InputError(f"is a model for other weights of {extractor.name}; {advice}", folder)
    path = folder / WEIGHTS
    return load_network(
        lambda: InteractionNetwork(card.network, card.descriptor_length), read_weights(path), path
    )
