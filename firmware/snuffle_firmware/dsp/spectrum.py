"""Block scaling around the FFT, which is generated for each model's window and band."""

from ..viper import micropython, ptr8, ptr32, words
from .window import Window

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable


@micropython.viper
def find_shifts(channel: int, sums: ptr32, shifts: ptr8, drop: int):
    """For each channel, the left shift that brings its path just under 2 ** 29, if it is less."""
    while channel:
        channel -= 1
        path = sums[4 * channel]
        bits = 0
        step = 16
        while step:
            if path >> bits >> step:
                bits += step
            step >>= 1
        shift = 28 - drop - bits
        shifts[channel] = shift if shift > 0 else 0


class Spectrum:
    def __init__(
        self, window: Window, fft: "Callable[..., None]", bins: int, scratch_words: int
    ) -> None:
        self.window = window
        self.bins = bins
        self.shifts = bytearray(window.channels)
        self.values = words(2 * bins * window.channels)  # real, imaginary; each plus 2 ** 29
        scaling = window.channels, window.sums, window.drop
        self._parts = scaling + (
            self.shifts,
            fft,
            window,
            window.ring,
            self.values,
            words(scratch_words),
        )

    @micropython.native
    def run(self) -> None:
        channels, sums, drop, shifts, fft, window, ring, values, scratch = self._parts
        find_shifts(channels, sums, shifts, drop)
        fft(window.start, ring, shifts, values, scratch)
