"""SuperPoint against the implementation in transformers, on shared random weights."""

import numpy as np
import pytest

from shelfcore.verification.extractors import load_extractor

torch = pytest.importorskip("torch")

GREY = np.random.default_rng(0).integers(0, 256, (96, 136), np.uint8)
IMAGE = np.dstack([GREY] * 3)
PIXELS = torch.tensor(GREY)[None, None] / 255


@pytest.fixture(autouse=True)
def without_gradients():
    with torch.no_grad():
        yield


def test_score_and_descriptor_maps(random_superpoint, monkeypatch):
    reference, file = random_superpoint
    scores, descriptors = load_extractor("superpoint", file).network.cpu()(PIXELS)

    monkeypatch.setattr(reference.keypoint_decoder, "nms_radius", 0)
    encoded = reference.encoder(PIXELS)[0]
    torch.testing.assert_close(scores[0], reference.keypoint_decoder._get_pixel_scores(encoded))
    head = reference.descriptor_decoder
    expected = head.conv_descriptor_b(head.conv_descriptor_a(encoded).relu())
    torch.testing.assert_close(descriptors, expected / expected.norm(dim=1, keepdim=True))
    assert scores.std() > scores.mean() / 4


@pytest.mark.skipif(torch.accelerator.is_available(), reason="a GPU rounds differently")
def test_keypoints_and_their_order(random_superpoint):
    reference, file = random_superpoint
    features = load_extractor("superpoint", file).extract(IMAGE, 1000)

    output = reference(PIXELS)
    size = GREY.shape[::-1]
    order = output.scores[0].argsort(descending=True)
    pixels = np.rint(output.keypoints[0, order].numpy() * size)
    inside = (pixels < np.subtract(size, 4)).all(axis=1)  # it keeps the right and bottom borders
    assert inside.sum() > 100
    np.testing.assert_array_equal(features.xy, pixels[inside] + 0.5)
    # It samples the map up to half a cell from the keypoint.
    cosines = (features.descriptors * output.descriptors[0, order].numpy()[inside]).sum(axis=1)
    assert cosines.min() > 0.95


def test_descriptors_are_interpolated_between_cell_centres(random_superpoint):
    extractor = load_extractor("superpoint", random_superpoint[1])
    features = extractor.extract(IMAGE, 50)
    cells = extractor.network.cpu()(PIXELS)[1][0].numpy()
    for (x, y), descriptor in zip(features.xy, features.descriptors, strict=True):
        down, across = (
            np.maximum(0, 1 - abs(np.arange(count) + 0.5 - position / 8))
            for count, position in zip(cells.shape[1:], (y, x), strict=True)
        )
        expected = cells @ across @ down
        np.testing.assert_allclose(descriptor, expected / np.linalg.norm(expected), atol=1e-3)


def test_magic_leaps_layout(random_superpoint, tmp_path):
    reference, file = random_superpoint
    names = [f"conv{stage}{letter}" for stage in "1234PD" for letter in "ab"]
    layers = [layer for layer in reference.modules() if isinstance(layer, torch.nn.Conv2d)]
    original = torch.nn.ModuleDict(zip(names, layers, strict=True))
    torch.save(original.state_dict(), tmp_path / "superpoint_v1.pth")
    networks = [load_extractor("superpoint", path).network for path in (file, *tmp_path.iterdir())]
    torch.testing.assert_close(*(network.state_dict() for network in networks), rtol=0, atol=0)
