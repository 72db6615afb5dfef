"""Wires the ADC, its clock, the sampler and the pumps together, as the board file says."""

import time

import machine
from machine import PWM, SPI, Pin

from .drivers.ads131m04 import ADS131M04, CLOCKS_PER_CONVERSION, FULL_SCALE_MV
from .protocol import LOST
from .pumps import Pumps
from .sampler import Sampler


class FrontEnd:
    def __init__(self, board: dict) -> None:
        adc, pins = board["adc"], board["pins"]
        self.pumps = None
        if board["pumps"]:
            outputs = [Pin(board["pumps"][name], Pin.OUT, value=0) for name in ("sample", "purge")]
            self.pumps = Pumps(outputs[0], outputs[1])
        machine.freq(board["cpu_hz"])  # first, since it moves the SPI and PWM clocks
        spi = SPI(
            adc["spi"],
            baudrate=4_000_000,
            polarity=0,
            phase=1,
            sck=Pin(pins["sck"]),
            mosi=Pin(pins["mosi"]),
            miso=Pin(pins["miso"]),
        )
        Pin(pins["sync_reset"], Pin.OUT, value=1)
        conversions_hz = adc["clock_hz"] / CLOCKS_PER_CONVERSION
        self.sampler = Sampler(
            ADS131M04(spi, Pin(pins["cs"], Pin.OUT, value=1), adc["gain"]),
            Pin(pins["drdy"], Pin.IN, Pin.PULL_UP),
            period_us=round(1e6 / conversions_hz),
            average=round(conversions_hz / board["rate_hz"]),
        )
        self.full_scale_mv = FULL_SCALE_MV / adc["gain"]
        self._clock_hz = adc["clock_hz"]
        self._clock_pin = Pin(pins["clkin"])
        self._clock: PWM | None = None

    def start(self, schedule: tuple | None = None) -> None:
        if self.pumps and schedule:
            self.pumps.start(schedule)
        self._clock = PWM(self._clock_pin, freq=self._clock_hz, duty_u16=0x8000)
        time.sleep_ms(1)
        self.sampler.start()

    def next_sample(self) -> bool:
        """True once the sampler holds a new sample."""
        sampler = self.sampler
        if not sampler.next_sample():
            return False
        if self.pumps and self.pumps.follow(sampler.samples) and sampler.behind():
            sampler.flags |= LOST  # the gas came late, so this cycle is not to be trusted
        return True

    def stop(self) -> None:
        if self.pumps:
            self.pumps.stop()
        self.sampler.stop()
        if self._clock:
            self._clock.deinit()
            self._clock = None
