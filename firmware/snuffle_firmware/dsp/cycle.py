"""Features of one pump cycle. They are wanted once a cycle, so floats are quick enough."""

import math
from array import array

LEAST_RATIO = 1e-6


class Cycle:
    """Each channel's sums over spans of the samples, and its extremes from `lead` on."""

    def __init__(self, channels: int, spans: tuple, lead: int) -> None:
        self._spans = spans
        self._lead = lead
        self._sums = [[0] * len(spans) for _ in range(channels)]
        self._lows, self._highs = [1 << 24] * channels, [-1 << 24] * channels
        self._latest, self.stills = [1 << 24] * channels, [0] * channels
        self.samples = self.flags = 0

    def add(self, counts: array, flags: int) -> None:
        at = self.samples
        self.samples += 1
        self.flags |= flags
        for index, (start, stop) in enumerate(self._spans):
            if start <= at < stop:
                for channel, sums in enumerate(self._sums):
                    sums[index] += counts[channel]
        for channel, count in enumerate(counts):
            self.stills[channel] += count == self._latest[channel]
            self._latest[channel] = count
            if at >= self._lead:
                self._lows[channel] = min(self._lows[channel], count)
                self._highs[channel] = max(self._highs[channel], count)

    def parameters(self, scales: list[float], between_s: float) -> list[float]:
        """The four parameters of Shiba et al. (2017). A scale is the worth of a count."""
        features = []
        for channel, (a, b, c, d) in enumerate(self._sums):
            up, down = self._highs[channel] - a, self._lows[channel] - a
            for counts in (b - a, (c - b) / between_s, d - c, up if up >= -down else down):
                features.append(counts * scales[channel])
        return features

    def means(self, scales: list[float], logs: bool) -> list[float]:
        """Each span's rise over the first, then its step from the one before, then log ratios."""
        sizes = [stop - start for start, stop in self._spans]

        def gap(sums: list[int], a: int, b: int) -> float:  # exact until the division
            return (sums[a] * sizes[b] - sums[b] * sizes[a]) / (sizes[a] * sizes[b])

        rises, steps, ratios = [], [], []
        for sums, scale in zip(self._sums, scales):
            for n in range(1, len(sizes)):
                rises.append(gap(sums, n, 0) * scale)
                steps.append(gap(sums, n, n - 1) * scale)
                ratio = sums[n] * sizes[0] / (sums[0] * sizes[n]) if sums[0] > 0 else 0
                ratios.append(math.log(max(ratio, LEAST_RATIO)))
        return rises + steps + (ratios if logs else [])
