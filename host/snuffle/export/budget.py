"""What a board can hold and run."""

from collections.abc import Sequence

from snuffle.boards import Board
from snuffle.errors import SnuffleError
from snuffle.export import trees
from snuffle.export.compiler import compile_files
from snuffle.export.fft import LENGTHS, generate_fft
from snuffle.features.recipe import Recipe
from snuffle.model.model import Model

MAX_CHANNELS = 8
_MODULE_BYTES = 1500  # the generated module, apart from its FFT and its text
_BYTES_PER_NAME = 64  # a string's header, and a label's places in the score lists


def check_runnable(recipe: Recipe, channels: Sequence[str], labels: Sequence[str]) -> None:
    """Refuse what the firmware cannot do on any board."""
    features = len(recipe.names(channels))
    if len(channels) > MAX_CHANNELS:
        limit = f"{MAX_CHANNELS} channels, not {len(channels)}; list fewer in dataset.toml"
    elif recipe.window not in LENGTHS:
        nearest = min(LENGTHS, key=lambda length: abs(length - recipe.window))
        limit = f"windows of 16 to 256 samples made of 2, 3 and 5; train with --window {nearest}"
    elif features > trees.MAX_FEATURES:
        limit = f"{trees.MAX_FEATURES} features, not {features}; train with a narrower --band"
    elif len(labels) > trees.MAX_CLASSES:
        limit = f"{trees.MAX_CLASSES} labels, not {len(labels)}; train on fewer"
    else:
        return
    raise SnuffleError(f"a board takes {limit}, or keep the model on the host with --board none")


def check_exportable(model: Model) -> None:
    check_runnable(model.recipe, model.channels, model.labels)
    if (table := trees.table_bytes(model.trees)) > trees.MAX_TABLE_BYTES:
        raise SnuffleError(
            f"the model's trees take {table:,} bytes, and the firmware addresses "
            f"{trees.MAX_TABLE_BYTES:,}; train it again for a board, without --board none"
        )


def fixed_bytes(
    board: Board, recipe: Recipe, channels: Sequence[str], labels: Sequence[str]
) -> int:
    """The heap that a model takes besides its table: compiled FFT, buffers and names."""
    check_runnable(recipe, channels, labels)
    fft = generate_fft(recipe.window, recipe.band, len(channels))
    code = compile_files({"fft.py": fft.source.encode()}, board.arch)["fft.mpy"]
    words = 2 * len(channels) * (recipe.window + recipe.bins) + len(recipe.names(channels))
    names = sum(len(name.encode()) + _BYTES_PER_NAME for name in (*channels, *labels))
    return _MODULE_BYTES + len(code) + 4 * (words + fft.scratch_words) + names


def table_room(board: Board, recipe: Recipe, channels: Sequence[str], labels: Sequence[str]) -> int:
    free = board.model_bytes - fixed_bytes(board, recipe, channels, labels)
    return min(free, trees.MAX_TABLE_BYTES)


def check_fit(model: Model, board: Board) -> int:
    """The model's size on the board, in bytes. Refuses a model that is too large."""
    shape = (board, model.recipe, model.channels, model.labels)
    table, room = trees.table_bytes(model.trees), table_room(*shape)
    if table > room:
        raise SnuffleError(
            f"the model does not fit the {board.name}: its trees take {table:,} bytes, and there "
            f"is room for {max(room, 0):,}; train it again with --board {board.name}"
        )
    return fixed_bytes(*shape) + table
