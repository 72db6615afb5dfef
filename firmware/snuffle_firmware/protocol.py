"""What the firmware and the host must agree on: line formats, flags, outcomes and limits."""

import json
from binascii import crc32

PROTOCOL = 1
MAX_LINE_BYTES = 1024
NO_ECHO = "@"  # a program starts its commands with this

ACTIVE_FILE = "active.txt"

# A watchdog cannot be stopped, so whoever stops the firmware runs this. A soft reset ends it.
WATCHDOG_MS = 8000
FEED_WATCHDOG = (
    "import machine, sys\n"
    "def feed(_timer, dog=machine.WDT(timeout=%d)): dog.feed()\n"
    "machine.Timer(0 if sys.platform == 'esp32' else -1).init(period=1000, callback=feed)"
) % WATCHDOG_MS

MIN_COUNT = -0x800000
MAX_COUNT = 0x7FFFFF

# Sample flags
LOST = 1
CLIPPED = 2

# Outcomes
OK = "ok"
UNKNOWN = "unknown"
NO_ODOUR = "no-odour"
BAD_SIGNAL = "bad-signal"
OUT_OF_RANGE = "out-of-range"

_PREFIXES = {"": 1, "k": 1e3, "kilo": 1e3, "m": 1e-3, "milli": 1e-3, "u": 1e-6, "\u00b5": 1e-6}


def _checksum(text: str) -> str:
    return "%04x" % (crc32(text.encode()) & 0xFFFF)


def format_sample(sequence: int, flags: int, counts: list[int]) -> str:
    body = "sample %d %d %s" % (sequence, flags, " ".join([str(count) for count in counts]))
    return body + " *" + _checksum(body)


def parse_sample(line: str) -> tuple[int, int, list[int]]:
    """Sequence number, flags and counts. Raises ValueError for a damaged line."""
    body, checksum = line.split(" *")
    if checksum != _checksum(body):
        raise ValueError("bad checksum")
    numbers = [int(word) for word in body.split()[1:]]
    return numbers[0], numbers[1], numbers[2:]


def format_event(name: str, fields: dict) -> str:
    return name + " " + json.dumps(fields)


def parse_event(line: str) -> tuple[str, dict]:
    """Name and fields. Raises ValueError for a damaged line."""
    name, fields = line.split(" ", 1)
    return name, json.loads(fields)


def same_rate(a_hz: float, b_hz: float) -> bool:
    return abs(a_hz - b_hz) <= 0.01 * b_hz


def _quantity(unit: str | None) -> tuple[str, float] | None:
    name = (unit or "").lower().replace("-", "").replace(" ", "").rstrip("s")
    for kind, spellings in (("volts", ("v", "volt")), ("ohms", ("ohm", "\u03c9", "\u03a9"))):
        for prefix, size in _PREFIXES.items():
            if name in [prefix + spelling for spelling in spellings]:
                return kind, 1e6 if (kind, prefix) == ("ohms", "m") else size
    return None


def unit_factor(source: str, target: str | None) -> float | None:
    """Turns one unit into another: 1 if either is not known, and None if they are of two kinds."""
    a, b = _quantity(source), _quantity(target)
    if not (a and b):
        return 1
    return a[1] / b[1] if a[0] == b[0] else None


def live_mismatch(model: dict, board: dict) -> str | None:
    """Why the model cannot sniff live on the board, or None if it can."""
    wanted, present = [", ".join(side["channels"]) for side in (model, board)]
    if wanted.lower() != present.lower():
        return "the model takes channels %s, but the board has %s" % (wanted, present)
    if not same_rate(model["rate_hz"], board["rate_hz"]):
        return "the model takes %g Hz, but the board gives %g Hz" % (
            model["rate_hz"],
            board["rate_hz"],
        )
    if unit_factor(board["unit"], model["channel_unit"]) is None:
        return "the model takes %s, but the board gives %s" % (model["channel_unit"], board["unit"])
    if model["schedule"] and not board["pumps"]:
        return "the model takes pump cycles, but the board has no pumps"
    return None
