"""A dataset cut into labelled windows."""

import logging
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from snuffle.data.dataset import Dataset, Entry
from snuffle.data.timing import Floats
from snuffle.errors import SnuffleError

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Windows:
    samples: Floats  # (window, channel, time)
    owners: NDArray[np.intp]  # for each window, an index into entries
    entries: list[Entry]  # those that gave a window
    incomplete: int  # windows left out because a sample is missing


def cut_windows(dataset: Dataset, length: int, hop: int) -> Windows:
    pieces, entries, notes, incomplete = [], [], [], 0
    for entry in dataset.entries:
        recording = entry.recording
        windows = recording.windows_at(recording.window_starts(length, hop), length)
        whole = windows[~np.isnan(windows).any(axis=(1, 2))]
        if len(whole) < len(windows):
            incomplete += len(windows) - len(whole)
            notes.append(f"{recording.path}: {len(windows) - len(whole)} windows miss samples")
        elif not len(windows):
            notes.append(f"{recording.path}: its exposure is shorter than a window")
        if len(whole):
            pieces.append(whole)
            entries.append(entry)
    if not pieces:
        raise SnuffleError(
            f"no recording in {dataset.folder} has {length} unbroken samples of exposure; "
            "record for longer, or train with a smaller --window"
        )
    for note in notes:
        log.warning("left out of %s", note)
    owners = np.repeat(np.arange(len(pieces)), [len(piece) for piece in pieces])
    return Windows(np.concatenate(pieces), owners, entries, incomplete)
