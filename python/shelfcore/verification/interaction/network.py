"""The interaction network of Seth, Kant and Srivastava, figures 2 and 3.

Shapes: B photos, N matches, P parts, D values a descriptor, W the width.
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from shelfcore.verification.interaction.config import Aggregation, NetworkConfig
from shelfcore.verification.interaction.example import UNLABELLED, Batch

# Each mean includes this many zero embeddings. A plain mean could not tell 1 good match from 100.
_NULL_MATCHES = 10


class Logits(NamedTuple):
    """For absent and for present, in the last axis."""

    part: Tensor  # (B, P, 2)
    display: Tensor  # (B, 2)
    embedding: Tensor  # (B, N, 2)


class AggregationModule(nn.Module):
    """Two descriptors to one embedding, scaled so that a lone value weighs as much as D others."""

    def __init__(self, chosen: tuple[Aggregation, ...], length: int) -> None:
        super().__init__()
        self.chosen = sorted(set(chosen))
        self.length = length
        sizes = {
            "difference": length,
            "product": length,
            "similarity": 1,
            "ratio": 1,
            "concatenation": 2 * length,
        }
        self.size = sum(sizes[name] for name in self.chosen)

    def forward(self, descriptors: Tensor, ratios: Tensor) -> Tensor:  # -> (B, N, size)
        artwork, photo = (descriptors.float() * self.length**0.5).unbind(dim=2)
        product = artwork * photo
        pieces = {
            "difference": artwork - photo,
            "product": product,
            "similarity": (product.mean(dim=2, keepdim=True) - 0.85) * 10 * self.length**0.5,
            "ratio": (ratios[..., None] - 0.75) * 10 * self.length**0.5,
            "concatenation": torch.cat([artwork, photo], dim=2),
        }
        return torch.cat([pieces[name] for name in self.chosen], dim=2)


class SelfAttention(nn.Module):
    """No position embedding: matches have no order."""

    def __init__(self, size: int, width: int) -> None:
        super().__init__()
        self.query, self.key, self.value = (nn.Conv1d(size, width, kernel_size=1) for _ in range(3))

    def forward(self, embeddings: Tensor, real: Tensor) -> Tensor:  # (B, N, size) -> (B, N, 2 W)
        # A 1-wide convolution is this product, which needs no transposed copy.
        query, key, value = (
            functional.linear(embeddings, layer.weight[..., 0], layer.bias)[:, None]
            for layer in (self.query, self.key, self.value)
        )
        visible = real | ~real.any(dim=1, keepdim=True)  # a softmax over nothing is undefined
        context = functional.scaled_dot_product_attention(query, key, value, visible[:, None, None])
        return torch.cat([value, context], dim=3)[:, 0]


class InteractionNetwork(nn.Module):
    def __init__(self, config: NetworkConfig, descriptor_length: int) -> None:
        super().__init__()
        self.losses = config.losses
        self.aggregation = AggregationModule(config.aggregations, descriptor_length)
        self.attention = SelfAttention(self.aggregation.size, config.width)
        self.fc1 = nn.Linear(2 * config.width, config.width)
        self.fc2 = nn.Linear(config.width, 2)

    def classify(self, batch: Batch) -> Logits:
        attended = self.attention(self.aggregation(batch.descriptors, batch.ratios), batch.real)
        embeddings = functional.relu(self.fc1(attended))  # (B, N, W)
        return Logits(
            part=self.fc2(_mean(embeddings, batch.members)),
            display=self.fc2(_mean(embeddings, batch.real[:, None]))[:, 0],
            embedding=self.fc2(embeddings),
        )

    def forward(self, batch: Batch) -> dict[str, Tensor]:
        """The losses. What has no label, or no match to judge it by, is left out."""
        # A present part whose matches are all false would only teach the network to guess.
        could_be_true = (batch.members & (batch.match_labels != 0)[:, None]).any(dim=2)
        parts = batch.part_labels.where(could_be_true | (batch.part_labels == 0), UNLABELLED)
        labels = {
            "part": parts.where(batch.members.any(dim=2), UNLABELLED),
            "display": parts.amax(dim=1).where(batch.real.any(dim=1), UNLABELLED),
            "embedding": batch.match_labels,
        }
        logits = self.classify(batch)._asdict()
        return {name: _cross_entropy(logits[name], labels[name]) for name in self.losses}

    def probabilities(self, batch: Batch) -> tuple[Tensor, Tensor]:
        """That each part (B, P) and each display (B,) is present: 0 if it has no match."""
        logits = self.classify(batch)
        parts, displays = (x.float().softmax(dim=-1)[..., 1] for x in (logits.part, logits.display))
        return parts * batch.members.any(dim=2), displays * batch.real.any(dim=1)


def _mean(embeddings: Tensor, members: Tensor) -> Tensor:  # (B, N, W), (B, P, N) -> (B, P, W)
    shares = members / (members.sum(dim=2, keepdim=True) + _NULL_MATCHES)
    return shares @ embeddings


def _cross_entropy(logits: Tensor, labels: Tensor) -> Tensor:
    total = functional.cross_entropy(
        logits.reshape(-1, 2), labels.reshape(-1).long(), ignore_index=UNLABELLED, reduction="sum"
    )
    return total / (labels != UNLABELLED).sum().clamp(min=1)
