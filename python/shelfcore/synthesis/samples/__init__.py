"""Drawn products, shelves and campaigns, so that demos and tests need no download."""

from shelfcore.synthesis.samples.folder import write_samples
from shelfcore.synthesis.samples.products import sample_catalog
from shelfcore.synthesis.samples.shelves import sample_backgrounds, sample_layouts

__all__ = ["sample_backgrounds", "sample_catalog", "sample_layouts", "write_samples"]
