"""TI ADS131M04 and M08: four or eight simultaneous 24-bit channels. Datasheet SBAS890B."""

import time
from array import array

from machine import SPI, Pin

from ..viper import const, micropython, ptr8, ptr32
from . import AdcError

FULL_SCALE_MV = const(1200)
# Global chop: 2 x (delay 1024 + 3 x OSR 8192) periods of CLKIN
CLOCKS_PER_CONVERSION = const(51200)
GAINS = (1, 2, 4, 8, 16, 32, 64, 128)

# What accumulate finds
INTACT = const(0)
AT_FULL_SCALE = const(1)
BAD_CRC = const(2)
WAS_RESET = const(3)

_CMD_RESET = const(0x0011)
_CMD_STANDBY = const(0x0022)
_CMD_WAKE = const(0x0033)
_CMD_READ = const(0xA000)
_CMD_WRITE = const(0x6000)

_REG_ID = const(0)
_REG_MODE = const(2)
_REG_CLOCK = const(3)
_REG_GAIN = const(4)  # and the next, for channels 4 to 7
_REG_CFG = const(6)

_MODE = const(0x0110)  # 24-bit words, frame timeout, level DRDY, reset flag cleared
_CLOCK_M04 = const(0x0F1A)  # all channels, OSR 8192, high resolution
_CLOCK_M08 = const(0xFF9A)  # the same, with the crystal's driver off
_CFG = const(0x1300)  # global chop, delay 1024


def _crc_of_byte(byte: int) -> int:
    crc = byte << 8
    for _ in range(8):
        crc = (crc << 1 ^ (0x1021 if crc & 0x8000 else 0)) & 0xFFFF
    return crc


CRC_TABLE = array("I", [_crc_of_byte(byte) for byte in range(256)])


@micropython.viper
def accumulate(frame: ptr8, table: ptr32, sums: ptr32, channels: int) -> int:
    """Add an intact frame's codes, each plus 2 ** 23, to the sums."""
    crc = 0xFFFF
    for at in range(3 * channels + 5):  # with the frame's own CRC, that leaves zero
        crc = (crc & 0xFF) << 8 ^ table[crc >> 8 ^ frame[at]]
    if crc:
        return BAD_CRC
    found = INTACT
    for channel in range(channels):
        at = 3 + 3 * channel
        code = (frame[at] ^ 0x80) << 16 | frame[at + 1] << 8 | frame[at + 2]
        sums[channel] = sums[channel] + code
        if code == 0 or code == 0xFFFFFF:
            found = AT_FULL_SCALE
    return WAS_RESET if frame[0] & 4 else found


class ADS131M0x:
    def __init__(self, spi: SPI, select: Pin, channels: int) -> None:
        self._spi = spi
        self._select = select
        self.channels = channels
        self.frame_bytes = 3 * (channels + 2)
        self._null = bytes(self.frame_bytes)

    def configure(self, gain: int) -> None:
        """Reset the chip, and set and read back each register. CLKIN must be running."""
        self._send(_CMD_WAKE)
        self._expect("reply to reset", self._command(_CMD_RESET), 0xFF20 | self.channels)
        # The ID's low byte varies.
        self._expect("ID", self._command(_CMD_READ | _REG_ID << 7) >> 8, 0x20 | self.channels)
        gains = [(_REG_GAIN + n, GAINS.index(gain) * 0x1111) for n in range(self.channels // 4)]
        clock = _CLOCK_M04 if self.channels == 4 else _CLOCK_M08
        for register, value in [(_REG_MODE, _MODE), (_REG_CLOCK, clock), (_REG_CFG, _CFG)] + gains:
            self._command(_CMD_WRITE | register << 7, value)
            self._expect("register %d" % register, self._command(_CMD_READ | register << 7), value)

    def rest(self) -> None:
        self._send(_CMD_STANDBY)

    @micropython.native
    def read_frame(self, frame: bytearray) -> None:
        """Safe in a hard interrupt: allocates nothing."""
        self._select.value(0)
        self._spi.write_readinto(self._null, frame)
        self._select.value(1)

    def _send(self, word: int, value: int = 0) -> bytearray:
        frame = bytearray(self.frame_bytes)
        frame[0], frame[1], frame[3], frame[4] = word >> 8, word & 0xFF, value >> 8, value & 0xFF
        self._select.value(0)
        self._spi.write_readinto(bytes(frame), frame)
        self._select.value(1)
        time.sleep_us(10)  # a reset takes 5 us
        return frame

    def _command(self, word: int, value: int = 0) -> int:
        frame = self._send(word, value)
        self.read_frame(frame)  # the reply comes in the next frame
        if accumulate(frame, CRC_TABLE, array("I", [0] * self.channels), self.channels) == BAD_CRC:
            raise AdcError("no valid reply from the ADC; check its supply, MISO, SCK and CS")
        return frame[0] << 8 | frame[1]

    def _expect(self, what: str, found: int, expected: int) -> None:
        if found != expected:
            raise AdcError(
                "ADC %s is 0x%x, expected 0x%x; check MOSI, and that the chip is an ADS131M0%d"
                % (what, found, expected, self.channels)
            )
