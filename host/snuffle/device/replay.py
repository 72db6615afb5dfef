"""Runs recorded windows through the model on a device."""

import numpy as np
from numpy.typing import NDArray

from snuffle.data.timing import Floats
from snuffle.device.link import Link
from snuffle.errors import SnuffleError
from snuffle.model.model import Model
from snuffle.progress import track

_SCORE_TOLERANCE = 0.02  # and one tree, which rounding can send down the other branch


def replay_windows(link: Link, model: Model, windows: Floats) -> tuple[NDArray[np.intp], Floats]:
    """The device's top class and scores for each window (window, channel, time)."""
    loaded = link.info["model"]
    if not loaded or loaded["id"] != model.id:
        raise SnuffleError(link.info["model_error"] or "the device runs another model; flash again")
    looks = [dict(link.replay(model.to_counts(w.T)))["look"] for w in track(windows, "Replaying")]
    tops = np.array([look["top"] for look in looks], np.intp)
    return tops, np.array([look["scores"] for look in looks]) / 10_000


def check_stored_windows(link: Link, model: Model) -> None:
    tops, scores = replay_windows(link, model, model.check_windows)
    difference = np.abs(scores - model.check_scores).max()
    tolerance = _SCORE_TOLERANCE + 1 / len(model.trees.roots)
    expected = model.check_scores[np.arange(len(tops)), tops]
    if difference > tolerance or np.any(expected < model.check_scores.max(axis=1) - tolerance):
        raise SnuffleError(
            f"the device does not answer as the host does: scores differ by {difference:.3f} on "
            "the model's stored windows; train the model again"
        )
