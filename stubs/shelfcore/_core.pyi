"""Types of the private native module. The public wrappers convert dtypes before they call it."""

import numpy as np
from numpy.typing import NDArray

__version__: str

def simd_levels() -> list[str]:
    """The instruction sets that this CPU runs, slowest first."""

def select_simd_level(name: str) -> None:
    """Use this instruction set from now on. Results do not depend on it."""

def match_descriptors(
    sets: tuple[NDArray[np.uint8], NDArray[np.uint8]]
    | tuple[NDArray[np.float32], NDArray[np.float32]],
    mutual: bool,
    ratio: float | None,
    max_distance: float | None,
    threads: int | None,
) -> tuple[NDArray[np.int64], NDArray[np.float32]]:
    """Pairs (K, 2) and distances (K,) between the rows of `sets`, which are (N, D) and (M, D)."""

def nearest_descriptors(
    sets: tuple[NDArray[np.uint8], NDArray[np.uint8]]
    | tuple[NDArray[np.float32], NDArray[np.float32]],
    k: int,
    threads: int | None,
) -> tuple[NDArray[np.int64], NDArray[np.float32]]:
    """Indices and distances, both (N, min(k, M)), nearest first."""

def count_in_boxes(points: NDArray[np.float32], xyxy: NDArray[np.float32]) -> NDArray[np.int64]:
    """How many of the (N, 2) points lie in each of the (B, 4) half-open boxes."""
