import re
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, TypeAlias

from cyclopts import Parameter, Token

from shelfcore.batch import RunOptions
from shelfcore.images import Size
from shelfcore.synthesis.backgrounds import Backgrounds
from shelfcore.synthesis.catalog import Catalog
from shelfcore.synthesis.config import SynthesisConfig
from shelfcore.synthesis.dataset import CONTACT_SHEET, DatasetConfig, write_dataset
from shelfcore.synthesis.layouts import read_layouts
from shelfcore.synthesis.synthesizer import Synthesizer


def _parse_size(_: type, tokens: Sequence[Token]) -> Size:
    match = re.fullmatch(r"(\d+)\s*[xX\u00d7]\s*(\d+)", tokens[0].value.strip())
    if not match:
        raise ValueError("expected WIDTHxHEIGHT, such as 1024x768")
    return int(match[1]), int(match[2])


SizeFlag: TypeAlias = Annotated[
    Size | None, Parameter(converter=_parse_size, n_tokens=1, metavar="WxH")
]


@dataclass(frozen=True, kw_only=True)
class _SceneFlags(SynthesisConfig):
    __doc__ = SynthesisConfig.__doc__

    size: SizeFlag = None


def synth(
    *,
    items: Path,
    backgrounds: Path,
    layouts: Path,
    out: Path,
    embeddings: Path | None = None,
    scenes: Annotated[_SceneFlags | None, Parameter(name="*", group="Scenes")] = None,
    dataset: Annotated[DatasetConfig | None, Parameter(name="*", group="Output")] = None,
    options: Annotated[RunOptions | None, Parameter(name="*", group="Running")] = None,
) -> None:
    """Paste product cut-outs into shelf layouts, and write a detection training set.

    After an interruption, the same command resumes.

    Args:
        items: A folder of PRODUCT/VIEW.png cut-outs, or a manifest CSV.
        backgrounds: A folder of photos of empty shelves.
        layouts: Boxes of real shelves, as SKU-110K CSV, COCO, YOLO or Pascal VOC.
        out: The folder to write.
        embeddings: Your own item features, as .npy or .npz, to judge similarity by.
    """
    start = time.perf_counter()
    references = read_layouts(layouts)
    shelves = Backgrounds.open(backgrounds)
    synthesizer = Synthesizer(Catalog.open(items, embeddings), shelves, references, scenes)
    boxes = write_dataset(synthesizer, out, dataset, options)
    seconds = time.perf_counter() - start
    print(f"{len(synthesizer):,} scenes with {boxes:,} boxes in {seconds:.1f} s")
    print(f"Look at {out / CONTACT_SHEET}")
