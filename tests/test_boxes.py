import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

import shelfcore as sc
from tests.inputs import in_every_memory_order

BOX = [0, 0, 1, 1]


def on_a_grid(shape):
    """Few values, so that ties are common and arithmetic is exact."""
    return arrays(np.float32, shape, elements=st.integers(-4, 8), fill=st.nothing())


def boxes(least):
    return on_a_grid(st.tuples(st.integers(least, 70), st.just(4)))


sizes = st.tuples(st.integers(1, 5000), st.integers(1, 5000))


@given(boxes(0), sizes, sizes)
def test_rescaling_scales_each_axis(xyxy, old, new):
    expected = xyxy * np.tile(np.divide(new, old), 2)
    for array in in_every_memory_order(xyxy):
        scaled = sc.rescale_boxes(array, old, new)
        assert (scaled.dtype, scaled.shape) == (np.float32, xyxy.shape)
        np.testing.assert_allclose(scaled, expected, rtol=1e-6)


@given(boxes(1), on_a_grid(4))
def test_the_nearest_box_is_the_first_of_the_closest(xyxy, target):
    offsets = (xyxy[:, :2] + xyxy[:, 2:]) / 2 - (target[:2] + target[2:]) / 2
    for array in in_every_memory_order(xyxy):
        assert sc.nearest_box(array, target) == (offsets**2).sum(axis=1).argmin()


@given(on_a_grid(st.integers(1, 100)), st.integers(-10, 20))
def test_the_closest_aspect_is_the_first_of_the_closest(aspects, halves):
    for array in in_every_memory_order(aspects):
        assert sc.closest_aspect(array, halves / 2) == abs(aspects - halves / 2).argmin()


def test_lists_will_do():
    assert sc.rescale_boxes([], (1, 1), (2, 2)).shape == (0, 4)
    assert sc.nearest_box([[50, 50, 60, 60]] * 64 + [BOX, BOX], BOX) == 64


def test_distances_that_overflow_lose():
    assert sc.nearest_box([[3e38] * 4, [-3e38] * 4, BOX], BOX) == 2


@pytest.mark.parametrize(
    ("function", "arguments", "message"),
    [
        (sc.nearest_box, ([], BOX), "xyxy is empty"),
        (sc.nearest_box, ([BOX, [0, np.nan, 1, 1]], BOX), r"xyxy\[1\] is not finite"),
        (sc.nearest_box, ([BOX], [0, 0, np.inf, 1]), r"target\[2\] is not finite"),
        (sc.nearest_box, ([BOX], [0, 0]), r"target must have shape \[4\]"),
        (sc.closest_aspect, ([], 1), "aspects is empty"),
        (sc.closest_aspect, ([1, np.nan], 1), r"aspects\[1\] is not finite"),
        (sc.closest_aspect, ([1], np.nan), "target must be finite"),
        (sc.closest_aspect, (["wide"], 1), "array of numbers"),
        (sc.rescale_boxes, ([BOX], (0, 1), (1, 1)), "from_size must be positive"),
        (sc.rescale_boxes, ([BOX], (1, 1), (1, np.nan)), "to_size must be positive"),
        (sc.rescale_boxes, ([[np.nan] * 4], (1, 1), (1, 1)), r"xyxy\[0\] is not finite"),
        (sc.rescale_boxes, (BOX, (1, 1), (1, 1)), r"shape \[any, 4\], not \[4\]"),
    ],
)
def test_bad_input_is_named(function, arguments, message):
    with pytest.raises(sc.InputError, match=message):
        function(*arguments)
