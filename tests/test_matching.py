import doctest
import multiprocessing
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from shelfcore import matching
from shelfcore.errors import InputError
from shelfcore.matching import count_in_boxes, match_descriptors, nearest_descriptors

FLOAT32 = np.finfo(np.float32)


def all_distances(a, b):
    """Squared, in float64, from differences: the expansion into products would cancel."""
    rows = [np.square(b.astype(np.float64) - row).sum(axis=1) for row in a]
    return np.array(rows).reshape(len(a), len(b))


def check_neighbours(a, b, k, **options):
    squared = all_distances(a, b)
    indices = squared.argsort(axis=1, kind="stable")[:, :k]
    found = nearest_descriptors(a, b, k, **options)
    np.testing.assert_array_equal(found.indices, indices, strict=True)
    check_distances(found.distances, np.take_along_axis(squared, indices, axis=1))


def check_matches(a, b, mutual=True, ratio=None, max_distance=None, threads=None):
    squared = all_distances(a, b)
    pairs = []
    for i, row in enumerate(squared if len(b) else []):
        j = row.argmin()
        first, *rest = np.sqrt(np.sort(row)[:2])
        if (
            (not mutual or squared[:, j].argmin() == i)
            and (ratio is None or not rest or first < ratio * rest[0])
            and (max_distance is None or first <= max_distance)
        ):
            pairs.append((i, j))
    pairs = np.array(pairs, np.int64).reshape(-1, 2)
    found = match_descriptors(
        a, b, mutual=mutual, ratio=ratio, max_distance=max_distance, threads=threads
    )
    np.testing.assert_array_equal(found.pairs, pairs, strict=True)
    check_distances(found.distances, squared[pairs[:, 0], pairs[:, 1]])


def check_distances(found, squared):
    with np.errstate(over="ignore"):
        expected = np.sqrt(squared).astype(np.float32)
    np.testing.assert_allclose(found, expected, rtol=1e-6, strict=True)


def draw_rows(kind, rng, shape):
    if kind == "bytes":
        return rng.integers(0, 256, shape, np.uint8)
    if kind == "tied bytes":
        return rng.choice(np.array([0, 255], np.uint8), shape)
    normal = rng.standard_normal(shape)
    floats = {
        "normal": normal,
        "tied": np.round(normal),
        "uncentred": normal + 1e4,
        "outliers": normal * np.where(rng.random((shape[0], 1)) < 0.02, 100, 1),
        "clustered": np.round(normal[:, :1]) + normal / 100,
        "huge": rng.uniform(-1, 1, shape) * FLOAT32.max,
        "subnormal": np.round(normal * 20) * FLOAT32.smallest_subnormal,
        "every magnitude": normal * 10.0 ** rng.integers(-4, 5, (shape[0], 1)),
    }
    return floats[kind].astype(np.float32)


KINDS = [
    *("bytes", "tied bytes", "normal", "tied", "uncentred", "outliers", "clustered"),
    *("huge", "subnormal", "every magnitude"),
]


@st.composite
def descriptor_sets(draw):
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    n, m = (draw(st.integers(0, 3) | st.integers(4, 200)) for _ in "ab")
    length = draw(st.integers(1, 70) | st.sampled_from([128, 256, 257]))
    rows = draw_rows(draw(st.sampled_from(KINDS)), rng, (n + m, length))
    if draw(st.booleans()):  # duplicates, within each set and between them
        rows = rng.choice(rows, n + m)
    return rows[:n], rows[n:]


THREADS = st.sampled_from([None, 1, 2, 1000])


@given(descriptor_sets(), st.integers(1, 20), THREADS)
def test_neighbours_are_exact(simd_level, sets, k, threads):
    check_neighbours(*sets, k, threads=threads)


@given(
    descriptor_sets(),
    st.booleans(),
    st.sampled_from([None, 0.83, 0.97, 1.0]),
    st.sampled_from([None, 0.0, 3.0, 500.0, np.inf]),
    THREADS,
)
def test_matches_are_exact(simd_level, sets, mutual, ratio, max_distance, threads):
    check_matches(*sets, mutual, ratio, max_distance, threads)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(("n", "m", "length"), [(70, 4300, 9), (4300, 70, 9), (80, 90, 9001)])
def test_several_blocks_and_bands(kind, n, m, length):
    rows = draw_rows(kind, np.random.default_rng(0), (n + m, length))
    check_neighbours(rows[:n], rows[n:], 8)
    check_matches(rows[:n], rows[n:])


@pytest.mark.parametrize("kind", ["tied bytes", "normal"])
def test_rows_too_long_for_32_bit_sums(simd_level, kind):
    rows = draw_rows(kind, np.random.default_rng(0), (12, 100_003))
    check_matches(rows[:5], rows[5:], ratio=1.0)


@pytest.mark.parametrize("dtype", [np.uint8, np.float32])
@pytest.mark.parametrize(("n", "m"), [(0, 0), (0, 3), (3, 0), (1, 1), (1, 3), (3, 1)])
def test_no_rows_or_one(dtype, n, m):
    rows = np.arange((n + m) * 5, dtype=dtype).reshape(-1, 5)
    check_neighbours(rows[:n], rows[n:], 2)
    check_matches(rows[:n], rows[n:], ratio=0.5)


