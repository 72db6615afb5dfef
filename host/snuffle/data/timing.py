"""From time stamps to an even sample rate."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from snuffle.data.columns import words
from snuffle.data.settings import SETTINGS_FILE
from snuffle.data.table import Table
from snuffle.errors import SnuffleError
from snuffle_firmware.protocol import same_rate

Floats = NDArray[np.float64]

TARGET_HZ = 20
_SECONDS_IN = {
    "seconds": 1.0,
    "sec": 1.0,
    "millis": 1e-3,
    "ms": 1e-3,
    "us": 1e-6,
    "min": 60.0,
    "s": 1.0,
}
_LONGEST_BARE_STEP = 2  # a longer step with no unit could as well be milliseconds


def read_seconds(table: Table, column: int, name: str, rate_hz: float | None) -> Floats:
    """A time column in seconds, whatever its unit."""
    cells = table.cells[column]
    if ":" in str(cells.iloc[0]):
        return _clock_seconds(table, cells, name)
    times = table.numbers(column, name)
    for unit, seconds in _SECONDS_IN.items():
        if words(name).endswith(unit):
            return times * seconds
    step = float(np.nanmedian(np.diff(times))) if len(times) > 1 else 0
    for seconds in (1.0, 1e-3, 1e-6):
        if rate_hz and 0.5 < step * seconds * rate_hz < 2:
            return times * seconds
    if step > _LONGEST_BARE_STEP:
        raise SnuffleError(
            f"{table.path}: column {name} steps by {step:g}, in an unknown unit; "
            f"name it time_s or time_ms, or set rate_hz in {SETTINGS_FILE}"
        )
    return times


def _clock_seconds(table: Table, cells: pd.Series, name: str) -> Floats:
    # Only the time of day is read, so no date is ambiguous. Midnight is unwrapped.
    clock = cells.str.extract(r"(\d+:\d\d:\d\d(?:[.,]\d+)?)")[0].str.replace(",", ".")
    seconds = pd.to_timedelta(clock, errors="coerce").dt.total_seconds().to_numpy(np.float64)
    if np.isnan(seconds).all():
        raise SnuffleError(f"{table.path}: column {name} is neither seconds nor hh:mm:ss; use one")
    known = ~np.isnan(seconds)
    return np.interp(
        np.arange(len(seconds)), np.flatnonzero(known), np.unwrap(seconds[known], period=86_400)
    )


def onto_grid(table: Table, seconds: Floats, samples: Floats) -> tuple[Floats, float]:
    """The samples with rows of NaN for gaps and clock restarts, and their rate."""
    timed = ~np.isnan(seconds)
    steps, samples = np.diff(seconds[timed]), samples[timed]
    typical = np.median(steps) if len(steps) else 0
    even = (steps > 0.5 * typical) & (steps < 1.5 * typical)
    if typical <= 0 or even.mean() < 0.8:
        raise SnuffleError(
            f"{table.path}: its time stamps do not rise evenly; sort or resample the rows, "
            f"or remove the time column and set rate_hz in {SETTINGS_FILE}"
        )
    period_s = float(steps[even].mean())
    rows = np.where(even, 1, np.maximum(np.round(steps / period_s), 2))
    if rows.sum() > 10 * len(samples):  # a clock that was set mid-run: only mark the breaks
        rows = np.minimum(rows, 2)
    positions = np.concatenate([[0], np.cumsum(rows)]).astype(int)
    grid = np.full((positions[-1] + 1, samples.shape[1]), np.nan)
    grid[positions] = samples
    return grid, float(f"{1 / period_s:.6g}")


def average_down(samples: Floats, rate_hz: float) -> tuple[Floats, float]:
    """Average recordings at 40 Hz or more down to about 20 Hz."""
    if rate_hz < 2 * TARGET_HZ and not same_rate(rate_hz, 2 * TARGET_HZ):
        return samples, rate_hz
    # The nudge keeps 49.99 Hz and 50.01 Hz, one rig's rates, on the same side of a half.
    factor = int(rate_hz / TARGET_HZ + 0.55)
    whole = samples[: len(samples) // factor * factor]
    return whole.reshape(-1, factor, samples.shape[1]).mean(axis=1), rate_hz / factor
