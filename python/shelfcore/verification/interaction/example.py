"""One photo against one template, as the network sees it, and many of those as a padded batch."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
import torch
from numpy.typing import NDArray

from shelfcore.boxes import Boxes, Floats
from shelfcore.verification.pairing import Pairs

UNLABELLED = -1
RATIO = 0.9
"""Looser than suits the count rule, since the network can tell false matches itself."""


class Example(NamedTuple):
    """N matches and P parts. A label is 1, 0 or `UNLABELLED`."""

    descriptors: NDArray[np.float16]
    """(N, 2, D), of the artwork and of the photo, at unit length."""
    ratios: Floats
    members: NDArray[np.bool_]
    """(P, N), whether a match's keypoint lies in a part's box."""
    match_labels: NDArray[np.int8]
    part_labels: NDArray[np.int8]

    @classmethod
    def unlabelled(cls, pairs: Pairs, boxes: Boxes) -> Self:
        both = np.stack(
            [pairs.artwork.descriptors, pairs.photo.descriptors], axis=1, dtype=np.float32
        )
        both /= np.linalg.norm(both, axis=2, keepdims=True).clip(min=1e-6)
        xy = pairs.artwork.xy
        members = np.asarray(((boxes[:, None, :2] <= xy) & (xy < boxes[:, None, 2:])).all(axis=2))
        unknown = (np.full(count, UNLABELLED, np.int8) for count in (len(pairs), len(boxes)))
        return cls(both.astype(np.float16), pairs.ratios(), members, *unknown)


class Batch(NamedTuple):
    descriptors: torch.Tensor
    """(B, N, 2, D)"""
    ratios: torch.Tensor
    """(B, N)"""
    members: torch.Tensor
    """(B, P, N)"""
    match_labels: torch.Tensor
    """(B, N)"""
    part_labels: torch.Tensor
    """(B, P)"""
    real: torch.Tensor
    """(B, N), false for padding."""

    @classmethod
    def of(cls, examples: Sequence[Example], device: torch.device) -> Self:
        real = [np.ones(len(example.descriptors), np.bool_) for example in examples]
        columns = zip(
            (*zip(*examples, strict=True), real), (0, 0, 0, UNLABELLED, UNLABELLED, 0), strict=True
        )
        return cls(*(torch.from_numpy(_padded(*column)).to(device) for column in columns))


def _padded(arrays: Sequence[NDArray[np.generic]], padding: int) -> NDArray[np.generic]:
    """Never empty, so that a photo with no match needs no special case."""
    shape = np.max([array.shape for array in arrays], axis=0).clip(min=1)
    stacked = np.full((len(arrays), *shape), padding, arrays[0].dtype)
    for target, array in zip(stacked, arrays, strict=True):
        target[tuple(map(slice, array.shape))] = array
    return stacked
