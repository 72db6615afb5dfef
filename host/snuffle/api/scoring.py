"""features, predict and evaluate: from recordings to numbers and answers."""

from collections import defaultdict
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from snuffle.boards import DEFAULT_BOARD
from snuffle.choices import Backend
from snuffle.data.dataset import read_dataset
from snuffle.data.recording import read_recording
from snuffle.data.settings import settings_for
from snuffle.errors import SnuffleError
from snuffle.features.recipe import Recipe
from snuffle.features.windows import Windows
from snuffle.files import PathLike
from snuffle.learn.examples import Examples
from snuffle.learn.validation import accuracies
from snuffle.model.model import Model, as_model
from snuffle.model.sniffs import check_rate, sniff_recording
from snuffle.progress import track
from snuffle_firmware.infer.verdict import OK


def feature_table(
    file: PathLike,
    *,
    recipe: str | None = None,
    features: str | None = None,
    window: int | None = None,
    hop: int | None = None,
    band: tuple[int, int] | None = None,
) -> pd.DataFrame:
    """A row a window, indexed by its start in seconds. A window that misses a sample is NaN."""
    method = Recipe.from_options(
        recipe=recipe, features=features, window=window, hop=hop, band=band
    )
    recording = read_recording(file)
    starts = recording.window_starts(method.window, method.hop)
    if not len(starts):
        raise SnuffleError(
            f"{file} has less than one window ({method.window} samples) of exposure; "
            "record for longer, or use a smaller --window"
        )
    windows = recording.windows_at(starts, method.window)
    values = method.extract(windows)
    values[np.isnan(windows).any(axis=(1, 2))] = np.nan
    index = pd.Index(starts / recording.rate_hz, name="start_s")
    return pd.DataFrame(values, index, method.names(recording.channels))


def predict(model: Model | PathLike, file: PathLike) -> dict[str, Any]:
    """The device's answer for a recording: the outcome that covers most of its time."""
    model = as_model(model)
    recording = read_recording(file, settings_for(Path(file).parent, model.header.source))
    sniffs = sniff_recording(model, recording)
    seconds: dict[tuple[str, str | None], float] = defaultdict(float)
    for sniff in sniffs:
        seconds[sniff.status, sniff.answer] += sniff.seconds
    status, answer = max(seconds, key=seconds.__getitem__)
    return {
        "file": str(file),
        "status": status,
        "answer": answer,
        "simulated": recording.settings.simulated,
        "sniffs": [asdict(sniff) for sniff in sniffs],
    }


def evaluate(
    model: Model | PathLike,
    dataset: PathLike,
    *,
    on_device: bool = False,
    port: str | None = None,
    board: PathLike = DEFAULT_BOARD,
    backend: Backend = "viper",
) -> dict[str, Any]:
    """Score a saved model on a dataset, by window, by recording and by sniff.

    With `on_device`, the raw windows also go through the firmware: on `port`, or else on a
    connected board, or else on a virtual sniffer. The board keeps the model that it had.
    """
    model = as_model(model)
    data = read_dataset(dataset, model.header.source)
    check_rate(model, data.entries[0].recording)
    examples = Examples.of(data, model.recipe, model.labels)
    windows, targets = examples.windows, examples.targets
    scores = model.scores(windows.samples)
    seen = set(model.header.recordings)
    result: dict[str, Any] = {
        **accuracies(scores, targets, windows.owners),
        **_score_sniffs(model, windows, examples.entry_targets),
        "windows": len(targets),
        "incomplete_windows": windows.incomplete,
        "recordings": len(windows.entries),
        "trained_on": sum(entry.recording.digest in seen for entry in windows.entries),
        "held_out_accuracy": model.header.scores.get("accuracy"),
        "n_features": model.n_features,
        "simulated": data.settings.simulated,
    }
    if on_device:
        from snuffle.api.flashing import replay_on_device

        tops, device_scores, result["device"] = replay_on_device(
            model, windows.samples, port, board, backend
        )
        result["agreement"] = float(np.mean(tops == scores.argmax(axis=1)))
        result["max_score_difference"] = float(np.abs(device_scores - scores).max())
    return result


def _score_sniffs(model: Model, windows: Windows, targets: np.ndarray) -> dict[str, Any]:
    right, seconds, refused = [], [], 0
    for entry, target in zip(track(windows.entries, "Sniffing"), targets, strict=True):
        for sniff in sniff_recording(model, entry.recording):
            seconds.append(sniff.seconds)
            if sniff.status == OK:
                right.append(target >= 0 and sniff.answer == model.labels[target])
            else:
                refused += 1
    return {
        "sniffs": len(seconds),
        "sniff_accuracy": float(np.mean(right)) if right else None,
        "sniff_seconds": float(np.median(seconds)),
        "refused": refused / len(seconds),
    }
