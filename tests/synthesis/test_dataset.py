import re

import numpy as np
import PIL.Image
import pytest
from pycocotools.coco import COCO

import shelfcore as sc
from shelfcore.formats import FORMATS
from shelfcore.images import read_image, size_of
from tests.inputs import catalog, contents, grid, plain, synthesizer

OVERWRITE = sc.RunOptions(overwrite=True)


@pytest.mark.parametrize("format_", FORMATS)
@pytest.mark.parametrize("classes", ["one", "product"])
def test_a_written_set_reads_back_as_its_scenes(tmp_path, format_, classes):
    synth = synthesizer(count=11)
    count = sc.write_dataset(synth, tmp_path, sc.DatasetConfig(format=format_, classes=classes))
    assert count == sum(len(scene.xyxy) for scene in synth)
    found = sc.read_annotations(tmp_path)
    pictures = sorted((tmp_path / FORMATS[format_].IMAGE_FOLDER).iterdir())
    for scene, image, picture in zip(synth, found.images, pictures, strict=True):
        assert image.file_name.endswith(picture.name)
        assert image.size == size_of(scene.image)
        assert abs(read_image(picture).astype(int) - scene.image).mean() < 12
        np.testing.assert_array_equal(image.xyxy, scene.xyxy)
        names = [f"p{i}" if classes == "product" else "object" for i in scene.product_ids]
        assert [found.class_names[i] for i in image.class_ids] == names
    assert (read_image(tmp_path / "contact-sheet.jpg")[..., 1] > 230).any()  # green boxes


@pytest.mark.filterwarnings("ignore::DeprecationWarning:pycocotools")
def test_pycocotools_loads_the_file_and_decodes_the_masks(tmp_path):
    whole_frame = sc.Layout((9, 9), [[0, 0, 9, 9]])
    synth = synthesizer([grid(5, 4), whole_frame], count=8, masks=True, rotation_probability=0.3)
    count = sc.write_dataset(synth, tmp_path, sc.DatasetConfig(classes="product"))
    coco = COCO(tmp_path / "annotations.json")
    for ids, last in ((coco.imgs, 8), (coco.cats, 5), (coco.anns, count)):
        assert list(ids) == list(range(1, last + 1))
    for index, scene in enumerate(synth):
        assert (tmp_path / coco.imgs[index + 1]["file_name"]).is_file()
        with PIL.Image.open(tmp_path / f"masks/scene_{index:06d}.png") as numbers:
            np.testing.assert_array_equal(numbers, scene.instance_map + 1)
        entries = coco.imgToAnns[index + 1]
        fractions = [entry["visible_fraction"] for entry in entries]
        np.testing.assert_allclose(fractions, scene.visible_fractions, atol=1e-4)
        for row, entry in enumerate(entries):
            np.testing.assert_array_equal(coco.annToMask(entry), scene.instance_map == row)
            assert entry["area"] == (scene.instance_map == row).sum()


def test_the_number_of_workers_changes_nothing(tmp_path):
    for workers in (1, 5):
        synth = synthesizer(count=70, masks=True)
        sc.write_dataset(synth, tmp_path / str(workers), options=sc.RunOptions(workers=workers))
    assert contents(tmp_path / "1") == contents(tmp_path / "5")


def test_overwriting_removes_the_earlier_run_and_nothing_else(tmp_path):
    sc.write_dataset(
        synthesizer(count=5, masks=True), tmp_path / "a", sc.DatasetConfig(format="voc")
    )
    names = "notes.txt", "JPEGImages/scene_000001 copy.jpg", "masks/scene_000001_fixed.png"
    for name in names:
        (tmp_path / "a" / name).write_bytes(b"mine")
    for folder in "ab":
        sc.write_dataset(synthesizer(count=2), tmp_path / folder, options=OVERWRITE)
    assert contents(tmp_path / "a") == contents(tmp_path / "b") | dict.fromkeys(names, b"mine")


def test_every_input_and_setting_is_in_the_fingerprint():
    items, backgrounds, layouts = catalog(), sc.Backgrounds([plain(9, 9)]), [grid(2, 2)]
    first, *rest = items.items
    recoloured = sc.Item(first.name, sc.Cutout(np.full((16, 4, 4), 255, np.uint8)), "p0", "c0")
    changes = {
        "items": (sc.Catalog([recoloured, *rest]), backgrounds, layouts),
        "products": (sc.Catalog([sc.Item("", first.cutout, "new"), *rest]), backgrounds, layouts),
        "embeddings": (catalog(np.eye(10)), backgrounds, layouts),
        "backgrounds": (items, sc.Backgrounds([plain(27, 3)]), layouts),
        "layouts": (items, backgrounds, [grid(2, 3)]),
        "seed": (items, backgrounds, layouts, sc.SynthesisConfig(seed=1)),
    }
    before = sc.Synthesizer(items, backgrounds, layouts).fingerprint()
    for name, arguments in changes.items():
        after = sc.Synthesizer(*arguments).fingerprint()
        assert [key for key in before if before[key] != after[key]] == [name]


def test_stretching_gets_a_note_with_a_size_that_cures_it(tmp_path, caplog):
    sc.write_dataset(synthesizer([grid(4, 2)], count=20, size=(600, 60)), tmp_path)
    size = re.search(r"are stretched .* --size (\d+)x(\d+)", caplog.text).groups()
    caplog.clear()
    cured = synthesizer([grid(4, 2)], count=20, size=tuple(int(side) // 4 for side in size))
    sc.write_dataset(cured, tmp_path, options=OVERWRITE)
    assert "--size" not in caplog.text


def test_products_that_never_appear_get_a_note(tmp_path, caplog):
    layout = sc.Layout((100, 100), [[0, 0, 80, 40]])
    sc.write_dataset(synthesizer([layout], count=9, size=(100, 100)), tmp_path)
    (note,) = caplog.messages
    assert note.startswith("4 of 5 products, such as p0, are in no scene")
