"""Decision trees, walked in a table of 32-bit words that snuffle.export.trees packs.

roots:  one word a tree, its first node's index
splits: two words each, threshold << 11 | feature, then right << 16 | left
leaves: one word a class with a vote, weight << 9 | class << 1 | 1 if another word follows
"""

import micropython

from ..pointers import ptr32, words


@micropython.viper
def vote(table: ptr32, features: ptr32, trees: int, leaves_at: int, scores: ptr32, classes: int):
    for label in range(classes):
        scores[label] = 0
    for tree in range(trees):
        at = table[tree]
        while (at - leaves_at) >> 31:  # a sign test takes half the time of a comparison
            split = table[at]
            at = table[at + 1] >> (((split >> 11) - features[split & 2047]) >> 31 & 16) & 0xFFFF
        while True:
            leaf = table[at]
            scores[leaf >> 1 & 255] += leaf >> 9
            if not leaf & 1:
                break
            at += 1


class Forest:
    name = "forest"

    def __init__(
        self, features: ptr32, table: ptr32, trees: int, leaves_at: int, classes: int
    ) -> None:
        self._features = features
        self._table = table
        self._trees = trees
        self._leaves_at = leaves_at
        self.values = words(classes)

    def run(self) -> None:
        scores = self.values
        vote(self._table, self._features, self._trees, self._leaves_at, scores, len(scores))
