from collections import Counter

import numpy as np
import pytest

import shelfcore as sc
from shelfcore.detection.augmentation import augment, fit
from shelfcore.detection.card import DetectorCard, fit_anchors
from shelfcore.detection.config import DetectorConfig
from shelfcore.detection.data import Example, PhotoSet, open_source
from shelfcore.detection.loss import label_batch
from shelfcore.detection.mixture import Mixture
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
    (x1, y1, x2, y2), grey = varied.xyxy[0].round().astype(int), varied.image.mean(axis=2)
    around = grey[y1 - 5 : y2 + 5, x1 - 5 : x2 + 5].copy()
    around[2:-2, 2:-2] = 0
    assert grey[y1 + 2 : y2 - 2, x1 + 2 : x2 - 2].min() > 20 > around.max()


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
    assert 0.6 < ratios.min() <= ratios.max() < 1.6
