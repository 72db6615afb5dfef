"""Whether a window is worth classifying. snuffle.features.gate defines the test."""

from ..protocol import BAD_SIGNAL, NO_ODOUR, OK
from ..viper import micropython, ptr32
from .window import Window

_SIGNALS = (NO_ODOUR, OK, BAD_SIGNAL)


@micropython.viper
def judge(channel: int, sums: ptr32, lively: int, floor_q7: int) -> int:
    """An index into _SIGNALS. Bit n of lively says that channel n is never flat when it works."""
    smooth = 0
    while channel:
        channel -= 1
        if not sums[3 * channel] and lively >> channel & 1:
            return 2
        jitter = sums[3 * channel + 1]
        travel = sums[3 * channel + 2]
        if (jitter | travel) >> 22:  # make room to multiply
            jitter >>= 9
            travel >>= 9
        if travel << 7 > jitter * floor_q7:
            smooth = 1
    return smooth


class Gate:
    def __init__(self, window: Window, lively: int, floor_q7: int) -> None:
        self._parts = window.channels, window.sums, lively, floor_q7

    @micropython.native
    def run(self) -> str:
        channels, sums, lively, floor_q7 = self._parts
        return _SIGNALS[judge(channels, sums, lively, floor_q7)]
