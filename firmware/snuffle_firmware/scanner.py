"""The front end for resistive sensors: ADS1115s, which convert one input at a time.

Each sample scans the inputs forwards and then backwards. Every channel's two conversions then
share one mid-point in time, so the skew between channels is zero at every frequency.
"""

import time

from machine import I2C

from .drivers.ads1115 import ADS1115, CONVERSION_US, FULL_SCALE_V
from .protocol import CLIPPED, LOST, MAX_COUNT, MIN_COUNT
from .source import Source


class Scanner(Source):
    def __init__(self, board: dict, i2c: I2C) -> None:
        channels, settings = len(board["channels"]), board["adc"]
        super().__init__(channels)
        self._chips = [ADS1115(i2c, address) for address in settings["addresses"]]
        pins = list(range(min(4, channels)))
        self._order = pins + pins[::-1]
        self._divider = divider = board["divider"]
        self._volts = FULL_SCALE_V * settings["attenuation"]
        self._rail = round(0.99 * settings["supply_v"] / FULL_SCALE_V * 0x8000)
        self.full_scale = divider["most_kohm"] if divider else self._volts
        self._period_us = round(1e6 / board["rate_hz"])
        self._due_us = time.ticks_us()

    def start(self) -> None:
        self._scan()  # fails now if a chip is missing
        self._due_us = time.ticks_add(time.ticks_us(), self._period_us)
        self.measured_hz = 1e6 / self._period_us  # our own clock paces it

    def stop(self) -> None:
        """The chips power down after each conversion."""

    def spare_us(self) -> int:
        return time.ticks_diff(self._due_us, time.ticks_us())

    def next_sample(self) -> bool:
        late_us = -self.spare_us()
        if late_us < 0:
            return False
        self._due_us = time.ticks_add(self._due_us, self._period_us)
        self.count_sample(LOST if late_us > self._period_us // 3 else self._scan())
        return True

    def _scan(self) -> int:
        """Fill the counts, and return their flags."""
        sums, flags = [0] * len(self.counts), 0
        for pin in self._order:
            channels = range(pin, len(sums), 4)
            for channel in channels:
                self._chips[channel // 4].begin(pin)
            time.sleep_us(CONVERSION_US)
            for channel in channels:
                code = self._chips[channel // 4].finish()
                if code is None:
                    flags |= LOST
                else:
                    sums[channel] += code
                    flags |= CLIPPED if code >= min(self._rail, 0x7FFF) else 0
        for channel, total in enumerate(sums):
            count = self._resistance(total) if self._divider else total << 7
            flags |= 0 if MIN_COUNT < count < MAX_COUNT else CLIPPED
            self.counts[channel] = max(MIN_COUNT, min(count, MAX_COUNT))
        return flags

    def _resistance(self, total: int) -> int:
        """The sensor runs from the supply to the input, and the load from there to ground."""
        divider, volts = self._divider, total * self._volts / 0x10000
        if volts <= 0:
            return MAX_COUNT
        kohm = divider["load_kohm"] * (divider["supply_v"] - volts) / volts
        return round(min(kohm / divider["most_kohm"], 1) * -MIN_COUNT)
