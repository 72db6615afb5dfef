"""Boots as a Pico does: main.py, then the REPL, and again after each soft reset."""

import gc
import json
import os
import sys

from . import clock, machine, repl
from .air import Air
from .board import Board


def install(board: Board, device_id: bytes = b"") -> None:
    """Put the fakes where the firmware's imports will find them."""
    if sys.implementation.name != "micropython":
        from . import cpython

        cpython.install()
    machine.connect(board, device_id)
    sys.modules["machine"] = machine
    sys.modules["time"] = clock


def run() -> None:
    config = json.loads(sys.argv[2])
    sys.path.remove(sys.argv[1])
    board = Board(config["pins"], Air(config["air_fd"]), config["speed"])
    install(board, config["id"].encode())
    path, raw = sys.path[:], False
    while True:
        if not raw and "main.py" in os.listdir("."):
            with open("main.py") as file:
                main = file.read()
            repl.write(repl.execute(main, {"__name__": "__main__"}))
        raw = repl.serve(raw)
        repl.write(b"\r\nMPY: soft reboot\r\n")
        board.on_ready = None
        board.set_clock(0)
        sys.path[:] = path
        for name in [name for name in sys.modules if name.startswith("snuffle_")]:
            del sys.modules[name]
        getattr(sys, "path_importer_cache", {}).clear()
        gc.collect()
