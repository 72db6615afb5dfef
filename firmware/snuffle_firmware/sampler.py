"""Reads each conversion in the data-ready interrupt, and averages conversions into samples."""

import time
from array import array

from machine import Pin

from .drivers.ads131m04 import ADS131M04, CHANNELS, FRAME_BYTES, AdcError
from .protocol import CLIPPED, LOST, MAX_COUNT, MIN_COUNT
from .viper import const

_RING_FRAMES = const(128)  # 1.3 s at 100 conversions a second: outlasts a blocked USB write
_STALL_US = const(500_000)
_SETTLING_CONVERSIONS = const(4)
_TIMED_CONVERSIONS = const(20)
_NO_READY = "no data-ready signal from the ADC; check the DRDY and CLKIN wires"


class Sampler:
    def __init__(self, adc: ADS131M04, ready: Pin, period_us: int, average: int) -> None:
        self._adc = adc
        self._ready = ready
        self._period_us = period_us
        self._average = average
        self._frames = [bytearray(FRAME_BYTES) for _ in range(_RING_FRAMES)]
        self._gaps = [0] * _RING_FRAMES  # conversions since the frame before; 1 if none was lost
        self._conversion = [0] * CHANNELS
        self._sums = [0] * CHANNELS
        self.counts = array("i", [0] * CHANNELS)
        self.flags = 0
        self.measured_hz: float | None = None
        self._clear()

    def _clear(self) -> None:
        self._head = self._tail = self._gap = 0
        self.samples = self.lost = self.clipped = self.crc_errors = 0
        self._begin_sample()

    def _begin_sample(self) -> None:
        self._taken = self._good = self._flags = 0
        for channel in range(CHANNELS):
            self._sums[channel] = 0

    def start(self) -> None:
        self._clear()
        self._adc.configure()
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
        self._ready.irq(self._on_ready, Pin.IRQ_FALLING, hard=True)

    def stop(self) -> None:
        self._ready.irq(None)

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

    def behind(self) -> bool:
        """Whether another whole sample has been converted since the latest one."""
        return (self._head - self._tail) % _RING_FRAMES >= self._average

    def next_sample(self) -> bool:
        """True once counts and flags hold a new sample. Lost samples come too, flagged."""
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
        if time.ticks_diff(time.ticks_us(), self._edge_us) > _STALL_US:
            raise AdcError(_NO_READY)
        return False

    def _add(self, frame: bytearray) -> None:
        if not self._adc.decode(frame, self._conversion):
            self.crc_errors += 1
            return
        self._good += 1
        for channel in range(CHANNELS):
            count = self._conversion[channel]
            self._sums[channel] += count
            if count == MAX_COUNT or count == MIN_COUNT:
                self._flags = CLIPPED

    def _finish_sample(self) -> None:
        good = self._good
        if good:
            for channel in range(CHANNELS):
                self.counts[channel] = (self._sums[channel] + good // 2) // good
        self.flags = self._flags
        if self.flags:
            self.clipped += 1
        if good < self._average:
            self.flags |= LOST
            self.lost += 1
        self.samples += 1
        self._begin_sample()
