"""Whether a window is worth classifying. A ratio of two noises looks like a gas."""

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from snuffle.data.timing import Floats
from snuffle.schema import Schema
from snuffle_firmware.protocol import BAD_SIGNAL, NO_ODOUR, OK


def smoothness(windows: Floats) -> Floats:
    """Travel over three samples divided by jitter (the second difference), on the best channel.

    White noise gives 1 / sqrt(3) at any level. A response to odour is slow, and gives more.
    """
    travel = np.abs(windows[..., 3:] - windows[..., :-3]).sum(axis=-1)
    jitter = np.abs(np.diff(windows, 2)).sum(axis=-1)
    best: Floats = (travel / np.maximum(jitter, 1e-300 + 1e-9 * travel)).max(axis=-1)
    return best


class Gate(Schema):
    floor: float = Field(ge=0, le=2)  # a window no smoother than this holds no odour
    lively: tuple[bool, ...]  # by channel: never flat in training, so flat means broken

    @classmethod
    def fit(cls, windows: Floats, targets: NDArray[np.intp]) -> "Gate":
        # White noise scatters by about 1 / sqrt(samples); chance does not reach this level.
        above_noise = (1 + 5.7 / np.sqrt(windows.shape[-1])) / np.sqrt(3)
        # Where a label's own signal is as rough as noise, as a blank's is, it must still pass.
        scores = smoothness(windows)
        faintest = min(np.quantile(scores[targets == each], 0.25) for each in np.unique(targets))
        floor = above_noise if faintest > above_noise else 0.8 * faintest
        lively = (np.ptp(windows, axis=-1) > 0).all(axis=0)
        return cls(floor=round(floor * 128) / 128, lively=tuple(lively.tolist()))

    def stuck(self, windows: Floats) -> NDArray[np.bool_]:
        return np.asarray(((np.ptp(windows, axis=-1) == 0) & self.lively).any(axis=-1))

    def whole(self, cycles: Floats) -> Floats:
        """Those with no missing sample and no stuck channel."""
        return np.asarray(cycles[~np.isnan(cycles).any(axis=(1, 2)) & ~self.stuck(cycles)])

    def judge(self, windows: Floats) -> list[str]:
        """For each window: ok, no-odour or bad-signal."""
        signals = np.where(smoothness(windows) > self.floor, OK, NO_ODOUR)
        return list(map(str, np.where(self.stuck(windows), BAD_SIGNAL, signals)))
