import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import shelfcore as sc
from shelfcore import _core
from tests.inputs import GREY, in_every_memory_order, plain, solid

MARGIN = 64
seeds = st.integers(0, 2**32)
sides = st.tuples(st.integers(1, 40), st.integers(1, 40))
corners = st.tuples(st.integers(-45, 45), st.integers(-45, 45))


def noise(random, width, height, channels=4):
    """As a cut-out, it has no padding to trim."""
    pixels = random.integers(0, 256, (height, width, channels), np.uint8)
    pixels[0, 0, 3:] = pixels[-1, -1, 3:] = 255
    return pixels


def premultiplied(rgba):
    return np.dstack([np.rint(rgba[..., :3] * (rgba[..., 3:] / 255)), rgba[..., 3]])


def bilinear(pixels, x, y):
    """Pixel centres are at whole numbers, and the edge repeats."""
    height, width = pixels.shape[:2]
    x, y = x.clip(0, width - 1), y.clip(0, height - 1)
    left, top = x.astype(int), y.astype(int)
    right, bottom = np.minimum(left + 1, width - 1), np.minimum(top + 1, height - 1)
    across, down = (x - left)[..., None], (y - top)[..., None]
    upper = pixels[top, left] * (1 - across) + pixels[top, right] * across
    lower = pixels[bottom, left] * (1 - across) + pixels[bottom, right] * across
    return upper * (1 - down) + lower * down


def blend(behind, layer):
    """Equation 6."""
    return layer[..., :3] + behind * (1 - layer[..., 3:] / 255)


@given(seeds, sides, st.lists(st.tuples(corners, sides), max_size=5))
def test_pixels_and_labels_are_exact_without_resizing(simd_level, seed, canvas, pastes):
    random = np.random.default_rng(seed)
    background = noise(random, *canvas, 3)
    cutouts = [noise(random, *size) for _, size in pastes]
    xyxy = [[x, y, x + width, y + height] for (x, y), (width, height) in pastes]
    found = sc.composite(background, cutouts, xyxy, masks=True)

    frame = np.s_[MARGIN : MARGIN + canvas[1], MARGIN : MARGIN + canvas[0]]
    image, owners, masks = background, np.full(canvas[::-1], -1), []
    for row, (cutout, box) in enumerate(zip(cutouts, xyxy, strict=True)):
        x1, y1, x2, y2 = np.add(box, MARGIN)
        layer = np.zeros((3 * MARGIN, 3 * MARGIN, 4))
        layer[y1:y2, x1:x2] = premultiplied(cutout)
        image = np.rint(blend(image, layer[frame]))
        masks.append(layer[..., 3] >= 128)
        owners[masks[row][frame]] = row
    np.testing.assert_array_equal(found.image, image)
    np.testing.assert_array_equal(found.instance_map, owners)
    assert found.xyxy.shape == (len(pastes), 4)
    for row, mask in enumerate(masks):
        ys, xs = np.nonzero(mask[frame])
        tight = [xs.min(), ys.min(), xs.max() + 1, ys.max() + 1] if len(xs) else [0] * 4
        assert found.xyxy[row].tolist() == tight
        assert found.visible_fractions[row] == pytest.approx((owners == row).sum() / mask.sum())


@given(
    seeds, sides, st.tuples(st.floats(0.6, 3), st.floats(0.6, 3)), st.integers(0, 359) | st.just(0)
)
def test_resizing_and_turning_are_bilinear(simd_level, seed, size, scales, degrees):
    random = np.random.default_rng(seed)
    background, cutout = noise(random, 70, 50, 3), noise(random, *size)
    width, height = np.ceil(np.multiply(size, scales)).astype(int) + 1
    found = sc.composite(background, [cutout], [[-1, 3, width - 1, height + 3]], [degrees])

    y, x = np.mgrid[:50, :70] + 0.5
    turned_back = (x + 1 - width / 2 + 1j * (y - 3 - height / 2)) * np.exp(
        -1j * np.radians(degrees)
    )
    u, v = turned_back.real / width + 0.5, turned_back.imag / height + 0.5
    if degrees:
        framed = np.pad(premultiplied(cutout), [(1, 1), (1, 1), (0, 0)])
        layer = bilinear(framed, u * size[0] + 0.5, v * size[1] + 0.5)
    else:
        layer = bilinear(premultiplied(cutout), u * size[0] - 0.5, v * size[1] - 0.5)
        layer[(abs(u - 0.5) > 0.5) | (abs(v - 0.5) > 0.5)] = 0
    # Six bits of horizontal weight miss a step from black to white by up to 4.
    error = abs(found.image - blend(background, layer))
    if degrees:  # its soft rim may end at the rectangle around it
        error[(abs(u - 0.5) > 0.5) | (abs(v - 0.5) > 0.5)] = 0
    assert error.max() < 6
    assert error.mean() < 1.5


