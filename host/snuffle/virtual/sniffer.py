"""The virtual sniffer: the unmodified firmware, in its own process, behind a pseudo-terminal."""

import contextlib
import copy
import json
import os
import shutil
import socket
import subprocess
import sys
import tempfile
import threading
from functools import cache
from pathlib import Path
from typing import Any, Self

import numpy as np

from snuffle.boards import Board, load_board
from snuffle.data.timing import Floats
from snuffle.device import bundle
from snuffle.errors import SnuffleError
from snuffle.export.budget import check_fit
from snuffle.export.micropython import generate
from snuffle.model.loading import AnyModel
from snuffle.virtual import hand
from snuffle.virtual.fakes.air import BLOCK_CONVERSIONS, SAMPLING

_HEAP = "640K"  # a Pico's 240 KB, for objects twice its size, and room for the fakes


@cache
def _arch_of(micropython: str) -> str | None:
    script = "import sys; print(sys.implementation._mpy)"
    return bundle.native_arch(int(subprocess.check_output([micropython, "-c", script])))


class VirtualSniffer:
    """A simulated device. Use it as a context manager, and open `port` as you would a board's.

    `speed` is its clock's rate against real time; 0 runs as fast as the computer can. It runs
    on the `micropython` on PATH if there is one, and otherwise on this Python.
    """

    def __init__(
        self,
        odour: str = "clean air",
        *,
        speed: float = 1,
        chip: int = 0,
        seed: int | None = None,
        model: AnyModel | None = None,
        board: Board | None = None,
    ) -> None:
        if os.name != "posix":
            raise SnuffleError("the virtual sniffer needs a pseudo-terminal; on Windows, use WSL")
        board = board or load_board()
        if model:
            check_fit(model, board)
        micropython = shutil.which("micropython")
        self.interpreter = "MicroPython" if micropython else "CPython"
        with contextlib.ExitStack() as cleanup:
            self._folder = Path(
                cleanup.enter_context(tempfile.TemporaryDirectory(prefix=hand.FOLDER_PREFIX))
            )
            self.storage = self._folder / "flash"
            arch = micropython and _arch_of(micropython)
            bundle.write_installed(self.storage, board, generate(model) if model else None, arch)
            self.hold_over(odour)
            air = self._launch(cleanup, micropython, board, speed)
            threading.Thread(target=self._serve_air, args=(air, chip, seed), daemon=True).start()
            self._cleanup = cleanup.pop_all()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_exception: object) -> None:
        self.close()

    def hold_over(self, odour: str) -> None:
        """Wave the sniffer over an odour from now on. Any name will do, or "clean air"."""
        hand.hold_over(self._folder, odour)

    def wait(self) -> None:
        self._process.wait()

    def close(self) -> None:
        self._cleanup.close()

    def _launch(
        self, cleanup: contextlib.ExitStack, micropython: str | None, board: Board, speed: float
    ) -> socket.socket:
        import tty

        device_end, host_end = os.openpty()
        cleanup.callback(os.close, host_end)  # held open, so that clients may come and go
        tty.setraw(host_end)
        self.port = os.ttyname(host_end)
        air, device_air = socket.socketpair()
        config = {
            "air_fd": device_air.fileno(),
            "speed": speed,
            "id": self._folder.name,
            "pins": board.pins.model_dump() | (board.pumps.model_dump() if board.pumps else {}),
        }
        boot = "import sys; sys.path.append(sys.argv[1]); from fakes import boot; boot.run()"
        python = (
            [micropython, "-X", f"heapsize={_HEAP}"] if micropython else [sys.executable, "-ISB"]
        )
        with device_air, open(device_end, "rb", 0) as terminal:
            self._process = subprocess.Popen(
                [*python, "-c", boot, Path(__file__).parent, json.dumps(config)],
                stdin=terminal,
                stdout=terminal,
                cwd=self.storage,
                env=os.environ | {"MICROPYPATH": ".frozen"},
                pass_fds=[device_air.fileno()],
                start_new_session=True,  # Ctrl-C in the user's terminal is not meant for it
            )
        cleanup.callback(self._process.wait)
        cleanup.callback(self._process.kill)
        return air

    def _serve_air(self, air: socket.socket, chip: int, seed: int | None) -> None:
        """Answer each of the fake ADC's requests with the next block of bridge voltages."""
        rng = np.random.default_rng(seed)
        before: tuple[Any, str, Floats] | None = None
        with air, contextlib.suppress(OSError):  # the sniffer may close at any moment
            while len(request := air.recv(3, socket.MSG_WAITALL)) == 3:
                new, pumps, used = request
                if new:
                    from snuffle.virtual.physics import Chip, Sitting  # slow, and replay needs none

                    sitting = Sitting(Chip(chip), rng.spawn(1)[0])
                elif before and used < BLOCK_CONVERSIONS:  # a pump switched within the last block
                    sitting, odour, sampling = before
                    sitting.advance(used, odour, sampling[:used])
                odour = (self._folder / hand.ODOUR_FILE).read_text(encoding="utf-8")
                sampling = np.full(BLOCK_CONVERSIONS, float(pumps == SAMPLING))
                before = (copy.deepcopy(sitting), odour, sampling) if pumps else None
                volts = (
                    sitting.advance(BLOCK_CONVERSIONS, odour, sampling if pumps else None) / 1000
                )
                air.sendall(volts.astype("<f8").tobytes())
