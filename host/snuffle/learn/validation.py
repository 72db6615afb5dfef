"""Folds that hold whole groups out, and the scores that come from them."""

import warnings
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from snuffle.data.dataset import Entry
from snuffle.data.timing import Floats
from snuffle.errors import SnuffleError

Indices = NDArray[np.intp]
MAX_FOLDS = 10


def number_groups(entries: Sequence[Entry]) -> Indices:
    """A number for each entry's group. Groups that hold copies of one recording become one."""
    groups = np.unique([entry.group for entry in entries], return_inverse=True)[1]
    first_seen: dict[str, int] = {}
    for index, entry in enumerate(entries):
        twin = first_seen.setdefault(entry.recording.digest, index)
        if twin != index:
            groups[groups == groups[index]] = groups[twin]
    return groups


def check_enough(labels: Sequence[str], targets: Indices, groups: Indices) -> None:
    if len(labels) < 2:
        raise SnuffleError(f"every recording is labelled {labels[0]}; record a second odour")
    for target, label in enumerate(labels):
        found = len(np.unique(groups[targets == target]))
        if found < 2:
            raise SnuffleError(
                f"too few recordings of {label}: it has usable windows in {found} of the groups, "
                "and a held-out score needs at least 2; record another round"
            )


def held_out_folds(targets: Indices, groups: Indices, seed: int) -> list[tuple[Indices, Indices]]:
    """(train, test) indices: each group left out in turn, or 10 stratified folds of groups."""
    from sklearn.model_selection import LeaveOneGroupOut, StratifiedGroupKFold

    many = len(np.unique(groups)) > MAX_FOLDS
    if many and np.bincount(targets).max() >= MAX_FOLDS:
        splitter = StratifiedGroupKFold(MAX_FOLDS, shuffle=True, random_state=seed)
    else:
        splitter = LeaveOneGroupOut()
    with warnings.catch_warnings():
        # A label with fewer windows than folds is simply absent from some of them.
        warnings.filterwarnings("ignore", "The least populated class")
        folds = list(splitter.split(targets, targets, groups))
    return [(train, test) for train, test in folds if len(test)]


def accuracies(scores: Floats, targets: Indices, owners: Indices) -> dict[str, float]:
    """The top class's accuracy by window, and by recording, whose windows' scores are added."""
    firsts = np.flatnonzero(np.diff(owners, prepend=-1))
    by_recording = np.add.reduceat(scores, firsts).argmax(axis=1)
    return {
        "accuracy": float(np.mean(scores.argmax(axis=1) == targets)),
        "recording_accuracy": float(np.mean(by_recording == targets[firsts])),
    }