@given(seeds)
def test_every_simd_level_gives_the_same_bytes(simd_level, seed):
    random = np.random.default_rng(seed)
    cutouts = [sc.Cutout(noise(random, *random.integers(1, 120, 2))) for _ in range(6)]
    starts = random.uniform(-30, 90, (6, 2))
    xyxy = np.hstack([starts, starts + random.uniform(0, 90, (6, 2))])
    arguments = (
        noise(random, 131, 67, 3),
        cutouts,
        xyxy,
        random.uniform(-360, 360, 6) * ([0, 1] * 3),
    )
    results = []
    for level in (simd_level, "portable"):
        _core.select_simd_level(level)
        results.append(vars(sc.composite(*arguments, masks=True)))
    np.testing.assert_equal(*results)


def test_memory_order_changes_nothing_and_the_background_is_not_drawn_on():
    random = np.random.default_rng(0)
    background = noise(random, 20, 30, 3)
    xyxy = np.array([[1, 2, 9, 20], [5, 0, 30, 9]], np.float32)
    before = background.copy()
    orders = map(in_every_memory_order, (background, noise(random, 7, 9), xyxy))
    images = [sc.composite(b, [c, c], x).image for b, c, x in zip(*orders, strict=True)]
    assert all((image == images[0]).all() for image in images)
    assert (background == before).all()
    assert (images[0] != before).any()


def test_padding_is_trimmed_so_that_the_item_fills_its_box():
    padded = np.pad(solid(10, 20), [(30, 5), (7, 40), (0, 0)])
    padded[0, 0, 3] = 3  # dust from a background remover
    found = sc.composite(plain(60, 60), [padded], [[5, 6, 25, 46]])
    assert found.xyxy.tolist() == [[5, 6, 25, 46]]
    assert (found.image != GREY).any(axis=2).sum() == 20 * 40


def test_a_turned_item_gets_a_box_around_its_pixels_and_not_its_corners():
    y, x = np.mgrid[-50:51, -50:51]
    disc = solid(101, 101) * (x**2 + y**2 <= 50**2)[..., None]
    found = sc.composite(plain(80, 80), [disc], [[20, 20, 60, 60]], [45])
    np.testing.assert_allclose(found.xyxy, [[20, 20, 60, 60]], atol=1)


@pytest.mark.parametrize("side", [7, 33, 64, 150])
@pytest.mark.parametrize("degrees", [0, 30])
def test_colour_under_alpha_0_never_shows(simd_level, side, degrees):
    cutout = solid(64, 64, (GREY,) * 3)
    cutout[np.random.default_rng(0).random((64, 64)) < 0.5] = (0, 255, 0, 0)
    found = sc.composite(plain(160, 160), [cutout], [[5, 5, 5 + side, 5 + side]], [degrees])
    assert abs(found.image.astype(int) - GREY).max() <= 2


@pytest.mark.parametrize("period", [2, 3, 5, 7])
@pytest.mark.parametrize(
    ("stripes_along", "size"), [(0, (41, 41)), (1, (41, 41)), (0, (410, 41)), (1, (41, 410))]
)
def test_shrinking_tenfold_does_not_alias(simd_level, period, stripes_along, size):
    cutout = solid(410, 410)
    cutout[..., :3] = 255 * (np.indices((410, 410))[stripes_along] % period == 0)[..., None]
    inner = sc.composite(plain(*size), [cutout], [[0, 0, *size]]).image[2:-2, 2:-2]
    # An exact area average ripples by up to 15 here, and point sampling by over 100.
    assert abs(inner - 255 / period).max() < 15


def test_shrinking_one_axis_does_not_blur_the_other():
    cutout = solid(40, 400)
    cutout[:, ::2, :3] = 0
    found = sc.composite(plain(40, 40), [cutout], [[0, 0, 40, 40]])
    np.testing.assert_array_equal(found.image, cutout[:40, :, :3])


@pytest.mark.parametrize("box", [[3, 3, 3, 9], [1e30] * 4, [-9, -9, 0, 0]])
def test_a_box_that_shows_nothing_gets_an_empty_label(box):
    found = sc.composite(plain(9, 9), [solid(2, 2)], [box])
    assert (found.image == GREY).all()
    assert (found.xyxy.tolist(), found.visible_fractions.tolist()) == ([[0] * 4], [0])


@pytest.mark.parametrize(
    ("xyxy", "degrees", "message"),
    [
        ([[0, 0, np.nan, 5]], None, r"xyxy\[0\] is \[0.0, 0.0, NaN"),
        ([[5, 0, 1, 5]], None, "x1 <= x2"),
        ([[0, 0, 1e9, 5]], None, "at most 16384"),
        ([[0, 0, 5, 5]], [np.inf], r"degrees\[0\] is not finite"),
        ([[0, 0, 5, 5]] * 2, None, r"xyxy must have shape \[1, 4\]"),
    ],
)
def test_bad_boxes_are_named(xyxy, degrees, message):
    with pytest.raises(sc.InputError, match=message):
        sc.composite(plain(9, 9), [solid(2, 2)], xyxy, degrees)


def test_boxes_that_would_exhaust_memory_or_time_are_refused():
    with pytest.raises(sc.InputError, match="area of all boxes"):
        sc.composite(plain(9, 9), [solid(1, 1)] * 17, [[0, 0, 16384, 16384]] * 17)


def test_an_invisible_cutout_is_refused():
    with pytest.raises(sc.InputError, match="shows nothing"):
        sc.Cutout(np.full((4, 4, 4), 1, np.uint8))
