"""The bridges' voltages, fetched in blocks from the host's simulation."""

import struct

BLOCK_CONVERSIONS = 50
SAMPLING, PURGING = 1, 2
REQUEST = "BBB"  # whether the sitting is new, the pumps, and how much of the last block was used
_ROW = "<4d"
_ROW_BYTES = 32


class Air:
    def __init__(self, fd: int) -> None:
        self._link = open(fd, "r+b", 0)  # noqa: SIM115
        self._pumps = self._used = 0
        self.new_sitting()

    def new_sitting(self) -> None:
        self._new = True

    def volts(self, pumps: int) -> tuple[float, ...]:
        if self._new or pumps != self._pumps or self._used == BLOCK_CONVERSIONS:
            self._link.write(struct.pack(REQUEST, self._new, pumps, self._used))
            self._new, self._pumps, self._used, self._block = False, pumps, 0, b""
            while len(self._block) < BLOCK_CONVERSIONS * _ROW_BYTES:
                part = self._link.read(BLOCK_CONVERSIONS * _ROW_BYTES - len(self._block))
                if not part:
                    raise SystemExit  # the host has gone
                self._block += part
        self._used += 1
        return struct.unpack_from(_ROW, self._block, (self._used - 1) * _ROW_BYTES)
