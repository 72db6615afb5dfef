"""What each column of a recording is: time, context or a channel."""

import re
from dataclasses import dataclass

import numpy as np

from snuffle.data.settings import SETTINGS_FILE, Settings
from snuffle.data.table import Table
from snuffle.errors import SnuffleError

MIN_CHANNELS, MAX_CHANNELS = 2, 16

# Names are compared as lower-case words: "Time (s)" is "time s".
_TIME = re.compile(
    r"(t|time ?(stamp)?|date ?(time)?|elapsed( time)?|seconds|millis)( ?(s|sec|seconds|ms|us|min))?"
)
_CONTEXT = re.compile(
    r"(rel(ative)? |ambient |air )?(rh|hum|humid|humidity|temp|temperature|pressure)( .*)?"
)
_INDEX = re.compile(r"|index|sample|samples|n|no|nr|row|id|unnamed \d+")


@dataclass(frozen=True)
class Columns:
    names: tuple[str, ...]
    time: int | None
    context: list[int]
    channels: list[int]


def words(name: str) -> str:
    return " ".join(re.findall(r"[^\W_]+", name.casefold()))


def is_context(name: str) -> bool:
    return bool(_CONTEXT.fullmatch(words(name)))


def assign_columns(table: Table, settings: Settings) -> Columns:
    names = _names(table, settings)
    keys = [words(name) for name in names]
    wanted = [_find(table, names, channel) for channel in settings.channels or ()]
    rest = [column for column in range(len(names)) if column not in wanted]
    times = [column for column in rest if _TIME.fullmatch(keys[column])]
    context = [column for column in rest if is_context(names[column])]
    channels = wanted or [
        column
        for column in rest
        if column not in times + context
        and not _INDEX.fullmatch(keys[column])
        and not table.is_text(column)
    ]
    if not wanted:
        for column in channels:
            _find(table, names, names[column])
            _refuse_counter(table, column, names[column])
    if not MIN_CHANNELS <= len(channels) <= MAX_CHANNELS:
        raise SnuffleError(
            f"{table.path} has {len(channels)} channels, and Snuffle takes {MIN_CHANNELS} to "
            f"{MAX_CHANNELS}; list them as channels in {SETTINGS_FILE}"
        )
    return Columns(names, times[-1] if times else None, context, channels)


def _names(table: Table, settings: Settings) -> tuple[str, ...]:
    if table.header:
        return tuple(table.header)
    width = table.cells.shape[1]
    while table.cells[width - 1].isna().all():  # separators at the ends of the lines
        width -= 1
    for names in (settings.columns, settings.channels):
        if names and len(names) == width:
            return names
    if named := settings.columns or settings.channels:
        raise SnuffleError(
            f"{table.path} has {width} columns and no header, but {len(named)} were expected "
            f"({', '.join(named)}); add a header, or list its columns in {SETTINGS_FILE}"
        )
    return tuple(f"ch{number + 1}" for number in range(width))


def _find(table: Table, names: tuple[str, ...], channel: str) -> int:
    found = [column for column, name in enumerate(names) if words(name) == words(channel)]
    if not found:
        raise SnuffleError(
            f"{table.path} has no channel {channel}; its columns are {', '.join(names)}. "
            "Use recordings from the same sensor array, or rename the columns"
        )
    if len(found) > 1:
        raise SnuffleError(f"{table.path} has {len(found)} columns named {channel}; rename one")
    return found[0]


def _refuse_counter(table: Table, column: int, name: str) -> None:
    """A clock taken for a channel would let a model tell recordings apart without smelling."""
    steps = np.diff(table.numbers(column, name))
    if len(steps) > 10 and steps[0] > 0 and np.allclose(steps, steps[0], rtol=1e-3, atol=0):
        raise SnuffleError(
            f"{table.path}: column {column + 1} ({name}) rises in even steps, like a clock or a "
            f"counter; name it time_s or index, or list the channels in {SETTINGS_FILE}"
        )
