"""Runs generated code as plain Python, and compares its answers with the float model's."""

import contextlib
import importlib
import math
import sys
import tempfile
from array import array
from pathlib import Path
from typing import Any

import numpy as np

from snuffle.data.timing import Floats
from snuffle.errors import SnuffleError
from snuffle.export.compiler import Files
from snuffle.export.micropython import MODULE_FILE
from snuffle.features.windows import blend
from snuffle.model.model import Model
from snuffle.model.trees import Trees
from snuffle_firmware.infer.verdict import CERTAIN

_WINDOWS = 200
_SCORE_TOLERANCE = 0.02
_TIE = 0.002
_SHARE_ALLOWED = 0.01  # a feature within rounding of a threshold can always go either way


def load_generated(files: Files) -> Any:
    """The generated model in a Nose of the firmware that is imported now."""
    with tempfile.TemporaryDirectory() as folder, contextlib.ExitStack() as cleanup:
        for file, content in files.items():
            Path(folder, file).write_bytes(content)
            cleanup.callback(sys.modules.pop, Path(file).stem, None)
        sys.path.insert(0, folder)
        cleanup.callback(sys.path.remove, folder)
        cleanup.callback(sys.path_importer_cache.pop, folder, None)
        module = importlib.import_module(Path(MODULE_FILE).stem)
        return importlib.import_module("snuffle_firmware.nose").Nose(module)


def probe_windows(model: Model) -> Floats:
    return blend(model.check_windows, _WINDOWS)


def check_generated(model: Model, files: Files) -> None:
    nose, windows, found = load_generated(files), probe_windows(model), []
    for window in windows:
        nose.restart(replay=True)
        for counts in model.to_counts(window.T).tolist():
            nose.feed(array("i", counts), 0)
        found.append(list(nose.scores))
    check_agreement(model, model.scores(windows), np.array(found) / CERTAIN, "the generated code")


def check_agreement(model: Model, expected: Floats, found: Floats, source: str) -> None:
    forest = model.classifier
    # One tree of many may take the other branch.
    one_tree = min(1 / len(forest.roots), 0.2) if isinstance(forest, Trees) else 0
    tolerance = _SCORE_TOLERANCE + one_tree
    gaps = np.abs(found - expected).max(axis=1)
    behind = expected.max(axis=1) - expected[np.arange(len(found)), found.argmax(axis=1)]
    off = np.count_nonzero(~(gaps <= tolerance) | (behind > _TIE + 2 * one_tree))
    if off > math.ceil(_SHARE_ALLOWED * len(found)):
        raise SnuffleError(
            f"{source} does not answer as the float model does: it differs on {off} of "
            f"{len(found)} windows, by up to {gaps.max():.2f} in a score. The model rests on "
            "differences finer than the device resolves; train another classifier, or put the "
            "signals on a smaller offset"
        )
