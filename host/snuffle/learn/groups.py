"""Which recordings must be held out together."""

import logging
from collections.abc import Sequence

import numpy as np

from snuffle.data.dataset import Entry
from snuffle.data.duplicates import find_copies
from snuffle.learn.validation import Indices

log = logging.getLogger(__name__)

_NIGHT_S = 4 * 3600  # a shorter pause over midnight is still one day's work


def number_groups(entries: Sequence[Entry]) -> Indices:
    """A number for each entry: its group, or else its day, or else its own.

    Groups that hold copies of one recording become one.
    """
    names = [entry.group or f"\0{entry.recording.path}" for entry in entries]
    groups = np.unique(names, return_inverse=True)[1]
    if not any(entry.group for entry in entries) and (days := _days(entries)) is not None:
        groups = days
    for first, second in find_copies([entry.recording for entry in entries]):
        groups[groups == groups[second]] = groups[first]
    return groups


def _days(entries: Sequence[Entry]) -> Indices | None:
    stamps = [entry.recorded_at for entry in entries if entry.recorded_at]
    if len(stamps) < len(entries):
        return None
    days, ordered = {}, sorted(stamps)
    day = 0
    for before, stamp in zip([ordered[0], *ordered], ordered, strict=False):
        day += stamp.date() != before.date() and (stamp - before).total_seconds() > _NIGHT_S
        days[stamp] = day
    if not day:
        return None
    numbers = np.array([days[stamp] for stamp in stamps])
    labels = np.array([entry.label for entry in entries])
    for label in np.unique(labels):
        if len(set(numbers[labels == label])) < 2:
            log.warning(
                "days cannot be held out, since all of %s is from one day. The score may not hold "
                "on another day: record every label on each",
                label,
            )
            return None
    return numbers
