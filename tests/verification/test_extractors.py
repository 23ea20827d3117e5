"""What every extractor promises."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import astuple

import cv2
import numpy as np
import pytest

from shelfcore.errors import InputError, MissingExtraError
from shelfcore.matching import match_descriptors
from shelfcore.verification.extractors import Features, load_extractor


@pytest.fixture(scope="module", params=["rootsift", "superpoint", "aliked-t16", "aliked-n16rot"])
def extractor(request):
    if request.param == "rootsift":
        return load_extractor("rootsift")
    if request.param == "superpoint":
        return load_extractor("superpoint", request.getfixturevalue("random_superpoint")[1])
    pytest.importorskip("kornia")
    weights = request.getfixturevalue("shared") / "weights" / f"{request.param}.pth"
    return load_extractor("aliked", weights)


def artwork(width=203, height=157):
    rng = np.random.default_rng(0)
    image = np.full((height, width, 3), 128, np.uint8)
    for _ in range(90):
        corners = rng.integers(0, (width, height)) + rng.integers(-22, 22, (3, 2))
        cv2.fillPoly(image, [corners.astype(np.int32)], rng.integers(0, 256, 3).tolist())
    for row in range(20, height, 25):
        text = "".join(rng.choice(list("AEFHKMNRTWXYZ"), width // 12))
        cv2.putText(image, text, (2, row), cv2.FONT_HERSHEY_SIMPLEX, 0.6, (255, 255, 255), 2)
    return cv2.GaussianBlur(image, (0, 0), 0.7)


def assert_same(features, other):
    for column, other_column in zip(astuple(features), astuple(other), strict=True):
        np.testing.assert_array_equal(column, other_column)


def test_a_lower_limit_keeps_the_first_keypoints(extractor):
    everything, few = (extractor.extract(artwork(), limit) for limit in (10**10, 20))
    assert len(everything) > len(few) == 20
    np.testing.assert_array_equal(few.xy, everything.xy[:20])
    np.testing.assert_allclose(few.descriptors, everything.descriptors[:20], atol=1e-5)


@pytest.mark.parametrize("size", [(1, 1), (2, 3), (9, 9), (1, 300), (300, 5), (33, 31), (203, 157)])
def test_any_size(extractor, size):
    features = extractor.extract(artwork(*size), 100)
    assert features.xy.dtype == np.float32
    assert ((features.xy > 0) & (features.xy < size)).all()
    usual = extractor.extract(artwork(64, 64), 1).descriptors
    assert features.descriptors.shape == (len(features), usual.shape[1])
    assert features.descriptors.dtype == usual.dtype
    norm = 512 if usual.dtype == np.uint8 else 1
    np.testing.assert_allclose(np.linalg.norm(features.descriptors, axis=1), norm, rtol=0.02)


@pytest.mark.parametrize("level", [0, 128, 255])
def test_a_blank_image_has_no_keypoints(extractor, level):
    features = extractor.extract(np.full((70, 90, 3), level, np.uint8), 100)
    if extractor.name != "superpoint":  # whose weights are random here
        assert len(features) == 0


def test_keypoints_follow_a_shift(extractor):
    image = artwork(288, 224)
    whole, part = (extractor.extract(view, 300) for view in (image, image[32:, 64:]))
    i, j = match_descriptors(whole.descriptors, part.descriptors, ratio=0.8).pairs.T
    assert len(i) > 30
    np.testing.assert_allclose(np.median(whole.xy[i] - part.xy[j], axis=0), (64, 32), atol=0.05)


def test_threads_may_share_an_extractor(extractor):
    def extract(limit):
        return extractor.extract(artwork(100 + limit, 90), limit)

    limits = range(5, 45, 5)
    with ThreadPoolExecutor(4) as pool:
        for limit, features in zip(limits, list(pool.map(extract, limits)), strict=True):
            assert_same(features, extract(limit))


def test_bad_arguments(extractor):
    with pytest.raises(InputError, match="max_keypoints must be at least 1, not 0"):
        extractor.extract(artwork(), 0)
    with pytest.raises(InputError, match="must be uint8"):
        extractor.extract(artwork() / 255, 10)


def test_aliked_returns_kornias_keypoints_strongest_first(shared):
    torch, kornia = pytest.importorskip("torch"), pytest.importorskip("kornia")
    weights = shared / "weights" / "aliked-t16.pth"
    reference = kornia.feature.ALIKED("aliked-t16").eval()
    reference.load_state_dict(torch.load(weights, map_location="cpu", weights_only=True))
    with torch.no_grad():
        (expected,) = reference(torch.tensor(artwork()).permute(2, 0, 1)[None] / 255)
    strongest = expected.keypoint_scores.argsort(descending=True)[:10]
    features = load_extractor("aliked", weights).extract(artwork(), 10)
    np.testing.assert_allclose(features.xy, expected.keypoints[strongest] + 0.5, atol=0.02)
    np.testing.assert_allclose(features.descriptors, expected.descriptors[strongest], atol=0.01)


def test_rootsift_finds_a_spot_at_its_centre():
    y, x = np.mgrid[:64, :96] + 0.5
    spot = 30 + 200 * np.exp(-((x - 40.5) ** 2 + (y - 30.5) ** 2) / 8)
    features = load_extractor("rootsift").extract(np.dstack([spot.astype(np.uint8)] * 3), 1)
    np.testing.assert_allclose(features.xy, [[40.5, 30.5]], atol=0.05)


def test_rootsift_follows_a_clockwise_turn_and_a_zoom():
    image = artwork()
    turned = cv2.resize(cv2.rotate(image, cv2.ROTATE_90_CLOCKWISE), None, fx=2, fy=2)
    before, after = (load_extractor("rootsift").extract(view, 500) for view in (image, turned))
    i, j = match_descriptors(before.descriptors, after.descriptors, ratio=0.7).pairs.T
    x, y = before.xy[i].T
    misses = after.xy[j] - 2 * np.column_stack([len(image) - y, x])
    np.testing.assert_allclose(np.median(misses, axis=0), 0, atol=0.1)
    turns = (after.angles[j] - before.angles[i]) % (2 * np.pi)
    assert np.median(turns) == pytest.approx(np.pi / 2, abs=0.02)
    assert np.median(after.sizes[j] / before.sizes[i]) == pytest.approx(2, abs=0.1)


def test_rootsift_does_not_import_torch():
    script = (
        "import sys; from shelfcore.verification.extractors import load_extractor;"
        "load_extractor('rootsift'); assert 'torch' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script], check=True)


@pytest.mark.parametrize("name", ["aliked", "superpoint"])
def test_a_missing_extra_says_what_to_install(monkeypatch, name):
    monkeypatch.delitem(sys.modules, f"shelfcore.verification.extractors.{name}", raising=False)
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(MissingExtraError, match=r'pip install "\.\[learned\]"'):
        load_extractor(name)


def test_bad_choices():
    with pytest.raises(InputError, match="one of rootsift, aliked, superpoint, not 'orb'"):
        load_extractor("orb")
    with pytest.raises(InputError, match="rootsift takes no weights"):
        load_extractor("rootsift", "aliked-t16.pth")


def test_the_columns_of_features_must_agree():
    with pytest.raises(InputError, match=r"sizes must have shape \(3,\), not \(2,\)"):
        Features(np.zeros((3, 2)), np.zeros((3, 8)), sizes=np.zeros(2))
