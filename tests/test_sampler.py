"""The real driver and sampler against the fake ADC, with faults put in."""

import binascii
import importlib
import sys
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.firmware_host import firmware_with
from snuffle.boards import load_board
from snuffle.virtual.fakes import clock, machine
from snuffle.virtual.fakes.ads131m04 import crc16
from snuffle.virtual.fakes.air import PURGING, SAMPLING
from snuffle.virtual.fakes.board import Board
from snuffle_firmware.protocol import CLIPPED, LOST

VOLTS_PER_COUNT = 1.2 / 16 / 2**23

with firmware_with(lambda kernel: kernel):
    sys.modules.update(machine=machine, time=clock)
    front_end = importlib.import_module("snuffle_firmware.front_end")
    driver = importlib.import_module("snuffle_firmware.drivers.ads131m04")


class Rig:
    """Channel 0 counts conversions, so a stale or skipped one shows."""

    def __init__(self, **changed_pins):
        self.conversions, self.others = 0, [-1, 0, 1000]
        self.pumped = []
        settings = load_board().model_dump()
        air = SimpleNamespace(volts=self.volts, new_sitting=lambda: None)
        self.board = Board(settings["pins"] | settings["pumps"] | changed_pins, air, speed=0)
        machine.connect(self.board)
        self.front_end = front_end.FrontEnd(settings)
        self.sampler = self.front_end.sampler

    def volts(self, pumps):
        self.pumped.append(pumps)
        self.conversions += 1
        return [count * VOLTS_PER_COUNT for count in (self.conversions, *self.others)]

    def start(self, schedule=None):
        self.front_end.start(schedule)
        self.conversions, self.pumped = 0, []
        return self

    def take(self, count):
        samples = []
        while len(samples) < count:
            if self.front_end.next_sample():
                samples.append((self.sampler.flags, list(self.sampler.counts)))
            else:
                machine.idle()
        return samples

    def take_flags(self, count):
        """Each sample's flags, after checking that every unflagged one is right."""
        first = self.sampler.samples
        samples = self.take(count)
        for number, (flags, counts) in enumerate(samples, first):
            assert flags or counts == [5 * number + 3, *self.others]
        return [flags for flags, _ in samples]

    def block_interrupts(self, duration_us):
        handler, self.board.on_ready = self.board.on_ready, None
        self.board.wait_us(duration_us)
        self.board.on_ready = handler
        handler()  # the pending interrupt runs late


@given(st.binary(min_size=15, max_size=15))
def test_both_crcs_are_ccitt(data):
    expected = binascii.crc_hqx(data, 0xFFFF)
    assert crc16(data) == expected
    frame = bytearray(data + expected.to_bytes(2) + b"\0")
    assert driver._crc_remainder(frame, driver._CRC_TABLE) == 0


def test_a_frame_is_decoded_with_its_signs():
    frame, counts = bytearray.fromhex("010F00 000001 FFFFFF 7FFFFF 800000 03DD00"), [0] * 4
    assert driver.ADS131M04(None, None, 16).decode(frame, counts)
    assert counts == [1, -1, 2**23 - 1, -(2**23)]


def test_the_registers_give_exactly_20_hz():
    rig = Rig().start()
    assert [rig.board.adc.registers[n] for n in (2, 3, 4, 6)] == [0x0110, 0x0F1A, 0x4444, 0x1300]
    assert rig.board.clock_hz == 5_120_000
    rig.take(1)
    began_us = rig.board.now_us()
    assert rig.take_flags(200) == [0] * 200
    assert rig.board.now_us() - began_us == pytest.approx(10_000_000, abs=1)
    assert rig.sampler.measured_hz == pytest.approx(20, abs=0.01)


def test_ticks_wrap_around():
    rig = Rig()
    rig.board._now_us = 2**30 - 1_000_000
    assert rig.start().take_flags(60) == [0] * 60
    assert rig.board.now_us() > 2**30


