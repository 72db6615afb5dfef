"""Gives CPython the few MicroPython built-ins that the firmware uses."""

import io
import os
import select
import sys


class _Poll:
    def register(self, stream: io.IOBase, _events: int) -> None:
        self._streams = [stream.fileno()]

    def poll(self, timeout_ms: int) -> list[int]:
        return select.select(self._streams, [], [], timeout_ms / 1000)[0]

    ipoll = poll


def install() -> None:
    vars(select)["poll"] = _Poll
    vars(os)["ilistdir"] = lambda path=".": [
        (entry.name, 0x4000 if entry.is_dir() else 0x8000, 0) for entry in os.scandir(path)
    ]
    sys.path.insert(0, "")
    # Unbuffered, so that polling sees every byte that has not been read.
    sys.stdin = io.TextIOWrapper(io.FileIO(0, "r"))
    sys.stdout = io.TextIOWrapper(io.FileIO(1, "w"), write_through=True)
