import numpy as np
import pytest

from shelfcore.synthesis.effects.camera import add_noise, defocus, recompress, shake
from shelfcore.synthesis.effects.fixtures import Rail
from shelfcore.synthesis.effects.light import add_glare, shade_under_boards, uneven_light
from shelfcore.synthesis.effects.perspective import camera_view, project, translation, warp


def grey(level=100):
    return np.full((300, 400, 3), level, np.uint8)


def spot():
    image = grey(0)
    image[96:104, 146:154] = 255
    return image


def centre_of_light(image):
    ys, xs = np.indices(image.shape[:2]) + 0.5
    return np.average(xs, weights=image[..., 0]), np.average(ys, weights=image[..., 0])


@pytest.mark.parametrize("roll", [0, 37, 90, 180])
def test_pixels_go_where_points_go(roll):
    view = camera_view((400, 300), 30, 70, roll) @ translation(-200, -150)
    seen = centre_of_light(warp(spot(), view, (400, 300)))
    np.testing.assert_allclose(seen, project(view, (150, 100)), atol=0.1)


@pytest.mark.parametrize("blur", [lambda x: defocus(x, 2), lambda x: shake(x, 9, 30)])
def test_blur_spreads_light_and_moves_nothing(blur):
    blurred = blur(spot())
    assert np.count_nonzero(blurred) > 1.5 * np.count_nonzero(spot())
    np.testing.assert_allclose(centre_of_light(blurred), (150, 100), atol=0.05)


def test_noise_has_the_stated_strength():
    image = grey()
    add_noise(image, 6, np.random.default_rng(0))
    assert (image.mean(), image.std()) == pytest.approx((100, 6), abs=0.1)


def test_recompression_keeps_the_order_of_channels():
    image = grey() + np.array([100, 0, 30], np.uint8)
    np.testing.assert_allclose(recompress(image, 80), image, atol=3)


def test_light_of_no_strength_changes_nothing():
    np.testing.assert_array_equal(uneven_light(grey(), 0, np.random.default_rng(0)), grey())


def test_glare_is_local_and_may_leave_the_image():
    image = grey()
    add_glare(image, (20, 50), (40, 15), 0, 0.5)
    add_glare(image, (-900, 50), (40, 15), 0, 0.5)
    assert image[50, 20, 0] == pytest.approx(100 + 155 / 2, abs=3)
    assert image[50, 50, 0] > image[80, 20, 0]
    assert (image[:, 130:] == 100).all()


def test_shade_lies_under_a_board():
    image = grey()
    shade_under_boards(image, [Rail(90, 100), Rail(290, 300)])
    assert image[100, 0, 0] < image[140, 0, 0] < image[200, 0, 0] == image[95, 0, 0] == 100
