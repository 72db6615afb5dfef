"""A board file: the parts of a device, and how they are wired."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt, model_validator

from snuffle.boards.chips import CHIPS, check_wiring
from snuffle.schema import Schema

_CLOCKS_PER_CONVERSION = 51_200
_MOST_AVERAGED = 120  # the sums of 24-bit codes must fit 31 bits
_SCANS_HZ = 25  # eight conversions and their I2C take 14 ms, and the model needs time too
Address = Annotated[int, Field(ge=0x08, le=0x77)]


class SpiPins(Schema):
    sck: int
    mosi: int
    miso: int
    cs: int
    drdy: int
    sync_reset: int
    clkin: int | None = None  # left out where the ADC has its own oscillator


class Ads131(Schema):
    type: Literal["ads131m04", "ads131m08"]
    spi: int
    clock_hz: int = Field(ge=300_000, le=8_400_000)
    gain: Literal["auto", 1, 2, 4, 8, 16, 32, 64, 128] = "auto"
    headroom_mv: PositiveFloat = 30
    pins: SpiPins

    @property
    def inputs(self) -> int:
        return int(self.type[-1])


class Ads1115(Schema):
    type: Literal["ads1115"]
    addresses: tuple[Literal[0x48, 0x49, 0x4A, 0x4B], ...] = Field(default=(0x48,), min_length=1)
    supply_v: float = Field(default=3.3, ge=2, le=5.5)
    attenuation: float = Field(default=1, ge=1)  # the sensor's volts for each volt at the input

    @property
    def inputs(self) -> int:
        return 4 * len(self.addresses)


class Divider(Schema):
    supply_v: PositiveFloat
    load_kohm: PositiveFloat
    most_kohm: PositiveFloat = 2000


class I2c(Schema):
    bus: int
    sda: int
    scl: int


class Pumps(Schema):
    sample: int
    purge: int


class OnI2c(Schema):
    address: Address


class Button(Schema):
    pin: int


class Battery(Schema):
    pin: int
    full_scale_v: PositiveFloat  # of the battery, at the top of the ADC's range
    empty_v: float = 3.3
    full_v: float = 4.2


class Board(Schema):
    name: str
    chip: Literal["rp2040", "rp2350", "esp32s3"]
    cpu_hz: PositiveInt
    model_bytes: PositiveInt
    rate_hz: float = Field(ge=0.1, le=100)
    channels: tuple[str, ...] = Field(min_length=2, max_length=8)
    unit: Literal["mV", "V", "kohm"]
    warm_up_s: NonNegativeInt = 0
    adc: Ads131 | Ads1115 = Field(discriminator="type")
    divider: Divider | None = None
    i2c: I2c | None = None
    pumps: Pumps | None = None
    screen: OnI2c | None = None
    climate: OnI2c | None = None
    button: Button | None = None
    battery: Battery | None = None

    @property
    def arch(self) -> str:
        return CHIPS[self.chip].arch

    @property
    def wires(self) -> list[tuple[str, str, int]]:
        """Part, signal and GPIO number."""
        parts = {name: getattr(self, name) for name in ("i2c", "pumps", "button", "battery")}
        parts = {"adc": getattr(self.adc, "pins", None)} | parts
        signals = {*SpiPins.model_fields, "sda", "scl", "sample", "purge", "pin"}
        return [
            (part, part if signal == "pin" else signal, pin)
            for part, fields in parts.items()
            for signal, pin in fields or ()
            if signal in signals and pin is not None
        ]

    def for_firmware(self) -> dict[str, Any]:
        return self.model_dump() | {"wires": {signal: pin for _, signal, pin in self.wires}}

    @model_validator(mode="after")
    def _check(self) -> Self:
        if len({name.casefold() for name in self.channels}) < len(self.channels):
            raise ValueError("channels must have different names")
        if len(self.channels) > self.adc.inputs:
            raise ValueError(f"channels: there are only {self.adc.inputs} inputs")
        unit = "mV" if isinstance(self.adc, Ads131) else "kohm" if self.divider else "V"
        if self.unit != unit:
            raise ValueError(f"unit must be {unit}: an ADS1115 gives V, or kohm with a [divider]")
        if self.battery and self.battery.full_v <= self.battery.empty_v:
            raise ValueError("battery.full_v must be above empty_v")
        self._check_rate()
        self._check_i2c()
        buses = {"spi": getattr(self.adc, "spi", None), "i2c": self.i2c and self.i2c.bus}
        check_wiring(self.chip, {signal: pin for _, signal, pin in self.wires}, buses)
        return self

    def _check_rate(self) -> None:
        if isinstance(self.adc, Ads1115):
            if self.rate_hz > _SCANS_HZ:
                raise ValueError(f"rate_hz: an ADS1115 scans at up to {_SCANS_HZ} Hz")
            return
        average = self.adc.clock_hz / _CLOCKS_PER_CONVERSION / self.rate_hz
        if abs(average - round(average)) > 1e-6 or not 1 <= average <= _MOST_AVERAGED:
            raise ValueError(
                f"adc.clock_hz must be 1 to {_MOST_AVERAGED} x {_CLOCKS_PER_CONVERSION} x rate_hz"
            )
        if (
            self.adc.pins.clkin is not None
            and CHIPS[self.chip].pwm_hz(self.cpu_hz) % self.adc.clock_hz
        ):
            raise ValueError("adc.clock_hz must divide the PWM's clock, or come from an oscillator")

    def _check_i2c(self) -> None:
        addresses = [part.address for part in (self.screen, self.climate) if part]
        addresses += getattr(self.adc, "addresses", ())
        if addresses and not self.i2c:
            raise ValueError("i2c: this section is needed for an ADS1115, screen or climate sensor")
        if len(set(addresses)) < len(addresses):
            raise ValueError("i2c: two parts share an address")
