"""What a board can hold and run."""

import math
from collections.abc import Sequence

from snuffle.boards import Board
from snuffle.choices import Backend
from snuffle.errors import SnuffleError
from snuffle.export import trees
from snuffle.export.check import check_generated
from snuffle.export.compiler import Files, compile_files
from snuffle.export.families import STACK_CODE_BYTES, beyond_numbering, heap_bytes
from snuffle.export.fft import LENGTHS, generate_fft
from snuffle.export.micropython import SCORE_FILE, generate
from snuffle.export.ridge import NO_M2CGEN, pack_ridge
from snuffle.features.covariance import lags_for
from snuffle.features.recipe import AnyRecipe, Recipe
from snuffle.model.loading import AnyModel
from snuffle.model.model import Classifier
from snuffle.model.quantity import QuantityModel
from snuffle.model.rule import DIMENSIONS
from snuffle_firmware.infer.verdict import MAX_WINDOWS, look_step

MAX_CHANNELS = 8
MAX_CYCLES = 20
# The firmware that only such models load, as measured on an emulated Pico
_VERDICT_CODE_BYTES, _CYCLE_CODE_BYTES = 12_000, 5000
_COVARIANCE_CODE_BYTES, _RATIO_CODE_BYTES = 18_000, 14_000
_FLOAT_BYTES = 20  # boxed, in a list
_MODULE_BYTES = 1500  # the generated module, apart from its FFT and its text
_BYTES_PER_NAME = 64  # a string's header, and a label's places in the score lists
_SMALLER = "train a smaller one, as snuffle train does unless it has --board none"
_HEAP_PER_MPY_BYTE = 1.5  # m2cgen's code, with its floats boxed and room to run


def check_runnable(recipe: AnyRecipe, channels: Sequence[str], labels: Sequence[str]) -> None:
    """Refuse what the firmware cannot do on any board."""
    if not recipe.runs_on_device:
        raise SnuffleError(
            f"{recipe.features} features are a baseline for the host; train with the default ones"
        )
    features = len(recipe.names(channels))
    if len(channels) > MAX_CHANNELS:
        limit = f"{MAX_CHANNELS} channels, not {len(channels)}; list fewer in dataset.toml"
    elif not isinstance(recipe, Recipe) and recipe.exposure.cycles > MAX_CYCLES:
        limit = f"{MAX_CYCLES} pump cycles; set fewer in dataset.toml"
    elif isinstance(recipe, Recipe) and recipe.pooled and recipe.window > LENGTHS[-1]:
        limit = f"windows of up to {LENGTHS[-1]} samples; train with a smaller --window"
    elif recipe.features == "tfr" and recipe.window not in LENGTHS:
        nearest = min(LENGTHS, key=lambda length: abs(length - recipe.window))
        limit = f"windows of 16 to 256 samples made of 2, 3 and 5; train with --window {nearest}"
    elif features > trees.MAX_FEATURES:
        limit = f"{trees.MAX_FEATURES} features, not {features}; train with a narrower --band"
    elif len(labels) > trees.MAX_CLASSES:
        limit = f"{trees.MAX_CLASSES} labels, not {len(labels)}; train on fewer"
    else:
        return
    raise SnuffleError(f"a board takes {limit}, or train it for the host alone with --board none")


def fixed_bytes(
    board: Board, recipe: AnyRecipe, channels: Sequence[str], labels: Sequence[str]
) -> int:
    """The heap that a model takes besides its table: compiled FFT, buffers and names."""
    check_runnable(recipe, channels, labels)
    features = len(recipe.names(channels))
    size = _MODULE_BYTES + sum(
        len(name.encode()) + _BYTES_PER_NAME for name in (*channels, *labels)
    )
    size += _VERDICT_CODE_BYTES * bool(labels)
    if recipe.pooled and labels:  # what tells strangers
        size += STACK_CODE_BYTES + min(features, DIMENSIONS) * (2 * features + 48 + 8 * len(labels))
    if not isinstance(recipe, Recipe):  # each cycle's features, and the lists that reading needs
        return size + _CYCLE_CODE_BYTES + _FLOAT_BYTES * features * (recipe.exposure.cycles + 6)
    size += 4 * (2 * len(channels) * recipe.window + features)
    size += 28 * MAX_WINDOWS * recipe.window // look_step(recipe.window)  # the verdict's tables
    if recipe.pooled:
        rows = len(channels) * len(lags_for(recipe.window, recipe.features == "strength"))
        return size + _COVARIANCE_CODE_BYTES + 4 * (rows * recipe.window + 2 * features)
    fft = generate_fft(recipe.window, recipe.band, len(channels))
    code = compile_files({"fft.py": fft.source.encode()}, board.arch)["fft.mpy"]
    return (
        size
        + _RATIO_CODE_BYTES
        + len(code)
        + 4 * (2 * len(channels) * recipe.bins + fft.scratch_words)
    )


def table_room(
    board: Board, recipe: AnyRecipe, channels: Sequence[str], labels: Sequence[str]
) -> int:
    return board.model_bytes - fixed_bytes(board, recipe, channels, labels)


def fullness(room_bytes: float, classifier: Classifier) -> float:
    """The share of the room that a classifier takes. An endless room is for the host alone."""
    if room_bytes == math.inf:
        return 0
    too_many = room_bytes <= 0 or beyond_numbering(classifier)
    return math.inf if too_many else heap_bytes(classifier) / room_bytes


def check_fit(model: AnyModel, board: Board) -> int:
    """The model's size on the board, in bytes. Refuses a model that is too large."""
    if isinstance(model, QuantityModel):
        return _with_fixed_bytes(model, board, len(pack_ridge(model.ridge)), _SMALLER)
    size = _with_fixed_bytes(model, board, heap_bytes(model.classifier), _SMALLER)
    if things := beyond_numbering(model.classifier):
        raise SnuffleError(f"the model has more {things} than the firmware can number; {_SMALLER}")
    return size


def checked_code(model: AnyModel, board: Board, backend: Backend = "viper") -> tuple[Files, int]:
    """Generated code that fits the board and answers as the float model does, and its size."""
    if backend == "viper":
        size, files = check_fit(model, board), generate(model)
    elif backend != "m2cgen":
        raise SnuffleError(f"there is no back end {backend!r}; use viper or m2cgen")
    elif isinstance(model, QuantityModel):
        raise SnuffleError(NO_M2CGEN)
    else:
        check_runnable(model.recipe, model.channels, model.labels)
        files, remedy = generate(model, backend), "flash it with the default back end"
        # Compiled code is over a tenth of its source, and huge sources take long to compile.
        _with_fixed_bytes(model, board, len(b"".join(files[SCORE_FILE].split())) // 10, remedy)
        [code] = compile_files({SCORE_FILE: files[SCORE_FILE]}, board.arch).values()
        size = _with_fixed_bytes(model, board, round(_HEAP_PER_MPY_BYTE * len(code)), remedy)
    check_generated(model, files)
    return files, size


def _with_fixed_bytes(model: AnyModel, board: Board, own_bytes: int, remedy: str) -> int:
    labels = () if isinstance(model, QuantityModel) else model.labels
    size = fixed_bytes(board, model.recipe, model.channels, labels) + own_bytes
    if size > board.model_bytes:
        raise SnuffleError(
            f"the model does not fit the {board.name}: it takes at least {size:,} bytes, and "
            f"{board.model_bytes:,} are free; {remedy}"
        )
    return size
