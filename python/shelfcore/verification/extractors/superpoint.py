"""SuperPoint (DeTone et al., 2018). Its published weights are for non-commercial research only."""

import re
from pathlib import Path

import cv2
import huggingface_hub
import torch
from torch import Tensor, nn
from torch.nn import functional

from shelfcore.files import PathLike
from shelfcore.images import Image, read_image
from shelfcore.verification.extractors.features import Features, check_max_keypoints
from shelfcore.verification.extractors.weights import (
    download,
    load_network,
    read_weights,
    weights_digest,
)

_REPOSITORY = "magic-leap-community/superpoint"
_CELL = 8  # pixels on a side of one position of the encoder's output
_MIN_SCORE = 0.005
_RADIUS = 4  # pixels between keypoints, and from the border

# For each convolution of the network: its name in Magic Leap's file, and in that of transformers.
_LAYERS = {
    **{
        f"encoder.{block}.{2 * place}": (
            f"conv{block + 1}{letter}",
            f"encoder.conv_blocks.{block}.conv_{letter}",
        )
        for block in range(4)
        for place, letter in enumerate("ab")
    },
    "detector.0": ("convPa", "keypoint_decoder.conv_score_a"),
    "detector.2": ("convPb", "keypoint_decoder.conv_score_b"),
    "descriptor.0": ("convDa", "descriptor_decoder.conv_descriptor_a"),
    "descriptor.2": ("convDb", "descriptor_decoder.conv_descriptor_b"),
}


class SuperPointNetwork(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.encoder = nn.Sequential(
            _two_convolutions(1, 64, 64).extend(_pooling()),
            _two_convolutions(64, 64, 64).extend(_pooling()),
            _two_convolutions(64, 128, 128).extend(_pooling()),
            _two_convolutions(128, 128, 128).append(nn.ReLU(inplace=True)),
        )
        self.detector = _two_convolutions(128, 256, _CELL**2 + 1, last_kernel=1)
        self.descriptor = _two_convolutions(128, 256, 256, last_kernel=1)

    def forward(self, grey: Tensor) -> tuple[Tensor, Tensor]:
        """(B, 1, H, W) in [0, 1] to scores (B, 1, H, W) and descriptors (B, 256, H / 8, W / 8)."""
        encoded = self.encoder(grey)
        pixel_chances = self.detector(encoded).softmax(dim=1)[:, :-1]  # the last is "no keypoint"
        scores = functional.pixel_shuffle(pixel_chances, _CELL)
        return scores, functional.normalize(self.descriptor(encoded), dim=1)


class SuperPoint:
    """`weights` is a file in Magic Leap's layout or that of transformers, or else is downloaded."""

    name = "superpoint"
    rotation_invariant = False

    def __init__(self, weights: PathLike | None = None) -> None:
        path = _download() if weights is None else weights
        tensors = {_own_name(name): tensor for name, tensor in read_weights(path).items()}
        self.network, self._device = load_network(SuperPointNetwork, tensors, path)
        self.weights_digest = weights_digest(self.network)

    @torch.inference_mode()
    def extract(self, image: Image, max_keypoints: int) -> Features:
        check_max_keypoints(max_keypoints)
        grey = cv2.cvtColor(read_image(image), cv2.COLOR_RGB2GRAY)
        height, width = grey.shape
        pixels = torch.tensor(grey, device=self._device)[None, None] / 255
        pixels = functional.pad(pixels, (0, -width % _CELL, 0, -height % _CELL), mode="replicate")
        scores, descriptor_map = self.network(pixels)

        rows, columns = (slice(_RADIUS, max(side - _RADIUS, 0)) for side in (height, width))
        inner = (0, 0, rows, columns)
        peaks = _peaks(scores)[inner]
        strongest = scores[inner][peaks].argsort(descending=True, stable=True)[:max_keypoints]
        xy = peaks.nonzero()[strongest].flip(1) + (_RADIUS + 0.5)

        # The descriptor of a cell belongs to the cell's centre.
        grid = xy / xy.new_tensor(pixels.shape[:1:-1]) * 2 - 1
        sampled = functional.grid_sample(descriptor_map, grid[None, None], align_corners=False)
        descriptors = functional.normalize(sampled[0, :, 0].T, dim=1).contiguous()
        return Features(xy.cpu().numpy(), descriptors.cpu().numpy())


def _two_convolutions(
    inputs: int, hidden: int, outputs: int, last_kernel: int = 3
) -> nn.Sequential:
    return nn.Sequential(
        nn.Conv2d(inputs, hidden, 3, padding=1),
        nn.ReLU(inplace=True),
        nn.Conv2d(hidden, outputs, last_kernel, padding=last_kernel // 2),
    )


def _pooling() -> nn.Sequential:
    return nn.Sequential(nn.MaxPool2d(2), nn.ReLU(inplace=True))  # they commute; this is less work


def _peaks(scores: Tensor) -> Tensor:
    """Greedy non-maximum suppression. A round settles every pixel that tops its neighbours."""
    undecided = scores > _MIN_SCORE
    peaks = torch.zeros_like(undecided)
    for _ in range(3):
        winners = undecided & (scores == _greatest_nearby(scores * undecided))
        peaks |= winners
        undecided &= _greatest_nearby(winners.to(scores.dtype)) == 0
    return peaks


def _greatest_nearby(values: Tensor) -> Tensor:
    window = 2 * _RADIUS + 1
    padded = functional.pad(values, (_RADIUS,) * 4)
    return padded.unfold(2, window, 1).amax(-1).unfold(3, window, 1).amax(-1)


def _own_name(published: str) -> str:
    layer, _, parameter = published.rpartition(".")
    own = next((own for own, names in _LAYERS.items() if layer in names), layer)
    return f"{own}.{parameter}"


def _download() -> Path:
    url = huggingface_hub.hf_hub_url(_REPOSITORY, "model.safetensors")

    def published_sha256() -> str:
        try:
            etag = huggingface_hub.get_hf_file_metadata(url).etag or ""
        except Exception as error:  # the types are those of the hub's current HTTP client
            raise OSError(error) from error
        if not re.fullmatch("[0-9a-f]{64}", etag):
            raise OSError("the hub states no SHA-256 digest for it")
        return etag

    return download(url, "superpoint.safetensors", published_sha256)
