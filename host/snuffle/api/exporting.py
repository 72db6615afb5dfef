"""export: from a model to code."""

import logging
from pathlib import Path
from typing import Any

import numpy as np

from snuffle.boards import DEFAULT_BOARD, board_or_none, load_board
from snuffle.choices import Backend
from snuffle.errors import SnuffleError
from snuffle.export.budget import checked_code
from snuffle.export.check import check_agreement, probe_windows
from snuffle.export.compiler import Files, compile_files
from snuffle.export.micropython import SCORE_FILE
from snuffle.export.ridge import NO_M2CGEN
from snuffle.files import PathLike, write_whole
from snuffle.model.loading import AnyModel, as_model
from snuffle.model.model import Model

log = logging.getLogger(__name__)


def export_model(
    model: AnyModel | PathLike,
    output: PathLike,
    *,
    board: PathLike = DEFAULT_BOARD,
    backend: Backend = "viper",
) -> dict[str, Any]:
    """Write a model's generated code, once it has answered as the float model does.

    The viper back end gives MicroPython, its table, and the code compiled for `board`. m2cgen
    gives the classifier as readable Python and C, and the rest too if that fits `board`.
    """
    model = as_model(model)
    readable = backend == "m2cgen"
    target = board_or_none(board) if readable else load_board(board)
    files, size = _readable(model) if readable else {}, None
    if target:
        try:
            code, size = checked_code(model, target, backend)
            files |= code | compile_files(code, target.arch)
        except SnuffleError as error:
            if not readable:
                raise
            log.warning("this code is for other firmware only, since %s", error)
    for name, content in files.items():
        write_whole(Path(output, name), content)
    paths = sorted(str(Path(output, name)) for name in files)
    return {"files": paths, "board": target.name if target and size else None, "model_bytes": size}


def _readable(model: AnyModel) -> Files:
    from snuffle.export.readable import c_source, python_source

    if not isinstance(model, Model):
        raise SnuffleError(NO_M2CGEN)
    source = python_source(model)
    names: dict[str, Any] = {}
    exec(source, names)
    table = model.features(probe_windows(model))
    found = np.array([names["score"](row) for row in table.tolist()])
    check_agreement(model, model.classifier.scores(table), found, "m2cgen's code")
    return {SCORE_FILE: source.encode(), "snuffle_score.c": c_source(model).encode()}
