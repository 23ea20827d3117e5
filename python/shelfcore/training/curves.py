"""Losses and validation figures by step."""

from collections.abc import Sequence
from pathlib import Path

from shelfcore.errors import needs_extra
from shelfcore.files import write_atomically
from shelfcore.formats.table import write_table

CURVES, EVENTS = "curves.csv", "tensorboard"


def write_curves(folder: Path, points: Sequence[tuple[int, str, float]], tensorboard: bool) -> None:
    """Written whole each time, so that a resumed run repeats no step."""
    with write_atomically(folder / CURVES) as file:
        write_table(file, [("step", "name", "value"), *points])
    if tensorboard:
        with needs_extra("train", "TensorBoard"):
            from torch.utils.tensorboard import SummaryWriter
        for earlier in (folder / EVENTS).glob("events.out.*"):
            earlier.unlink()
        with SummaryWriter(folder / EVENTS) as writer:
            for step, name, value in points:
                writer.add_scalar(name, value, step)
