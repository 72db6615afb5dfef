"""train: fit, score on held-out groups, and save."""

import zipfile
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.ensemble import RandomForestClassifier

from snuffle.boards import DEFAULT_BOARD, NO_BOARD, load_board
from snuffle.data.dataset import Dataset, read_dataset
from snuffle.data.timing import Floats
from snuffle.errors import SnuffleError
from snuffle.export.budget import check_fit, fits, table_room
from snuffle.features.gate import Gate
from snuffle.features.recipe import Recipe
from snuffle.features.windows import Windows, cut_windows
from snuffle.files import PathLike
from snuffle.learn.audit import find_confounds
from snuffle.learn.validation import (
    Indices,
    accuracies,
    check_enough,
    held_out_folds,
    number_groups,
)
from snuffle.model.lowering import GrownForest
from snuffle.model.model import Channel, Header, Model
from snuffle.model.trees import Trees
from snuffle.progress import track

_CHECK_WINDOWS = 12


def train(
    dataset: PathLike,
    output: PathLike | None = None,
    *,
    recipe: str | None = None,
    classifier: str | None = None,
    features: str | None = None,
    window: int | None = None,
    hop: int | None = None,
    band: tuple[int, int] | None = None,
    trees: int | None = None,
    board: PathLike = DEFAULT_BOARD,
    seed: int = 0,
) -> tuple[Model, dict[str, Any]]:
    """Train on a folder of recordings. Returns the model and its held-out scores.

    The forest is pruned to fit `board` in every fold, so the scores belong to a model of the
    size that is flashed. `board="none"` lifts the limit. The model is saved if `output` is given.
    """
    method = Recipe.from_options(
        recipe=recipe,
        classifier=classifier,
        features=features,
        window=window,
        hop=hop,
        band=band,
        trees=trees,
    )
    target = None if str(board).lower() == NO_BOARD else load_board(board)
    if output and Path(output).exists() and not _is_model(Path(output)):
        raise SnuffleError(f"{output} exists and is not a model; choose another name with -o")
    data = read_dataset(dataset)
    labels, channels = data.labels, data.entries[0].recording.channels
    room_bytes = table_room(target, method, channels, labels) if target else None
    windows = cut_windows(data, method.window, method.hop)
    entry_targets = np.array([labels.index(entry.label) for entry in windows.entries])
    entry_groups = number_groups(windows.entries)
    check_enough(labels, entry_targets, entry_groups)

    table, targets = method.extract(windows.samples), entry_targets[windows.owners]
    folds = held_out_folds(targets, entry_groups[windows.owners], seed)
    everything = np.arange(len(targets))
    held_out = np.empty((len(targets), len(labels)))
    for fit, test in track([*folds, (everything, everything[:0])], "Training"):
        forest = _fit_forest(table[fit], targets[fit], len(labels), method, room_bytes, seed)
        held_out[test] = forest.scores(table[test])

    confounds = find_confounds(windows.entries, entry_targets, entry_groups, seed)
    right = held_out.argmax(axis=1) == targets
    scores: dict[str, Any] = {
        **accuracies(held_out, targets, windows.owners),
        "fold_accuracies": [float(right[test].mean()) for _, test in folds],
        "chance": float(np.bincount(targets).max() / len(targets)),
        "windows": len(targets),
        "incomplete_windows": windows.incomplete,
        "recordings": len(windows.entries),
        "groups": len(np.unique(entry_groups)),
        "n_features": table.shape[1],
        "confounded": None if confounds is None else bool(confounds),
        "confounds": confounds or [],
        "simulated": data.settings.simulated,
    }
    model = _assemble(data, method, forest, Gate.fit(windows.samples, targets), windows, scores)
    size = {"board": target and target.name, "model_bytes": target and check_fit(model, target)}
    if output:
        model.save(output)
    return model, {**scores, "labels": labels, "id": model.id, **size}


def _is_model(path: Path) -> bool:
    empty = path.is_file() and not path.stat().st_size
    return empty or (zipfile.is_zipfile(path) and zipfile.Path(path, "model.json").exists())


def _fit_forest(
    table: Floats, targets: Indices, classes: int, recipe: Recipe, room_bytes: int | None, seed: int
) -> Trees:
    forest = RandomForestClassifier(recipe.trees, n_jobs=-1, random_state=seed)
    grown = GrownForest(forest.fit(table, targets), classes)
    fitted = grown.largest(lambda trees: room_bytes is None or fits(trees, room_bytes))
    if fitted is None:
        raise SnuffleError(
            f"{recipe.trees} trees for {classes} labels do not fit the board, however they are "
            "pruned; use fewer --trees, or --board none"
        )
    return fitted


def _assemble(
    data: Dataset,
    recipe: Recipe,
    trees: Trees,
    gate: Gate,
    windows: Windows,
    scores: dict[str, Any],
) -> Model:
    recordings = [entry.recording for entry in windows.entries]
    largest = np.max([np.nanmax(np.abs(each.samples), axis=0) for each in recordings], axis=0)
    header = Header(
        recipe=recipe,
        rate_hz=float(np.median([each.rate_hz for each in recordings])),
        channels=tuple(
            Channel.fit(name, data.settings.channel_unit, size)
            for name, size in zip(recordings[0].channels, largest, strict=True)
        ),
        labels=tuple(data.labels),
        gate=gate,
        source=data.settings,
        recordings=tuple(each.digest for each in recordings),
        scores=scores,
    )
    # Played backwards they are new to the forest; on its own windows, even bad arithmetic agrees.
    picks = np.linspace(0, len(windows.samples) - 1, _CHECK_WINDOWS).round().astype(int)
    checks = windows.samples[picks, :, ::-1]
    return Model(header, trees, checks, trees.scores(recipe.extract(checks)))
