"""Delimited text, as loggers and spreadsheets save it, to a table."""

import csv
import io
import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from snuffle.errors import SnuffleError
from snuffle.files import read_text

MAX_FILE_BYTES = 500_000_000
_SPACES = " "
_SEPARATORS = ("\t", ";", ",", "|", _SPACES)
_NUMBER = re.compile(r"[-+]?((\d+[.,]?\d*|[.,]\d+)(e[-+]?\d+)?|nan|inf)", re.IGNORECASE)
_STAMP = re.compile(r"\d+[-:/.]\d+[-:/.]\d")
_BLANK = re.compile(r"[\s,;|\"]*(#.*)?")
_PROBE_LINES = 20


@dataclass(frozen=True)
class Table:
    path: Path
    header: list[str] | None
    cells: pd.DataFrame  # columns by position, indexed by line number
    decimal: str

    def numbers(self, column: int, name: str) -> NDArray[np.float64]:
        """A column as floats; empty cells are NaN, and text is an error."""
        cells = self.cells[column]
        if not pd.api.types.is_numeric_dtype(cells):
            text = cells.astype("string").str.strip().replace("", None)
            cells = pd.to_numeric(text.str.replace(self.decimal, "."), errors="coerce")
            wrong = text[cells.isna() & text.notna()]
            if len(wrong):
                raise SnuffleError(
                    f"{self.path}, line {wrong.index[0]}: {wrong.iloc[0][:40]!r} in column {name} "
                    "is not a number; correct it, or leave the cell empty"
                )
        values = cells.to_numpy(np.float64, na_value=np.nan)
        return np.where(np.isfinite(values), values, np.nan)

    def is_text(self, column: int) -> bool:
        """Whether a column holds no number at all, such as a label, a note or nothing."""
        cells = self.cells[column]
        if pd.api.types.is_numeric_dtype(cells):
            return bool(cells.isna().all())
        return not cells.astype("string").str.contains(r"^\W*\d").any()


def split_line(line: str, separator: str) -> list[str]:
    if separator == _SPACES:
        line = line.strip()
    cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    return [cell.strip() for cell in cells]


def read_table(path: Path) -> Table:
    if path.is_file() and path.stat().st_size > MAX_FILE_BYTES:
        raise SnuffleError(f"{path} is over {MAX_FILE_BYTES // 10**6} MB; split it into recordings")
    numbered = [
        (number, line)
        for number, line in enumerate(read_text(path).split("\n"), 1)
        if line[:1].isdigit() or not _BLANK.fullmatch(line)
    ]
    try:
        return _parse(path, [number for number, _ in numbered], [line for _, line in numbered])
    except (csv.Error, pd.errors.ParserError) as error:
        raise SnuffleError(f"{path} is not a table ({error}); save it as CSV") from None


def _parse(path: Path, numbers: list[int], lines: list[str]) -> Table:
    # The middle of a file is data, whatever stands above and below it.
    probe = lines[len(lines) // 2 :][:_PROBE_LINES]
    separator = max(_SEPARATORS, key=lambda each: _share_of_values(probe, each))
    if not _share_of_values(probe, separator):
        raise SnuffleError(
            f"{path} holds no table of numbers; a recording has a row a sample "
            "and a column for each of at least 2 channels"
        )
    rows = [split_line(line, separator) for line in probe]
    width = max(map(len, rows))
    first, header = _find_start(lines, separator, max(rows, key=_count_values))
    width = max(width, len(header or ()))
    decimal = "," if any("," in c and _NUMBER.fullmatch(c) for row in rows for c in row) else "."
    try:
        cells = pd.read_csv(
            io.StringIO("\n".join([separator.join(["0"] * width), *lines[first:]])),
            sep=r"\s+" if separator == _SPACES else separator,
            names=range(width),
            header=0,
            decimal=decimal,
            skipinitialspace=True,
            low_memory=False,
        )
        if not isinstance(cells.index, pd.RangeIndex) or len(cells) != len(lines) - first:
            raise pd.errors.ParserError("its rows are uneven, or a quotation mark is not closed")
    except pd.errors.ParserError:
        for number, line in zip(numbers[first:], lines[first:], strict=True):
            if len(split_line(line, separator)) > width:
                raise SnuffleError(
                    f"{path}, line {number}: more than the {width} cells of the other rows; "
                    "correct or remove that line"
                ) from None
        raise
    cells.index = pd.Index(numbers[first:])
    return Table(path, header, cells, decimal)


def _is_value(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(cell) or _STAMP.match(cell))


def _count_values(cells: list[str]) -> int:
    return sum(map(_is_value, cells))


def _share_of_values(lines: list[str], separator: str) -> float:
    rows = [[cell for cell in split_line(line, separator) if cell] for line in lines]
    shares = [_count_values(row) / len(row) for row in rows if _count_values(row) >= 2]
    return sum(shares)


def _find_start(
    lines: list[str], separator: str, typical: list[str]
) -> tuple[int, list[str] | None]:
    """The index of the first line of data, and the header above it, past titles and units."""
    values = [column for column, cell in enumerate(typical) if _is_value(cell)]
    header = None
    for index, line in enumerate(lines):
        cells = split_line(line, separator)
        found = [cells[column] for column in values if column < len(cells) and cells[column]]
        if found and all(map(_is_value, found)) and (header or len(cells) > values[-1]):
            return index, header
        if len(found) < len(values) - 1 or len(cells) <= values[-1]:
            header = None if header is None or not _count_values(found) else header
        elif header is None or len(cells) != len(header):
            header = cells
        elif 2 * _count_values(found) >= len(found):
            return index, header  # data with a mistake in it, which the caller will report
    return len(lines), header
