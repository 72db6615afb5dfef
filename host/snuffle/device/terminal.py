"""The device's console, for a person or a script."""

import contextlib
import sys
import threading
from collections.abc import Iterable
from typing import TextIO

import serial

from snuffle.errors import SnuffleError
from snuffle_firmware.protocol import NO_ECHO

_MEASURING = ("stream", "sniff", "watch", "pump")


class Terminal:
    """Prints what the device says, as it comes."""

    def __init__(self, port: serial.Serial, output: TextIO = sys.stdout) -> None:
        self._port, self._output = port, output
        self._replied, self._resting = threading.Event(), threading.Event()
        self._resting.set()
        self._listener = threading.Thread(target=self._listen, daemon=True)
        self._listener.start()

    def _listen(self) -> None:
        line = b""
        with contextlib.suppress(OSError, TypeError):  # pyserial gives the latter once it is closed
            while True:
                line += self._port.readline()
                if line.endswith(b"\n"):
                    print(
                        text := line.decode(errors="replace").rstrip(),
                        file=self._output,
                        flush=True,
                    )
                    line = b""
                    if text.startswith(("done ", "error ")):
                        self._resting.set()
                    if text.startswith(("ok", "error ")):
                        self._replied.set()
        self._resting.set()
        self._replied.set()

    def send(self, line: str) -> None:
        if not self._listener.is_alive():
            raise SnuffleError(f"lost the connection to {self._port.port}; check the cable")
        if line.strip():
            self._replied.clear()
            self._port.write(f"{NO_ECHO}{line.strip()}\n".encode())
            self._replied.wait(10)

    def run_script(self, lines: Iterable[str]) -> None:
        """A measurement of a given length ends before the next command."""
        for line in lines:
            if len(words := line.lower().split()) > 1 and words[0] in _MEASURING:
                self._resting.clear()
            self.send(line)
            self._resting.wait()
        self.send("" if self._resting.is_set() else "stop")
