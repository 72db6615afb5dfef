"""TI ADS131M04: four simultaneous 24-bit channels. Datasheet SBAS890B."""

import time
from array import array

from machine import SPI, Pin

from ..viper import const, micropython, ptr8, ptr32

CHANNELS = const(4)
FRAME_BYTES = const(18)
FULL_SCALE_MV = const(1200)
# Global chop: 2 x (delay 1024 + 3 x OSR 8192) periods of CLKIN
CLOCKS_PER_CONVERSION = const(51200)

_CMD_RESET = const(0x0011)
_CMD_READ = const(0xA000)
_CMD_WRITE = const(0x6000)
_REPLY_RESET = const(0xFF24)

_REG_ID = const(0)
_REG_MODE = const(2)
_REG_CLOCK = const(3)
_REG_GAIN = const(4)
_REG_CFG = const(6)

_ID = const(0x24)  # high byte only: the low byte varies
_MODE = const(0x0110)  # 24-bit words, frame timeout, level DRDY, reset flag cleared
_CLOCK = const(0x0F1A)  # all channels, OSR 8192, high resolution
_CFG = const(0x1300)  # global chop, delay 1024
_STATUS_RESET = const(0x04)  # in the high byte
_GAINS = (1, 2, 4, 8, 16, 32, 64, 128)


class AdcError(Exception):
    """The ADC does not behave; the message says which wire to look at."""


def _crc_of_byte(byte: int) -> int:
    crc = byte << 8
    for _ in range(8):
        crc = (crc << 1 ^ (0x1021 if crc & 0x8000 else 0)) & 0xFFFF
    return crc


_CRC_TABLE = array("I", [_crc_of_byte(byte) for byte in range(256)])


@micropython.viper
def _crc_remainder(frame: ptr8, table: ptr32) -> int:
    """Zero for an intact frame, since the loop takes in the frame's own CRC."""
    crc = 0xFFFF
    for i in range(FRAME_BYTES - 1):
        crc = (crc & 0xFF) << 8 ^ table[crc >> 8 ^ frame[i]]
    return crc


class ADS131M04:
    def __init__(self, spi: SPI, select: Pin, gain: int) -> None:
        self._spi = spi
        self._select = select
        self._gain_code = _GAINS.index(gain)
        self._null = bytes(FRAME_BYTES)

    def configure(self) -> None:
        """Reset the chip, and set and read back each register. CLKIN must be running."""
        self._expect("reply to reset", self._command(_CMD_RESET), _REPLY_RESET)
        self._expect("ID", self._command(_CMD_READ | _REG_ID << 7) >> 8, _ID)
        for register, value in (
            (_REG_MODE, _MODE),
            (_REG_GAIN, self._gain_code * 0x1111),
            (_REG_CLOCK, _CLOCK),
            (_REG_CFG, _CFG),
        ):
            self._command(_CMD_WRITE | register << 7, value)
            self._expect("register %d" % register, self._command(_CMD_READ | register << 7), value)

    def read_frame(self, frame: bytearray) -> None:
        """Safe in a hard interrupt: allocates nothing."""
        self._transfer(self._null, frame)

    def decode(self, frame: bytearray, counts: list[int]) -> bool:
        """Unpack a frame into counts. False if it fails its CRC."""
        if _crc_remainder(frame, _CRC_TABLE):
            return False
        if frame[0] & _STATUS_RESET:
            raise AdcError("the ADC reset itself; check its supply and the SYNC/RESET wire")
        for channel in range(CHANNELS):
            at = 3 + 3 * channel
            code = frame[at] << 16 | frame[at + 1] << 8 | frame[at + 2]
            counts[channel] = (code ^ 0x800000) - 0x800000
        return True

    def _transfer(self, sent: bytes | bytearray, received: bytearray) -> None:
        self._select.value(0)
        self._spi.write_readinto(sent, received)
        self._select.value(1)

    def _command(self, word: int, value: int = 0) -> int:
        frame = bytearray(FRAME_BYTES)
        frame[0], frame[1], frame[3], frame[4] = word >> 8, word & 0xFF, value >> 8, value & 0xFF
        self._transfer(bytes(frame), frame)
        time.sleep_us(10)  # a reset takes 5 us
        self.read_frame(frame)  # the reply comes in the next frame
        if _crc_remainder(frame, _CRC_TABLE):
            raise AdcError("no valid reply from the ADC; check its supply, MISO, SCK and CS")
        return frame[0] << 8 | frame[1]

    def _expect(self, what: str, found: int, expected: int) -> None:
        if found != expected:
            raise AdcError(
                "ADC %s is 0x%x, expected 0x%x; check MOSI, and that the chip is an ADS131M04"
                % (what, found, expected)
            )
