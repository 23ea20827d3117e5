"""A model is a folder: its weights, and a JSON card that says how to build and use them."""

from pathlib import Path
from typing import Generic, TypeVar

import msgspec

from shelfcore.errors import InputError
from shelfcore.files import PathLike, decode_json, read_text, write_atomically

CARD, WEIGHTS = "model.json", "weights.safetensors"
_FORMAT_VERSION = 1

_Details = TypeVar("_Details")


class _Header(msgspec.Struct):
    format_version: int
    kind: str


class _Card(_Header, Generic[_Details]):
    details: _Details


def write_card(folder: Path, kind: str, details: object) -> None:
    with write_atomically(folder / CARD) as file:
        file.write(msgspec.json.format(msgspec.json.encode(_Card(_FORMAT_VERSION, kind, details))))
        file.write(b"\n")


def read_card(folder: PathLike, kind: str, details: type[_Details]) -> _Details:
    path = Path(folder, CARD)
    if not path.is_file():
        raise InputError(f"is not a finished model: it has no {CARD}", folder)
    return decode_card(read_text(path), path, kind, details)


def decode_card(text: str, path: Path, kind: str, details: type[_Details]) -> _Details:
    header = decode_json(text, path, _Header)
    if header.format_version > _FORMAT_VERSION:
        raise InputError(f"has format {header.format_version}; upgrade shelfcore to read it", path)
    if header.kind != kind:
        raise InputError(f"is a model of the kind {header.kind!r}, not {kind!r}", path)
    return decode_json(text, path, _Card[details]).details  # type: ignore[valid-type]
