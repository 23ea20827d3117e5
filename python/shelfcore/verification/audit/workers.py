"""How many photos to verify at once."""

from dataclasses import replace

from shelfcore.batch import RunOptions
from shelfcore.verification.extractors import ExtractorName

# A network takes up to 2 GB a photo, and torch spreads each photo over the cores by itself.
_LEARNED_WORKERS = 2


def with_default_workers(options: RunOptions | None, extractor: ExtractorName) -> RunOptions:
    options = options or RunOptions()
    if options.workers is None and extractor != "rootsift":
        return replace(options, workers=_LEARNED_WORKERS)
    return options
