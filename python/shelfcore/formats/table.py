"""CSV tables as people and spreadsheets save them."""

import csv
import io
import logging
import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import BinaryIO

import numpy as np
from numpy.typing import NDArray

from shelfcore.errors import InputError
from shelfcore.files import PathLike, read_text

_log = logging.getLogger(__name__)

_DELIMITERS = ",;\t|"
_PREAMBLE_ROWS = 20
_FORMULA = re.compile(r"'*[=+\-@\t\r]")
_MAYBE_THOUSANDS = re.compile(r"-?[1-9]\d{0,2},\d{3}")
_THOUSANDS_SPACE = re.compile(r"(?<=\d)\s(?=\d{3}\b)")
_TOTALS = {"total", "totals", "grandtotal", "sum"}


@dataclass(frozen=True)
class Column:
    name: str
    aliases: tuple[str, ...] = ()
    required: bool = True


@dataclass(frozen=True)
class Table:
    path: PathLike
    rows: list[int]
    """The line of the file on which each record ends."""
    cells: dict[str, list[str]]

    def __contains__(self, name: str) -> bool:
        return name in self.cells

    def error(self, record: int, problem: str) -> InputError:
        return InputError(problem, self.path, self.rows[record])

    def text(self, name: str, default: str | None = None) -> list[str]:
        """A column's cells. Without a default, an empty one is an error."""
        cells = [_unguard(cell.strip()) for cell in self.cells.get(name, [""] * len(self.rows))]
        if default is not None:
            return [cell or default for cell in cells]
        if "" in cells:
            raise self.error(cells.index(""), f"{name} is empty")
        return cells

    def numbers(self, name: str) -> NDArray[np.float64]:
        cells = self.cells[name]
        try:
            values = np.array(cells, dtype=np.float64)
        except ValueError:
            values = np.array([self._typed_number(name, record) for record in range(len(cells))])
        for record in np.flatnonzero(~np.isfinite(values))[:1]:
            raise self.error(record, f"{name} is {cells[record]!r}, not a finite number")
        return values

    def _typed_number(self, name: str, record: int) -> float:
        cell = self.cells[name][record].strip()
        if _MAYBE_THOUSANDS.fullmatch(cell):
            raise self.error(
                record, f"{name} is {cell!r}, which reads two ways; use a point for decimals only"
            )
        try:
            return float(_THOUSANDS_SPACE.sub("", cell).replace(",", "."))
        except ValueError:
            raise self.error(record, f"{name} is {cell!r}, not a number") from None


def read_table(path: PathLike, columns: Sequence[Column]) -> Table:
    """Columns are found by name if there is a header, and else stand in the order given."""
    text = unicodedata.normalize("NFC", read_text(path))  # an accent has two spellings
    try:
        delimiter, preamble, places, width = _find_shape(text, columns, path)
        records = [(row, cells) for row, cells in _records(text, delimiter) if row > preamble]
    except csv.Error as error:
        raise InputError(f"is not a CSV file: {error}", path) from error
    if len(records) > 1 and _key(records[-1][1][0]) in _TOTALS:
        _log.warning("%s, row %d: a row of totals, left out", path, records.pop()[0])
    needed = 1 + max(places[column.name] for column in columns if column.required)
    for row, cells in records:
        if len(cells) != width:
            if len(cells) < needed or any(cell.strip() for cell in cells[width:]):
                raise InputError(f"has {len(cells)} cells where {width} are expected", path, row)
            cells += [""] * (width - len(cells))
    if not records:
        raise InputError("has a header but no rows", path)
    by_name = {name: [cells[place] for _, cells in records] for name, place in places.items()}
    return Table(path, [row for row, _ in records], by_name)


def write_table(file: BinaryIO, rows: Iterable[Iterable[object]]) -> None:
    """Text that a spreadsheet would run as a formula gets an apostrophe, which reading removes."""
    text = io.TextIOWrapper(file, encoding="utf-8", newline="")
    csv.writer(text, lineterminator="\n").writerows(map(_guard, row) for row in rows)
    text.detach()


def _guard(cell: object) -> object:
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell


def _unguard(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


def _records(text: str, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
    return ((reader.line_num, cells) for cells in reader if "".join(cells).strip())


def _key(heading: str) -> str:
    return re.sub(r"[\W_]", "", heading).lower()


def _find_shape(
    text: str, columns: Sequence[Column], path: PathLike
) -> tuple[str, int, dict[str, int], int]:
    """The delimiter, the number of lines before the data, each column's place, and the width."""
    required = [column.name for column in columns if column.required]
    names = {_key(alias): c.name for c in columns for alias in (c.name, *c.aliases)}
    heads = {d: list(islice(_records(text[:100_000], d), _PREAMBLE_ROWS)) for d in _DELIMITERS}
    for delimiter, head in heads.items():
        for row, cells in head:
            found = [names.get(_key(cell)) for cell in cells]
            places = {name: found.index(name) for name in found if name}
            if places.keys() >= set(required):
                return delimiter, row, places, len(cells)
            if len(places) > 1:
                lacking = ", ".join(name for name in required if name not in places)
                raise InputError(f"the header has no column {lacking}", path, row)

    def filled(cells: list[str]) -> int:
        return sum(bool(cell.strip()) for cell in cells)

    def first_data(delimiter: str) -> tuple[int, list[str]] | None:
        # A title fills one cell. Anything fuller is data, to be read or refused but not skipped.
        least = min(2, len(required))
        return next((record for record in heads[delimiter] if filled(record[1]) >= least), None)

    def fit(delimiter: str) -> tuple[int, bool]:
        # Decimal commas make commas plentiful, so any other delimiter that fits as well goes first.
        full_rows = sum(len(cells) >= len(required) for _, cells in heads[delimiter])
        return full_rows, full_rows > 0 and delimiter != ","

    for delimiter in sorted(_DELIMITERS, key=fit, reverse=True):
        if first := first_data(delimiter):
            row, cells = first
            width = max(len(cells), len(required))
            return delimiter, row - 1, {c.name: i for i, c in enumerate(columns[:width])}, width
    raise InputError(f"expected a table with the columns {', '.join(required)}", path)
