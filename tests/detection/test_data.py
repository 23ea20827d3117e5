from collections import Counter

import numpy as np
import pytest

import shelfcore as sc
from shelfcore.detection.augmentation import augment, fit
from shelfcore.detection.card import DetectorCard, fit_anchors
from shelfcore.detection.config import DetectorConfig
from shelfcore.detection.data import Example, PhotoSet, open_source
from shelfcore.detection.loss import DetectionLoss, label_batch
from shelfcore.detection.mixture import Mixture
from shelfcore.detection.network import Network
from shelfcore.detection.views import PADDING
from shelfcore.formats import FORMATS
from tests.detection import oracle
from tests.inputs import plain, save, synthesizer


def mixture(*data, **settings):
    return Mixture([open_source(one) for one in data], DetectorConfig(**settings))


@pytest.mark.parametrize("name", FORMATS)
def test_each_format_gives_its_photos_and_products(tmp_path, name):
    made = synthesizer(count=2)
    sc.write_dataset(made, tmp_path, sc.DatasetConfig(format=name, classes="product"))
    photos = PhotoSet(tmp_path)
    example = photos.example(1, (512, 512))
    np.testing.assert_allclose(example.xyxy, made[1].xyxy, atol=0.02)
    assert abs(example.image.astype(int) - made[1].image).mean() < 20
    names = [made.catalog.products[number] for number in made[1].product_ids]
    assert [photos.class_names[number] for number in example.class_ids] == names


def test_faulty_photos_are_left_out_with_a_note(tmp_path, caplog):
    sc.write_dataset(synthesizer(count=4), tmp_path)
    missing, torn, resized, _ = sorted((tmp_path / "images").iterdir())
    missing.unlink(), torn.write_bytes(torn.read_bytes()[:1000]), save(resized, plain(9, 9))
    assert len(PhotoSet(tmp_path)) == 1
    assert "3 photos are left out" in caplog.text


def test_sets_are_drawn_in_their_shares(scenes):
    picks = Counter(map(mixture(scenes, synthesizer(), shares=(4, 1)).pick, range(2000)))
    assert picks == {(0, n): 400 for n in range(4)} | {(1, n): 1 for n in range(400)}
    by_size = map(mixture(scenes, synthesizer(count=36)).pick, range(1000))
    assert Counter(source for source, _ in by_size) == {0: 100, 1: 900}
    with pytest.raises(sc.InputError, match="1 sets need as many shares, not 2"):
        mixture(scenes, shares=(1, 1))


def test_classes_are_one_or_joined_by_name(scenes):
    assert mixture(scenes, synthesizer()).class_names == ["object"]
    joined = mixture(scenes, synthesizer(), classes="product", shares=(1e-9, 1))
    assert joined.class_names == ["object", "p0", "p1", "p2", "p3", "p4"]
    assert set(joined[0].class_ids) == {1, 2, 3, 4, 5}


@pytest.mark.parametrize("seed", range(8))
def test_boxes_follow_their_items_through_augmentation(seed):
    image = np.zeros((300, 400, 3), np.uint8)
    image[100:180, 120:170] = 255
    example = Example(image, np.float32([[120, 100, 170, 180]]), np.array([0]))
    varied = augment(example, (256, 192), np.random.default_rng(seed))
    grey = varied.image.mean(axis=2)
    assert len(varied.xyxy)
    for x1, y1, x2, y2 in varied.xyxy.round().astype(int):
        around = np.pad(grey, 5)[y1 : y2 + 10, x1 : x2 + 10]
        around[2:-2, 2:-2] = 0
        assert grey[y1 + 2 : y2 - 2, x1 + 2 : x2 - 2].min() > 20 > around.max()


def test_an_image_that_does_not_fill_the_window_is_repeated_with_its_boxes():
    xyxy = np.float32([[20, 4, 40, 12], [50, 2, 60, 14]])
    shown = fit(Example(oracle.draw((64, 16), xyxy), xyxy, np.array([3, 5])), (32, 32))
    np.testing.assert_array_equal(shown.xyxy, [[4, 4, 24, 12], [4, 20, 24, 28]])
    np.testing.assert_array_equal(shown.image, oracle.draw((32, 32), shown.xyxy))
    assert shown.class_ids.tolist() == [3, 3]


def test_ignored_regions_are_painted_over():
    none = np.zeros((0, 4), np.float32)
    shown = fit(Example(plain(64, 64), none, np.arange(0), np.float32([[0, 0, 32, 64]])), (32, 32))
    assert (shown.image[:, :16] == PADDING).all()
    assert (shown.image[:, 16:] == plain(16, 32)).all()


def test_all_of_700_small_items_of_class_0_get_fitting_anchors():
    xyxy = np.float32(oracle.lattice(28, 25, (12, 17), 18))
    card = DetectorCard("d0", (512, 512), ["a"], fit_anchors(xyxy[:, 2:] - xyxy[:, :2]), 14)
    batch = label_batch([Example(plain(512, 512), xyxy, np.zeros(700, np.int64))], card)
    assert len(batch.targets.unique(dim=0)) == 700
    ratios = (batch.anchors[:, 2:] - batch.anchors[:, :2]).numpy() / (12, 17)
    assert 0.5 < ratios.min() <= ratios.max() < 2


def test_a_batch_without_boxes_has_a_finite_loss():
    card = DetectorCard("tiny", (64, 64), ["a"], oracle.CARD.anchors, 14)
    empty = Example(plain(64, 64), np.zeros((0, 4), np.float32), np.arange(0))
    losses = DetectionLoss(Network("tiny", 1))(label_batch([empty] * 2, card))
    assert losses["box"] == 0 < losses["score"] < 1