@pytest.mark.parametrize("count", [2**23 - 1, 2**24, -(2**23)])
def test_one_clipped_conversion_flags_its_sample(count):
    rig = Rig().start()
    rig.others[2] = count
    machine.idle()
    rig.others[2] = 1000
    assert rig.take_flags(3) == [CLIPPED, 0, 0]
    assert (rig.sampler.clipped, rig.sampler.lost) == (1, 0)


def test_every_bit_flip_is_caught():
    rig = Rig().start()
    for bit in range(17 * 8):
        machine.idle()
        rig.sampler._frames[rig.sampler._tail][bit // 8] ^= 1 << bit % 8
        assert rig.take_flags(2) == [LOST, 0]
    assert rig.sampler.crc_errors == rig.sampler.lost == 17 * 8


@pytest.mark.parametrize(
    ("blocked_us", "lost"), [(18_000, 0), (25_000, 1), (45_000, 1), (400_000, 8)]
)
def test_blocked_interrupts_are_counted_and_leave_no_stale_data(blocked_us, lost):
    rig = Rig().start()
    rig.take(2)
    rig.block_interrupts(blocked_us)
    assert rig.take_flags(20) == [LOST] * lost + [0] * (20 - lost)
    assert rig.sampler.lost == lost


@given(st.lists(st.integers(0, 120_000), max_size=8))
def test_no_pattern_of_delays_gives_a_wrong_unflagged_sample(delays_us):
    rig = Rig().start()
    for delay_us in delays_us:
        rig.block_interrupts(delay_us)
        rig.take_flags(2)
    assert rig.take_flags(30)[-1] == 0


@pytest.mark.parametrize(("busy_us", "lost"), [(1_200_000, 0), (2_000_000, 15)])
def test_the_ring_rides_out_a_busy_main_loop_or_counts_the_loss(busy_us, lost):
    rig = Rig().start()
    rig.board.wait_us(busy_us)
    assert rig.take_flags(60).count(LOST) == lost


def test_a_glitch_on_data_ready_is_ignored():
    rig = Rig().start()
    rig.take(1)
    rig.block_interrupts(2000)
    assert rig.take_flags(5) == [0] * 5


@pytest.mark.parametrize(
    ("wire", "named"), [("miso", "MISO"), ("cs", "CS"), ("drdy", "DRDY"), ("clkin", "CLKIN")]
)
def test_a_misplaced_wire_is_named(wire, named):
    with pytest.raises(driver.AdcError, match=named):
        Rig(**{wire: 1}).start()


def test_a_register_that_does_not_stick_is_reported():
    rig = Rig()
    obey = rig.board.adc.end_frame
    rig.board.adc.end_frame = lambda sent: obey(sent if sent[:2] != b"\x62\0" else bytes(18))
    with pytest.raises(driver.AdcError, match="register 4 is 0x0, expected 0x4444"):
        rig.start()


def test_a_wrong_clock_is_reported():
    rig = Rig()
    machine.freq(125_000_000)  # divides to 5.208 MHz
    with pytest.raises(driver.AdcError, match=r"converts every 98\d\d us, expected 10000"):
        rig.start()


def test_a_reset_or_a_stall_stops_the_measurement():
    rig = Rig().start()
    rig.board.adc.reset()
    with pytest.raises(driver.AdcError, match="reset itself"):
        rig.take(1)
    rig = Rig().start()
    rig.board.on_ready = None
    with pytest.raises(driver.AdcError, match="no data-ready"):
        rig.take(1)


def test_the_pumps_switch_on_the_very_conversion_and_end_off():
    rig = Rig().start((4, 3, 2, 2))
    assert rig.take_flags(16) == [0] * 16
    phases = [PURGING] * 4 + ([SAMPLING] * 3 + [PURGING] * 2) * 2 + [0] * 2
    assert rig.pumped == [pumps for pumps in phases for _ in range(5)]


def test_a_late_switch_is_flagged_and_a_stop_ends_the_pumping():
    rig = Rig().start((4, 30, 2, 2))
    rig.board.wait_us(400_000)
    assert rig.take_flags(8) == [0, 0, 0, LOST, 0, 0, 0, 0]
    assert rig.board.pumps() == SAMPLING
    rig.front_end.stop()
    assert rig.board.pumps() == 0
