"""How the device numbers features: 20 bits each, around a middle of 2 ** 19."""

from dataclasses import dataclass

import numpy as np

from snuffle.data.timing import Floats

MIDDLE = 1 << 19
PER_OCTAVE = 1 << 14


@dataclass(frozen=True)
class FeatureScale:
    logs: int  # that many features come first, and are logarithms
    unit: float  # a count of any other

    @classmethod
    def of_ratios(cls, n_features: int) -> "FeatureScale":
        return cls(n_features // 2, 2 * np.pi / 2**20)

    def levels(self, values: Floats, features: np.ndarray) -> Floats:
        """Values of the features with these indices, as the device has them."""
        octaves = np.log2(np.maximum(values, 2.0**-32))
        return np.where(features < self.logs, octaves * PER_OCTAVE, values / self.unit) + MIDDLE
