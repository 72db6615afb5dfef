"""TI ADS1115: one 16-bit converter behind four inputs. Datasheet SBAS444C."""

import time

from machine import I2C

from ..viper import const
from . import AdcError

FULL_SCALE_V = 4.096
CONVERSION_US = const(1163)  # at 860 a second; the chip's clock may be 10 % off

_REG_RESULT = const(0)
_REG_CONFIG = const(1)
_START = const(0xC3)  # AIN0 against ground, 4.096 V, single shot; bit 7 reads 1 when it is done
_FASTEST = const(0xE3)  # and no comparator
_POLLS = const(20)


class ADS1115:
    def __init__(self, i2c: I2C, address: int) -> None:
        self._i2c = i2c
        self._address = address
        self._config = bytearray((_START, _FASTEST))
        self._reply = bytearray(2)

    def begin(self, pin: int) -> None:
        self._config[0] = _START | pin << 4
        try:
            self._i2c.writeto_mem(self._address, _REG_CONFIG, self._config)
        except OSError:
            raise self._silent()

    def finish(self) -> int | None:
        """The code; or None if the chip did not keep to what it was told, as after a reset."""
        reply = self._reply
        try:
            for _ in range(_POLLS):
                self._i2c.readfrom_mem_into(self._address, _REG_CONFIG, reply)
                if reply[0] & 0x80:
                    break
                time.sleep_us(50)
            if reply != self._config:
                return None
            self._i2c.readfrom_mem_into(self._address, _REG_RESULT, reply)
        except OSError:
            raise self._silent()
        return ((reply[0] << 8 | reply[1]) ^ 0x8000) - 0x8000

    def _silent(self) -> AdcError:
        return AdcError("no ADS1115 at 0x%x; check its supply, SDA, SCL and ADDR" % self._address)
