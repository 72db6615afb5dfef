"""Recordings that are copies of each other, whole or in part."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np

from snuffle.data.recording import Recording

_RUN = 32  # samples
_MIXER = 0x9E3779B97F4A7C15


def find_copies(recordings: Sequence[Recording]) -> list[tuple[int, int]]:
    """Pairs of indices. Each recording that repeats an earlier one's samples is in a pair."""
    first_seen: dict[object, int] = {}
    pairs = set()
    for index, recording in enumerate(recordings):
        for mark in (recording.digest, *_marks(recording)):
            pairs.add((first_seen.setdefault(mark, index), index))
    pairs.update(_rounded_copies(recordings))
    return sorted(pair for pair in pairs if pair[0] != pair[1])


def _rounded_copies(recordings: Sequence[Recording]) -> Iterator[tuple[int, int]]:
    """Those that differ by far less than their own noise, as when saved with fewer digits."""
    tables = [np.nan_to_num(each.samples) for each in recordings]
    order = sorted(range(len(tables)), key=lambda n: (tables[n].shape, tables[n].sum()))
    for a, b in pairwise(order):
        if tables[a].shape == tables[b].shape and len(tables[a]) > _RUN:
            noise = np.abs(np.diff(tables[a], 2, axis=0)).mean(axis=0)
            if np.all(np.abs(tables[a] - tables[b]).mean(axis=0) <= noise / 5):
                yield min(a, b), max(a, b)


def _marks(recording: Recording) -> list[int]:
    """Hashes of some runs of samples, chosen by their content, so a cut-down copy has them too."""
    words = np.nan_to_num(recording.samples).astype(np.float32).view(np.uint32).astype(np.uint64)
    hashes = np.zeros(len(words), np.uint64)
    for column in words.T:
        hashes = hashes * np.uint64(_MIXER) + column
    count = len(hashes) - _RUN + 1
    if count < 1:
        return []
    runs, changes = np.zeros(count, np.uint64), np.zeros(count, int)
    for at in range(_RUN):
        runs = (runs + hashes[at : at + count]) * np.uint64(_MIXER)
        changes += hashes[at : at + count] != hashes[max(at - 1, 0) :][:count]
    # A coarse ADC at rest repeats itself by chance.
    return list(map(int, runs[(changes >= _RUN // 2) & (runs >> np.uint64(60) == 0)]))
