"""What the network is asked to predict, and how far it is from that."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from shelfcore import _core
from shelfcore.detection.card import DetectorCard
from shelfcore.detection.data import Example
from shelfcore.detection.network import Network

_BOX_WEIGHT = 2.0
_MAX_LOG_GROWTH = 6.0


class Batch(NamedTuple):
    """Images, and a row for each of the K anchors that should find a box. Nothing caps K."""

    images: Tensor
    """(B, H, W, 3), uint8."""
    places: Tensor
    """(K, 3): the image, the anchor and the class."""
    anchors: Tensor
    targets: Tensor
    """Both (K, 4), xyxy."""
    weights: Tensor
    """(K,). Lower where a box has many anchors, or large items would drown out small ones."""


def label_batch(examples: Sequence[Example], card: DetectorCard) -> Batch:
    places, anchors, targets, weights = [], [], [], []
    for number, example in enumerate(examples):
        pairs, xyxy = _core.assign_anchors(card.size, card.anchors, example.xyxy)
        anchor, box = pairs.T
        places.append(np.column_stack([np.full_like(box, number), anchor, example.class_ids[box]]))
        anchors.append(xyxy)
        targets.append(example.xyxy[box])
        weights.append(np.bincount(box)[box].astype(np.float32) ** -0.5)
    images = np.stack([example.image for example in examples])
    columns = map(np.concatenate, (places, anchors, targets, weights))
    return Batch(*map(torch.from_numpy, (images, *columns)))


class DetectionLoss(nn.Module):
    """Quality focal loss and GIoU: a score learns its box's IoU, so the tightest box survives."""

    def __init__(self, network: Network) -> None:
        super().__init__()
        self.network = network

    def forward(self, batch: Batch) -> dict[str, Tensor]:
        logits, offsets = self.network(batch.images)
        image, anchor, class_id = batch.places.unbind(1)
        iou, generalised = _overlaps(_decode(offsets[image, anchor], batch.anchors), batch.targets)
        wanted = torch.zeros_like(logits).index_put_((image, anchor, class_id), iou.detach())
        entropy = nn.functional.binary_cross_entropy_with_logits(logits, wanted, reduction="none")
        weights = batch.weights / batch.weights.mean()
        entropy = entropy * torch.ones_like(logits).index_put_((image, anchor, class_id), weights)
        count = max(len(iou), len(logits))
        return {
            "score": (entropy * (logits.sigmoid() - wanted).square()).sum() / count,
            "box": _BOX_WEIGHT * (weights * (1 - generalised)).sum() / count,
        }


def _decode(offsets: Tensor, anchors: Tensor) -> Tensor:
    shift, growth = offsets.view(-1, 2, 2).flip(2).unbind(1)  # effdet puts y first
    sides = anchors[:, 2:] - anchors[:, :2]
    centres = anchors[:, :2] + sides * (0.5 + shift)
    reach = sides * growth.clamp(max=_MAX_LOG_GROWTH).exp() / 2
    return torch.cat([centres - reach, centres + reach], dim=1)


def _overlaps(a: Tensor, b: Tensor) -> tuple[Tensor, Tensor]:
    """The IoU of each pair of rows, and its generalised form."""

    def area(near: Tensor, far: Tensor) -> Tensor:
        width, height = (far - near).clamp(min=0).unbind(1)
        return width * height

    least, most = torch.minimum(a, b), torch.maximum(a, b)
    both, hull = area(most[:, :2], least[:, 2:]), area(least[:, :2], most[:, 2:])
    either = area(a[:, :2], a[:, 2:]) + area(b[:, :2], b[:, 2:]) - both
    return both / either, both / either - 1 + either / hull
