"""Finding and opening a serial port."""

import errno

import serial
from serial.tools import list_ports

from snuffle.errors import SnuffleError

VIRTUAL = "virtual"
BAUD = 115_200
_MICROPYTHON_USB_IDS = {(0x2E8A, 0x0005), (0x303A, 0x4001)}  # Raspberry Pi and Espressif


def connected_boards() -> list[str]:
    return [p.device for p in list_ports.comports() if (p.vid, p.pid) in _MICROPYTHON_USB_IDS]


def find_port() -> str:
    ports = connected_boards()
    vendors = {vendor for vendor, _ in _MICROPYTHON_USB_IDS}
    if not ports and (others := [p.device for p in list_ports.comports() if p.vid in vendors]):
        raise SnuffleError(
            f"the board on {others[0]} does not seem to run MicroPython; install that from "
            "micropython.org, or name the port with --port"
        )
    if not ports:
        raise SnuffleError(
            "no sniffer found; plug one in, or try --port virtual. A new Pico shows up as a "
            "drive: copy MicroPython onto it from micropython.org"
        )
    if len(ports) > 1:
        raise SnuffleError(f"several boards found ({', '.join(ports)}); choose one with --port")
    return ports[0]


def open_port(port: str) -> serial.Serial:
    try:
        return serial.serial_for_url(port, BAUD, timeout=0.2, write_timeout=10, exclusive=True)
    except (OSError, ValueError) as error:
        code = getattr(error, "errno", None)
        if code == errno.ENOENT:
            problem = f"does not exist; check the cable, or try --port {VIRTUAL}"
        elif code == errno.EACCES:
            problem = "is not open to you; join the group that owns it, often dialout"
        elif code in (errno.EBUSY, errno.EAGAIN):
            problem = "is in use; close the program that has it open"
        else:
            problem = f"cannot be opened ({error}); check that it is the sniffer's serial port"
        raise SnuffleError(f"port {port} {problem}") from None
