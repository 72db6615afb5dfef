"""The latest samples of each channel."""

from ..pointers import words
from ..protocol import MIN_COUNT


class Window:
    """Each sample is stored twice, so the window is always one run: ring[start:start + length].

    Channels follow each other, 2 * length apart. Counts are offset to be positive.
    """

    def __init__(self, channels: int, length: int) -> None:
        self.channels = channels
        self.length = length
        self.ring = words(2 * length * channels)
        self.start = 0
        self.exponents = bytearray(channels)  # a channel's count is worth 2 ** exponent

    def push(self, counts: list[int]) -> None:
        ring, length, at = self.ring, self.length, self.start
        for count in counts:
            ring[at] = ring[at + length] = count - MIN_COUNT
            at += 2 * length
        self.start = (self.start + 1) % length
