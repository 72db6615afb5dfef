"""What the firmware and the host must agree on: line formats, flags, outcomes and limits."""

import json
from binascii import crc32

PROTOCOL = 1
MAX_LINE_BYTES = 1024
NO_ECHO = "@"  # a program starts its commands with this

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
    if model["schedule"] and not board["pumps"]:
        return "the model takes pump cycles, but the board has no pumps"
    return None
