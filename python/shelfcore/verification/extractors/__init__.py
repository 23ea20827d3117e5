"""Keypoint extractors behind one protocol. Only the learned ones import torch."""

from typing import Literal, TypeAlias, get_args

from shelfcore.errors import InputError, needs_extra
from shelfcore.files import PathLike
from shelfcore.verification.extractors.features import Extractor, Features

__all__ = ["Extractor", "ExtractorName", "Features", "load_extractor"]

ExtractorName: TypeAlias = Literal["rootsift", "aliked", "superpoint"]


def load_extractor(name: ExtractorName, weights: PathLike | None = None) -> Extractor:
    """A learned extractor reads the file `weights`, or else downloads its published ones once."""
    if name not in get_args(ExtractorName):
        names = ", ".join(get_args(ExtractorName))
        raise InputError(f"the extractor must be one of {names}, not {name!r}")
    if name == "rootsift":
        if weights is not None:
            raise InputError("rootsift takes no weights; name the extractor they are for", weights)
        from shelfcore.verification.extractors.rootsift import RootSift

        return RootSift()
    with needs_extra("learned", f"the extractor {name}"):
        if name == "aliked":
            from shelfcore.verification.extractors.aliked import Aliked

            return Aliked(weights)
        from shelfcore.verification.extractors.superpoint import SuperPoint

        return SuperPoint(weights)
