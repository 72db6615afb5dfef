"""Kernel ridge regression in float32, as snuffle.model.ridge defines it."""

import math
from array import array

HIGHEST_OUTPUT = 30


class Ridge:
    def __init__(self, table: array, views: tuple, members: tuple, origin: float) -> None:
        """The table has centres, spreads, and then each row's features and weights."""
        self.table = table
        self._views = views
        self._members = members
        self._origin = origin

    def read(self, features: list[float]) -> tuple[float, bool]:
        """The value, and whether the features are like the training set's."""
        table, width, members = self.table, len(features), self._members
        point = [(x - table[n]) / table[width + n] for n, x in enumerate(features)]
        outputs, near = [bias for _, _, bias, _ in members], 0
        for at in range(2 * width, len(table), width + len(members)):
            gaps = [x - y for x, y in zip(point, table[at : at + width])]
            squares = [gap * gap for gap in gaps]
            distances = [sum([squares[n] for n in columns]) for columns, _ in self._views]
            for n, (_, reach) in enumerate(self._views):
                near |= int(distances[n] <= reach) << n
            for n, (view, gamma, _, _) in enumerate(members):
                outputs[n] += table[at + width + n] * math.expm1(-gamma * distances[view])
        values = [
            self._origin + knee * math.expm1(min(output, HIGHEST_OUTPUT)) if knee else output
            for output, (_, _, _, knee) in zip(outputs, members)
        ]
        return sum(values) / len(values), near == (1 << len(self._views)) - 1
