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


def blend(windows: Floats, count: int) -> Floats:
    """Mixtures of two windows each. No model was fitted to them, and many are close calls.

    On a model's own training windows, even bad arithmetic gives the right answer.
    """
    rng = np.random.default_rng(0)
    first = np.linspace(0, len(windows), count, endpoint=False).astype(int)
    second = (first + rng.integers(1, max(len(windows), 2), count)) % len(windows)
    shares = rng.uniform(0.05, 0.35, (count, 1, 1))
    return np.asarray(windows[first] + shares * (windows[second] - windows[first]))


def cut_windows(dataset: Dataset, length: int, hop: int, quiet: bool = False) -> Windows:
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
    for note in () if quiet else notes:
        log.warning("left out of %s", note)
    owners = np.repeat(np.arange(len(pieces)), [len(piece) for piece in pieces])
    return Windows(np.concatenate(pieces), owners, entries, incomplete)
