"""What a board can hold and run."""

from collections.abc import Sequence

from snuffle.boards import Board
from snuffle.errors import SnuffleError
from snuffle.export import trees
from snuffle.export.compiler import compile_files
from snuffle.export.fft import LENGTHS, generate_fft
from snuffle.features.recipe import Recipe
from snuffle.model.model import Model
from snuffle.model.trees import Trees

MAX_CHANNELS = 8
_TOO_MANY_NODES = "has more nodes than the firmware can number"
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
    raise SnuffleError(f"a board takes {limit}, or train it for the host alone with --board none")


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
    return board.model_bytes - fixed_bytes(board, recipe, channels, labels)


def fits(forest: Trees, room_bytes: int) -> bool:
    return trees.table_bytes(forest) <= room_bytes and trees.addressable(forest)


def check_fit(model: Model, board: Board) -> int:
    """The model's size on the board, in bytes. Refuses a model that is too large."""
    room = table_room(board, model.recipe, model.channels, model.labels)
    size = board.model_bytes - room + trees.table_bytes(model.trees)
    if not fits(model.trees, room):
        limit = f"{board.model_bytes:,} are free" if size > board.model_bytes else _TOO_MANY_NODES
        raise SnuffleError(
            f"the model does not fit the {board.name}: it takes {size:,} bytes, and {limit}; "
            "train it again for this board, without --board none"
        )
    return size
