"""Holds a virtual sniffer over an odour, from any process. The firmware knows nothing of it."""

import re
import tempfile
from pathlib import Path

from snuffle.errors import SnuffleError
from snuffle.files import write_whole
from snuffle.virtual.odours import check_odour

FOLDER_PREFIX = "snuffle-virtual-"
ODOUR_FILE = "odour"


def folder_of(device_id: str) -> Path | None:
    """A virtual sniffer's unique id is the name of its folder. A real board has none."""
    name = bytes.fromhex(device_id).decode("latin-1")
    return Path(tempfile.gettempdir(), name) if re.fullmatch(FOLDER_PREFIX + r"\w+", name) else None


def hold_over(folder: Path, odour: str) -> None:
    check_odour(odour.lower())
    if not folder.is_dir():
        raise SnuffleError(f"cannot reach the virtual sniffer at {folder}; use the same TMPDIR")
    write_whole(folder / ODOUR_FILE, odour.encode(), durable=False)