@pytest.mark.parametrize("dtype", [np.uint8, np.float32])
def test_ties_go_to_the_lowest_index(simd_level, dtype):
    same = np.ones((150, 7), dtype)
    assert match_descriptors(same, same).pairs.tolist() == [[0, 0]]
    assert len(match_descriptors(same, same, ratio=1.0)) == 0
    assert (nearest_descriptors(same, same, 3).indices == [0, 1, 2]).all()


def test_differences_that_float32_sums_would_lose():
    b = np.array([[1e4, 2e-3], [1e4, 1e-3]], np.float32)
    assert nearest_descriptors([[0, 0]], b).indices.tolist() == [[1, 0]]


def test_k_beyond_the_rows_of_b_ranks_them_all():
    rows = draw_rows("normal", np.random.default_rng(0), (300, 6))
    check_neighbours(rows[:9], rows[9:], 2**70)


def unaligned(rows):
    return np.frombuffer(b"\0" + rows.tobytes(), rows.dtype, offset=1).reshape(rows.shape)


@pytest.mark.parametrize("kind", ["bytes", "normal"])
@pytest.mark.parametrize(
    "view",
    [
        np.transpose,
        lambda rows: rows[::-2, ::3],
        lambda rows: np.broadcast_to(rows[0], rows.shape),
        lambda rows: rows.astype(rows.dtype.newbyteorder()),
        lambda rows: rows.astype(np.float64),
        unaligned,
    ],
)
def test_any_layout(kind, view):
    rng = np.random.default_rng(0)
    a, b = (view(draw_rows(kind, rng, (40, 40))) for _ in "ab")
    check_matches(a, b)
    check_neighbours(a, np.array(b, np.float32, order="C"), 3)


@pytest.mark.parametrize("function", [match_descriptors, nearest_descriptors])
@pytest.mark.parametrize("value", [np.nan, np.inf, -np.inf, 1e300])
@pytest.mark.parametrize("row", [0, 2, 2999])
def test_values_that_are_not_finite_are_refused(simd_level, function, value, row):
    good, bad = np.zeros((2, 3000, 33))
    bad[row, 32] = value
    for sets, name in (((bad, good), "a"), ((good, bad), "b"), ((good[:0], bad), "b")):
        with pytest.raises(InputError, match=rf"{name}\[{row}\] is not finite"):
            function(*sets)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"a": np.zeros(4)}, r"a must have shape \[any, any\], not \[4\]"),
        ({"b": np.zeros((2, 5))}, r"b must have shape \[any, 4\], not \[2, 5\]"),
        ({"a": np.zeros((2, 0)), "b": np.zeros((2, 0))}, "length must be from 1"),
        ({"a": None}, "a must hold real numbers"),
        ({"b": np.zeros((2, 4), complex)}, "b must hold real numbers"),
        ({"a": [[1, 2], [3]]}, "a must have rows of one length"),
        *(({"ratio": ratio}, "ratio must be above 0") for ratio in (0, 1.5, np.nan)),
        *(({"max_distance": limit}, "max_distance must be at least 0") for limit in (-1, np.nan)),
        *(({"threads": threads}, "threads must be a whole number") for threads in (0, -1, 1.5)),
    ],
)
def test_bad_arguments(arguments, message):
    with pytest.raises(InputError, match=message):
        match_descriptors(**{"a": np.zeros((2, 4)), "b": np.zeros((2, 4)), **arguments})


def test_bad_k():
    with pytest.raises(InputError, match="k must be a whole number of at least 1, not 0"):
        nearest_descriptors([[0]], [[0]], 0)
    rows = np.zeros((10**7, 1), np.uint8)
    with pytest.raises(InputError, match="k must be small enough"):
        nearest_descriptors(rows, rows, len(rows))


def match_then_fork(generations):
    rows = draw_rows("normal", np.random.default_rng(0), (600, 32))
    check_matches(rows[:300], rows[300:])
    if generations:
        child = multiprocessing.get_context("fork").Process(
            target=match_then_fork, args=(generations - 1,)
        )
        child.start()
        child.join(30 * generations)
        child.kill()
        assert child.exitcode == 0


@pytest.mark.skipif(sys.platform != "linux", reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_forked_children_do_not_wait_for_their_parents_threads():
    match_then_fork(generations=2)


def test_threads_may_call_at_once():
    rows = draw_rows("normal", np.random.default_rng(0), (1000, 32))
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda cut: check_matches(rows[:cut], rows[cut:]), range(300, 700, 50)))


COORDINATES = st.integers(-8, 8).map(lambda halves: halves / 2)


@given(
    st.lists(st.tuples(*[COORDINATES] * 2), max_size=50),
    st.lists(st.tuples(*[COORDINATES] * 4), max_size=6),
)
def test_counts_in_half_open_boxes(points, boxes):
    expected = [sum(x1 <= x < x2 and y1 <= y < y2 for x, y in points) for x1, y1, x2, y2 in boxes]
    counts = count_in_boxes(np.reshape(points, (-1, 2)), np.reshape(boxes, (-1, 4)))
    np.testing.assert_array_equal(counts, np.array(expected, np.int64), strict=True)


def test_counting_refuses_bad_arrays():
    with pytest.raises(InputError, match=r"points\[1\] is not finite"):
        count_in_boxes([[0, 0], [np.nan, 0]], [[0, 0, 1, 1]])
    with pytest.raises(InputError, match=r"xyxy must have shape \[any, 4\]"):
        count_in_boxes([[0, 0]], [0, 0, 1, 1])


def test_examples_in_the_docstrings():
    failed, attempted = doctest.testmod(matching)
    assert attempted > failed == 0
