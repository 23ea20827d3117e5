"""Mutual nearest neighbours, side by side with NumPy, faiss and torch.

    python -m benches.matching_peers [--photos FOLDER --weights FOLDER]

With a folder of photos and one that holds aliked-t16.pth and aliked-n16rot.pth, real descriptors
are timed as well as random ones. All have unit length, which lets the peers rank by one product.
"""

import argparse
import os
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import faiss
import numpy as np
import torch
from numpy.typing import NDArray
from threadpoolctl import threadpool_info, threadpool_limits

from benches.timing import hardware, print_table, race
from shelfcore import _core
from shelfcore.images import find_images, read_image
from shelfcore.matching import match_descriptors
from shelfcore.verification.extractors import Extractor, load_extractor

Rows = NDArray[np.float32]
Pairs = NDArray[np.int64]

SHAPES = [(2000, 2000, 256), (4000, 4000, 64), (2000, 8000, 128)]
AVX512_KERNELS = {"SkylakeX", "Cooperlake", "SapphireRapids"}


def with_numpy(a: Rows, b: Rows, products: Rows) -> Pairs:
    np.matmul(a, b.T, out=products)
    return mutual_pairs(products.argmax(axis=1), products, products.max(axis=0))


def with_torch(a: Rows, b: Rows, products: Rows) -> Pairs:
    shared = torch.mm(torch.from_numpy(a), torch.from_numpy(b).T, out=torch.from_numpy(products))
    return mutual_pairs(shared.max(dim=1).indices.numpy(), products, shared.amax(dim=0).numpy())


def mutual_pairs(nearest: Pairs, products: Rows, column_maxima: Rows) -> Pairs:
    rows = np.flatnonzero(products[np.arange(len(nearest)), nearest] == column_maxima[nearest])
    return np.column_stack([rows, nearest[rows]])


def with_faiss(a: Rows, b: Rows) -> Pairs:
    nearest = faiss.knn(a, b, 1, faiss.METRIC_INNER_PRODUCT)[1][:, 0]
    chosen, places = np.unique(nearest, return_inverse=True)  # only these need the search back
    back = faiss.knn(b[chosen], a, 1, faiss.METRIC_INNER_PRODUCT)[1][:, 0]
    rows = np.flatnonzero(back[places] == np.arange(len(a)))
    return np.column_stack([rows, nearest[rows]])


def exact_pairs(a: Rows, b: Rows) -> Pairs:
    a64, b64 = a.astype(np.float64), b.astype(np.float64)
    squared = (a64**2).sum(axis=1)[:, None] + (b64**2).sum(axis=1) - 2 * a64 @ b64.T
    nearest = squared.argmin(axis=1)
    rows = np.flatnonzero(squared.argmin(axis=0)[nearest] == np.arange(len(a)))
    return np.column_stack([rows, nearest[rows]])


def describe(extractor: Extractor, photos: list[Path], count: int, length: int) -> Rows:
    """Where the extractor's rows are shorter than `length`, consecutive ones are joined."""
    values = np.empty(0, np.float32)
    for photo in photos:
        values = np.append(values, extractor.extract(read_image(photo), 4000).descriptors)
        if len(values) >= count * length:
            return values[: count * length].reshape(count, length)
    raise SystemExit(f"the photos have too few keypoints for {count} descriptors")


def cases(photos: Path | None, weights: Path | None) -> Iterator[tuple[str, Rows, Rows]]:
    rng = np.random.default_rng(0)
    for n, m, length in SHAPES:
        rows = rng.standard_normal((n + m, length), np.float32)
        yield "random", rows[:n], rows[n:]
    if photos is None or weights is None:
        return
    paths = find_images(photos)
    n16 = load_extractor("aliked", weights / "aliked-n16rot.pth")
    t16 = load_extractor("aliked", weights / "aliked-t16.pth")
    for name, extractor, (n, m, length) in [
        ("ALIKED n16rot, two joined", n16, SHAPES[0]),
        ("ALIKED t16", t16, SHAPES[1]),
        ("ALIKED n16rot", n16, SHAPES[2]),
        ("RootSIFT", load_extractor("rootsift"), SHAPES[2]),
    ]:
        a = describe(extractor, paths[0::2], n, length)
        yield name, a, describe(extractor, paths[1::2], m, length)


def check_kernels() -> None:
    for library in threadpool_info():
        if library["user_api"] == "blas":
            name, kernels = Path(library["filepath"]).name, library.get("architecture")
            print(f"{name}: {kernels} kernels")
            slow = library["internal_api"] == "openblas" and kernels not in AVX512_KERNELS
            if slow and "avx512" in _core.simd_levels():
                raise SystemExit("that would be unfair on this CPU: set OPENBLAS_CORETYPE=SkylakeX")
    print(
        f"torch: {torch.backends.cpu.get_cpu_capability()}, MKL {torch.backends.mkl.is_available()}"
    )


def time_case(a: Rows, b: Rows, threads: int) -> dict[str, float]:
    products = np.empty((len(a), len(b)), np.float32)  # spares the peers its allocation
    contenders: dict[str, Callable[[], object]] = {
        "NumPy": partial(with_numpy, a, b, products),
        "faiss": partial(with_faiss, a, b),
        "torch": partial(with_torch, a, b, products),
        "shelfcore": partial(match_descriptors, a, b, threads=threads),
    }
    torch.set_num_threads(threads)
    with threadpool_limits(threads):
        if threads == 1:
            return race(contenders)
        # A library's idle threads spin for a while, which would slow whichever came next.
        seconds = {}
        for name, call in contenders.items():
            time.sleep(0.15)
            seconds |= race({name: call}, rounds=11)
        return seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--photos", type=Path)
    parser.add_argument("--weights", type=Path)
    arguments = parser.parse_args()
    if (arguments.photos is None) != (arguments.weights is None):
        parser.error("--photos and --weights go together")
    print(hardware())
    check_kernels()
    rows = []
    for name, *sets in cases(arguments.photos, arguments.weights):
        a, b = (rows / np.linalg.norm(rows, axis=1, keepdims=True) for rows in sets)
        np.testing.assert_array_equal(match_descriptors(a, b).pairs, exact_pairs(a, b))
        for threads in sorted({1, os.cpu_count() or 1}):
            *peers, ours = time_case(a, b, threads).values()
            milliseconds = [f"{1000 * seconds:.1f}" for seconds in (*peers, ours)]
            shape = f"{len(a)} x {len(b)} x {a.shape[1]}"
            rows.append([name, shape, threads, *milliseconds, f"{min(peers) / ours:.1f}x"])
    print("\nMilliseconds a call:\n")
    names = ["NumPy", "faiss", "torch", "shelfcore"]
    print_table(["Descriptors", "N x M x D", "Threads", *names, "Lead"], rows)


if __name__ == "__main__":
    main()
