"""A model's one table of 32-bit words."""

import numpy as np
from numpy.typing import ArrayLike

ZERO = 1 << 29  # signed values are stored plus this


class Table:
    def __init__(self) -> None:
        self._parts: list[np.ndarray] = []
        self.words = 0

    def add(self, *parts: ArrayLike) -> int:
        """Append whole numbers, and return the index of the first."""
        start = self.words
        for part in parts:
            self._parts.append(np.ravel(part).astype("<u4"))
            self.words += len(self._parts[-1])
        return start

    def to_bytes(self) -> bytes:
        return np.concatenate(self._parts).tobytes() if self._parts else b""


def bits_for(values: ArrayLike) -> int:
    """The least n for which every value is smaller than 2 ** n in size."""
    return int(np.frexp(max(np.abs(values).max(initial=0), 2.0**-100))[1])
