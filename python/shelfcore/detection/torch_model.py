"""Runs a trained network with PyTorch."""

from functools import partial
from pathlib import Path

import torch

from shelfcore.boxes import Floats
from shelfcore.detection.card import KIND, DetectorCard
from shelfcore.detection.detector import Predict
from shelfcore.detection.network import Network
from shelfcore.detection.weights import load_weights, read_weights
from shelfcore.images import Image
from shelfcore.training.config import Precision
from shelfcore.training.model_card import read_card
from shelfcore.training.runtime import Runtime, choose_device


def read_network(run: Path) -> tuple[Network, DetectorCard]:
    card = read_card(run, KIND, DetectorCard)
    with torch.random.fork_rng([]):  # the first weights would use up the caller's numbers
        network = Network(card.architecture, len(card.class_names))
    load_weights(network, read_weights(run), run, to_train=False)
    return network.for_inference(), card


def open_run(run: Path, device: str | None, precision: Precision) -> tuple[Predict, DetectorCard]:
    network, card = read_network(run)
    runtime = Runtime(choose_device(device))
    network.to(runtime.device).net.to(runtime.dtype(precision, gains_on_cpu=True))
    return partial(predict, network), card


@torch.inference_mode()
def predict(network: Network, view: Image) -> tuple[Floats, Floats]:
    logits, offsets = network(torch.from_numpy(view)[None].to(network.mean.device))
    return logits[0].cpu().numpy(), offsets[0].cpu().numpy()
