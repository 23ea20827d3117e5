"""ALIKED (Zhao et al., 2023), through kornia. Its weights are BSD-3-Clause."""

import sys
from collections.abc import Mapping

import torch
from kornia.feature import ALIKED

from shelfcore.files import PathLike
from shelfcore.images import Image, read_image, size_of
from shelfcore.verification.extractors.features import Features, check_max_keypoints
from shelfcore.verification.extractors.weights import (
    download,
    load_network,
    read_weights,
    weights_digest,
)

_FILE = "aliked-t16.pth"
_URL = f"https://github.com/Shiaoming/ALIKED/raw/main/models/{_FILE}"
_SHA256 = "56782336919db220144a884e710e2b6af13b3b8f8da15b915a239078ab471085"
_MIN_SCORE = 0.2


class Aliked:
    """`weights` is a file of any published variant. By default, t16 is downloaded."""

    name = "aliked"
    rotation_invariant = False

    def __init__(self, weights: PathLike | None = None) -> None:
        path = download(_URL, _FILE, lambda: _SHA256) if weights is None else weights
        tensors = read_weights(path)
        self._network, self._device = load_network(
            lambda: ALIKED(_variant(tensors), sys.maxsize, _MIN_SCORE), tensors, path
        )

        self.weights_digest = weights_digest(self._network)

    @torch.inference_mode()
    def extract(self, image: Image, max_keypoints: int) -> Features:
        check_max_keypoints(max_keypoints)
        image = read_image(image)
        pixels = torch.tensor(image, device=self._device).permute(2, 0, 1)[None] / 255
        # Stage by stage, because `forward` takes its limit from the module, which threads share.
        feature_map, score_map = self._network.extract_dense_map(
            pixels, channels_last=self._device.type == "cpu"
        )
        (points,), (scores,), _ = self._network.dkd(score_map)
        # When no point reaches the threshold, kornia lowers it and returns noise.
        count = max_keypoints if (scores > _MIN_SCORE).any() else 0
        points = points[scores.argsort(descending=True, stable=True)[:count]]  # from -1 to 1
        (descriptors,), _ = self._network.desc_head(feature_map, [points])
        xy = (points + 1) / 2 * (points.new_tensor(size_of(image)) - 1) + 0.5
        return Features(xy.cpu().numpy(), descriptors.contiguous().cpu().numpy())


def _variant(tensors: Mapping[str, torch.Tensor]) -> str:
    """The architecture that these weights fit. That of n16 serves n16rot too."""
    samples_and_length = tuple(tensors.get("desc_head.agg_weights", torch.empty(0)).shape[:2])
    variants: dict[tuple[int, ...], str] = {(16, 64): "aliked-t16", (32, 128): "aliked-n32"}
    return variants.get(samples_and_length, "aliked-n16")
