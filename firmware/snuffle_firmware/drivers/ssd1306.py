"""Solomon SSD1306: a 128 x 64 OLED screen on I2C. A missing screen raises OSError."""

from machine import I2C

WIDTH, HEIGHT, PAGES = 128, 64, 8

_SET_UP = (
    b"\xae"  # off
    b"\x20\x00\x40\xd3\x00"  # horizontal addressing; start line and offset 0
    b"\xa1\xc8\xa8\x3f\xda\x12"  # upright, with 64 rows
    b"\xd5\x80\xd9\xf1\xdb\x30"  # clock, precharge and VCOM
    b"\xa4\xa6\x8d\x14"  # show the RAM, not inverted; charge pump on
)


class SSD1306:
    def __init__(self, i2c: I2C, address: int) -> None:
        self._i2c = i2c
        self._address = address

    def set_up(self) -> None:
        self._command(_SET_UP)

    def set_brightness(self, level: int) -> None:
        """From 0, which turns it off, to 255."""
        self._command(bytes((0x81, level, 0xAF if level else 0xAE)))

    def write_page(self, page: int, columns: bytes | bytearray) -> None:
        """Eight rows of pixels, which takes 3 ms."""
        self._command(bytes((0x21, 0, WIDTH - 1, 0x22, page, page)))
        self._i2c.writeto(self._address, b"\x40" + columns)

    def _command(self, commands: bytes) -> None:
        self._i2c.writeto(self._address, b"\x00" + commands)
