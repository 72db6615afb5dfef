"""One recording: evenly spaced samples of each channel."""

import hashlib
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from snuffle.data.columns import assign_columns, words
from snuffle.data.settings import SETTINGS_FILE, Settings, settings_for
from snuffle.data.table import read_table
from snuffle.data.timing import Floats, average_down, onto_grid, read_seconds
from snuffle.errors import SnuffleError
from snuffle.files import PathLike


@dataclass(frozen=True)
class Recording:
    path: Path
    channels: tuple[str, ...]
    rate_hz: float
    samples: Floats  # (time, channel); NaN where a sample is missing
    context: dict[str, float]  # mean humidity, temperature and pressure, by column
    settings: Settings  # how to read another file like this one

    @cached_property
    def digest(self) -> str:
        """The same for two copies of one recording, however each was saved."""
        return hashlib.sha256(np.nan_to_num(self.samples).astype("<f4").tobytes()).hexdigest()[:16]

    @property
    def spans(self) -> list[range]:
        return self.settings.exposure.spans(self.rate_hz, len(self.samples))

    def window_starts(self, length: int, hop: int) -> NDArray[np.intp]:
        """Where windows start, within the exposure."""
        starts = [range(span.start, span.stop - length + 1, hop) for span in self.spans]
        return np.array([start for each in starts for start in each], np.intp)

    def windows_at(self, starts: NDArray[np.intp], length: int) -> Floats:
        """Shape (window, channel, time)."""
        windows: Floats = self.samples[starts[:, None] + np.arange(length)]
        return windows.transpose(0, 2, 1)


def read_recording(path: PathLike, settings: Settings | None = None) -> Recording:
    """Read a table of samples. Settings default to the dataset.toml beside the file."""
    path = Path(path)
    settings = settings or settings_for(path.parent)
    table = read_table(path)
    columns = assign_columns(table, settings)
    names = columns.names
    samples = np.column_stack([table.numbers(each, names[each]) for each in columns.channels])
    if columns.time is not None:
        seconds = read_seconds(table, columns.time, names[columns.time], settings.rate_hz)
        samples, file_hz = onto_grid(table, seconds, samples)
    elif settings.rate_hz:
        file_hz = settings.rate_hz
    else:
        raise SnuffleError(
            f"{path} has no time column; name one time_s, or set rate_hz in {SETTINGS_FILE}"
        )
    context = {
        words(names[each]): _mean(table.numbers(each, names[each])) for each in columns.context
    }
    channels = settings.channels or tuple(names[each] for each in columns.channels)
    found = {"rate_hz": file_hz, "columns": names, "channels": channels}
    samples, rate_hz = average_down(samples, file_hz)
    return Recording(path, channels, rate_hz, samples, context, settings.model_copy(update=found))


def _mean(values: Floats) -> float:
    known = values[~np.isnan(values)]
    return float(known.mean()) if len(known) else np.nan
