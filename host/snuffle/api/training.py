"""train: tune, score on held-out groups, and save."""

import logging
import math
import zipfile
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from snuffle.api.quantifying import train_quantity
from snuffle.boards import DEFAULT_BOARD, Board, board_or_none
from snuffle.choices import Target
from snuffle.data.dataset import Dataset, read_dataset
from snuffle.errors import SnuffleError
from snuffle.export.budget import check_fit, fullness, table_room
from snuffle.features.cycles import CycleRecipe
from snuffle.features.recipe import AnyRecipe, recipe_for
from snuffle.files import PathLike
from snuffle.learn.assembly import assemble
from snuffle.learn.examples import Examples
from snuffle.learn.grids import candidates_for
from snuffle.learn.tuning import EVERYTHING, Problem, held_out_scores, tune
from snuffle.learn.validation import accuracies
from snuffle.model.loading import AnyModel
from snuffle.model.model import Model
from snuffle.report.page import report_path

log = logging.getLogger(__name__)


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
    report: PathLike | bool = True,
    target: Target | None = None,
    seed: int = 0,
) -> tuple[AnyModel, dict[str, Any]]:
    """Train on a folder of recordings. Returns the model and its held-out scores.

    Every fold tunes for itself, among models that fit `board`, so the scores belong to the model
    that is flashed. `board="none"` lifts the limit. With `output`, the model is saved, and its
    report is written beside it; `report` may be another path, or False. `target` says whether to
    learn labels or values, where the manifest has both.
    """
    fit_to = board_or_none(board)
    if output and Path(output).exists() and not _is_model(Path(output)):
        raise SnuffleError(f"{output} exists and is not a model; choose another name with -o")
    page = report_path(report, Path(output) if output else None)
    if page and output and page.resolve() == Path(output).resolve():
        raise SnuffleError(f"the report would take the model's own name, {page}; end -o in .model")
    data = read_dataset(dataset, target=target)
    method = recipe_for(
        data.recordings,
        data.quantity,
        recipe=recipe,
        classifier=classifier,
        features=features,
        window=window,
        hop=hop,
        band=band,
        trees=trees,
    )
    if fit_to and not method.runs_on_device:
        log.warning("%s features are a baseline for the host: no board runs them", method.features)
        fit_to = None
    model: AnyModel
    if data.quantity:
        assert isinstance(method, CycleRecipe)
        model, result = train_quantity(data, method, fit_to, page, seed)
    else:
        model, result = _train_labels(data, method, fit_to, page, seed)
    if output:
        model.save(output)
    return model, result


def _train_labels(
    data: Dataset, method: AnyRecipe, target: Board | None, page: Path | None, seed: int
) -> tuple[Model, dict[str, Any]]:
    examples = Examples.of(data, method)
    problem = pose(examples, method, target, seed)
    contest = {"all": candidates_for(method, problem.table.shape[1])}
    if not (results := tune(problem, contest, [*problem.outer_folds, EVERYTHING])):
        raise SnuffleError(
            f"no {method.classifier or 'classifier'} of this size fits the board; use fewer "
            "--trees, a narrower --band, another --classifier, or --board none"
        )
    *winners, final = results["all"]
    held_out = held_out_scores(problem, winners)
    right = held_out.argmax(axis=1) == problem.targets
    scores: dict[str, Any] = {
        **accuracies(held_out, problem.targets, examples.windows.owners),
        "fold_accuracies": (
            np.bincount(problem.blocks, right) / np.bincount(problem.blocks)
        ).tolist(),
        "fold_settings": [winner.candidate.settings() for winner in winners],
        "settings": final.candidate.settings(),
        "candidates": len(contest["all"]),
        "n_features": problem.table.shape[1],
        **examples.describe(seed),
    }
    assert final.classifier
    model = assemble(examples, method, final.classifier, examples.data.labels, scores)
    result = scores | {
        "labels": list(model.labels),
        "id": model.id,
        "board": target and target.name,
        "model_bytes": target and check_fit(model, target),
        "report": page and str(page),
    }
    if page:
        from snuffle.report.training import write_training_report

        write_training_report(page, examples, method, held_out, result, target)
    return model, result


def pose(examples: Examples, recipe: AnyRecipe, board: Board | None, seed: int) -> Problem:
    blocks, room_bytes = examples.blocks(seed), math.inf
    if board and recipe.runs_on_device:
        room_bytes = table_room(board, recipe, examples.data.channels, examples.data.labels)
    table = recipe.extract(examples.windows.samples)
    return Problem(table, examples.targets, blocks, partial(fullness, room_bytes), seed)


def _is_model(path: Path) -> bool:
    empty = path.is_file() and not path.stat().st_size
    return empty or (zipfile.is_zipfile(path) and zipfile.Path(path, "model.json").exists())
