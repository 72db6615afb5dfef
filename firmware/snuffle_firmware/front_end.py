"""Wires the ADC, its clock and the sampler together, as the board file describes them."""

import time

import machine
from machine import PWM, SPI, Pin

from .drivers.ads131m04 import ADS131M04, CLOCKS_PER_CONVERSION, FULL_SCALE_MV
from .sampler import Sampler


class FrontEnd:
    def __init__(self, board: dict) -> None:
        adc, pins = board["adc"], board["pins"]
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

    def start(self) -> None:
        self._clock = PWM(self._clock_pin, freq=self._clock_hz, duty_u16=0x8000)
        time.sleep_ms(1)
        self.sampler.start()

    def stop(self) -> None:
        self.sampler.stop()
        if self._clock:
            self._clock.deinit()
            self._clock = None
