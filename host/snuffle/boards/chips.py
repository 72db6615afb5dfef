"""Which pins each microcontroller has, and what they can do."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

_BUS_OF = {"sck": "spi", "mosi": "spi", "miso": "spi", "sda": "i2c", "scl": "i2c"}


@dataclass(frozen=True)
class Chip:
    arch: str  # for mpy-cross
    pins: Collection[int]  # that a board leaves free
    analog: Collection[int]
    buses: Mapping[str, Mapping[int, Collection[int]]]  # by signal and bus number
    fixed_pwm_hz: int = 0

    def pwm_hz(self, cpu_hz: int) -> int:
        return self.fixed_pwm_hz or cpu_hz


# On a Pico, 23 to 25 serve the regulator and the LED, and 29 reads a third of VSYS.
_RP2_PINS = (*range(23), 26, 27, 28)
_RP2_BUSES: dict[str, dict[int, Collection[int]]] = {
    "miso": {0: (0, 4, 16, 20), 1: (8, 12, 28)},
    "sck": {0: (2, 6, 18, 22), 1: (10, 14, 26)},
    "mosi": {0: (3, 7, 19), 1: (11, 15, 27)},
    "sda": {bus: [pin for pin in _RP2_PINS if pin % 4 == 2 * bus] for bus in (0, 1)},
    "scl": {bus: [pin for pin in _RP2_PINS if pin % 4 == 2 * bus + 1] for bus in (0, 1)},
}
# Without the strapping pins, USB, and the pins of the flash and of octal PSRAM
_S3_PINS = (1, 2, *range(4, 19), 21, *range(38, 45), 47, 48)
_S3_BUSES = {
    signal: dict.fromkeys((1, 2) if bus == "spi" else (0, 1), _S3_PINS)
    for signal, bus in _BUS_OF.items()
}

CHIPS = {
    "rp2040": Chip("armv6m", _RP2_PINS, (26, 27, 28, 29), _RP2_BUSES),
    "rp2350": Chip("armv7emsp", _RP2_PINS, (26, 27, 28, 29), _RP2_BUSES),
    "esp32s3": Chip("xtensawin", _S3_PINS, (1, 2, *range(4, 11)), _S3_BUSES, 80_000_000),
}


def check_wiring(name: str, wires: Mapping[str, int], buses: Mapping[str, object]) -> None:
    """Raise ValueError for a pin that is used twice, or cannot do its job."""
    chip, users = CHIPS[name], dict[int, str]()
    for signal, pin in wires.items():
        if users.setdefault(pin, signal) != signal:
            raise ValueError(f"GPIO {pin} is both {users[pin]} and {signal}")
        allowed, job = chip.analog if signal == "battery" else chip.pins, signal
        if bus := _BUS_OF.get(signal):
            numbered = {str(number): pins for number, pins in chip.buses[signal].items()}
            if str(buses[bus]) not in numbered:
                raise ValueError(f"the {name} has {bus} {' and '.join(numbered)}, not {buses[bus]}")
            allowed, job = numbered[str(buses[bus])], f"{signal} of {bus} {buses[bus]}"
        if pin not in allowed:
            choices = ", ".join(map(str, allowed))
            raise ValueError(f"GPIO {pin} cannot be {job} on the {name}, which offers {choices}")
