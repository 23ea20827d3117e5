import numpy as np
import PIL.Image
import pytest
import torch
from torchvision.ops import box_iou

from shelfcore import InputError
from shelfcore.detection.detections import Detections
from tests.detection import oracle
from tests.inputs import save


def assert_finds(found, xyxy, least_iou=0.8):
    assert len(found) == len(xyxy)
    assert box_iou(torch.tensor(xyxy), torch.tensor(found.xyxy)).amax(1).min() >= least_iou


def test_nothing_caps_the_number_of_items():
    xyxy = oracle.lattice(28, 25, 14, 18)
    assert_finds(oracle.detector().detect(oracle.draw((512, 512), xyxy)), xyxy, 0.999)


def test_a_large_photo_is_tiled_and_its_big_item_stays_whole():
    xyxy = np.vstack([oracle.lattice(40, 6, 40, 98), [[300, 900, 3700, 2800]]])
    photo = oracle.draw((4000, 3000), xyxy)
    assert_finds(oracle.detector(zoom=1).detect(photo), xyxy[-1:])
    for zoom in (None, 4):
        assert_finds(oracle.detector(zoom=zoom).detect(photo), xyxy, 0.7)


def test_tiles_do_not_report_the_print_on_a_big_item():
    photo = oracle.draw((2048, 2048), [[200, 200, 1800, 1800]])
    photo[800:1200, 800:1200] = 64
    photo[988:1012, 988:1012] = 255
    assert_finds(oracle.detector(zoom=4).detect(photo), [[200, 200, 1800, 1800]])


def test_large_items_cost_one_look():
    detector, views = oracle.detector(), []
    detector.predict = lambda view: views.append(view) or oracle.predict(view)
    xyxy = oracle.lattice(5, 4, 400, 600)
    assert_finds(detector.detect(oracle.draw((4000, 3000), xyxy)), xyxy)
    assert len(views) == 1


def test_boxes_are_in_the_upright_photo(tmp_path):
    xyxy, exif = [[100, 1200, 500, 1900]], PIL.Image.Exif()
    exif[0x0112] = 6
    path = save(tmp_path / "a.jpg", np.rot90(oracle.draw((1500, 2000), xyxy)), exif=exif)
    assert_finds(oracle.detector().detect(path), xyxy, 0.95)


@pytest.mark.parametrize("size", [(1, 1), (9000, 3), (2, 700)])
def test_any_shape_of_photo_will_do(size):
    assert oracle.detector().detect(oracle.draw(size, [])).xyxy.shape == (0, 4)


def test_columns_must_be_equally_long():
    with pytest.raises(InputError, match="shapes"):
        Detections([[0, 0, 1, 1]], [0.5, 0.5], [0])
