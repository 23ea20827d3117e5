import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import shelfcore as sc
from shelfcore.formats import FORMATS
from shelfcore.formats.annotations import AnnotatedImage
from tests.inputs import plain, save

NAMES = ["007", "no", 'crème, "b" & <c>', "=SUM(A1)", "a;b|c", "茶: {x}"]


@st.composite
def labelled(draw):
    size = draw(st.sampled_from([(1, 1), (3, 4000), (641, 7), (37, 23)]))
    spans = [st.lists(st.integers(0, side), min_size=2, max_size=2, unique=True) for side in size]
    box = st.tuples(*(span.map(sorted) for span in spans))
    corners = box.map(lambda xy: (xy[0][0], xy[1][0], xy[0][1], xy[1][1]))
    return size, draw(st.lists(st.tuples(corners, st.integers(0, 5)), max_size=5, unique=True))


@pytest.mark.parametrize("name", FORMATS)
@settings(max_examples=30)
@given(st.lists(labelled(), min_size=1, max_size=3).filter(lambda images: images[-1][1]))
def test_what_is_written_is_read(tmp_path_factory, name, images):
    folder, format_ = tmp_path_factory.mktemp(name), FORMATS[name]
    written = []
    for number, (size, boxes) in enumerate(images):
        file_name = f"{format_.IMAGE_FOLDER}/{number}.png"
        save(folder / file_name, plain(*size))
        xyxy = np.array([box for box, _ in boxes], np.float32).reshape(-1, 4)
        written.append(AnnotatedImage(file_name, size, xyxy, np.array([c for _, c in boxes], int)))
    format_.write(folder, NAMES, iter(written))
    found = sc.read_annotations(folder)

    def summary(image, names):
        return (
            image.file_name[-5:],
            image.size,
            image.xyxy.tolist(),
            [names[i] for i in image.class_ids],
        )

    # A table with a row for each box cannot hold an image without one.
    expected = [summary(image, NAMES) for image in written if len(image.xyxy) or name != "sku110k"]
    assert [summary(image, found.class_names) for image in found.images] == expected
