import io

import numpy as np
import PIL.Image
import pytest

from shelfcore.images import resize
from shelfcore.synthesis.effects.camera import add_noise, defocus, recompress, shake
from shelfcore.verification.audit.duplicates import CopyFinder, thumbnail
from shelfcore.verification.photo import Photo
from shelfcore.verification.scenes import StoreSceneConfig, StoreScenes, draw_template, generator


@pytest.fixture(scope="module")
def scenes():
    config = StoreSceneConfig(size=(800, 600), absent=0, repeated=0, blur=0.7)
    return StoreScenes(draw_template(0), config)


def originals(images):
    finder = CopyFinder(len(images), io.BytesIO())
    thumbnails = (thumbnail(Photo(image).colour) for image in images)
    return [finder.original_of(str(n), pixels) for n, pixels in enumerate(thumbnails)]


def test_copies_point_to_their_originals(scenes):
    images = [scenes[index].image for index in range(3)]
    copies = [recompress(resize(image, (427, 320)), 45) for image in images]
    assert originals(images + copies) == [None] * 3 + ["0", "1", "2"]


def test_same_view_without_one_strip_is_no_copy(scenes, monkeypatch):
    images = []
    for strip in ("same", "removed"):
        kinds = ["same", "same", strip, "same", "same", "same"]
        monkeypatch.setattr(generator, "choose_kinds", lambda *_, kinds=kinds: kinds)
        images.append(scenes[0].image)
    assert originals(images) == [None, None]


def test_original_is_found_among_many():
    thumbnails = np.random.default_rng(0).integers(256, size=(500, 64 * 64 * 3), dtype=np.uint8)
    finder = CopyFinder(500, io.BytesIO())
    assert not any(finder.original_of(str(n), t.tobytes()) for n, t in enumerate(thumbnails))
    assert finder.original_of("copy", (thumbnails[321] | 3).tobytes()) == "321"


def test_shots_of_one_cover_are_no_copies(shared):
    paths = sorted((shared / "data/covers/photos").glob("00[1-4]-*"))
    copies = [np.asarray(PIL.Image.open(path).reduce(2)) for path in paths]
    assert originals(paths + copies) == [None] * 16 + [str(n) for n in range(16)]


@pytest.mark.parametrize(
    ("spoil", "word"),
    [
        (lambda image: image, None),
        (lambda image: defocus(image, 4), "blurred"),
        (lambda image: shake(image, 16, 90), "blurred"),
        (lambda image: image // 6, "dark"),
        (lambda image: np.full_like(image, 200), "blank"),
        (lambda image: image[:1, :1], "small"),
    ],
)
def test_retake(scenes, spoil, word):
    image = spoil(scenes[1].image).copy()
    add_noise(image, 2, np.random.default_rng(0))
    reason = Photo(image).retake
    assert (reason and reason.split()[-1]) == word
