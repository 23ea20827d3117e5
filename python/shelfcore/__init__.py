"""Shelf scene synthesis and display verification for retail computer vision."""

from shelfcore._core import __version__
from shelfcore.batch import RunOptions
from shelfcore.boxes import closest_aspect, nearest_box, rescale_boxes
from shelfcore.errors import InputError, MissingExtraError, OutputError, ShelfcoreError
from shelfcore.formats import read_annotations
from shelfcore.matching import (
    Matches,
    Neighbours,
    count_in_boxes,
    match_descriptors,
    nearest_descriptors,
)
from shelfcore.synthesis.backgrounds import Backgrounds
from shelfcore.synthesis.catalog import Catalog, Item
from shelfcore.synthesis.compositor import Composite, Cutout, composite
from shelfcore.synthesis.config import SynthesisConfig
from shelfcore.synthesis.dataset import DatasetConfig, write_dataset
from shelfcore.synthesis.layouts import Layout, read_layouts
from shelfcore.synthesis.sampler import EpochSampler
from shelfcore.synthesis.synthesizer import Plan, Scene, Synthesizer

__all__ = [
    "Backgrounds",
    "Catalog",
    "Composite",
    "Cutout",
    "DatasetConfig",
    "EpochSampler",
    "InputError",
    "Item",
    "Layout",
    "Matches",
    "MissingExtraError",
    "Neighbours",
    "OutputError",
    "Plan",
    "RunOptions",
    "Scene",
    "ShelfcoreError",
    "SynthesisConfig",
    "Synthesizer",
    "__version__",
    "closest_aspect",
    "composite",
    "count_in_boxes",
    "match_descriptors",
    "nearest_box",
    "nearest_descriptors",
    "read_annotations",
    "read_layouts",
    "rescale_boxes",
    "write_dataset",
]
