"""Finding, reading and writing files, with errors that name them."""

import hashlib
import os
import re
import unicodedata
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO, TypeAlias, TypeVar

import msgspec

from shelfcore.errors import InputError, OutputError

PathLike: TypeAlias = str | os.PathLike[str]
_T = TypeVar("_T")


def natural_order(name: str) -> tuple[list[str | int], str]:
    """A sort key that puts `view2` before `view10`."""
    pieces = re.split(r"([0-9]+)", name)
    return [int(piece) if odd % 2 else piece for odd, piece in enumerate(pieces)], name


def find_files(folder: PathLike, suffixes: Collection[str]) -> list[Path]:
    """The files at any depth with one of these suffixes, in any case, less the hidden ones."""
    if not Path(folder).is_dir():
        raise InputError("no such folder", folder)
    found: list[Path] = []
    seen: set[Path] = set()
    for parent, folders, names in os.walk(folder, followlinks=True):
        real = Path(parent).resolve()
        if real in seen:  # a link that leads back
            folders.clear()
            continue
        seen.add(real)
        folders[:] = sorted(name for name in folders if not name.startswith((".", "__MACOSX")))
        paths = (Path(parent, name) for name in names if not name.startswith("."))
        found += (path for path in paths if path.suffix.lower() in suffixes)
    return sorted(found, key=lambda path: natural_order(path.as_posix()))


def beside(file: PathLike, name: str) -> Path:
    """The path that `name` means when `file` mentions it, also if it was typed on Windows."""
    name = name.replace("\\", "/")
    # macOS stores an accent apart from its letter, and Linux tells the two spellings apart.
    spellings = name, unicodedata.normalize("NFC", name), unicodedata.normalize("NFD", name)
    paths = [Path(file).parent / spelling for spelling in spellings]
    return next(filter(os.path.exists, paths), paths[0])


def location(path: Path) -> Path:
    """One spelling for each entry of a folder. A link to a photo is a photo of its own."""
    return path.parent.resolve() / path.name


@contextmanager
def reading(path: PathLike) -> Iterator[None]:
    """Report a failure to read, or an `InputError` without a file, as a fault of this file."""
    try:
        yield
    except OSError as error:
        raise InputError(error.strerror or str(error), path) from error
    except UnicodeDecodeError as error:
        raise InputError("is not UTF-8 text; save it as UTF-8", path) from error
    except InputError as error:
        if error.path is None:
            raise InputError(error.problem, path, error.row) from error
        raise


def read_text(path: PathLike) -> str:
    with reading(path):
        return Path(path).read_text(encoding="utf-8-sig")


def read_json(path: PathLike, schema: type[_T]) -> _T:
    return decode_json(read_text(path), path, schema)


def decode_json(text: str, path: PathLike, schema: type[_T]) -> _T:
    try:
        return msgspec.json.decode(text, type=schema, strict=False)
    except (msgspec.DecodeError, RecursionError) as error:
        byte = re.search(r"\(byte (\d+)\)$", str(error))
        row = text.encode().count(b"\n", 0, int(byte[1])) + 1 if byte else None
        raise InputError(str(error), path, row) from error


@contextmanager
def writing(path: PathLike) -> Iterator[None]:
    """Report a failure to write, such as a full disk, with the file's name or else this one."""
    try:
        yield
    except OSError as error:
        raise OutputError(error.strerror or str(error), error.filename or path) from error


@contextmanager
def write_atomically(path: Path) -> Iterator[BinaryIO]:
    """A file that takes its name only once it is whole."""
    draft = path.with_name(f".{path.name}.partial")
    try:
        with draft.open("wb") as file:
            yield file
        draft.replace(path)
    except BaseException:
        draft.unlink(missing_ok=True)
        raise


def digest(contents: Iterable[Path | bytes]) -> str:
    """One hash of these files' and byte strings' contents, to notice when any of them changes."""
    total = hashlib.sha256()
    for content in contents:
        if isinstance(content, Path):
            with reading(content), content.open("rb") as file:
                total.update(hashlib.file_digest(file, "sha256").digest())
        else:
            total.update(hashlib.sha256(content).digest())
    return total.hexdigest()
