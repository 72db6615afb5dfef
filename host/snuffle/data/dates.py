"""The dates and times of a manifest."""

import re
from collections.abc import Sequence
from datetime import datetime, timedelta

from dateutil import parser

from snuffle.errors import SnuffleError

_DAY_AND_MONTH = re.compile(r"(\d\d?)([-/.])(\d\d?)\2\d\d(\d\d)?\b")


def read_dates(texts: Sequence[str], source: str) -> list[datetime | None]:
    """Local times, without their zones. A whole column has one order of day and month.

    Where the dates do not show which, it is the order that brings them closest together. Either
    keeps one day's recordings together, which is what they are used for.
    """
    readings = []
    for day_first in (True, False):
        try:
            readings.append([_read(text, day_first) if text else None for text in texts])
        except (ValueError, OverflowError, OSError) as error:
            problem = str(error)
    if not readings:
        raise SnuffleError(f"{source}: {problem}; write recorded_at as 2026-03-14 09:30")
    return min(readings, key=_span_s)


def _read(text: str, day_first: bool) -> datetime:
    if re.fullmatch(r"\d{10}(\.\d+)?", text):
        return datetime.fromtimestamp(float(text))
    if re.fullmatch(r"\d{5}([.,]\d+)?", text):  # as a spreadsheet counts days
        return datetime(1899, 12, 30) + timedelta(
            seconds=round(86_400 * float(text.replace(",", ".")))
        )
    match = _DAY_AND_MONTH.match(text)
    if match and int(match[3 if day_first else 1]) > 12:
        raise ValueError(f"{text} has day and month in another order than the other dates")
    return parser.parse(text, dayfirst=bool(match) and day_first, ignoretz=True)


def _span_s(dates: Sequence[datetime | None]) -> float:
    known = [date for date in dates if date]
    return (max(known) - min(known)).total_seconds() if known else 0
