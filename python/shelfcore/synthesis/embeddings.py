"""Feature similarity: the user's vectors, or a descriptor of colour and shape."""

from collections.abc import Sequence
from zipfile import BadZipFile

import numpy as np
from numpy.typing import ArrayLike

from shelfcore.boxes import Floats, as_floats
from shelfcore.errors import InputError
from shelfcore.files import PathLike
from shelfcore.synthesis.compositor import Cutout, composite

_SIDE = 24
_COLOUR_LEVELS = 4
_LOG_ASPECTS = np.linspace(-1.75, 1.75, 8)


def as_embeddings(vectors: ArrayLike, count: int) -> Floats:
    """Rows of unit length, so that a dot product is a cosine."""
    rows = as_floats(vectors).astype(np.float64)
    if rows.ndim != 2 or len(rows) != count:
        raise InputError(f"expected an embedding for each of {count} items, not {rows.shape}")
    lengths = np.linalg.norm(rows, axis=1, keepdims=True)
    for row in np.flatnonzero(~np.isfinite(lengths) | (lengths == 0))[:1]:
        raise InputError(f"embedding {row} is zero or not finite")
    return as_floats(rows / lengths)


def read_embeddings(path: PathLike, names: Sequence[str]) -> ArrayLike:
    try:
        stored = np.load(path, allow_pickle=False)
        if isinstance(stored, np.ndarray):
            return stored
        with stored:
            return [stored[name] for name in names]
    except KeyError as error:
        raise InputError(f"needs a vector under each item's name: {error.args[0]}") from error
    except (ValueError, EOFError, BadZipFile) as error:
        raise InputError("is not an .npy or .npz file of numbers") from error


def describe(cutout: Cutout) -> Floats:
    """The colours, the outline and the aspect, weighted so that colour counts for half."""
    black = np.zeros((_SIDE, _SIDE, 3), dtype=np.uint8)
    thumbnail = composite(black, [cutout], [[0, 0, _SIDE, _SIDE]], masks=True)
    solid = np.asarray(thumbnail.instance_map) == 0

    levels = thumbnail.image[solid] // (256 // _COLOUR_LEVELS)
    bins = np.ravel_multi_index(tuple(levels.T), (_COLOUR_LEVELS,) * 3)
    colours = np.sqrt(np.bincount(bins, minlength=_COLOUR_LEVELS**3))
    # Widths tell a bottle from a can only once what all outlines share is taken away.
    outline = solid.reshape(8, -1).mean(axis=1) - 0.6
    aspect = np.exp(-8 * (_LOG_ASPECTS - np.clip(np.log(cutout.aspect), -2, 2)) ** 2)
    parts = ((colours, 0.5), (outline, 0.25), (aspect, 0.25))
    return as_floats(
        np.concatenate([part * weight**0.5 / (np.linalg.norm(part) or 1) for part, weight in parts])
    )
