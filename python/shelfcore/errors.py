"""The errors that shelfcore raises on purpose."""

import os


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
