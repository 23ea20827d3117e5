import numpy as np
import pytest

import shelfcore as sc
from shelfcore.synthesis.samples import (
    sample_backgrounds,
    sample_catalog,
    sample_layouts,
    write_samples,
)
from shelfcore.synthesis.samples.artwork import Campaign
from shelfcore.synthesis.samples.packs import SHAPES
from shelfcore.synthesis.samples.products import PRODUCTS, draw_products
from shelfcore.synthesis.samples.shelves import RAILS


def test_a_catalog_has_every_kind_of_pack_in_two_views():
    catalog = sample_catalog(products=19)
    assert (len(catalog.products), len(catalog)) == (19, 38)
    aspects = {shape.name: shape.aspect for shape in SHAPES}
    assert {item.category for item in catalog.items} == set(aspects)
    for item in catalog.items:
        assert item.cutout.aspect == pytest.approx(aspects[item.category], rel=0.03)


def test_products_follow_the_seed_and_all_differ():
    first, again, other = ({v.tobytes() for _, v in draw_products(4, seed)} for seed in (0, 0, 1))
    assert first == again
    assert len(first | other) == 16


def test_a_catalog_of_nothing_is_refused():
    with pytest.raises(sc.InputError, match="products"):
        sample_catalog(products=0)


def test_boxes_stand_side_by_side_on_the_boards():
    for layout in sample_layouts():
        assert set(layout.xyxy[:, 3]) == {rail.top for rail in RAILS}
        assert (layout.xyxy >= 0).all()
        assert (layout.xyxy[:, 2:] <= layout.size).all()
        for rail in RAILS:
            row = layout.xyxy[layout.xyxy[:, 3] == rail.top]
            assert (row[1:, 0] >= row[:-1, 2]).all()


def test_every_background_has_its_rails_where_the_layouts_expect():
    for picture in sample_backgrounds().sources:
        rows = picture.mean(axis=1)
        for rail in RAILS:
            assert np.abs(rows[rail.top - 2] - rows[rail.top + 8]).max() > 10


def test_written_samples_make_labelled_scenes(tmp_path):
    write_samples(tmp_path)
    catalog = sc.Catalog.open(tmp_path / "items")
    layouts = sc.read_layouts(tmp_path / "layouts.csv")
    assert len(catalog.products) == PRODUCTS
    np.testing.assert_array_equal(layouts[3].xyxy, sample_layouts()[3].xyxy)
    scene = sc.Synthesizer(catalog, sc.Backgrounds.open(tmp_path / "backgrounds"), layouts)[0]
    assert len(scene.xyxy) > 20


@pytest.mark.parametrize("size", [(4, 4), (4, 900), (900, 4), (300, 290), (90, 500), (990, 100)])
def test_a_campaign_fills_any_size(size):
    rng = np.random.default_rng(0)
    assert Campaign.invent(rng).draw(size, rng).image.shape == (size[1], size[0], 3)
