"""Runs recorded windows through the model on a device."""

import numpy as np
from numpy.typing import NDArray

from snuffle.data.timing import Floats
from snuffle.device.link import Link
from snuffle.errors import SnuffleError
from snuffle.export.check import check_agreement
from snuffle.model.model import Model
from snuffle.progress import track


def replay_windows(link: Link, model: Model, windows: Floats) -> tuple[NDArray[np.intp], Floats]:
    """The device's top class and scores for each window (window, channel, time)."""
    loaded = link.info["model"]
    if not loaded or loaded["id"] != model.id:
        raise SnuffleError(link.info["model_error"] or "the device runs another model; flash again")
    looks = [dict(link.replay(model.to_counts(w.T)))["look"] for w in track(windows, "Replaying")]
    tops = np.array([look["top"] for look in looks], np.intp)
    return tops, np.array([look["scores"] for look in looks]) / 10_000


def check_stored_windows(link: Link, model: Model) -> None:
    scores = replay_windows(link, model, model.check_windows)[1]
    check_agreement(model, model.check_scores, scores, "the device")
