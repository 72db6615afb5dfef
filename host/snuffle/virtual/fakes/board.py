"""The circuit: which pin reaches which chip, and the passing of time."""

import time

from .ads131m04 import FakeADS131M04
from .air import PURGING, SAMPLING

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from .air import Air


def _wall_us() -> int:
    return time.time_ns() // 1000


class Board:
    """While the ADC has a clock, time moves only when the firmware waits, so a busy computer
    loses no samples. Otherwise it follows the wall clock, so that `bench` measures something.
    """

    def __init__(self, pins: dict[str, int], air: "Air", speed: float) -> None:
        self.pins = pins
        self.adc = FakeADS131M04()
        self.levels: dict[int, int] = {}
        self.on_ready: Callable[[], None] | None = None
        self.cpu_hz = 125_000_000
        self.clock_hz = 0.0
        self._air = air
        self._speed = speed
        self._now_us = self._converted_us = self._paced_us = 0.0
        self._wall_us = _wall_us()

    def now_us(self) -> int:
        return int(self._now_us) + (0 if self.clock_hz else _wall_us() - self._wall_us)

    def set_clock(self, clock_hz: float) -> None:
        self._now_us = self._converted_us = self._paced_us = self.now_us()
        self._wall_us = _wall_us()
        self.clock_hz = clock_hz
        self._air.new_sitting()

    def next_conversion_us(self) -> float:
        return self._converted_us + self.adc.clocks_per_conversion() * 1e6 / self.clock_hz

    def wait_us(self, duration_us: float) -> None:
        if self.clock_hz:
            self.run_until(self._now_us + duration_us)
        else:
            time.sleep(duration_us / 1e6)

    def run_until(self, end_us: float) -> None:
        while self.next_conversion_us() <= end_us:
            self._now_us = self._converted_us = self.next_conversion_us()
            self.adc.convert(self._air.volts(self.pumps()))
            if self.on_ready:
                self.on_ready()
        self._now_us = end_us
        if self._speed:
            ahead_us = (end_us - self._paced_us) / self._speed - (_wall_us() - self._wall_us)
            if ahead_us > 1000:
                time.sleep(ahead_us / 1e6)

    def pumps(self) -> int:
        sample, purge = [
            self.levels.get(self.pins.get(name, -1), 0) for name in ("sample", "purge")
        ]
        return SAMPLING * sample | PURGING * purge

    def read_pin(self, pin: int) -> int:
        if pin == self.pins["drdy"]:
            return 0 if self.adc.ready else 1
        return self.levels.get(pin, 0)

    def transfer(self, wiring: dict[str, int], mode: int, sent: bytes | bytearray) -> bytearray:
        """The ADC answers only on its own pins, in SPI mode 1, while selected and out of reset."""
        if (
            mode == 1
            and self.levels.get(self.pins["cs"]) == 0
            and self.levels.get(self.pins["sync_reset"]) == 1
            and all(self.pins[name] == pin for name, pin in wiring.items())
        ):
            frame = self.adc.begin_frame()
            self.adc.end_frame(sent)
            return frame[: len(sent)]
        return bytearray(len(sent))
