"""Sensirion SHT4x: humidity and temperature on I2C."""

import time

from machine import I2C

_MEASURE = b"\xfd"  # at high precision, in 10 ms


def _crc(data: bytes) -> int:
    crc = 0xFF
    for byte in data:
        crc ^= byte
        for _ in range(8):
            crc = (crc << 1 ^ (0x31 if crc & 0x80 else 0)) & 0xFF
    return crc


def read_climate(i2c: I2C, address: int) -> tuple[float, float] | None:
    """Relative humidity in % and degrees Celsius, or None without a sound reply."""
    try:
        i2c.writeto(address, _MEASURE)
        time.sleep_ms(10)
        reply = i2c.readfrom(address, 6)
    except OSError:
        return None
    if _crc(reply[:3]) or _crc(reply[3:]):
        return None
    temperature, humidity = [(reply[at] << 8 | reply[at + 1]) / 65535 for at in (0, 3)]
    return round(max(0, min(125 * humidity - 6, 100)), 1), round(175 * temperature - 45, 1)
