"""The errors that shelfcore raises on purpose."""

import os
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from numbers import Integral


class ShelfcoreError(Exception):
    """Base of all of them. Its text is one line that starts with the file and row, if any."""

    def __init__(
        self, problem: str, path: str | os.PathLike[str] | None = None, row: int | None = None
    ) -> None:
        super().__init__(problem, path, row)
        self.problem = problem
        self.path = path
        self.row = row

    def __str__(self) -> str:
        if self.path is None:
            return self.problem
        row = "" if self.row is None else f", row {self.row}"
        return f"{os.fspath(self.path)}{row}: {self.problem}"


class InputError(ShelfcoreError, ValueError):
    """A file, array or setting cannot be used."""


class OutputError(ShelfcoreError):
    """The output folder cannot be written, or not without harming what it holds."""


class MissingExtraError(ShelfcoreError):
    """A feature needs a package that the base install leaves out."""


def require_between(name: str, value: float, least: float, most: float) -> None:
    if not least <= value <= most:
        raise InputError(f"{name} must be from {least} to {most}, not {value}")


def require_whole(name: str, value: int, least: int, most: int) -> None:
    if not isinstance(value, Integral):
        raise InputError(f"{name} must be a whole number, not {value!r}")
    require_between(name, value, least, most)


def require_one_of(name: str, value: str, choices: Collection[str]) -> None:
    if value not in choices:
        raise InputError(f"{name} must be one of {', '.join(choices)}, not {value!r}")


@contextmanager
def needs_extra(extra: str, feature: str) -> Iterator[None]:
    """Around the imports of a feature that the base install leaves out."""
    try:
        yield
    except ImportError as error:
        raise MissingExtraError(
            f"{feature} needs {error.name or 'another package'}: "
            f'run pip install ".[{extra}]" in the shelfcore folder'
        ) from error
