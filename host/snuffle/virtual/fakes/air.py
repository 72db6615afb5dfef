"""The bridges' voltages, fetched in blocks from the host's simulation."""

import struct

BLOCK_CONVERSIONS = 50
NEW_SITTING = b"n"
_MORE = b"m"
_ROW = "<4d"
_ROW_BYTES = 32


class Air:
    def __init__(self, fd: int) -> None:
        self._link = open(fd, "r+b", 0)  # noqa: SIM115
        self.new_sitting()

    def new_sitting(self) -> None:
        self._request = NEW_SITTING
        self._block = b""
        self._at = 0

    def volts(self) -> tuple[float, ...]:
        if self._at == len(self._block):
            self._link.write(self._request)
            self._request, self._block, self._at = _MORE, b"", 0
            while len(self._block) < BLOCK_CONVERSIONS * _ROW_BYTES:
                part = self._link.read(BLOCK_CONVERSIONS * _ROW_BYTES - len(self._block))
                if not part:
                    raise SystemExit  # the host has gone
                self._block += part
        self._at += _ROW_BYTES
        return struct.unpack_from(_ROW, self._block, self._at - _ROW_BYTES)
