"""What `--port` means: a board, a URL, or a virtual sniffer that lasts for one command."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

from platformdirs import user_cache_path

from snuffle.boards import Board
from snuffle.device.link import Link
from snuffle.device.ports import VIRTUAL, find_port, open_port
from snuffle.model.loading import AnyModel
from snuffle.virtual import hand
from snuffle.virtual.sniffer import VirtualSniffer


def virtual_model_path() -> Path:
    """Where `--port virtual` keeps its model between commands, as a board would."""
    return user_cache_path("snuffle") / "virtual.model"


@contextlib.contextmanager
def resolve_port(
    port: str | None, board: Board | None = None, model: AnyModel | None = None, speed: float = 0
) -> Iterator[str]:
    """The other arguments apply if a virtual sniffer is started."""
    if port == VIRTUAL:
        with VirtualSniffer(speed=speed, model=model, board=board) as sniffer:
            yield sniffer.port
    else:
        yield port or find_port()


@contextlib.contextmanager
def connect(port: str | None, model: AnyModel | None = None, speed: float = 0) -> Iterator[Link]:
    with resolve_port(port, None, model, speed) as name, open_port(name) as serial_port:
        link = Link(serial_port)
        link.greet()
        yield link


def is_virtual(link: Link) -> bool:
    return hand.folder_of(link.info["id"]) is not None
