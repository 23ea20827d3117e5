"""Exact nearest neighbours between descriptors, by Euclidean distance.

Descriptors are the rows of two arrays, `a` (N, D) and `b` (M, D). Two uint8 arrays are compared as
they are, and any other numbers as float32. Ties go to the lowest index. `threads` is the most
that a call may use: by default one a core, and with 1 no thread is started.
"""

import sys
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from shelfcore import _core
from shelfcore.errors import InputError


@dataclass(frozen=True, eq=False)
class Matches:
    pairs: NDArray[np.int64]
    """(K, 2): a row of `a` and its row of `b`, in the order of `a`."""
    distances: NDArray[np.float32]
    """(K,)"""

    def __len__(self) -> int:
        return len(self.pairs)


@dataclass(frozen=True, eq=False)
class Neighbours:
    indices: NDArray[np.int64]
    """(N, min(k, M)): rows of `b`, nearest first."""
    distances: NDArray[np.float32]
    """(N, min(k, M))"""


def match_descriptors(
    a: ArrayLike,
    b: ArrayLike,
    *,
    mutual: bool = True,
    ratio: float | None = None,
    max_distance: float | None = None,
    threads: int | None = None,
) -> Matches:
    """Pair each row of `a` with its nearest row of `b`, and keep the pairs that pass each test.

    Args:
        mutual: no other row of `a` is nearer to that row of `b`.
        ratio: the distance is less than `ratio` times that to the second nearest row of `b`, if
            there is one.
        max_distance: the distance is at most this.

    >>> match_descriptors([[0, 0], [5, 5], [6, 5]], [[5, 4], [0, 1]]).pairs.tolist()
    [[0, 1], [1, 0]]
    """
    sets = _of_one_dtype(a, b)
    return Matches(*_core.match_descriptors(sets, mutual, ratio, max_distance, _threads(threads)))


def nearest_descriptors(
    a: ArrayLike, b: ArrayLike, k: int = 2, *, threads: int | None = None
) -> Neighbours:
    """The `k` nearest rows of `b` for each row of `a`, or all of them if `b` has fewer.

    >>> nearest_descriptors([[0, 0]], [[3, 4], [0, 9], [1, 0]]).distances.tolist()
    [[1.0, 5.0]]
    """
    sets = _of_one_dtype(a, b)
    return Neighbours(*_core.nearest_descriptors(sets, _count("k", k), _threads(threads)))


def count_in_boxes(points: ArrayLike, xyxy: ArrayLike) -> NDArray[np.int64]:
    """How many of the (N, 2) points lie in each of the (B, 4) half-open boxes.

    >>> count_in_boxes([[1, 1], [2, 1], [3, 1]], [[0, 0, 2, 2], [2, 0, 4, 2]]).tolist()
    [1, 2]
    """
    return _core.count_in_boxes(
        _floats(_numbers("points", points)), _floats(_numbers("xyxy", xyxy))
    )


def _of_one_dtype(a: ArrayLike, b: ArrayLike) -> tuple[NDArray[Any], NDArray[Any]]:
    a, b = _numbers("a", a), _numbers("b", b)
    return (a, b) if a.dtype == b.dtype == np.uint8 else (_floats(a), _floats(b))


def _numbers(name: str, values: ArrayLike) -> NDArray[Any]:
    try:
        array = np.asarray(values)
    except ValueError as error:
        raise InputError(f"{name} must have rows of one length") from error
    if array.dtype.kind not in "buif":
        raise InputError(f"{name} must hold real numbers, not {array.dtype}")
    return array


def _floats(array: NDArray[Any]) -> NDArray[np.float32]:
    with np.errstate(over="ignore"):  # the kernel names the row that became infinite
        return array.astype(np.float32, copy=False)


def _count(name: str, value: object) -> int:
    if not isinstance(value, Integral) or int(value) < 1:
        raise InputError(f"{name} must be a whole number of at least 1, not {value!r}")
    return min(int(value), sys.maxsize)


def _threads(threads: int | None) -> int | None:
    return None if threads is None else _count("threads", threads)
