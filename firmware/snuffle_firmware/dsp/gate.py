"""Whether a window is worth classifying. snuffle.features.gate defines the test."""

from array import array

from ..viper import micropython, ptr32
from .window import Window


@micropython.viper
def judge(channel: int, sums: ptr32, stills: ptr32, floor_q7: int) -> int:
    """A bit for each channel that is smoother than noise, or -1 if one is stuck."""
    smooth = 0
    while channel:
        channel -= 1
        if sums[4 * channel + 3] > stills[channel]:
            return -1
        jitter = sums[4 * channel + 1]
        travel = sums[4 * channel + 2]
        if (jitter | travel) >> 22:  # make room to multiply
            jitter >>= 9
            travel >>= 9
        if travel << 7 > jitter * floor_q7:
            smooth |= 1 << channel
    return smooth


class Gate:
    def __init__(self, window: Window, stills: tuple, floor_q7: int) -> None:
        self._parts = window.channels, window.sums, array("I", stills), floor_q7

    @micropython.native
    def run(self) -> int:
        channels, sums, stills, floor_q7 = self._parts
        return judge(channels, sums, stills, floor_q7)
