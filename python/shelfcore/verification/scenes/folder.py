"""Store scenes as a labelled set on disk."""

from collections import Counter
from collections.abc import Iterable
from functools import partial
from pathlib import Path

from shelfcore.batch import map_in_order
from shelfcore.errors import InputError
from shelfcore.files import PathLike, write_atomically
from shelfcore.formats.table import write_table
from shelfcore.images import encode_jpeg
from shelfcore.verification.scenes.generator import StoreScenes

_COLUMNS = ("photo", "template", "part", "present", "kind")


def write_store_scenes(scene_sets: Iterable[StoreScenes], folder: PathLike) -> Path:
    """Write photos/, templates/ and labels.csv, over any so named, and return the last's path."""
    folder, scene_sets = Path(folder), list(scene_sets)
    for name, uses in Counter(scenes.template.name for scenes in scene_sets).items():
        if uses > 1:
            raise InputError(f"{uses} templates are named {name!r}; give each its own name")
    for name in ("photos", "templates"):
        (folder / name).mkdir(parents=True, exist_ok=True)
    rows: list[tuple[object, ...]] = [_COLUMNS]
    for scenes in scene_sets:
        template = f"templates/{scenes.template.name}.json"
        scenes.template.save(folder / template)
        write = partial(_write_photo, scenes, folder, template)
        for labels in map_in_order(write, range(len(scenes))):
            rows += labels
    with write_atomically(folder / "labels.csv") as file:
        write_table(file, rows)
    return folder / "labels.csv"


def _write_photo(
    scenes: StoreScenes, folder: Path, template: str, index: int
) -> list[tuple[object, ...]]:
    scene, photo = scenes[index], f"photos/{scenes.template.name}-{index:04d}.jpg"
    with write_atomically(folder / photo) as file:
        file.write(encode_jpeg(scene.image, 95))
    return [(photo, template, name, int(t.present), t.kind) for name, t in scene.parts.items()]
