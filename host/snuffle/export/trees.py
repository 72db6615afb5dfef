"""Packs Trees into the table that snuffle_firmware.infer.forest walks."""

import numpy as np
from numpy.typing import NDArray

from snuffle.data.timing import Floats
from snuffle.model.trees import Trees
from snuffle_firmware.infer.verdict import CERTAIN

MAX_FEATURES = 1 << 11
MAX_CLASSES = 1 << 8
MAX_TABLE_BYTES = 4 << 16
MAX_THRESHOLD = (1 << 20) - 1


def leaves_at(trees: Trees) -> int:
    return len(trees.roots) + 2 * len(trees.features)


def table_bytes(trees: Trees) -> int:
    return 4 * (leaves_at(trees) + int(np.count_nonzero(trees.leaves)))


def pack_trees(trees: Trees, thresholds: Floats) -> bytes:
    """The thresholds are the splits' own, on the scale of the device's features."""
    rows, classes = np.nonzero(trees.leaves)
    weights = np.rint(trees.leaves[rows, classes] * CERTAIN / len(trees.roots)).astype(np.int64)
    more = np.append(rows[1:] == rows[:-1], False)
    leaf_starts = leaves_at(trees) + np.searchsorted(rows, np.arange(len(trees.leaves)))

    def address(nodes: NDArray[np.int32]) -> NDArray[np.int64]:
        return np.where(
            nodes < 0, leaf_starts[~np.minimum(nodes, -1)], len(trees.roots) + 2 * nodes
        )

    levels = np.floor(thresholds).clip(0, MAX_THRESHOLD).astype(np.int64)
    left, right = address(trees.children).T
    splits = np.column_stack([levels << 11 | trees.features, right << 16 | left])
    words = [address(trees.roots), splits.ravel(), weights << 9 | classes << 1 | more]
    return np.concatenate(words).astype("<u4").tobytes()
