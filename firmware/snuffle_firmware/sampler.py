"""The front end for bridges: reads each conversion in the data-ready interrupt, and averages."""

import time
from array import array

from machine import PWM, SPI, Pin

from .drivers import AdcError
from .drivers import ads131m0x as chip
from .protocol import CLIPPED, LOST, MIN_COUNT
from .source import Source
from .viper import const, micropython

_RING_FRAMES = const(128)  # 1.3 s at 100 conversions a second: outlasts a blocked USB write
_STALL_US = const(500_000)
_SETTLING_CONVERSIONS = const(4)
_TIMED_CONVERSIONS = const(20)
_QUIETEST_GAIN = const(32)  # any more costs range, and gains nothing
_NO_READY = "no data-ready signal from the ADC; check the DRDY and CLKIN wires"


class Sampler(Source):
    def __init__(self, board: dict) -> None:
        self._settings = settings = board["adc"]
        pins = settings["pins"]
        super().__init__(len(board["channels"]))
        sck, mosi, miso = [Pin(pins[name]) for name in ("sck", "mosi", "miso")]
        spi = SPI(
            settings["spi"], baudrate=4_000_000, polarity=0, phase=1, sck=sck, mosi=mosi, miso=miso
        )
        Pin(pins["sync_reset"], Pin.OUT, value=1)
        inputs = int(settings["type"][-1])
        self._adc = chip.ADS131M0x(spi, Pin(pins["cs"], Pin.OUT, value=1), inputs)
        self._ready = Pin(pins["drdy"], Pin.IN, Pin.PULL_UP)
        self._clock: PWM | None = None
        self._hard = board["chip"] != "esp32s3"  # which has only soft interrupts
        conversions_hz = settings["clock_hz"] / chip.CLOCKS_PER_CONVERSION
        self._period_us = round(1e6 / conversions_hz)
        self._average = round(conversions_hz / board["rate_hz"])
        self._frames = [bytearray(self._adc.frame_bytes) for _ in range(_RING_FRAMES)]
        self._gaps = [0] * _RING_FRAMES  # conversions since the frame before; 1 if none was lost
        self._sums = array("I", [0] * inputs)
        self._head = self._tail = self._gap = 0
        self._edge_us = time.ticks_us()
        self._begin_sample()

    @micropython.native
    def _begin_sample(self) -> None:
        self._taken = self._good = self._flags = 0
        for channel in range(len(self._sums)):
            self._sums[channel] = 0

    def start(self) -> None:
        clkin = self._settings["pins"]["clkin"]
        if clkin is not None:
            self._clock = PWM(Pin(clkin), freq=self._settings["clock_hz"], duty_u16=0x8000)
            time.sleep_ms(1)
        gain = self._settings["gain"]
        gain = self._choose_gain() if gain == "auto" else gain
        self.full_scale = chip.FULL_SCALE_MV / gain
        self._head = self._tail = self._gap = 0
        self._begin_sample()
        self._adc.configure(gain)
        self._skip(_SETTLING_CONVERSIONS)
        began_us = time.ticks_us()
        self._skip(_TIMED_CONVERSIONS)
        self._edge_us = time.ticks_us()
        self._adc.read_frame(self._frames[0])
        period_us = time.ticks_diff(self._edge_us, began_us) / _TIMED_CONVERSIONS
        self.measured_hz = 1e6 / (period_us * self._average)
        if abs(period_us - self._period_us) > self._period_us / 300:
            raise AdcError(
                "the ADC converts every %d us, expected %d; check its clock (CLKIN)"
                % (period_us, self._period_us)
            )
        self._ready.irq(self._on_ready, Pin.IRQ_FALLING, **({"hard": True} if self._hard else {}))

    def _choose_gain(self) -> int:
        """The highest that leaves the board's headroom above the bridges' offsets."""
        self._adc.configure(1)
        self._skip(_SETTLING_CONVERSIONS)
        self._adc.read_frame(self._frames[0])
        self._begin_sample()
        self._add(self._frames[0])
        if not self._good:
            raise AdcError("the ADC's frames fail their CRC; check and shorten MISO and SCK")
        offset = max([abs(self._sums[n] + MIN_COUNT) for n in range(len(self.counts))])
        needed_mv = offset / -MIN_COUNT * chip.FULL_SCALE_MV + self._settings["headroom_mv"]
        gain = _QUIETEST_GAIN
        while gain > 1 and chip.FULL_SCALE_MV / gain < needed_mv:
            gain //= 2
        return gain

    def stop(self) -> None:
        self._ready.irq(None)
        self._adc.rest()
        if self._clock:
            self._clock.deinit()
            self._clock = None

    def _skip(self, conversions: int) -> None:
        """Discard conversions, and return just as the last one is ready."""
        for _ in range(conversions):
            for _slot in range(2):  # empty both slots of the chip's FIFO
                self._adc.read_frame(self._frames[0])
            began_us = time.ticks_us()
            if not self._ready.value():  # a read releases the line, but a result may just have come
                self._adc.read_frame(self._frames[0])
                if not self._ready.value():
                    raise AdcError("data-ready is stuck low; check the DRDY wire")
            while self._ready.value():
                if time.ticks_diff(time.ticks_us(), began_us) > _STALL_US:
                    raise AdcError(_NO_READY)
                time.sleep_us(50)

    @micropython.native
    def _on_ready(self, _pin: Pin) -> None:
        # Hard interrupt: no allocation. Frames carry no number, so only time reveals a loss.
        if self._ready.value():
            return  # a glitch on the wire: nothing waits to be read
        period_us, head = self._period_us, self._head
        elapsed_us = time.ticks_diff(time.ticks_us(), self._edge_us)
        periods = (elapsed_us + (period_us >> 3)) // period_us
        self._gap += periods
        self._adc.read_frame(self._frames[head])
        if periods != 1:
            # Too late to tell which conversion that was. Drop it, and the FIFO's other slot.
            self._adc.read_frame(self._frames[head])
            self._edge_us = time.ticks_add(self._edge_us, periods * period_us)
            return
        # Follow the ADC's clock, but not this handler's latency.
        self._edge_us = time.ticks_add(self._edge_us, min(elapsed_us, period_us + (period_us >> 8)))
        following = (head + 1) % _RING_FRAMES
        if following != self._tail:  # when the ring is full, the gap grows instead
            self._gaps[head] = self._gap
            self._gap = 0
            self._head = following

    @micropython.native
    def spare_us(self) -> int:
        due = self._average - self._taken - (self._head - self._tail) % _RING_FRAMES
        return due * self._period_us - time.ticks_diff(time.ticks_us(), self._edge_us)

    @micropython.native
    def next_sample(self) -> bool:
        while self._tail != self._head:
            tail = self._tail
            if self._gaps[tail] > 1:
                self._gaps[tail] -= 1
            else:
                self._add(self._frames[tail])
                self._tail = (tail + 1) % _RING_FRAMES
            self._taken += 1
            if self._taken == self._average:
                self._finish_sample()
                return True
        edge_us = self._edge_us  # first, or an interrupt could move it past the time
        if time.ticks_diff(time.ticks_us(), edge_us) > _STALL_US:
            raise AdcError(_NO_READY)
        return False

    @micropython.native
    def _add(self, frame: bytearray) -> None:
        found = chip.accumulate(frame, chip.CRC_TABLE, self._sums, self._adc.channels)
        if found == chip.WAS_RESET:
            raise AdcError("the ADC reset itself; check its supply and the SYNC/RESET wire")
        if found == chip.BAD_CRC:
            self.crc_errors += 1
            return
        self._good += 1
        if found == chip.AT_FULL_SCALE:
            self._flags = CLIPPED

    @micropython.native
    def _finish_sample(self) -> None:
        good = self._good
        for channel in range(len(self.counts) if good else 0):
            self.counts[channel] = (self._sums[channel] + good // 2) // good + MIN_COUNT
        self.count_sample(self._flags | (LOST if good < self._average else 0))
        self._begin_sample()
