"""Examples on disk, a small file each, so that matching is done once and memory stays flat."""

from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

import safetensors.numpy

from shelfcore import _core
from shelfcore.batch import RunOptions, map_in_order
from shelfcore.batch.progress import progress_bar
from shelfcore.errors import OutputError
from shelfcore.files import digest, write_atomically
from shelfcore.verification.extractors import Extractor
from shelfcore.verification.interaction.example import Example
from shelfcore.verification.interaction.sources import Source


class ExampleCache:
    def __init__(self, folder: Path, extractor: Extractor) -> None:
        self.folder = folder
        self.extractor = extractor

    def files(self, source: Source) -> list[Path]:
        """Named after all that their contents depend on, so that a stale one is never read."""
        maker = f"{_core.__version__} {self.extractor.name} {self.extractor.weights_digest}"
        names = (digest([f"{maker} {key}".encode()])[:32] for key in source.keys)
        return [self.folder / f"{name}.safetensors" for name in names]

    def fill(self, sources: Sequence[Source], options: RunOptions) -> None:
        self.folder.mkdir(parents=True, exist_ok=True)
        with (
            progress_bar("Matching templates", len(sources), options.quiet) as advance,
            closing(map_in_order(self._fill_one, sources, options.workers)) as done,
        ):
            for _ in done:
                advance(1)

    def _fill_one(self, source: Source) -> None:
        lacking = {
            index: file for index, file in enumerate(self.files(source)) if not file.exists()
        }
        if lacking:
            for path, example in zip(
                lacking.values(), source.examples([*lacking], self.extractor), strict=True
            ):
                with write_atomically(path) as file:
                    file.write(safetensors.numpy.save(example._asdict()))


def read_example(path: Path) -> Example:
    try:
        return Example(**safetensors.numpy.load(path.read_bytes()))
    except safetensors.SafetensorError as error:
        raise OutputError("is damaged; remove it, and it will be made again", path) from error
